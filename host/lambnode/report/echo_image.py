"""The image of the change between two measurements, where no model is at hand."""

import numpy as np

from lambnode.compensation.arrivals import envelopes
from lambnode.compensation.methods import Match
from lambnode.diagnosis.locating import Locator
from lambnode.location.imaging import Image
from lambnode.location.waves import mesh

_RISE_BURSTS = 0.4


def echo_image(locator: Locator, match: Match) -> Image:
    """Delay-and-sum of the residual envelopes, times that of their first rises.

    The rises ignore the damage's later echoes off the edges; the envelopes are steadier where
    temperature has left a residual of its own.
    """
    survey, sampler = locator.survey, locator.survey.sampler
    levels = envelopes(locator.residuals(match))
    levels /= levels.max(axis=1, keepdims=True).clip(1e-30)
    highest = np.maximum.accumulate(levels, axis=1)
    lag = max(1, int(_RISE_BURSTS * survey.layout.burst_us / sampler.step_us))
    rises = highest - np.pad(highest, ((0, 0), (lag, 0)))[:, :-lag]
    imager, usable = locator.imager, np.where(match.faulty, np.nan, 1.0)
    whole, first = (imager.image(curves, sampler.step_us, usable) for curves in (levels, rises))
    values = whole.das * first.das
    return Image(whole.x_mm, whole.y_mm, values / (values.max() or 1))


def peak_of(image: Image) -> tuple[float, float, float] | None:
    """The strongest pixel, and the radius round it that holds the strongest 1 %."""
    if not image.values.any():
        return None
    points_mm, values = mesh(image.x_mm, image.y_mm).reshape(-1, 2), image.values.ravel()
    x_mm, y_mm = peak_mm = points_mm[values.argmax()]
    strong_mm = points_mm[(values >= np.quantile(values, 0.99)) & (values > 0)]
    radius_mm = np.linalg.norm(strong_mm - peak_mm, axis=1).max()
    return round(float(x_mm), 1), round(float(y_mm), 1), round(float(radius_mm), 1)
