"""The measurements that a method trains on, read one at a time so that memory stays small."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from lambnode.errors import InputError, LambnodeError
from lambnode.layout import Layout
from lambnode.measurement import Measurement, Pair, Point
from lambnode.parallel import map_records
from lambnode.records import Record, find_records

Result = TypeVar("Result")
Data = Sequence[str | Path] | Sequence[Record] | Sequence[Measurement]


@dataclass(frozen=True)
class Source:
    """Records on disk or measurements in memory. The first one sets the time base."""

    items: Sequence[Record] | Sequence[Measurement]
    layout: Layout
    jobs: int | None = None
    dask: str | None = None

    @classmethod
    def of(cls, data: Data, layout: Layout, jobs: int | None, dask: str | None) -> "Source":
        items: Any = data
        if isinstance(data, str | Path) or all(isinstance(item, str | Path) for item in data):
            items = find_records(items, layout.carrier_khz)
        if not items:
            raise InputError("There are no measurements in DATA.")
        return cls(items, layout, jobs, dask)

    @cached_property
    def first(self) -> Measurement:
        item = self.items[0]
        return item if isinstance(item, Measurement) else item.load()

    def checked(self, pairs: Sequence[Pair]) -> tuple[Pair, ...]:
        """The pairs, once it is known that the layout places them and the records hold them."""
        self.layout.ends_mm([*self.first.pairs, *pairs])
        self.first.rows(pairs)
        if twice := ["-".join(pair) for pair, count in Counter(pairs).items() if count > 1]:
            raise InputError(f"Path {twice[0]} is given twice.")
        return tuple(pairs)

    def map(self, function: Callable[[Measurement], Result], pairs: Sequence[Pair]) -> list[Result]:
        """A model must not silently lack records, so any bad one stops the training."""
        items: Any = self.items
        if isinstance(items[0], Measurement):
            return [function(measurement) for measurement in items]
        results = []
        for result in map_records(function, items, pairs=pairs, jobs=self.jobs, dask=self.dask):
            if isinstance(result, LambnodeError):
                raise result
            results.append(result)
        return results

    def provenance(self, seed: int, labelled_mm: Iterable[Point]) -> dict[str, Any]:
        return {
            "lambnode": version("lambnode"),
            "seed": seed,
            "measurements": [item.name for item in self.items],
            "labelled_mm": sorted({(x_mm, y_mm) for x_mm, y_mm in labelled_mm}),
        }
