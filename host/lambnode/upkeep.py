"""Keeps a residual model in step with its structure: new temperatures, and accepted damage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lambfw.detector import FEW_PATHS
from lambfw.verdict import CHANGED, DAMAGED, HEALTHY
from lambnode import provenance
from lambnode.arrays import BoolArray, ComplexArray
from lambnode.baseline import Baseline
from lambnode.baseline.compare import compare
from lambnode.baseline.export import node_spectra
from lambnode.baseline.fitting import pooled, refine_records
from lambnode.baseline.replay import Finding, Replay, finding_of
from lambnode.errors import InputError
from lambnode.inspection import Judge
from lambnode.measurement import Measurement
from lambnode.model import StoredModel
from lambnode.residuals import ALLOWANCE, ResidualModel, residual_model
from lambnode.threads import one_thread

# What is learned can never be detected again, so it must pass at this share of each limit.
_STRICTNESS = 0.6
# A candidate is also compared with the baseline as it is known from this far back.
_LAGS_K = (5, 10)
# Extrapolation leaves a residual as coherent as a change of moisture does: up to 0.08.
_COHERENT = 0.1
# Where a baseline expects an index this large, its error hides a small damage from few paths.
_BLIND_INDEX = 4e-4
_PROBE_REACH_K = 4
# Scans to accept may have this multiple of the training's noise, after their averaging.
_NOISE_MULTIPLE = 3
# A gradient of 3 K typically delays first arrivals by this index, and this share of the shading.
_UNEVEN_INDEX, _UNEVEN_SHARE = 1.8e-4, 1 / 7
# A damage's waves come later than the average wave, and so drift further from any prediction.
_LATER = 2
# A tone stands this far above the eighth strongest bin. Speckle reaches a third of it.
_TONE_MULTIPLE = 10


@dataclass(frozen=True, eq=False)
class Candidate:
    """Band spectra from a temperature that the baseline lacks."""

    probe_c: float
    spectra: ComplexArray
    usable: BoolArray
    fingerprint: str = ""
    """Of the record that it came from, if any."""

    @classmethod
    def from_node(cls, model: StoredModel, temperature_mc: int, spectra: bytes) -> "Candidate":
        return cls(temperature_mc / 1e3, *node_spectra(spectra, len(model.pairs)))


@dataclass(frozen=True)
class Extension:
    model: StoredModel
    """The old one, if nothing was taken."""
    taken_c: list[float]
    refused_c: list[float]
    """Damage, another change, a faulty path, or a gap in temperature too wide to bridge."""
    faulty_c: list[float]
    """Those of the refused that had a faulty path."""


def _fingerprint(model: StoredModel, measurement: Measurement) -> str:
    return provenance.fingerprint(provenance.trace_marks(measurement, model.pairs))


def candidates_in(model: StoredModel, measurements: Iterable[Measurement]) -> list[Candidate]:
    """The first measurement for each new kelvin; a later one where the first had a faulty path."""
    judge, (low_c, high_c) = Judge(model), residual_model(model).recorded_c
    kept: dict[int, Candidate] = {}
    for measurement in measurements:
        judge(measurement)
        inspector = judge.inspector()
        at_mc = inspector.temperature_mc
        if at_mc is None or (at_mc // 1000 in kept and kept[at_mc // 1000].usable.all()):
            continue
        candidate = Candidate.from_node(model, at_mc, bytes(inspector.spectra))
        is_new = not low_c <= candidate.probe_c <= high_c
        if inspector.worth_keeping or (is_new and not candidate.usable.all()):
            kept[at_mc // 1000] = replace(candidate, fingerprint=_fingerprint(model, measurement))
    return list(kept.values())


def _tried(
    fitted: ResidualModel, baseline: Baseline, candidate: Candidate
) -> tuple[Replay, Finding]:
    """The node's finding against that baseline, however far it has to reach."""
    around_c = (candidate.probe_c - _PROBE_REACH_K, candidate.probe_c + _PROBE_REACH_K)
    replay = Replay(replace(fitted, baseline=baseline, trial_c=around_c).for_trial())
    return replay, replay(candidate.spectra, candidate.probe_c)


