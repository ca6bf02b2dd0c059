"""Keeps a residual model in step with its structure: new temperatures, and accepted damage."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from lambnode.link import Node

# What is learned can never be detected again, so it must pass at this share of each limit.
_STRICTNESS = 0.6
# A candidate is also compared with the baseline as it is known from this far back.
_LAGS_K = (5, 10)
# Extrapolation alone leaves a residual with a coherence of up to 0.02.
_COHERENT = 0.05
# Growth stays hidden under an extrapolation's error of this many limits, on many paths and on few.
_HIDING_LIMITS, _FEW_HIDING_LIMITS = 25, 5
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
    confirmed: bool = False
    """Whether the structure was healthy afterwards, at a temperature that cannot hide damage."""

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
    awaits_return: bool
    """Whether some were too far out to take until the structure is healthy where it is known."""


def _fingerprint(model: StoredModel, measurement: Measurement) -> str:
    return provenance.fingerprint(provenance.trace_marks(measurement, model.pairs))


def _confirms(fitted: ResidualModel, verdict: Mapping[str, Any]) -> bool:
    """Damage does not heal, so health where no damage was learned vouches for all before it."""
    known_c, at_c = (fitted.trained or fitted.baseline).temperatures_c, verdict["temperature_c"]
    is_known = at_c is not None and known_c.min() - 0.5 < at_c < known_c.max() + 0.5
    return is_known and verdict["state"] == HEALTHY


def candidates_on(model: StoredModel, node: "Node") -> list[Candidate]:
    """The spectra that a node has kept, and what its log says of them."""
    fitted, kept = residual_model(model), node.kept_spectra()
    since = node.logged(min(each.sequence for each in kept)) if kept else []
    last = max((each["sequence"] for each in since if _confirms(fitted, each)), default=0)
    return [
        replace(
            Candidate.from_node(model, each.temperature_mc, each.spectra),
            confirmed=each.sequence < last,
        )
        for each in kept
    ]


def candidates_in(model: StoredModel, measurements: Iterable[Measurement]) -> list[Candidate]:
    """The first measurement for each new kelvin; a later one where the first had a faulty path.

    The measurements are in the order of their taking.
    """
    judge, fitted = Judge(model), residual_model(model)
    low_c, high_c = fitted.recorded_c
    kept: dict[int, Candidate] = {}
    for measurement in measurements:
        is_known = _confirms(fitted, judge(measurement))
        if is_known and not provenance.has_taught(fitted.provenance, measurement, model.pairs):
            kept = {kelvin: replace(each, confirmed=True) for kelvin, each in kept.items()}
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
    at_c, known_c = (
        fitted.baseline.temperatures_c,
        (fitted.trained or fitted.baseline).temperatures_c,
    )
    original = (at_c > known_c.min() - 0.5) & (at_c < known_c.max() + 0.5)
    earlier = {(original | (abs(at_c - candidate.probe_c) >= lag)).tobytes() for lag in _LAGS_K}
    limit, is_many = fitted.reference.healthy_limit, len(fitted.pairs) >= FEW_PATHS
    for kept in (np.frombuffer(each, bool) for each in earlier):
        baseline = fitted.baseline if kept.all() else _points(fitted.baseline, kept).tuned()
        replay, found = _tried(fitted, baseline, candidate)
        expected = baseline.expected_index(candidate.probe_c)
        if is_many:
            if found.scatter > limit / 6 and replay.coherence() > _COHERENT:
                return True
        elif expected < _BLIND_INDEX and found.scatter > limit + ALLOWANCE * expected:
            return True
    return False


def _is_too_far(fitted: ResidualModel, candidate: Candidate) -> bool:
    """Whether a whole damage could have grown unseen since the last temperature that is sure."""
    if candidate.confirmed or fitted.trained is None:
        return False
    most = _HIDING_LIMITS if len(fitted.pairs) >= FEW_PATHS else _FEW_HIDING_LIMITS
    scatter = _tried(fitted, fitted.trained, candidate)[1].scatter
    return not scatter <= most * fitted.reference.healthy_limit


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
        or _is_too_far(fitted, candidate)
        or (not candidate.confirmed and _has_grown(fitted, candidate))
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


def _grown(
    fitted: ResidualModel, waiting: list[Candidate]
) -> tuple[ResidualModel, list[Candidate]]:
    """Grow the baseline outward, a round at a time, by the candidates that continue it."""
    taken: list[Candidate] = []
    while True:
        tried = [(each, _continuation(fitted, each)) for each in _nearest(fitted, waiting)]
        passed = {candidate: spectra for candidate, spectra in tried if spectra is not None}
        if not passed:
            return fitted, taken
        grown = _refitted(fitted, [each.probe_c for each in passed], list(passed.values()))
        fitted = replace(fitted, baseline=grown, trained=fitted.trained or fitted.baseline)
        waiting = [candidate for candidate in waiting if candidate not in passed]
        taken += passed


def extend(model: StoredModel, candidates: Sequence[Candidate]) -> Extension:
    """A candidate with a faulty path is refused: that path would learn its own prediction."""
    fitted = residual_model(model)
    if not fitted.thermometer:
        raise InputError("This model has no thermometer to extend by. Train it on more records.")
    sound = [candidate for candidate in candidates if candidate.usable.all()]
    with one_thread():
        fitted, taken = _grown(fitted, [each for each in sound if each.confirmed])
        if taken:
            fitted = replace(fitted, trained=None)
        fitted, later = _grown(fitted, [each for each in sound if each not in taken])
        taken += later
        if taken:
            marks = [candidate.fingerprint for candidate in taken if candidate.fingerprint]
            model = _revised(fitted, model, f"extended by {len(taken)} temperatures", marks)
        left = [each for each in sound if each not in taken]
        waiting = [each for each in _nearest(fitted, left) if _is_too_far(fitted, each)]
    return Extension(
        model,
        sorted(each.probe_c for each in taken),
        sorted(each.probe_c for each in candidates if each not in taken),
        sorted(each.probe_c for each in candidates if each not in sound),
        bool(waiting),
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
