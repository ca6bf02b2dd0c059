"""Fits the baseline to healthy records."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from lambnode.arrays import BoolArray, ComplexArray, FloatArray
from lambnode.band import Band
from lambnode.baseline.curve import Baseline
from lambnode.baseline.drift import USUAL_STRETCH_PER_K, Drift, measured_stretches

_PROBE_ERROR_K = 0.3
_STRETCH_SPREAD_PER_K = 4e-4
_WIDEST_STRETCH = 0.04

Prior = Callable[[float], Drift]
"""Transferred factors, about any reference temperature."""


@dataclass(frozen=True, eq=False)
class Records:
    """Healthy spectra, levelled in gain, at the temperatures that their own signals show."""

    temperatures_c: FloatArray
    spectra: ComplexArray
    """Shape (records, paths, bins)."""

    def __getitem__(self, rows: BoolArray) -> "Records":
        return Records(self.temperatures_c[rows], self.spectra[rows])


def _trend(kelvin: FloatArray, values: FloatArray, usual_slope: float, spread: float) -> FloatArray:
    """A line, or a parabola over a wide range. A narrow range cannot move the usual slope far."""
    wide = np.ptp(kelvin) > 15 and len(np.unique(np.round(kelvin / 3))) > 4
    design = polynomial.polyvander(kelvin, 2 if wide else 1)
    belief = np.eye(design.shape[1])[1] / spread
    solution = np.linalg.lstsq(
        np.vstack([design, belief]), np.append(values, usual_slope / spread)
    )[0]
    return np.pad(solution, (0, 3 - len(solution)))


def refine_records(
    band: Band, spectra: ComplexArray, probes_c: FloatArray | None
) -> tuple[Records, Drift]:
    """A probe that is half a kelvin off looks like damage, so the signals set each temperature.

    The probes only calibrate the stretch as a whole. Without probes, it is the usual one.
    """
    if probes_c is None:
        rough = measured_stretches(band, spectra, spectra[0], _WIDEST_STRETCH)
        probes_c = (rough - np.median(rough)) / USUAL_STRETCH_PER_K
    anchor = int(np.argmin(abs(probes_c - (probes_c.min() + probes_c.max()) / 2)))
    kelvin = probes_c - probes_c[anchor]
    reach = 2 * USUAL_STRETCH_PER_K * (abs(kelvin).max() + 2)
    stretches = measured_stretches(band, spectra, spectra[anchor], reach)
    spread = _STRETCH_SPREAD_PER_K / (USUAL_STRETCH_PER_K * _PROBE_ERROR_K)
    trend = _trend(kelvin, stretches, USUAL_STRETCH_PER_K, spread)
    if abs(trend[1]) > USUAL_STRETCH_PER_K / 20:
        slopes = polynomial.polyval(kelvin, polynomial.polyder(trend))
        kelvin = kelvin + ((stretches - polynomial.polyval(kelvin, trend)) / slopes).clip(-3, 3)
    temperatures_c = probes_c[anchor] + kelvin

    kelvin = kelvin - kelvin[anchor]
    norms = np.log(np.linalg.norm(spectra, axis=2))
    levels = np.median(norms - norms[anchor], axis=1)
    amplitude = _trend(kelvin, levels, 0, 0.3)
    levelled = spectra * np.exp(polynomial.polyval(kelvin, amplitude) - levels)[:, None, None]
    stretch = _trend(kelvin, stretches, USUAL_STRETCH_PER_K, spread)
    columns = np.outer([0, 1, 1], np.ones(spectra.shape[1]))
    drift = Drift(
        float(temperatures_c[anchor]), stretch[:, None] * columns, amplitude[:, None] * columns
    )
    return Records(temperatures_c, levelled), drift


def pooled(
    temperatures_c: FloatArray, spectra: ComplexArray, counts: FloatArray
) -> tuple[FloatArray, ComplexArray, FloatArray]:
    """Means within each kelvin, which bound a model's size and lose about 1e-6 of the energy."""
    kelvins = np.floor(temperatures_c)
    weights = (np.unique(kelvins)[:, None] == kelvins) * counts
    totals = weights.sum(axis=1)
    weights /= totals[:, None]
    flat = np.ascontiguousarray(spectra, complex).view(float)
    return weights @ temperatures_c, np.tensordot(weights, flat, 1).view(complex), totals


def baseline_of(band: Band, records: Records, drift: Drift) -> Baseline:
    counts = np.ones(len(records.temperatures_c))
    return Baseline(band, drift, *pooled(records.temperatures_c, records.spectra, counts)).tuned()


def fit_baseline(
    band: Band, spectra: ComplexArray, probes_c: FloatArray | None, prior: Prior | None = None
) -> tuple[Baseline, Records]:
    """From the (records, paths, bins) spectra of one or more healthy records."""
    records, drift = refine_records(band, spectra, probes_c)
    return baseline_of(band, records, prior(drift.reference_c) if prior else drift), records