def _points(baseline: Baseline, kept: BoolArray) -> Baseline:
    return replace(
        baseline,
        temperatures_c=baseline.temperatures_c[kept],
        spectra=baseline.spectra[kept],
        counts=baseline.counts[kept],
    )


def _has_grown(fitted: ResidualModel, candidate: Candidate) -> bool:
    """Damage that grows a little with each new kelvin passes every step, but not their sum."""
    if fitted.trained is None:
        return False
    at_c, trained_c = fitted.baseline.temperatures_c, fitted.trained.temperatures_c
    original = (at_c > trained_c.min() - 0.5) & (at_c < trained_c.max() + 0.5)
    earlier = {(original | (abs(at_c - candidate.probe_c) >= lag)).tobytes() for lag in _LAGS_K}
    for kept in (np.frombuffer(each, bool) for each in earlier):
        if kept.all() or not kept.any():
            continue
        baseline = _points(fitted.baseline, kept).tuned()
        replay, found = _tried(fitted, baseline, candidate)
        limit, expected = fitted.reference.healthy_limit, baseline.expected_index(candidate.probe_c)
        if len(fitted.pairs) >= FEW_PATHS:
            if found.scatter > limit / 3 and replay.coherence() > _COHERENT:
                return True
        elif expected < _BLIND_INDEX and found.scatter > limit + ALLOWANCE * expected:
            return True
    return False


def _continuation(fitted: ResidualModel, candidate: Candidate) -> ComplexArray | None:
    """The candidate at the baseline's own gains, if it is what the baseline predicts."""
    reference = fitted.reference
    found = compare(fitted.baseline, fitted.pairs, candidate.spectra, candidate.probe_c)
    # The float comparison is quick, and settles most of those that are still too far.
    if abs(found.temperature_c - candidate.probe_c) > _PROBE_REACH_K or found.indices.mean() > 0.01:
        return None
    replay, finding = _tried(fitted, fitted.baseline, candidate)
    rise = finding.index - np.mean(reference.healthy_indices) / 1e6
    if (
        finding.state != HEALTHY
        or not all(replay.inspector.usable)
        or finding.scatter > _STRICTNESS * reference.healthy_limit
        or rise > _STRICTNESS * max(reference.margin, reference.healthy_limit)
        or _has_grown(fitted, candidate)
    ):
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


def _nearest(fitted: ResidualModel, waiting: Sequence[Candidate]) -> list[Candidate]:
    """Those within reach of the baseline, and the next beyond it on either side."""
    gaps_k = [abs(fitted.baseline.temperatures_c - each.probe_c).min() for each in waiting]
    low_c, high_c = fitted.factor_range_c or (np.inf, -np.inf)
    return [
        each
        for each, gap_k in zip(waiting, gaps_k, strict=True)
        if gap_k <= _LAGS_K[0] or low_c <= each.probe_c <= high_c
    ]


def extend(model: StoredModel, candidates: Sequence[Candidate]) -> Extension:
    """Grow the baseline outward, a round at a time, by what continues it.

    A candidate with a faulty path is refused: that path would have to learn its own prediction.
    """
    fitted = residual_model(model)
    taken: list[Candidate] = []
    if not fitted.thermometer:
        raise InputError("This model has no thermometer to extend by. Train it on more records.")
    waiting = [candidate for candidate in candidates if candidate.usable.all()]
    with one_thread():
        while True:
            tried = [(each, _continuation(fitted, each)) for each in _nearest(fitted, waiting)]
            passed = {candidate: spectra for candidate, spectra in tried if spectra is not None}
            if not passed:
                break
            probes_c = [candidate.probe_c for candidate in passed]
            grown = _refitted(fitted, probes_c, list(passed.values()))
            fitted = replace(fitted, baseline=grown, trained=fitted.trained or fitted.baseline)
            waiting = [candidate for candidate in waiting if candidate not in passed]
            taken += passed
        if taken:
            marks = [candidate.fingerprint for candidate in taken if candidate.fingerprint]
            model = _revised(fitted, model, f"extended by {len(taken)} temperatures", marks)
    refused = [candidate for candidate in candidates if candidate not in taken]
    return Extension(
        model,
        sorted(candidate.probe_c for candidate in taken),
        sorted(candidate.probe_c for candidate in refused),
        sorted(candidate.probe_c for candidate in refused if not candidate.usable.all()),
    )


