"""SciPy's envelope of the same samples, in the same band and gate, sharing only the plan."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

FINE = 32


def scipy_envelope(samples, plan):
    """At FINE places for each of the firmware's points."""
    gated = np.asarray(samples, float)[plan.start : plan.samples]
    analytic = fft.fft(signal.hilbert(gated - gated.mean(), plan.period_samples))
    ratio = np.arange(len(analytic)) * plan.sample_rate_hz / (len(analytic) * plan.carrier_hz)
    band = analytic[(ratio >= 0.4 - 1e-12) & (ratio <= 1.6 + 1e-12)] / len(analytic)
    envelope = np.abs(fft.ifft(band, FINE * plan.envelope_points, norm="forward"))
    return envelope[: FINE * plan.recorded_points]


def period_points(plan):
    return plan.sample_rate_hz * plan.envelope_points / (plan.carrier_hz * plan.period_samples)


def extract(extractor, samples):
    extractor.spectrum(samples)
    extractor.envelope()
    extractor.peak()
    extractor.shape()
    return extractor


@dataclass
class Accuracy:
    snr_db: float
    max_percent: float
    tmax_percent: float
    """Of a carrier period."""

    def __str__(self):
        return "SNR {:.0f} dB, max {:.2f} %, tmax {:.1f} %".format(*vars(self).values())


def accuracy(extractor, samples):
    plan = extract(extractor, samples).plan
    true = scipy_envelope(samples, plan)
    found = np.sqrt(extractor.power[: plan.recorded_points]) * 2.0**extractor.exponent
    return Accuracy(
        10 * np.log10(np.sum(true[::FINE] ** 2) / np.sum((true[::FINE] - found) ** 2)),
        100 * abs(extractor.max * 2.0**extractor.exponent / true.max() - 1),
        100 * abs(extractor.tmax / 256 - true.argmax() / FINE) / period_points(plan),
    )
