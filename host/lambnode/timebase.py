"""Chooses the time base that the node works on, and brings records onto it."""

import math
from collections.abc import Sequence

import numpy as np

from lambfw.plan import MAX_SAMPLES, MAX_SAMPLES_PER_PERIOD, MIN_SAMPLES_PER_PERIOD
from lambnode.arrays import FloatArray
from lambnode.band import Band, gate_samples
from lambnode.errors import InputError
from lambnode.measurement import Measurement

TimeBase = tuple[int, int, int, int]
"""Sampling rate in Hz, samples from the burst's start, carrier in Hz, samples under the gate."""

# A timing error of this fraction of a period leaves -58 dB, far under any record's noise.
_TOLERANCE_PERIODS = 2e-4
_LONGEST_PERIODS = MAX_SAMPLES // MIN_SAMPLES_PER_PERIOD


class TooShort(InputError):
    """A record does not cover the time base."""


def choose_band(
    measurement: Measurement,
    carrier_khz: float,
    cycles: float,
    most_periods: float = math.inf,
    span_us: tuple[float, float] | None = None,
) -> Band:
    """The record's own rate and length, or a whole fraction of the rate where the node needs it.

    It ends `most_periods` after the burst at the latest, and keeps within `span_us`.
    """
    start_us, stop_us = span_us or measurement.span_us
    carrier_hz = max(1, round(1e3 * carrier_khz))
    duration_s = min(stop_us / 1e6, (cycles + most_periods) / carrier_hz)
    if duration_s * carrier_hz > _LONGEST_PERIODS:
        raise InputError(
            f"{measurement.name}: it lasts {duration_s * carrier_hz:.0f} periods of the carrier, "
            f"and the limit is {_LONGEST_PERIODS}. Check the time column's unit, or crop it."
        )
    rate_hz = measurement.sample_rate_hz
    thinning = max(
        math.ceil(rate_hz / (MAX_SAMPLES_PER_PERIOD * carrier_hz) - 1e-9),
        math.ceil((duration_s * rate_hz + 0.999) / MAX_SAMPLES),
    )
    rate_hz = min(round(rate_hz / thinning), MAX_SAMPLES_PER_PERIOD * carrier_hz)
    if thinning > 1:
        rate_hz = max(rate_hz, MIN_SAMPLES_PER_PERIOD * carrier_hz)
    samples = min(math.floor(duration_s * rate_hz + 1.01), MAX_SAMPLES)
    recorded_from = math.ceil(start_us * rate_hz / 1e6 - 0.01)
    gate = max(gate_samples(rate_hz, carrier_hz, cycles), recorded_from)
    try:
        return Band(rate_hz, max(samples, 1), carrier_hz, gate)
    except InputError as error:
        raise InputError(f"{measurement.name}: {error}") from error


def on_time_base(
    measurement: Measurement, rows: Sequence[int], time_base: TimeBase
) -> list[FloatArray]:
    """Those rows as contiguous traces; views where the record is on the time base already."""
    rate_hz, samples, carrier_hz, gate = time_base
    recorded = measurement.traces_v.shape[1]
    step = measurement.sample_rate_hz / rate_hz
    first = -measurement.start_us * measurement.sample_rate_hz / 1e6
    last = first + step * (samples - 1)
    period = measurement.sample_rate_hz / carrier_hz
    # Two instruments never end on the same instant, so half a period may be missing.
    if first + step * gate < -period / 2 or last > recorded - 1 + period / 2:
        raise TooShort(
            f"{measurement.name}: it covers {measurement.start_us:.0f} to "
            f"{measurement.times_us[-1]:.0f} us, but {1e6 * gate / rate_hz:.0f} to "
            f"{1e6 * samples / rate_hz:.0f} us is needed. Record it as long as the others."
        )
    if period < 3.2:
        raise InputError(
            f"{measurement.name}: {measurement.sample_rate_hz / 1e3:g} kS/s is too slow for a "
            f"{carrier_hz / 1e3:g} kHz carrier. Check the time column and its unit."
        )
    offset = round(first)
    slip = max(abs(first - offset), abs(last - offset - (samples - 1)))
    if slip < min(_TOLERANCE_PERIODS * period, 0.1) and 0 <= offset <= recorded - samples:
        kept = measurement.traces_v[:, offset : offset + samples]
        return [np.ascontiguousarray(kept[row], float) for row in rows]
    return list(
        _resampled(measurement.traces_v[list(rows)], first + step * np.arange(samples), step)
    )


def _resampled(traces: FloatArray, places: FloatArray, step: float) -> FloatArray:
    """The traces at fractional sample numbers, `step` apart."""
    from scipy.ndimage import map_coordinates
    from scipy.signal import resample_poly

    thinning = max(1, math.floor(step + 1e-6))
    if thinning > 1:
        traces = resample_poly(traces, 1, thinning, axis=1, window=("kaiser", 8), padtype="mean")
    return np.array(
        [map_coordinates(trace, [places / thinning], float, 5, "nearest") for trace in traces]
    )
