"""One measurement beside what it should have been: its traces, residuals and damage image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lambnode.arrays import BoolArray, ComplexArray, FloatArray
from lambnode.band import Band
from lambnode.compensation.survey import Survey
from lambnode.diagnosis.locating import Locator
from lambnode.digitise import digitise
from lambnode.layout import Layout
from lambnode.location.imaging import Image
from lambnode.measurement import Measurement, Pair
from lambnode.model import StoredModel
from lambnode.report.echo_image import echo_image, peak_of
from lambnode.residuals import residual_model, residual_of

_SAMPLES_PER_PERIOD = 12


@dataclass(frozen=True, eq=False)
class Closeup:
    pairs: Sequence[Pair]
    times_us: FloatArray
    measured_v: FloatArray
    """Shape (paths, times): the burst's band, after the crosstalk."""
    usable: BoolArray
    baseline_v: FloatArray | None = None
    """Compensated. None where there is nothing to compare with."""
    gains: FloatArray | None = None
    """Each path's level over its healthy level."""
    image: Image | None = None
    peak: tuple[float, float, float] | None = None
    """The image's own estimate, x, y and radius in mm, where no verdict places the damage."""

    @property
    def residual_shares(self) -> FloatArray:
        """Residual energy over signal energy; NaN for a path that is not usable."""
        if self.baseline_v is None:
            return np.full(len(self.pairs), np.nan)
        residual = np.sum((self.measured_v - self.baseline_v) ** 2, axis=1)
        energy = np.sum(self.baseline_v**2, axis=1).clip(1e-300)
        return np.where(self.usable, residual / energy, np.nan)


def waveforms(band: Band, spectra: ComplexArray) -> tuple[FloatArray, FloatArray]:
    """Band spectra back in time: the times in us, and real traces of shape (..., times)."""
    count = int(_SAMPLES_PER_PERIOD * band.plan.carrier_hz * band.period_us / 1e6)
    whole = np.zeros((*spectra.shape[:-1], count // 2 + 1), complex)
    whole[..., band.bins] = spectra / 2
    times_us = band.start_us + np.arange(count) * band.period_us / count
    recorded = times_us < band.stop_us
    return times_us[recorded], np.fft.irfft(whole, count, norm="forward")[..., recorded]


def alone(model: StoredModel, measurement: Measurement) -> Closeup:
    digitised = digitise(measurement, model.node)
    traces_v = digitised.volts()
    spectra = model.band.spectra(traces_v)
    return Closeup(model.pairs, *waveforms(model.band, spectra), np.array(digitised.flags) == 0)


def against_model(model: StoredModel, measurement: Measurement) -> Closeup:
    """With the residual method's own baseline and image."""
    fitted, found = residual_model(model), residual_of(model, measurement)
    plain = alone(model, measurement)
    healthy_v = waveforms(model.band, fitted.baseline.at(found.temperature_c))[1]
    locator = fitted.locator
    return replace(
        plain,
        usable=found.usable,
        baseline_v=waveforms(model.band, found.baseline)[1],
        gains=plain.measured_v.std(axis=1) / healthy_v.std(axis=1),
        image=locator.image(found.spectra, found.temperature_c, found.usable) if locator else None,
    )


def against_record(
    layout: Layout, baseline: Measurement, later: Measurement, *, need_image: bool = False
) -> Closeup:
    """With one record as the baseline, stretched to fit. That needs no thermometer."""
    survey = Survey(layout, [replace(baseline, label=None)])
    locator, sampler = Locator(survey), survey.sampler
    scan = sampler.scan(later)
    match = locator.match(scan)
    kept = slice(sampler.gate, None)
    closeup = Closeup(
        survey.pairs,
        sampler.step_us * np.arange(sampler.samples)[kept],
        match.traces[:, kept].astype(float),
        ~match.faulty,
        match.reference[:, kept].astype(float),
        scan.levels_v / survey.baseline.levels_v.clip(1e-30),
    )
    if need_image:
        locator.require_layout()
    if not locator.can_place:
        return closeup
    image = echo_image(locator, match)
    return replace(closeup, image=image, peak=peak_of(image))
