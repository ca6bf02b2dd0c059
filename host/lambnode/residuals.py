"""What a model of the residual method holds, and a measurement's residual under it."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lambfw.residual_method import bearable_noise
from lambfw.vectors import RADIAN
from lambnode.arrays import BoolArray, FloatArray
from lambnode.baseline import sensitivity
from lambnode.baseline.compare import Compared, compare, on_time
from lambnode.baseline.components import Components
from lambnode.baseline.curve import Baseline, within_span
from lambnode.baseline.export import node_baseline, node_spectra
from lambnode.baseline.reference import Reference
from lambnode.baseline.replay import finding_of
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
_FLOOR_SHARE = 0.5
"""Of what is left of a healthy record, the share that a damage's scatter loses to it."""
_CODE_BYTES = 36_000
"""On a Pico, with the closure's and the tone's, which are loaded only for a verdict."""
# The closure takes up to twelve transducers.
_CLOSURE_PATHS = 66
_CLOSURE_PATH_BYTES = 130


@dataclass(frozen=True, eq=False)
class ResidualModel:
    layout: Layout
    pairs: tuple[Pair, ...]
    baseline: Baseline
    reference: Reference
    thermometer: bool
    """Without one, temperatures are only the signals' own scale, about zero."""
    factor_range_c: tuple[float, float] | None = None
    """Of the transferred factors, where there are any."""
    locator: FittedLocator | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    demo: bool = False
    trained: Baseline | None = None
    """The baseline before any extension, where there has been one."""
    remarks: tuple[str, ...] = ()
    """What training had to say of its records."""
    trial_c: tuple[float, float] | None = None
    """A range to judge in, whether or not the baseline can be trusted there."""

    @property
    def recorded_c(self) -> tuple[float, float]:
        return float(self.baseline.temperatures_c.min()), float(self.baseline.temperatures_c.max())

    @property
    def trusted_c(self) -> tuple[float, float]:
        """As far beyond the records as the baseline's error stays small beside the margin."""
        if self.trial_c:
            return self.trial_c
        beyond_k = np.arange(_NEAREST_K, _FURTHEST_K + 0.01, 0.25)
        limit = self.reference.margin / ALLOWANCE
        ends_c = []
        for end_c, outward in zip(self.recorded_c, (-1, 1), strict=True):
            small = self.baseline.expected_index(end_c + outward * beyond_k) <= limit
            ends_c.append(end_c + outward * float(beyond_k[small].max(initial=_NEAREST_K)))
        ends_c += self.factor_range_c or ()
        return math.floor(10 * min(ends_c)) / 10, math.ceil(10 * max(ends_c)) / 10

    def is_sure_at(self, temperatures_c: FloatArray | float) -> BoolArray:
        """Whether the baseline there owes nothing to an extension that may have learned damage."""
        return within_span(temperatures_c, (self.trained or self.baseline).temperatures_c)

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
        return (
            lines + self._describe_reference() + (self.locator.describe() if self.locator else [])
        )

    @property
    def smallest_mm(self) -> float:
        """The diameter of the disc that it will find, or infinity."""
        by_size = sensitivity.scatter_by_size(self.layout, self.pairs, self.baseline)
        floor = _FLOOR_SHARE * float(np.mean(self.reference.healthy_indices)) / 1e6
        return sensitivity.smallest_mm(by_size, self.reference.healthy_limit + floor)

    def _describe_reference(self) -> list[str]:
        size_mm, few = self.smallest_mm, len(self.pairs) < 3
        if math.isinf(size_mm):
            lines = [
                "Smallest damage that it will find: over 100 mm. Add paths, or raise the carrier."
            ]
        else:
            lines = [
                f"Smallest damage that it will find: about {math.ceil(size_mm)} mm across, "
                f"{'on a path' if few else 'among the transducers'}, estimated for a disc."
            ]
        noise = float(np.median(self.reference.healthy_indices))
        if noise > bearable_noise(
            self.reference.limits[0],
            self.baseline.band.plan.recorded_points // 2 - 6,
            len(self.pairs),
        ):
            lines.append(
                "The records are too noisy to show that damage, so the model will never say "
                "`healthy`. Average more shots, or raise --margin to look for larger damage alone."
            )
        if few and not self.reference.seasoned:
            lines.append(
                "So few paths call a small damage `changed`, and only a gross one `damaged`."
            )
        if components := self.reference.components:
            count = components.shapes.shape[1]
            lines.append(f"Components learned of what varies beside temperature: {count}.")
        return lines

    @cached_property
    def _spline(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return node_baseline(self.baseline, self.trusted_c)

    def allowances(self) -> FloatArray:
        """The index that the baseline's own error may leave, at each trusted kelvin."""
        baseline, trusted_c = self.baseline, self.trusted_c
        # The held-out records already show the baseline's error among its own points.
        kelvins_c = np.arange(trusted_c[0], trusted_c[1] + 1.01)
        expected = baseline.expected_index(kelvins_c)
        expected -= baseline.expected_index(baseline.temperatures_c).min()
        within = (kelvins_c > self.recorded_c[0]) & (kelvins_c < self.recorded_c[1])
        expected[within] *= _GAP_ALLOWANCE / ALLOWANCE
        return ALLOWANCE * expected.clip(0)

    def _for_node(
        self, reference: Reference, allowances: FloatArray
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        settings = self._spline[0] | {
            "method": "residual",
            "thermometer": self.thermometer,
            "trusted_mc": [round(1e3 * end_c) for end_c in self.trusted_c],
            "recorded_mc": [round(1e3 * end_c) for end_c in self.recorded_c],
            "reference_mc": round(1e3 * self.baseline.reference_c),
            "reference": {"margin": round(1e6 * reference.margin)},
            "limits": reference.limits,
            "locator": None,
        }
        tables = self._spline[1] | {
            "healthy_indices": np.array(reference.healthy_indices, np.int32),
            "allowances": np.rint(1e6 * allowances).astype(np.int32),
        }
        if reference.components:
            settings["components"], tables["components"] = reference.components.for_node()
            settings["mimicked_mc"] = round(1e3 * reference.mimicked_k)
        return settings, tables

    def for_trial(self, reference: Reference | None = None) -> StoredModel:
        """The node's part alone, with no locator and no allowance for the baseline's error."""
        settings, tables = self._for_node(reference or self.reference, 0 * self.allowances())
        return assemble(
            self.layout, self.pairs, self.baseline.band, settings, tables, working_bytes=0
        )

    def stored(self) -> StoredModel:
        baseline, locator = self.baseline, self.locator
        settings, tables = self._for_node(self.reference, self.allowances())
        if locator:
            settings["locator"] = locator.settings
            tables |= locator.tables
        baselines = {"baseline": baseline, **({"trained": self.trained} if self.trained else {})}
        notes = {
            "summary": [
                f"Residual method. Paths: {len(self.pairs)}.",
                *self.describe(),
                *self.remarks,
            ],
            "remarks": self.remarks,
            "provenance": self.provenance,
            "factor_range_c": self.factor_range_c,
            **{name: each.to_dict() for name, each in baselines.items()},
            "locator": locator and locator.to_dict(),
        }
        paths, bins = baseline.spectra.shape[1:]
        working_bytes = paths * (4 * bins + 120) + 54 * bins + _CODE_BYTES
        working_bytes += _CLOSURE_PATH_BYTES * min(paths, _CLOSURE_PATHS)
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
        Reference.from_settings(
            model.node.settings, list(model.node.table("healthy_indices")), _components(model)
        ),
        model.node.settings["thermometer"],
        notes["factor_range_c"] and tuple(notes["factor_range_c"]),
        FittedLocator.from_model(model),
        notes["provenance"],
        model.is_demo,
        baseline("trained") if "trained" in notes else None,
        tuple(notes.get("remarks", ())),
    )


def _components(model: StoredModel) -> Components | None:
    if setting := model.node.settings.get("components"):
        return Components.from_node(setting, model.node.table("components"), len(model.pairs))
    return None


def residual_of(model: StoredModel, measurement: Measurement) -> Compared:
    """In floating point, on the paths that the node finds usable, with a late trigger undone."""
    fitted = residual_model(model)
    judge = Judge(model)
    verdict = judge(measurement)
    inspector: Any = judge.inspector()
    spectra, usable = node_spectra(bytes(inspector.spectra), len(model.pairs))
    if not usable.any() or inspector.signal_mc is None:
        raise InputError(f"{measurement.name}: its paths or its temperature allow no residual.")
    finding = finding_of(inspector, verdict["state"], verdict["reason"])
    # A damage delays the few paths that cross it, and that belongs to its residual.
    if finding.retimed:
        delays = np.array(inspector.comparison.shifts) / RADIAN
        spectra = on_time(model.band, spectra, fitted.baseline.at(finding.signal_c), delays)
    return compare(fitted.baseline, model.pairs, spectra, finding.signal_c, usable)
