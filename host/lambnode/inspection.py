"""Verdicts on records, by the firmware's own source: on the host, or on a node over serial."""

import json
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lambfw.inspector import Inspector, open_inspector
from lambnode.digitise import Digitised, digitise
from lambnode.errors import InputError, LambnodeError
from lambnode.measurement import Measurement
from lambnode.model import StoredModel
from lambnode.parallel import map_records
from lambnode.records import find_records

Verdict = dict[str, Any]

_local = threading.local()


def run_inspector(inspector: Inspector, digitised: Digitised) -> Verdict:
    inspector.begin(digitised.temperature_mc)
    for path, samples in enumerate(digitised.samples):
        inspector.add(path, samples, digitised.exponents[path], digitised.flags[path])
    return json.loads(inspector.finish().to_json({"measurement": digitised.name}))


class Judge:
    """Call it with a measurement. It may be pickled, and shared between threads."""

    def __init__(self, model: StoredModel) -> None:
        self.model = model

    def inspector(self) -> Inspector:
        """An inspector has buffers and a stream, so each thread keeps its own."""
        if getattr(_local, "content", None) != self.model.content:
            _local.inspector = open_inspector(StoredModel(self.model.content).node)
            _local.content = self.model.content
        return _local.inspector

    def __call__(self, measurement: Measurement) -> Verdict:
        inspector = self.inspector()
        return run_inspector(inspector, digitise(measurement, inspector.model))


def inspect(
    model: StoredModel,
    data: Sequence[str | Path],
    port: str | None = None,
    *,
    jobs: int | None = None,
    dask: str | None = None,
) -> Iterator[Verdict | LambnodeError]:
    """A verdict for each measurement, in order; a record that cannot be read yields its error."""
    records = find_records(data, model.layout.carrier_khz)
    if port is None:
        yield from map_records(Judge(model), records, pairs=model.pairs, jobs=jobs, dask=dask)
        return

    from lambnode.link import Node

    with Node.open(port) as node:
        node.require_model(model)
        for record in records:
            try:
                digitised = digitise(record.load(model.pairs), model.node)
            except InputError as error:
                yield error
            else:
                yield node.inspect(digitised)
