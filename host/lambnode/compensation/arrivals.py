"""Group speed by direction, and the system's delay, from the first packets of a healthy scan."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from lambnode.arrays import FloatArray
from lambnode.compensation.paths import direction_series

_DOMINANT = 0.5
"""A mode's direct packet is its first with this share of its highest."""


@dataclass(frozen=True, eq=False)
class GroupSpeed:
    slowness_us_mm: FloatArray
    """Coefficients of `direction_series`."""
    delay_us: float = 0.0

    @classmethod
    def isotropic(cls, speed_m_s: float) -> "GroupSpeed":
        return cls(np.array([1e3 / speed_m_s, 0, 0, 0, 0]))

    def m_s(self, directions_deg: FloatArray) -> FloatArray:
        return 1e3 / (direction_series(directions_deg) @ self.slowness_us_mm)

    def arrivals_us(self, lengths_mm: FloatArray, directions_deg: FloatArray) -> FloatArray:
        """When the packet begins."""
        return self.delay_us + 1e3 * lengths_mm / self.m_s(directions_deg)


def envelopes(traces: FloatArray) -> FloatArray:
    """By the Hilbert transform, padded so that the ends do not wrap."""
    samples = traces.shape[-1]
    size = fft.next_fast_len(samples + samples // 4, real=True)
    return np.hypot(traces, fft.irfft(-1j * fft.rfft(traces, size), size)[..., :samples])


def packet_starts_us(
    traces: FloatArray, lengths_mm: FloatArray, step_us: float, burst_us: float
) -> FloatArray:
    """When each trace's packet of the dominant mode begins. NaN where the crosstalk hides it."""
    first = int(np.ceil(burst_us / step_us))
    heard = envelopes(traces)
    heard[:, :first] = 0
    heard /= heard.max(axis=1, keepdims=True).clip(1e-30)
    slowness = _dominant_slowness(heard, lengths_mm, step_us, burst_us)
    starts_us = np.full(len(traces), np.nan)
    for path, length_mm in enumerate(lengths_mm):
        gate = max(first, min(int(0.75 * slowness * length_mm / step_us), heard.shape[1] - 2))
        envelope = heard[path, gate:]
        strong = envelope[:-1] >= _DOMINANT * envelope.max()
        peak = int(np.argmax(strong & (np.diff(envelope) < 0)))
        if peak == 0:
            continue
        starts_us[path] = (gate + peak) * step_us - burst_us / 2
        # An echo on the packet's heels delays its peak far more than its rise. A Hann burst is
        # at half its height after a quarter of its length; dispersion spreads it by a little.
        if (quiet := np.flatnonzero(envelope[:peak] < envelope[peak] / 2)).size:
            rise_us = (gate + quiet[-1] + 0.5) * step_us
            starts_us[path] = min(starts_us[path], rise_us - 0.2 * burst_us)
    return starts_us


def _dominant_slowness(
    heard: FloatArray, lengths_mm: FloatArray, step_us: float, burst_us: float
) -> float:
    """By all paths together, or some would choose one mode and some the other."""
    tried_us_mm = np.geomspace(0.1, 3, 300)
    times_us = step_us * np.arange(heard.shape[1])
    scores = sum(
        np.interp(tried_us_mm * length_mm + burst_us / 2, times_us, envelope, right=0)
        for length_mm, envelope in zip(lengths_mm, heard, strict=True)
    )
    # The fastest that is nearly the strongest: a slower one is its echo.
    return float(tried_us_mm[np.argmax(scores >= 0.8 * np.max(scores))])


def fit_group_speed(
    starts_us: FloatArray, lengths_mm: FloatArray, directions_deg: FloatArray, burst_us: float
) -> GroupSpeed:
    """A robust fit. What the paths cannot tell apart goes to the mean speed, not to the rest."""
    design = np.column_stack(
        [lengths_mm[:, None] * direction_series(directions_deg), np.ones(len(starts_us))]
    )
    slowness = float(np.median(starts_us / lengths_mm))
    scatter_us = 0.05 * burst_us
    expected = np.array(
        [10 * slowness, *np.multiply(slowness, [0.05, 0.05, 0.02, 0.02]), 0.3 * burst_us]
    )
    start = solution = np.array([slowness, 0, 0, 0, 0, 0])
    for _ in range(20):
        weights = 1 / (scatter_us**2 + (starts_us - design @ solution) ** 2)
        solution = start + np.linalg.solve(
            design.T @ (weights[:, None] * design) + np.diag(expected**-2.0),
            design.T @ (weights * (starts_us - design @ start)),
        )
    return GroupSpeed(solution[:5], float(solution[5]))
