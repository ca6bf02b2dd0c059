"""Residual envelopes of damage at known places, to train a locator on and to try it on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lambnode.arrays import ComplexArray, FloatArray
from lambnode.location.scatterers import disturbed, scattered_spectra
from lambnode.location.wave_model import WaveModel
from lambnode.measurement import Point

Labelled = tuple[ComplexArray, float, Point]
"""A damaged record's residual spectra, its temperature and its damage's position."""

_TRAINING_SCATTERERS = 2400
_LABELLED_SHARE = 0.2


@dataclass(frozen=True)
class Examples:
    envelopes_v: FloatArray
    temperatures_c: FloatArray
    positions_mm: FloatArray


@dataclass(frozen=True)
class ExampleMaker:
    """The fitted plate, with its noise and its temperatures."""

    waves: WaveModel
    healthy_spectra: ComplexArray
    noise: FloatArray
    reference_c: float
    stretch_per_k: float
    range_c: tuple[float, float]

    def stretch(self, temperatures_c: FloatArray) -> FloatArray:
        return 1 + self.stretch_per_k * (temperatures_c - self.reference_c)

    def envelopes(self, spectra: ComplexArray, rng: np.random.Generator) -> FloatArray:
        noisy = disturbed(spectra, self.healthy_spectra, self.noise, rng)
        return np.abs(self.waves.recorder.signals(noisy))

    def synthetic(self, count: int, rng: np.random.Generator) -> Examples:
        waves = self.waves
        points_mm = waves.random_points(count, rng)
        temperatures_c = rng.uniform(self.range_c[0] - 2, self.range_c[1] + 2, count)
        diameters_mm = waves.modes[0].wavelength_mm * 2 ** rng.uniform(-1.8, 0.8, count)
        stretch = self.stretch(temperatures_c)
        envelopes_v = [
            self.envelopes(
                scattered_spectra(waves, points_mm[rows], diameters_mm[rows], stretch[rows], rng),
                rng,
            )
            for rows in np.array_split(np.arange(count), count // 100)
        ]
        return Examples(np.concatenate(envelopes_v), temperatures_c, points_mm)

    def training(self, labelled: Sequence[Labelled], rng: np.random.Generator) -> Examples:
        """Synthetic examples, some of which give way to noisy copies of the labelled records."""
        examples = self.synthetic(_TRAINING_SCATTERERS, rng)
        copies = min(40 * len(labelled), int(_LABELLED_SHARE * _TRAINING_SCATTERERS))
        for row, index in enumerate(np.resize(rng.permutation(len(labelled)), copies).tolist()):
            spectra, examples.temperatures_c[row], examples.positions_mm[row] = labelled[index]
            examples.envelopes_v[row] = self.envelopes(spectra[None], rng)[0]
        return examples