@dataclass(frozen=True, eq=False)
class _Scan:
    verdict: dict
    finding: Finding
    spectra: ComplexArray
    at_c: float


def _obstacle(fitted: ResidualModel, scan: _Scan, count: int, even_changed: bool) -> str:
    """Why this scan would spoil the baseline, or nothing."""
    verdict, finding = scan.verdict, scan.finding
    usual = float(np.median(fitted.reference.healthy_indices)) / 1e6
    if verdict["state"] not in (HEALTHY, DAMAGED, CHANGED) or np.isnan(finding.index):
        return verdict["reason"]
    if faulty := ["-".join(pair) for pair in verdict["faulty_paths"]]:
        return f"paths {', '.join(faulty[:6])} are faulty. Mend them, or train again without them"
    if finding.noise / count > _NOISE_MULTIPLE * usual + fitted.reference.margin / 20:
        return "it is far noisier than the training's records. Remove the noise, or take more scans"
    powers = np.sort(np.median(abs(scan.spectra - fitted.baseline.at(scan.at_c)) ** 2, axis=0))
    if powers[-1] > _TONE_MULTIPLE * powers[-8]:
        return "it holds a steady tone. Remove the interference"
    # A load also delays whole traces.
    if finding.retimed and verdict["state"] != CHANGED:
        return "its trigger is off"
    if verdict["state"] == HEALTHY:
        smooth = finding.index - finding.noise > fitted.reference.margin / 3
    elif verdict["state"] == DAMAGED and len(fitted.pairs) >= FEW_PATHS and not finding.gross:
        smooth = finding.unevenness > max(_UNEVEN_INDEX, _UNEVEN_SHARE * finding.shading)
    else:
        smooth = verdict["state"] == CHANGED
    if smooth and not even_changed:
        return (
            "it shows a change that may be a gradient, moisture or load. Measure again when that "
            "has passed, or give --changed if it is there to stay"
        )
    return ""


def _scanned(model: StoredModel, measurement: Measurement) -> _Scan:
    judge = Judge(model)
    verdict, inspector = judge(measurement), judge.inspector()
    finding = finding_of(inspector, verdict["state"], verdict["reason"])
    # A gross change mimics a temperature, so there the probe knows better.
    probe_c = measurement.temperature_c if residual_model(model).thermometer else None
    at_c = probe_c if finding.gross and probe_c is not None else finding.signal_c
    return _Scan(
        verdict, finding, node_spectra(bytes(inspector.spectra), len(model.pairs))[0], at_c
    )


def _with_change(baseline: Baseline, change: ComplexArray, at_c: float, limit: float) -> Baseline:
    """With the change moved to each temperature that it can be moved to, and without the others.

    How well a change moves is told by how well the baseline itself does.
    """
    band, healthy = baseline.band, baseline.at(at_c)

    def index(left: ComplexArray) -> float:
        energies = np.sum(abs(band.smoothed(np.array([left, healthy]))) ** 2, axis=2)
        return float(np.mean(energies[0] / energies[1]) / 2)

    errors = np.array(
        [
            index(spectra - baseline.drift.moved(band, healthy, at_c, to_c))
            for to_c, spectra in zip(baseline.temperatures_c, baseline.spectra, strict=True)
        ]
    )
    astray_c = baseline.temperatures_c[_LATER * errors * index(change) > limit]
    low_c = astray_c[astray_c < at_c].max(initial=-np.inf)
    high_c = astray_c[astray_c >= at_c].min(initial=np.inf)
    kept = (baseline.temperatures_c > low_c) & (baseline.temperatures_c < high_c)
    changed = baseline.changed(change, at_c)
    if kept.all():
        return changed
    points = pooled(
        np.append(changed.temperatures_c[kept], at_c),
        np.concatenate([changed.spectra[kept], [healthy + change]]),
        np.append(changed.counts[kept], 1),
    )
    return Baseline(band, baseline.drift, *points, baseline.length_k, baseline.noise)


