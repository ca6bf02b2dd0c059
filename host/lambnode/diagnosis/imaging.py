"""Delay-and-sum, RAPID and their product (Eq. A1-A3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lambnode.arrays import FloatArray, IntArray
from lambnode.compensation.arrivals import GroupSpeed
from lambnode.diagnosis.estimate import enclosing_circle
from lambnode.layout import Layout
from lambnode.measurement import Pair, Point

Field = Literal["product", "das", "rapid"]
ELLIPSE = 0.975
_TOP_SHARE = 0.01
_MARGIN = 0.08


@dataclass(frozen=True)
class Estimate:
    """The smallest circle round the top 1 % of an image, and the image's peak."""

    x_mm: float
    y_mm: float
    radius_mm: float
    peak: float

    @property
    def point_mm(self) -> Point:
        return self.x_mm, self.y_mm


@dataclass(frozen=True, eq=False)
class Image:
    """Each field has shape (len(y_mm), len(x_mm))."""

    x_mm: FloatArray
    y_mm: FloatArray
    das: FloatArray
    rapid: FloatArray
    best: Field = "product"
    """The field to trust most."""

    @property
    def product(self) -> FloatArray:
        return self.das * self.rapid

    def __sub__(self, earlier: "Image") -> "Image":
        """What a later impact has added.

        The fields are subtracted before they are multiplied. The difference of two products
        would hold the old impact's RAPID times the new one's delay-and-sum: a ghost.
        """
        das, rapid = (self.das - earlier.das).clip(0), (self.rapid - earlier.rapid).clip(0)
        return replace(self, das=das, rapid=rapid)

    def estimate(self, field: Field | None = None) -> Estimate | None:
        """None where nothing is above zero."""
        values: FloatArray = getattr(self, field or self.best)
        rows, columns = np.nonzero((values >= np.quantile(values, 1 - _TOP_SHARE)) & (values > 0))
        if rows.size == 0:
            return None
        centre, radius_mm = enclosing_circle(np.column_stack([self.x_mm[columns], self.y_mm[rows]]))
        return Estimate(float(centre[0]), float(centre[1]), radius_mm, float(values.max()))


class Imager:
    """Pixels over the transducers and a little beyond, within the plate."""

    def __init__(
        self, layout: Layout, pairs: Sequence[Pair], speed: GroupSpeed, pixels: int = 100
    ) -> None:
        places_mm, ends = np.unique(
            layout.ends_mm(pairs).reshape(-1, 2), axis=0, return_inverse=True
        )
        self._ends = ends.reshape(-1, 2)
        self._lengths_mm = np.linalg.norm(np.diff(places_mm[self._ends], axis=1)[:, 0], axis=1)
        margin_mm = _MARGIN * np.ptp(places_mm, axis=0).max()
        low_mm, high_mm = places_mm.min(axis=0) - margin_mm, places_mm.max(axis=0) + margin_mm
        if layout.plate_mm:
            low_mm, high_mm = low_mm.clip(0), np.minimum(high_mm, layout.plate_mm)
        self.x_mm, self.y_mm = np.linspace(low_mm, high_mm, pixels).T.copy()
        self._legs_mm, self._legs_us = _legs(places_mm, self.x_mm, self.y_mm, speed.slowness_us_mm)
        # A packet's envelope peaks half a burst after it begins.
        self._lag_us = speed.delay_us + layout.burst_us / 2

    def image(
        self, envelopes: FloatArray, step_us: float, indices: FloatArray, tapered: bool = False
    ) -> Image:
        """From residual envelopes (paths, samples) and damage indices; a NaN index drops its path.

        The paper weights a path's whole ellipse alike. Classic RAPID tapers it to the rim.
        """
        das, rapid = (
            _sum_paths(
                envelopes.astype(np.float32, copy=False),
                indices,
                self._ends,
                self._lengths_mm,
                self._legs_mm,
                self._legs_us,
                self._lag_us,
                step_us,
                tapered,
            )
            .reshape(2, len(self.y_mm), len(self.x_mm))
            .astype(float)
        )
        das /= max(np.isfinite(indices).sum(), 1)
        return Image(self.x_mm, self.y_mm, das, rapid)


@njit(cache=True, fastmath=True, error_model="numpy")
def _legs(
    places_mm: FloatArray, x_mm: FloatArray, y_mm: FloatArray, slowness_us_mm: FloatArray
) -> NDArray[np.float32]:
    """Distance and time from each transducer to each pixel, shape (2, transducers, pixels)."""
    legs = np.empty((2, len(places_mm), len(y_mm), len(x_mm)), np.float32)
    mean, cos2_part, sin2_part, cos4_part, sin4_part = slowness_us_mm
    for place in range(len(places_mm)):
        for row in range(len(y_mm)):
            from_x, y = places_mm[place, 0], y_mm[row] - places_mm[place, 1]
            for column in range(len(x_mm)):
                x = x_mm[column] - from_x
                square = x * x + y * y + 1e-12
                cos2, sin2 = (x * x - y * y) / square, 2 * x * y / square
                slowness = mean + cos2_part * cos2 + sin2_part * sin2
                slowness += cos4_part * (cos2 * cos2 - sin2 * sin2) + sin4_part * 2 * sin2 * cos2
                legs[0, place, row, column] = np.sqrt(square)
                legs[1, place, row, column] = np.sqrt(square) * slowness
    return legs.reshape(2, len(places_mm), -1)


@njit(cache=True, fastmath={"contract", "arcp", "nsz"}, error_model="numpy")
def _sum_paths(
    envelopes: NDArray[np.float32],
    indices: FloatArray,
    ends: IntArray,
    lengths_mm: FloatArray,
    legs_mm: NDArray[np.float32],
    legs_us: NDArray[np.float32],
    lag_us: float,
    step_us: float,
    tapered: bool,
) -> NDArray[np.float32]:
    """The two fields, shape (2, pixels). Single precision doubles the vector width."""
    single = np.float32
    pixels, samples = legs_mm.shape[1], envelopes.shape[1]
    fields = np.zeros((2, pixels), single)
    das, rapid = fields[0], fields[1]
    lag, rate, zero, end = single(lag_us), single(1 / step_us), single(0), single(samples)
    rim, slope = single(ELLIPSE), single(1 / (1 - ELLIPSE) if tapered else 1e9)
    padded = np.zeros(samples + 2, single)  # Silence after the record's end.
    places = np.empty(pixels, single)
    for path in range(len(ends)):
        if np.isnan(indices[path]):
            continue
        out_us, back_us = legs_us[ends[path, 0]], legs_us[ends[path, 1]]
        out_mm, back_mm = legs_mm[ends[path, 0]], legs_mm[ends[path, 1]]
        index, length_mm = single(indices[path]), single(lengths_mm[path])
        for pixel in range(pixels):
            places[pixel] = min(max((out_us[pixel] + back_us[pixel] + lag) * rate, zero), end)
            inside = (length_mm / (out_mm[pixel] + back_mm[pixel]) - rim) * slope
            rapid[pixel] += index * min(max(inside, zero), single(1))
        padded[:samples] = envelopes[path]
        for pixel in range(pixels):
            below = np.uint32(places[pixel])
            rise = padded[below + np.uint32(1)] - padded[below]
            das[pixel] += padded[below] + (places[pixel] - single(below)) * rise
    return fields
