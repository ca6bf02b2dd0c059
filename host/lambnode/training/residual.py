"""Trains the residual method: a baseline, thresholds and a locator, from healthy records."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lambnode.arrays import BoolArray, ComplexArray, FloatArray
from lambnode.band import Band
from lambnode.baseline import Baseline, fit_baseline
from lambnode.baseline.compare import compare
from lambnode.baseline.fitting import Prior
from lambnode.baseline.reference import FEWEST_HELD_OUT, fit_reference, held_out_indices
from lambnode.digitise import digitise_on
from lambnode.errors import InputError
from lambnode.location import fit_locator
from lambnode.measurement import Label, Measurement, Pair
from lambnode.model import StoredModel
from lambnode.residuals import ResidualModel
from lambnode.threads import one_thread
from lambnode.timebase import choose_band
from lambnode.training.source import Source

PLATE_MARGIN = 3e-4
"""Half the mean damage index that a 10 mm disc gives where a plate's paths see it least."""
PATH_MARGIN = 4e-3
"""One or two paths watch only the ground near them, where that disc gives ten times as much."""
MOST_PERIODS = 128
"""Later echoes drift by radians for each kelvin, so no baseline of a useful size follows them."""


@dataclass(frozen=True)
class ResidualOptions:
    factors: Path | str | None = None
    margin: float | None = None
    """The rise in damage index that counts as drift. By default PLATE_MARGIN or PATH_MARGIN."""
    false_alarm_rate: float = 1e-3
    locate: bool = True


class Scan(NamedTuple):
    name: str
    run: str
    temperature_c: float | None
    label: Label | None
    spectra: ComplexArray
    noise_energies: FloatArray
    clipped: BoolArray


