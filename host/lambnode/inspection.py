"""Verdicts on records, by the firmware's own source: on the host, or on a node over serial."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lambfw.inspector import Inspector
from lambnode.digitise import Digitised, digitise
from lambnode.errors import InputError, LambnodeError, NodeError
from lambnode.measurement import Measurement
from lambnode.model import StoredModel
from lambnode.parallel import map_records
from lambnode.records import find_records

Verdict = dict[str, Any]

_local = threading.local()


def run_inspector(inspector: Inspector, digitised: Digitised) -> Verdict:
    inspector.begin(digitised.temperature_mc)
    for path, samples in enumerate(digitised.samples):
        inspector.add(path, samples.data, digitised.exponents[path], digitised.flags[path])
    return json.loads(inspector.finish().to_json({"measurement": digitised.name}))


class Judge:
    """Call it with a measurement. It may be pickled, and shared between threads."""

    def __init__(self, model: StoredModel) -> None:
        self.model = model

    def inspector(self) -> Inspector:
        """An inspector has buffers and a stream, so each thread keeps its own."""
        if getattr(_local, "content", None) != self.model.content:
            _local.inspector = self.model.inspector()
            _local.content = self.model.content
        return _local.inspector

    def __call__(self, measurement: Measurement) -> Verdict:
        inspector = self.inspector()
        return run_inspector(inspector, digitise(measurement, inspector.model))


def sharpened(model: StoredModel, measurement: Measurement, verdict: Verdict) -> Verdict:
    """With `host_x_mm` and `host_y_mm`: the node's position, refined with the full wave model."""
    from lambnode.residuals import residual_model, residual_of

    locator = residual_model(model).locator
    position_mm: Sequence[float | None] = (None, None)
    if locator and verdict["x_mm"] is not None:
        found = residual_of(model, measurement)
        start_mm = verdict["x_mm"], verdict["y_mm"]
        refined_mm = locator.sharpen(found.spectra, found.temperature_c, start_mm, found.usable)
        position_mm = [round(float(value), 1) for value in refined_mm]
    return {**verdict, "host_x_mm": position_mm[0], "host_y_mm": position_mm[1]}


def _judged(
    judge: Callable[[Measurement], Verdict], sharpen: StoredModel | None, measurement: Measurement
) -> Verdict:
    verdict = judge(measurement)
    return sharpened(sharpen, measurement, verdict) if sharpen else verdict


def inspect(
    model: StoredModel,
    data: Sequence[str | Path],
    port: str | None = None,
    *,
    sharpen: bool = False,
    jobs: int | None = None,
    dask: str | None = None,
) -> Iterator[Verdict | LambnodeError]:
    """A verdict for each measurement, in order; a record that cannot be read yields its error."""
    if sharpen and model.node.method != "residual":
        raise InputError("Only a model of the residual method has a wave model to sharpen with.")
    records = find_records(data, model.layout.carrier_khz)
    sharpener = model if sharpen else None
    if port is None:
        work = partial(_judged, Judge(model), sharpener)
        yield from map_records(work, records, pairs=model.pairs, jobs=jobs, dask=dask)
        return

    from lambnode.link import Node

    with Node.open(port) as node:
        node.require_model(model)
        work = partial(_judged, lambda each: node.inspect(digitise(each, model.node)), sharpener)
        for result in map_records(work, records, pairs=model.pairs, jobs=1):
            # A bad record spoils only itself, but a bad link would spoil all the rest.
            if isinstance(result, NodeError):
                raise result
            yield result
