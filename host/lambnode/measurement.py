"""The one type that every reader and the simulator yield."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lambnode.arrays import FloatArray
from lambnode.errors import InputError

Pair = tuple[str, str]
"""Actuator and sensor, by name."""

Point = tuple[float, float]


@dataclass(frozen=True)
class Label:
    """What is known to be true of a measurement. A damage may have no known position."""

    damaged: bool
    positions_mm: tuple[Point, ...] = ()
    size_mm: float | None = None


class UnreadableLabel(Label):
    """Stops whoever asks it anything. So a typo halts training, but not an inspection."""

    def __init__(self, problem: str) -> None:
        vars(self)["problem"] = problem

    def __getattribute__(self, name: str) -> object:
        if name in Label.__dataclass_fields__:
            raise InputError(vars(self)["problem"])
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return f"UnreadableLabel({vars(self)['problem']!r})"


@dataclass(frozen=True, eq=False)
class Measurement:
    """One scan of a structure: a trace for each pair, on one time base."""

    name: str
    traces_v: FloatArray
    """Shape (pairs, samples), all finite."""
    sample_rate_hz: float
    pairs: tuple[Pair, ...]
    start_us: float = 0.0
    """Time of the first sample, from the start of the burst."""
    temperature_c: float | None = None
    label: Label | None = None
    carrier_khz: float | None = None
    """The burst's frequency, where the record states it."""
    run: str = ""
    """Measurements of one run share their drift, so a fair test holds whole runs out."""
    originals: tuple[tuple[FloatArray, float, float], ...] = ()
    """Each trace's own values, rate and start, where a reader had to resample them."""

    def as_recorded(self, row: int, from_us: float) -> tuple[FloatArray, float]:
        """A trace's own samples from that time on, and their rate. Resampling hides clipping."""
        own = (self.traces_v[row], self.sample_rate_hz, self.start_us)
        values_v, rate_hz, start_us = self.originals[row] if self.originals else own
        return values_v[max(0, round((from_us - start_us) * rate_hz / 1e6)) :], rate_hz

    @property
    def times_us(self) -> FloatArray:
        return self.start_us + np.arange(self.traces_v.shape[1]) * (1e6 / self.sample_rate_hz)

    @property
    def span_us(self) -> tuple[float, float]:
        """The times of the first and the last sample."""
        return self.start_us, self.start_us + (
            self.traces_v.shape[1] - 1
        ) * 1e6 / self.sample_rate_hz

    def rows(self, pairs: Sequence[Pair]) -> list[int]:
        """The row of each pair."""
        return find_rows(self.name, self.pairs, pairs)


def find_rows(name: str, recorded: Sequence[Pair], pairs: Sequence[Pair]) -> list[int]:
    """Where each pair is among those recorded. By reciprocity, the other direction also serves."""
    if recorded == pairs:
        return list(range(len(pairs)))
    index = {(sensor, actuator): row for row, (actuator, sensor) in enumerate(recorded)}
    index |= {pair: row for row, pair in enumerate(recorded)}
    if missing := ["-".join(pair) for pair in pairs if pair not in index]:
        raise InputError(
            f"{name}: no trace for {len(missing)} of the {len(pairs)} paths needed "
            f"({', '.join(missing[:6])}); it has "
            f"{', '.join('-'.join(pair) for pair in recorded[:6])}"
            f"{', ...' if len(recorded) > 6 else ''}. "
            "Record the same paths, under the same transducer names, in every measurement."
        )
    return [index[pair] for pair in pairs]
