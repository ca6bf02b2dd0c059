"""Takes a structure's present state as its baseline, so that further damage is found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lambfw.detector import FEW_PATHS
from lambfw.verdict import CHANGED, DAMAGED, HEALTHY
from lambnode import provenance
from lambnode.arrays import ComplexArray
from lambnode.baseline import Baseline
from lambnode.baseline.export import node_spectra
from lambnode.baseline.fitting import pooled
from lambnode.baseline.replay import Finding, finding_of
from lambnode.errors import InputError
from lambnode.inspection import Judge
from lambnode.measurement import Measurement
from lambnode.model import StoredModel
from lambnode.residuals import ResidualModel, residual_model
from lambnode.threads import one_thread
from lambnode.upkeep.revision import next_version

# Scans to accept may have this multiple of the training's noise, after their averaging.
_NOISE_MULTIPLE = 3
# A gradient of 3 K typically delays first arrivals by this index, and this share of the shading.
_UNEVEN_INDEX, _UNEVEN_SHARE = 1.8e-4, 1 / 7
# A damage's waves come later than the average wave, and so drift further from any prediction.
_LATER = 2
# A tone stands this far above the eighth strongest bin. Speckle reaches a third of it.
_TONE_MULTIPLE = 10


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
    is_mistimed = finding.shifted if verdict["state"] == HEALTHY else finding.retimed
    if is_mistimed and verdict["state"] != CHANGED:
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


def _scanned(fitted: ResidualModel, judge: Judge, measurement: Measurement) -> _Scan:
    verdict, inspector = judge(measurement), judge.inspector()
    finding = finding_of(inspector, verdict["state"], verdict["reason"])
    # A gross change mimics a temperature, so there the probe knows better.
    probe_c = measurement.temperature_c if fitted.thermometer else None
    at_c = probe_c if finding.gross and probe_c is not None else finding.signal_c
    return _Scan(
        verdict, finding, node_spectra(bytes(inspector.spectra), len(fitted.pairs))[0], at_c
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
    judge = Judge(model)
    scans = [_scanned(fitted, judge, measurement) for measurement in measurements]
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
        marks = [provenance.fingerprint_of(each, model.pairs) for each in measurements]
        revised = next_version(fitted, model, f"accepted {len(scans)} measurements", marks)
    if any(verdict["state"] != HEALTHY for verdict in map(Judge(revised), measurements)):
        raise InputError(
            "These measurements do not show one and the same state. Accept only those taken "
            "since the structure last changed."
        )
    return revised
