"""The fitted plate, and the waves that a scatterer in it would add."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lambfw.locator import LEAST_PATHS
from lambnode.arrays import BoolArray, ComplexArray, FloatArray
from lambnode.band import Band
from lambnode.layout import Layout
from lambnode.location.rays import trace
from lambnode.location.waves import SOURCE, Geometry, Mode, Recorder, mesh, ray_terms
from lambnode.measurement import Pair

ORDERS = 4
"""A scatterer's pattern is a series in cos(m * angle between its two legs), for m below this."""

_LEG_RAYS = 10
_CELLS = 4000


@dataclass(frozen=True, eq=False)
class WaveModel:
    geometry: Geometry
    recorder: Recorder
    modes: Sequence[Mode]
    """The strongest first: the one that is imaged."""
    explained: float
    """The share of the healthy signals' energy that the model reproduces, phase included."""

    @property
    def transducers_mm(self) -> FloatArray:
        return self.geometry.transducers_mm + self.modes[0].shifts_mm

    def travel_us(self, points_mm: FloatArray) -> FloatArray:
        """Time from actuator to each point (..., 2) to sensor, shape (..., paths)."""
        legs_us = self.modes[0].travel_us(points_mm[..., None, :] - self.transducers_mm)
        return legs_us[..., self.geometry.ends].sum(axis=-1)

    def heard(self, points_mm: FloatArray) -> BoolArray:
        """Whether enough paths record each point's echo before they end."""
        arrivals_us = (
            self.travel_us(points_mm) + self.modes[0].delay_us + self.recorder.burst_us / 2
        )
        return (arrivals_us < self.recorder.horizon_us).sum(axis=-1) >= LEAST_PATHS

    @cached_property
    def _heard_cells_mm(self) -> FloatArray:
        cells_mm = mesh(*self.geometry.grid_mm(_CELLS)).reshape(-1, 2)
        return cells_mm[self.heard(cells_mm)]

    @property
    def heard_share(self) -> float:
        """Of the plate's area."""
        x_mm, y_mm = self.geometry.grid_mm(_CELLS)
        return len(self._heard_cells_mm) / (len(x_mm) * len(y_mm))

    def random_points(self, count: int, rng: np.random.Generator) -> FloatArray:
        """Evenly over what is heard, and just clear of the edges; shape (count, 2)."""
        size_mm = np.array(self.geometry.plate_mm)
        jitter_mm = rng.uniform(-0.5, 0.5, (count, 2)) * np.sqrt(size_mm.prod() / _CELLS)
        return 0.02 * size_mm + 0.96 * (rng.choice(self._heard_cells_mm, count) + jitter_mm)

    def fields(
        self,
        points_mm: FloatArray,
        stretch: FloatArray,
        rng: np.random.Generator | None = None,
    ) -> list[ComplexArray]:
        """For each mode, what each transducer hears of sources at the points, edge echoes included.

        Shape (points, transducers, 2 * ORDERS, frequencies): the sources' patterns are cos(0),
        sin(0), cos(theta), sin(theta) and so on. With `rng`, each ray's phase strays about as far
        as the model's misfit suggests that it may.
        """
        rays = trace(self.geometry.plate_mm, points_mm[:, None], self.transducers_mm, _LEG_RAYS)
        terms = ray_terms(rays)
        # The burst passes through the electronics once, not once a leg.
        terms[..., SOURCE] = 0.5
        angles = np.arctan2(rays.headings[..., 0, 1], rays.headings[..., 0, 0]).astype(np.float32)
        turns = angles[:, :, None] * np.arange(ORDERS, dtype=np.float32)[:, None]
        patterns = np.stack([np.cos(turns), np.sin(turns)], axis=3).astype(np.complex64)
        patterns = patterns.reshape(*angles.shape[:2], 2 * ORDERS, -1)
        if rng is not None:
            stray = np.sqrt(-np.log(max(self.explained, 0.02)))
            patterns *= np.exp(1j * rng.normal(0, stray, angles.shape))[:, :, None]
        return [
            (patterns * np.exp(mode.gains).astype(np.complex64)[:, None, None])
            @ mode.ray_spectra(self.recorder, terms, stretch[:, None, None])
            for mode in self.modes
        ]

    def to_dict(self) -> dict[str, Any]:
        modes = [
            {
                "table": mode.table.view(float).tolist(),
                "gains": mode.gains.view(float).tolist(),
                "shifts_mm": mode.shifts_mm.tolist(),
            }
            for mode in self.modes
        ]
        horizon_us = float(self.recorder.horizon_us)
        return {"modes": modes, "horizon_us": horizon_us, "explained": self.explained}

    @classmethod
    def from_dict(
        cls, stored: dict[str, Any], layout: Layout, pairs: Sequence[Pair], band: Band
    ) -> "WaveModel":
        recorder = Recorder(band, layout, stored["horizon_us"])
        modes = [
            Mode(
                np.array(mode["table"]).view(complex),
                np.array(mode["gains"]).view(complex),
                np.array(mode["shifts_mm"]),
                recorder.carrier_mhz,
            )
            for mode in stored["modes"]
        ]
        return cls(Geometry(layout, pairs), recorder, modes, stored["explained"])
