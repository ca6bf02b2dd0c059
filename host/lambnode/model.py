"""A model folder: one file with the node's block, then the block that only the host needs."""

import io
import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lambfw.inspector import Inspector, open_inspector
from lambfw.model import HEADER, MAGIC, VERSION, Container, Model
from lambnode.atomic import write_whole
from lambnode.band import Band
from lambnode.errors import InputError
from lambnode.layout import Layout
from lambnode.layout_file import layout_from_dict, layout_to_dict
from lambnode.measurement import Pair
from lambnode.model_checks import check_model

MODEL_FILE = "model.lamb"

Tables = Mapping[str, NDArray[Any]]


def encode_block(settings: Mapping[str, Any], tables: Tables) -> bytes:
    """What lambfw.model.Container reads. The node takes tables of uint16 and int32 alone."""
    index, body = {}, bytearray()
    for name, table in tables.items():
        index[name] = [len(body), table.dtype.char, table.size]
        body += table.astype(table.dtype.newbyteorder("<")).tobytes()
    text = json.dumps({**settings, "tables": index}, separators=(",", ":"), ensure_ascii=False)
    content = text.encode() + body
    sizes = (len(content) - len(body), len(body))
    return struct.pack(HEADER, MAGIC, VERSION, *sizes, zlib.crc32(content)) + content


@dataclass(frozen=True)
class StoredModel:
    """A trained model. `content` is its file; a copy fetched from a node lacks the host's block."""

    content: bytes

    @cached_property
    def node(self) -> Model:
        return Model(io.BytesIO(self.content))

    def inspector(self) -> Inspector:
        """A new one, with a stream and buffers of its own."""
        return open_inspector(Model(io.BytesIO(self.content)))

    @property
    def blob(self) -> bytes:
        """What a node gets."""
        return self.content[: self.node.end]

    @cached_property
    def _host(self) -> Container | None:
        whole = len(self.content) > self.node.end
        return Container(io.BytesIO(self.content), self.node.end) if whole else None

    @property
    def notes(self) -> dict[str, Any]:
        """Provenance, what to expect, and the host's own fits."""
        return self._host.settings if self._host else {}

    def host_table(self, name: str) -> NDArray[Any]:
        """Flat."""
        if self._host is None:
            raise InputError("This model is a node's copy. Use the folder that training wrote.")
        _, typecode, count = self.notes["tables"][name]
        return np.frombuffer(self.content, np.dtype(typecode), count, self._host.table_at(name))

    @cached_property
    def layout(self) -> Layout:
        return layout_from_dict(json.loads(self.node.settings["layout"]))

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        return tuple(self.node.pair(path) for path in range(len(self.node.paths)))

    @cached_property
    def band(self) -> Band:
        return Band(*self.node.time_base)

    @property
    def is_demo(self) -> bool:
        return bool(self.node.settings["demo"])

    def save(self, folder: Path | str) -> None:
        write_whole(Path(folder) / MODEL_FILE, self.content)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return StoredModel, (self.content,)


def assemble(
    layout: Layout,
    pairs: Sequence[Pair],
    band: Band,
    settings: Mapping[str, Any],
    tables: Tables,
    *,
    working_bytes: int,
    demo: bool = False,
    notes: Mapping[str, Any] | None = None,
    host_tables: Tables | None = None,
) -> StoredModel:
    """Join a method's settings and tables to what every model states.

    `working_bytes` is the heap that the method needs beside an extractor and one trace.
    """
    names = list(layout.transducers_mm)
    sample_rate_hz, samples, carrier_hz, gate_samples = band.arguments
    common = {
        "transducers": names,
        "sample_rate_hz": sample_rate_hz,
        "samples": samples,
        "carrier_hz": carrier_hz,
        "cycles": layout.cycles,
        "gate_samples": gate_samples,
        "heap_bytes": working_bytes + band.plan.heap_bytes + 2 * samples + 32 * len(pairs) + 2048,
        # As text, which costs the node's heap far less than the parsed form.
        "layout": json.dumps(layout_to_dict(layout), separators=(",", ":")),
        "demo": demo,
    }
    paths = np.array([[names.index(name) for name in pair] for pair in pairs], np.uint16)
    node_block = encode_block({**settings, **common}, {"paths": paths, **tables})
    return StoredModel(node_block + encode_block(notes or {}, host_tables or {}))


def load_model(folder: Path | str) -> StoredModel:
    path = Path(folder) / MODEL_FILE
    if not path.is_file():
        raise InputError(f"{folder}: there is no {MODEL_FILE}. Make one with train-and-export.")
    model = StoredModel(path.read_bytes())
    try:
        # Reading these checks both blocks.
        _ = model.layout, model.notes
        check_model(model.node)
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: the model is unusable: {error}. Train it again.") from error
    return model
