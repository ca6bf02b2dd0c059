"""Imaging on the envelopes' rises, in floating point, for the report and the node's oracle."""

from dataclasses import dataclass

import numpy as np

from lambnode.arrays import BoolArray, FloatArray, IntArray
from lambnode.location.wave_model import WaveModel


@dataclass(frozen=True)
class Image:
    x_mm: FloatArray
    y_mm: FloatArray
    values: FloatArray
    """Shape (y, x)."""


def rises(
    envelopes_v: FloatArray, noise_v: FloatArray, firsts: IntArray, lag: int, fade: float
) -> FloatArray:
    """From 0 to 1, in the envelopes' shape (..., paths, points). See lambfw.locator_envelope."""
    before = np.empty_like(envelopes_v)
    highest = envelopes_v[..., 0] / 2
    for point in range(envelopes_v.shape[-1]):
        highest = fade * highest
        if point >= lag:
            highest = np.maximum(highest, envelopes_v[..., point - lag])
        before[..., point] = highest
    possible = np.arange(envelopes_v.shape[-1]) >= firsts[:, None]
    floor = (envelopes_v * possible).max(axis=-1, keepdims=True) / 8 + 4 * noise_v[:, None] + 1e-30
    curves = (9 / 8 * np.maximum(envelopes_v - before, 0) / (envelopes_v + before + floor)) ** 2
    curves[..., -1] = 0
    return curves.clip(0, 1)


def sample(curves: FloatArray, places: FloatArray) -> FloatArray:
    """Each of curves (paths, points) at its own fractional places (..., paths)."""
    paths, points = curves.shape
    flat = np.clip(places, 0, points - 1) + points * np.arange(paths)
    return np.interp(flat, np.arange(curves.size), curves.ravel())


def score(
    waves: WaveModel,
    curves: FloatArray,
    usable: BoolArray,
    points_mm: FloatArray,
    stretch: float,
    lead: float,
) -> FloatArray:
    """The mean rise at each point (..., 2). A path of no length would rise at point `lead`."""
    places = lead + stretch * waves.travel_us(points_mm) / waves.recorder.band.step_us
    return sample(curves, places)[..., usable].mean(axis=-1)
