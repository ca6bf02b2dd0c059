"""What a model of the residual method holds, and a measurement's residual under it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lambnode.baseline.compare import Compared, compare
from lambnode.baseline.curve import Baseline, correlation
from lambnode.baseline.export import node_baseline, node_spectra
from lambnode.baseline.reference import Reference
from lambnode.errors import InputError
from lambnode.inspection import Judge
from lambnode.layout import Layout
from lambnode.location import FittedLocator
from lambnode.measurement import Measurement, Pair
from lambnode.model import StoredModel, assemble

# Healthy records show up to these multiples of the expected index: beyond the recorded range, and
# in a wide gap within it.
ALLOWANCE = 3
_GAP_ALLOWANCE = 8
_FURTHEST_K = 3.0
_NEAREST_K = 1.0
_CODE_BYTES = 24_000


@dataclass(frozen=True, eq=False)
class ResidualModel:
    layout: Layout
    pairs: tuple[Pair, ...]
    baseline: Baseline
    reference: Reference
    thermometer: bool
    """Without one, temperatures are only the signals' own scale, about zero."""
    factor_range_c: tuple[float, float] | None
    """Of the transferred factors, where there are any."""
    locator: FittedLocator | None
    provenance: dict[str, Any]
    demo: bool = False
    accepted: tuple[tuple[float, float], ...] = ()
    """The temperature and mean damage index of each change that the user has accepted."""
    trained: Baseline | None = None
    """The baseline before any extension, where there has been one."""

    @property
    def recorded_c(self) -> tuple[float, float]:
        return float(self.baseline.temperatures_c.min()), float(self.baseline.temperatures_c.max())

    @property
    def trusted_c(self) -> tuple[float, float]:
        """As far beyond the records as the baseline's error stays small beside the margin."""
        beyond_k = np.arange(_NEAREST_K, _FURTHEST_K + 0.01, 0.25)
        limit = self.reference.settings["margin"] / 1e6 / ALLOWANCE
        ends_c = []
        for end_c, outward in zip(self.recorded_c, (-1, 1), strict=True):
            small = self.baseline.expected_index(end_c + outward * beyond_k) <= limit
            ends_c.append(end_c + outward * float(beyond_k[small].max(initial=_NEAREST_K)))
        ends_c += self.factor_range_c or ()
        return math.floor(10 * min(ends_c)) / 10, math.ceil(10 * max(ends_c)) / 10

    def describe(self) -> list[str]:
        """What to expect of it."""
        low_c, high_c = self.trusted_c
        if not self.thermometer:
            lines = [f"No thermometer: the signals span about {high_c - low_c:.0f} K."]
        else:
            lines = [f"Trusted range: {low_c:.1f} to {high_c:.1f} C."]
        if self.factor_range_c:
            lines.append(
                "Away from its own records, {:.1f} to {:.1f} C, it rests on the factors, and says "
                "out_of_range where it cannot tell.".format(*self.recorded_c)
            )
        margin, rate = self.reference.settings["margin"] / 1e6, self.reference.false_alarm_rate()
        if rate is None:
            lines.append(
                f"Too few records to estimate false alarms; the threshold is the noise plus a "
                f"drift margin of {margin:g}."
            )
        else:
            yearly = f"{8766 * rate:.2g}" if 8766 * rate >= 0.01 else "under 0.01"
            lines.append(
                f"False alarms a year, measuring hourly: {yearly}, from {self.reference.held_out} "
                f"held-out records, while drift stays within the margin of {margin:g}."
            )
        return lines + (self.locator.describe() if self.locator else [])

    def stored(self, remarks: Sequence[str] = ()) -> StoredModel:
        baseline, trusted_c, locator = self.baseline, self.trusted_c, self.locator
        settings, tables = node_baseline(baseline, trusted_c)
        settings |= {
            "method": "residual",
            "thermometer": self.thermometer,
            "trusted_mc": [round(1e3 * end_c) for end_c in trusted_c],
            "recorded_mc": [round(1e3 * end_c) for end_c in self.recorded_c],
            "reference_mc": round(1e3 * baseline.reference_c),
            "reference": self.reference.settings,
            "locator": locator and locator.settings,
        }
        # The held-out records already show the baseline's error among its own points.
        kelvins_c = np.arange(trusted_c[0], trusted_c[1] + 1.01)
        expected = baseline.expected_index(kelvins_c)
        expected -= baseline.expected_index(baseline.temperatures_c).min()
        within = (kelvins_c > self.recorded_c[0]) & (kelvins_c < self.recorded_c[1])
        expected[within] *= _GAP_ALLOWANCE / ALLOWANCE
        # An accepted change was seen at one temperature, and is only moved to the others.
        for at_c, index in self.accepted:
            expected += index * (1 - correlation(at_c, kelvins_c, baseline.length_k) ** 2)
        tables |= {
            "healthy_indices": np.array(self.reference.healthy_indices, np.int32),
            "allowances": np.rint(1e6 * ALLOWANCE * expected.clip(0)).astype(np.int32),
            **(locator.tables if locator else {}),
        }
        baselines = {"baseline": baseline, **({"trained": self.trained} if self.trained else {})}
        notes = {
            "summary": [f"Residual method. Paths: {len(self.pairs)}.", *self.describe(), *remarks],
            "provenance": self.provenance,
            "reference": asdict(self.reference),
            "factor_range_c": self.factor_range_c,
            "accepted": self.accepted,
            **{name: each.to_dict() for name, each in baselines.items()},
            "locator": locator and locator.to_dict(),
        }
        paths, bins = baseline.spectra.shape[1:]
        working_bytes = paths * (4 * bins + 120) + 24 * bins + _CODE_BYTES
        return assemble(
            self.layout,
            self.pairs,
            baseline.band,
            settings,
            tables,
            working_bytes=working_bytes + (locator.heap_bytes if locator else 0),
            demo=self.demo,
            notes=notes,
            host_tables={
                name: each.spectra.astype(np.complex64) for name, each in baselines.items()
            },
        )


@lru_cache(maxsize=2)
def residual_model(model: StoredModel) -> ResidualModel:
    if model.node.method != "residual":
        raise InputError("This needs a model of the residual method. Train one without --method.")
    notes = model.notes

    def baseline(name: str) -> Baseline:
        spectra = model.host_table(name)
        return Baseline.from_dict(model.band, notes[name], spectra)

    return ResidualModel(
        model.layout,
        model.pairs,
        baseline("baseline"),
        Reference(**notes["reference"]),
        model.node.settings["thermometer"],
        notes["factor_range_c"] and tuple(notes["factor_range_c"]),
        FittedLocator.from_model(model),
        notes["provenance"],
        model.is_demo,
        tuple((at_c, index) for at_c, index in notes["accepted"]),
        baseline("trained") if "trained" in notes else None,
    )


def residual_of(model: StoredModel, measurement: Measurement) -> Compared:
    """In floating point, on the paths that the node finds usable."""
    fitted = residual_model(model)
    judge = Judge(model)
    judge(measurement)
    inspector: Any = judge.inspector()
    spectra, usable = node_spectra(bytes(inspector.spectra), len(model.pairs))
    if not usable.any() or inspector.signal_mc is None:
        raise InputError(f"{measurement.name}: its paths or its temperature allow no residual.")
    return compare(fitted.baseline, model.pairs, spectra, inspector.signal_mc / 1e3, usable)