def read_scan(band: Band, pairs: Sequence[Pair], measurement: Measurement) -> Scan:
    digitised = digitise_on(measurement, pairs, band.arguments)
    volts = np.exp2(np.array(digitised.exponents, float))
    # A few traces at a time stay in the cache, which is three times faster on long records.
    parts = np.array_split(digitised.samples, -(-digitised.samples.size // 65536))
    return Scan(
        measurement.name,
        measurement.run,
        measurement.temperature_c,
        measurement.label,
        np.concatenate([band.spectra(part) for part in parts]) * volts[:, None],
        np.concatenate([band.noise_energies(part) for part in parts]) * volts**2,
        np.array(digitised.flags, bool),
    )


def _sound(
    scans: list[Scan], pairs: tuple[Pair, ...], remarks: list[str]
) -> tuple[list[Scan], BoolArray]:
    """The paths that mostly work, and the records in which all of those do."""
    energies = np.array([np.sum(abs(scan.spectra) ** 2, axis=1) for scan in scans])
    noise = np.array([scan.noise_energies for scan in scans])
    faulty = np.array([scan.clipped for scan in scans])
    faulty |= (energies <= np.median(energies, axis=0) / 36) | (energies <= 4 * noise)
    kept = faulty.mean(axis=0) < 0.3
    whole = faulty[:, kept].sum(axis=1) == 0
    if not kept.any() or not whole.any():
        raise InputError(
            "Every healthy record has dead or clipped paths. Check the carrier, the wiring and the "
            "instrument's range, and record again."
        )
    if not kept.all():
        names = ", ".join(
            "-".join(pair) for pair, good in zip(pairs, kept, strict=True) if not good
        )
        remarks.append(f"Paths left out as dead or clipped: {names}.")
    if not whole.all():
        remarks.append(f"Records left out for a dead or clipped path: {np.sum(~whole)}.")
    return [scan for scan, good in zip(scans, whole, strict=True) if good], kept


def _probes_c(scans: Sequence[Scan]) -> FloatArray | None:
    lacking = [scan.name for scan in scans if scan.temperature_c is None]
    if lacking and len(lacking) < len(scans):
        raise InputError(f"{lacking[0]}: it has no temperature, but others do. Give all or none.")
    return None if lacking else np.array([scan.temperature_c for scan in scans], float)


def _fit(
    band: Band, pairs: Sequence[Pair], scans: Sequence[Scan], kept: BoolArray, prior: Prior | None
) -> tuple[Baseline, FloatArray]:
    spectra = np.array([scan.spectra[kept] for scan in scans])
    baseline, records = fit_baseline(band, spectra, _probes_c(scans), prior)
    return baseline, held_out_indices(baseline, pairs, records, [scan.run for scan in scans])


def _outliers(indices: FloatArray, margin: float) -> BoolArray:
    """Records that would pass for damage among the rest, and so would blind the threshold."""
    means = indices.mean(axis=1)
    known = means[np.isfinite(means)]
    if len(known) < FEWEST_HELD_OUT:
        return np.zeros(len(means), bool)
    middle = np.median(known)
    return means > middle + max(margin, 15 * np.median(abs(known - middle)))


def train_residual(
    source: Source,
    options: ResidualOptions,
    *,
    paths: Sequence[Pair] | None = None,
    seed: int = 0,
    demo: bool = False,
) -> StoredModel:
    """Records without a label count as healthy. Damaged ones with a position teach the network."""
    layout, pairs = source.layout, source.checked(paths or source.first.pairs)
    band = choose_band(source.first, layout.carrier_khz, layout.cycles, MOST_PERIODS)
    remarks = []
    if band.stop_us < 0.99 * source.first.times_us[-1]:
        remarks.append(f"Only the first {band.stop_us:.0f} us are used.")
    factors = None
    if options.factors:
        from lambnode.compensation import load_factors

        factors = load_factors(options.factors)
        factors.groups_of(layout, pairs)

    scans = source.map(partial(read_scan, band, pairs), pairs)
    healthy = [scan for scan in scans if not (scan.label and scan.label.damaged)]
    if not healthy:
        raise InputError("Every record is labelled damaged. The baseline needs healthy records.")
    healthy, kept = _sound(healthy, pairs, remarks)
    pairs = tuple(pair for pair, good in zip(pairs, kept, strict=True) if good)
    thermometer = _probes_c(healthy) is not None
    prior = None
    if factors:
        from lambnode.baseline.transfer import transferred_drift

        if not thermometer:
            raise InputError("Factors need the records' temperatures. Fill in temperature_c.")
        prior = partial(transferred_drift, factors, layout, pairs)
    margin = (
        options.margin
        if options.margin is not None
        else PLATE_MARGIN
        if len(pairs) > 2
        else PATH_MARGIN
    )

    with one_thread():
        baseline, indices = _fit(band, pairs, healthy, kept, prior)
        if (odd := _outliers(indices, max(margin, PLATE_MARGIN))).any():
            names = [scan.name for scan, out in zip(healthy, odd, strict=True) if out]
            remarks.append(
                f"Records left out as unlike the rest: {len(names)} ({', '.join(names[:5])})."
            )
            healthy = [scan for scan, out in zip(healthy, odd, strict=True) if not out]
            baseline, indices = _fit(band, pairs, healthy, kept, prior)
        at_reference = baseline.at(baseline.reference_c)
        energies = np.sum(abs(at_reference) ** 2, axis=1)
        noise_indices = np.mean([scan.noise_energies[kept] for scan in healthy], axis=0) / energies
        reference = fit_reference(indices, noise_indices, margin, options.false_alarm_rate)

        locator, labelled = None, []
        if options.locate:
            for scan in scans:
                if scan.label and len(scan.label.positions_mm) == 1 and scan.label.damaged:
                    start_c = (
                        scan.temperature_c
                        if thermometer and scan.temperature_c is not None
                        else baseline.reference_c
                    )
                    found = compare(baseline, pairs, scan.spectra[kept], start_c)
                    if np.median(found.indices) < 0.1 and not scan.clipped[kept].any():
                        labelled.append(
                            (found.spectra, found.temperature_c, scan.label.positions_mm[0])
                        )
            shares = 2e-6 * np.maximum(reference.healthy_indices, 1)
            locator, reason = fit_locator(
                layout,
                pairs,
                band,
                at_reference,
                reference_c=baseline.reference_c,
                delay_per_kelvin=float(baseline.drift.stretch[1].mean()),
                noise=np.sqrt(shares * energies / band.plan.bins),
                range_c=(baseline.temperatures_c.min() - 3, baseline.temperatures_c.max() + 3),
                labelled=labelled,
                seed=seed,
            )
            if locator is None:
                remarks.append(f"It gives a state but no position: {reason}")
        model = ResidualModel(
            layout,
            pairs,
            baseline,
            reference,
            thermometer,
            factors.range_c if factors else None,
            locator,
            source.provenance(seed, [position_mm for *_, position_mm in labelled]),
            demo,
        )
        return model.stored(remarks)