def _absorbed(scans: Sequence[_Scan], at_c: float) -> str:
    verdicts = [scan.verdict for scan in scans]
    states = {verdict["state"] for verdict in verdicts}
    what = "a damage" if DAMAGED in states else "a change" if CHANGED in states else "slight drift"
    if places_mm := [(v["x_mm"], v["y_mm"]) for v in verdicts if v["x_mm"] is not None]:
        what += " at ({:.0f}, {:.0f}) mm".format(*np.median(places_mm, axis=0))
    index = np.mean([scan.finding.index for scan in scans])
    return f"Accepted as healthy from now on: {what}, of damage index {index:.2g}, at {at_c:.1f} C."


def accept(
    model: StoredModel, measurements: Iterable[Measurement], *, changed: bool = False
) -> StoredModel:
    """Make the state in these measurements the baseline, at every temperature that it allows.

    With `changed`, also a change that has no one place. The last line of the new model's summary
    says what was accepted.
    """
    fitted, measurements = residual_model(model), list(measurements)
    if not measurements:
        raise InputError("There are no measurements to accept.")
    scans = [_scanned(model, measurement) for measurement in measurements]
    for measurement, scan in zip(measurements, scans, strict=True):
        if reason := _obstacle(fitted, scan, len(scans), changed):
            raise InputError(f"{measurement.name}: it cannot be accepted: {reason}.")
    baseline, at_c = fitted.baseline, float(np.mean([scan.at_c for scan in scans]))
    with one_thread():
        change = np.mean(
            [
                baseline.drift.moved(
                    baseline.band, scan.spectra - baseline.at(scan.at_c), scan.at_c, at_c
                )
                for scan in scans
            ],
            axis=0,
        )
        moved = _with_change(baseline, change, at_c, fitted.reference.healthy_limit)
        remarks = [_absorbed(scans, at_c)]
        factor_range_c = fitted.factor_range_c
        if np.ptp(moved.temperatures_c) < np.ptp(baseline.temperatures_c) - 0.5:
            factor_range_c = None
            remarks.insert(
                0,
                "So large a change cannot be carried to far temperatures, so the trusted range has "
                "shrunk. `lambnode extend` widens it again.",
            )
        fitted = replace(
            fitted,
            baseline=moved,
            trained=fitted.trained and fitted.trained.changed(change, at_c),
            factor_range_c=factor_range_c,
            remarks=(*fitted.remarks, *remarks),
        )
        marks = [_fingerprint(model, measurement) for measurement in measurements]
        revised = _revised(fitted, model, f"accepted {len(scans)} measurements", marks)
    if any(Judge(revised)(measurement)["state"] != HEALTHY for measurement in measurements):
        raise InputError(
            "These measurements do not show one and the same state. Accept only those taken "
            "since the structure last changed."
        )
    return revised


def _revised(
    fitted: ResidualModel, old: StoredModel, what: str, fingerprints: Sequence[str]
) -> StoredModel:
    origin = provenance.revised(fitted.provenance, f"{old.node.ident}: {what}", fingerprints)
    # It now holds a user's own records, so the demo's model must not replace it unasked.
    return replace(fitted, provenance=origin, demo=False).stored()


def save_revision(folder: Path | str, old: StoredModel, new: StoredModel) -> Path:
    """The old model moves to a folder of its own inside, which is returned."""
    kept = Path(folder) / "versions" / old.node.ident
    old.save(kept)
    new.save(folder)
    return kept
