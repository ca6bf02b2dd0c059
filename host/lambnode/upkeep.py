"""Keeps a residual model in step with its structure: new temperatures, and accepted damage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lambnode.arrays import BoolArray, ComplexArray
from lambnode.baseline import Baseline
from lambnode.baseline.compare import compare
from lambnode.baseline.export import node_spectra
from lambnode.baseline.fitting import pooled, refine_records
from lambnode.errors import InputError
from lambnode.inspection import Judge
from lambnode.measurement import Measurement
from lambnode.model import StoredModel
from lambnode.residuals import ALLOWANCE, ResidualModel, residual_model, residual_of
from lambnode.threads import one_thread

# What is learned can never be detected again, so it must pass at this share of the threshold.
_STRICTNESS = 0.6
# Where the trained baseline expects an index this large, it can no longer show damage.
_BLIND_INDEX = 4e-4


@dataclass(frozen=True, eq=False)
class Candidate:
    """Band spectra from a temperature that the baseline lacks."""

    probe_c: float
    spectra: ComplexArray
    usable: BoolArray

    @classmethod
    def from_node(cls, model: StoredModel, temperature_mc: int, spectra: bytes) -> "Candidate":
        return cls(temperature_mc / 1e3, *node_spectra(spectra, len(model.pairs)))


@dataclass(frozen=True)
class Extension:
    model: StoredModel
    """The old one, if nothing was taken."""
    taken_c: list[float]
    refused_c: list[float]
    """Damage, or a gap in temperature too wide to bridge."""


def candidates_in(model: StoredModel, measurements: Iterable[Measurement]) -> list[Candidate]:
    """What a node would have kept of these measurements: the first for each new kelvin."""
    judge, kept = Judge(model), {}
    for measurement in measurements:
        judge(measurement)
        inspector = judge.inspector()
        at_mc = inspector.temperature_mc
        if inspector.worth_keeping and at_mc is not None and at_mc // 1000 not in kept:
            kept[at_mc // 1000] = Candidate.from_node(model, at_mc, bytes(inspector.spectra))
    return list(kept.values())


def _continuation(fitted: ResidualModel, candidate: Candidate) -> ComplexArray | None:
    """The candidate at the baseline's own gains, if it is what the baseline predicts."""
    found = compare(
        fitted.baseline, fitted.pairs, candidate.spectra, candidate.probe_c, candidate.usable
    )
    matches = fitted.reference.excess(found.indices, found.usable) < _STRICTNESS
    if not matches or abs(found.temperature_c - candidate.probe_c) > 4 or found.gains.min() < 0.5:
        return None
    # Damage that grows a little with each new kelvin passes every step, but not their sum.
    if fitted.trained:
        expected = float(fitted.trained.expected_index(found.temperature_c))
        indices = compare(
            fitted.trained, fitted.pairs, candidate.spectra, found.temperature_c, found.usable
        ).indices
        excess = fitted.reference.excess(indices, found.usable, ALLOWANCE * expected)
        if expected < _BLIND_INDEX and excess > 1:
            return None
    return fitted.baseline.at(found.temperature_c) + found.spectra / found.gains[:, None]


def _refitted(
    fitted: ResidualModel, probes_c: list[float], spectra: list[ComplexArray]
) -> Baseline:
    old = fitted.baseline
    records, drift = refine_records(
        old.band, np.concatenate([old.spectra, spectra]), np.append(old.temperatures_c, probes_c)
    )
    points = pooled(
        records.temperatures_c, records.spectra, np.append(old.counts, np.ones(len(spectra)))
    )
    return Baseline(old.band, old.drift if fitted.factor_range_c else drift, *points).tuned()


def extend(model: StoredModel, candidates: Sequence[Candidate]) -> Extension:
    """Grow the baseline outward, a round at a time, by what continues it."""
    fitted, waiting, taken = residual_model(model), list(candidates), []
    if not fitted.thermometer:
        raise InputError("This model has no thermometer to extend by. Train it on more records.")
    with one_thread():
        while True:
            tried = [(candidate, _continuation(fitted, candidate)) for candidate in waiting]
            passed = {candidate: spectra for candidate, spectra in tried if spectra is not None}
            if not passed:
                break
            probes_c = [candidate.probe_c for candidate in passed]
            grown = _refitted(fitted, probes_c, list(passed.values()))
            fitted = replace(fitted, baseline=grown, trained=fitted.trained or fitted.baseline)
            waiting = [candidate for candidate in waiting if candidate not in passed]
            taken += probes_c
        if taken:
            model = _revised(fitted, model, f"extended by {len(taken)} temperatures")
    return Extension(model, sorted(taken), sorted(candidate.probe_c for candidate in waiting))


def accept(model: StoredModel, measurements: Iterable[Measurement]) -> StoredModel:
    """Make the state in these measurements the baseline, at every temperature."""
    fitted, judge = residual_model(model), Judge(model)
    baseline, found = fitted.baseline, []
    for measurement in measurements:
        verdict = judge(measurement)
        if verdict["state"] not in ("healthy", "damaged"):
            raise InputError(f"{measurement.name}: it cannot be accepted: {verdict['reason']}.")
        found.append(residual_of(model, measurement))
    if not found:
        raise InputError("There are no measurements to accept.")
    at_c = float(np.mean([each.temperature_c for each in found]))
    changes = np.array(
        [
            baseline.drift.moved(
                baseline.band, each.spectra / each.gains[:, None], each.temperature_c, at_c
            )
            for each in found
        ]
    )
    # A faulty path has no residual, and keeps its old baseline.
    change = changes.sum(axis=0) / np.maximum(sum(each.usable for each in found), 1)[:, None]
    index = float(np.mean([each.indices[each.usable].mean() for each in found]))
    fitted = replace(
        fitted,
        baseline=baseline.changed(change, at_c),
        trained=fitted.trained and fitted.trained.changed(change, at_c),
        accepted=(*fitted.accepted, (at_c, index)),
    )
    with one_thread():
        revised = _revised(fitted, model, f"accepted {len(found)} measurements as the baseline")
    for each in found:
        again = compare(
            fitted.baseline,
            fitted.pairs,
            each.spectra + each.baseline,
            each.temperature_c,
            each.usable,
        )
        if fitted.reference.excess(again.indices, again.usable) > 1:
            raise InputError(
                "These measurements do not show one and the same state. Accept only those taken "
                "since the structure last changed."
            )
    return revised


def _revised(fitted: ResidualModel, old: StoredModel, what: str) -> StoredModel:
    history = [*fitted.provenance.get("history", []), f"{old.node.ident}: {what}"]
    # It now holds a user's own records, so the demo's model must not replace it unasked.
    return replace(
        fitted, provenance={**fitted.provenance, "history": history}, demo=False
    ).stored()


def save_revision(folder: Path | str, old: StoredModel, new: StoredModel) -> Path:
    """The old model moves to a folder of its own inside, which is returned."""
    kept = Path(folder) / "versions" / old.node.ident
    old.save(kept)
    new.save(folder)
    return kept
