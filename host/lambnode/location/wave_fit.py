"""Fits a mode to the healthy plate's signals: damped Gauss-Newton steps from several starts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lambnode.arrays import ComplexArray, FloatArray
from lambnode.band import Band
from lambnode.layout import Layout
from lambnode.location.rays import HARMONICS
from lambnode.location.wave_model import WaveModel
from lambnode.location.wave_search import aliases, group_speeds, phase_speeds, start_mode
from lambnode.location.waves import (
    DIRECTION,
    ECHO,
    GRAZING,
    LENGTH,
    POWERS,
    SOURCE,
    TERMS,
    Geometry,
    Mode,
    Recorder,
    ray_terms,
)
from lambnode.measurement import Pair

# The prior counts as much as the data do when the fit is this many independent errors.
_INDEPENDENT_ERRORS_A_PATH = 3
# How well a disc is placed by hand.
_PLACING_MM = 1.0
# Before the speed is known, this much of a long record is searched.
_SEARCHED_PERIODS = 400


def _freedom(start: Mode, geometry: Geometry) -> ComplexArray:
    """How far each entry's real and imaginary parts may stray. Zero holds that part fixed."""
    wavenumber = -start.table[LENGTH, 0].imag
    loss = 1 / np.hypot(*geometry.plate_mm)
    freedom = np.zeros((TERMS, POWERS), complex)
    freedom[LENGTH] = loss * np.array([1, 1, 0, 0]) + 1j * wavenumber * np.array([1, 5, 3, 2]) / 100
    falling = 0.6 ** (np.arange(HARMONICS) // 2)[:, None]
    freedom[DIRECTION, :2] = falling * (0.2 * loss * np.array([1, 0]) + 0.02j * wavenumber)
    freedom[ECHO, :2] = [0.7 + 1j, 0.2 + 0.5j]
    freedom[GRAZING, 0] = 0.3 + 0.5j
    freedom[SOURCE, :3] = [5 + 5j, 2 + 8j, 3 + 3j]
    return freedom


class _Fit:
    """One start's progress. `signals` are scaled by `weights`, which even out the paths."""

    def __init__(
        self,
        geometry: Geometry,
        recorder: Recorder,
        signals: ComplexArray,
        weights: FloatArray,
        start: Mode,
    ) -> None:
        self.geometry, self.recorder = geometry, recorder
        self.signals, self.weights = signals, weights
        self.terms = ray_terms(geometry.rays).astype(np.float32)
        self.mode = start
        if not start.gains.any():
            self._match_gains()
        self._rays, self.model = self._predict(self.mode)
        freedom = _freedom(start, geometry)
        self._free = np.nonzero(freedom)
        spread = np.r_[freedom[self._free], np.full(len(start.gains), 0.3 + 0.5j)]
        self._spread = np.r_[spread.real, spread.imag, np.full(start.shifts_mm.size, _PLACING_MM)]
        self._moved = np.zeros(len(self._spread))
        self._damping = 1e-3

    def _predict(self, mode: Mode) -> tuple[ComplexArray, ComplexArray]:
        """Each ray's spectrum and each path's signal."""
        scale = (mode.path_gains(self.geometry) * self.weights).astype(np.complex64)
        rays = mode.ray_spectra(self.recorder, mode.path_terms(self.geometry))
        rays *= scale[:, None, None]
        return rays, rays.sum(axis=1) @ self.recorder.to_signals

    def _match_gains(self) -> None:
        """Set the overall gain, and the polarity of any transducer that is wired the other way."""
        mode, (first, second) = self.mode, self.geometry.ends.T
        model = self._predict(mode)[1]
        matches = (model.conj() * self.signals).sum(axis=1)
        agreement = np.zeros((len(mode.gains),) * 2)
        agreement[first, second] = (matches * np.exp(-0.5j * np.angle((matches**2).sum()))).real
        values, vectors = np.linalg.eigh(agreement + agreement.T)
        flipped = vectors[:, np.abs(values).argmax()] < 0
        total = np.where(flipped[first] ^ flipped[second], -matches, matches).sum()
        size = np.linalg.norm(self.signals) / (np.linalg.norm(model) + 1e-30)
        table = mode.table.copy()
        table[SOURCE, 0] += np.log(0.7 * size + 1e-30) + 1j * np.angle(total)
        self.mode = replace(mode, table=table, gains=1j * np.pi * flipped)

    def _unexplained(self, model: ComplexArray) -> float:
        return float(np.linalg.norm(self.signals - model) / np.linalg.norm(self.signals)) ** 2

    @property
    def unexplained(self) -> float:
        """The share of the signals' energy."""
        return self._unexplained(self.model)

    @property
    def ray_energies(self) -> FloatArray:
        return np.abs(self._rays * self.recorder.burst).sum(axis=-1) ** 2

    def _slopes(self) -> FloatArray:
        """The signals' derivatives by each free part, in units of its freedom."""
        rows, columns = self._free
        rays = self._rays.view(np.float32)
        by_term = self.terms.transpose(0, 2, 1) @ rays
        spectra = by_term.view(np.complex64)[:, rows] * self.recorder.powers[columns].astype("f")
        by_table = spectra.transpose(1, 0, 2) @ self.recorder.to_signals
        is_end = self.geometry.ends == np.arange(len(self.mode.gains))[:, None, None]
        by_level = np.concatenate([by_table, is_end.any(axis=2)[..., None] * self.model])

        headings = self.geometry.rays.headings.transpose(2, 3, 0, 1).astype(np.float32)
        shortening = -(self.mode.table[LENGTH] @ self.recorder.powers).astype(np.complex64)
        by_end = (headings[..., None, :] @ rays)[..., 0, :].view(np.complex64) * shortening
        by_shift = np.einsum("npe,expt->nxpt", is_end, by_end @ self.recorder.to_signals)

        by_shift = by_shift.reshape(-1, *self.model.shape)
        slopes = np.concatenate([by_level, np.complex64(1j) * by_level, by_shift])
        return slopes.reshape(len(slopes), -1).view(np.float32) * self._spread[:, None]

    def _stepped(self, step: FloatArray) -> Mode:
        mode, entries = self.mode, len(self._free[0])
        levels = entries + len(mode.gains)
        real, imaginary, shifts_mm = np.split(step * self._spread, [levels, 2 * levels])
        change, table = real + 1j * imaginary, mode.table.copy()
        table[self._free] += change[:entries]
        shifts_mm = mode.shifts_mm + shifts_mm.reshape(-1, 2)
        return replace(mode, table=table, gains=mode.gains + change[entries:], shifts_mm=shifts_mm)

    def improve(self, steps: int) -> "_Fit":
        energy = float(np.linalg.norm(self.signals)) ** 2
        for _ in range(steps):
            before = self.unexplained
            prior = max(before, 1e-3) / (_INDEPENDENT_ERRORS_A_PATH * len(self.signals))
            slopes = self._slopes()
            curvature = slopes @ slopes.T / energy + prior * np.eye(len(slopes))
            downhill = slopes @ (self.signals - self.model).view(np.float32).ravel() / energy
            downhill -= prior * self._moved
            for _ in range(5):
                damped = curvature + self._damping * np.diag(np.diag(curvature))
                step = np.linalg.solve(damped, downhill)
                mode, moved = self._stepped(step), self._moved + step
                rays, model = self._predict(mode)
                gain = before - self._unexplained(model)
                gain += prior * (self._moved @ self._moved - moved @ moved)
                if gain > 0:
                    self.mode, self._moved, self._rays, self.model = mode, moved, rays, model
                    self._damping /= 5
                    break
                self._damping = max(10 * self._damping, 1e-3)
            if not gain > 1e-3 * before:
                break
        return self


def _race(
    geometry: Geometry,
    recorder: Recorder,
    signals: ComplexArray,
    weights: FloatArray,
    groups: list[FloatArray],
    starts: Sequence[int],
    any_polarity: bool = False,
) -> _Fit:
    """The mode that explains most of `signals`, from that many starts for each group speed."""
    fits = [
        _Fit(geometry, recorder, signals, weights, start_mode(geometry, recorder, group, phase))
        for group, count in zip(groups, starts, strict=False)
        for phase in phase_speeds(geometry, recorder, signals, group, count, any_polarity)
    ]
    # With unknown polarities, the right start is slow to draw ahead.
    return _winner(fits, 7 if any_polarity else 3)


def _winner(fits: list[_Fit], first_steps: int = 3) -> _Fit:
    for keep, steps in ((len(fits), first_steps), (4, 5), (1, 20)):
        fits = [fit.improve(steps) for fit in sorted(fits, key=lambda fit: fit.unexplained)[:keep]]
    return fits[0]


def _unaliased(fit: _Fit) -> _Fit:
    """Hop to better aliases for as long as there are any."""
    for _ in range(3):
        starts = aliases(fit.geometry, fit.mode, fit.ray_energies, 5)
        rivals = [_Fit(fit.geometry, fit.recorder, fit.signals, fit.weights, s) for s in starts]
        if not rivals or (rival := _winner(rivals)).unexplained > 0.98 * fit.unexplained:
            break
        fit = rival
    return fit


def _evened(recorder: Recorder, spectra: ComplexArray) -> tuple[ComplexArray, FloatArray]:
    """Signals of about equal energy, and their weights. A dead path's noise is not raised."""
    signals = recorder.signals(spectra)
    sizes = np.linalg.norm(signals, axis=1)
    weights = 1 / np.maximum(sizes, 0.5 * np.median(sizes))
    return (signals * weights[:, None]).astype(np.complex64), weights


def fit_waves(
    layout: Layout, pairs: Sequence[Pair], band: Band, healthy_spectra: ComplexArray
) -> WaveModel | None:
    """The strongest mode, and a second if there is one, in spectra of shape (paths, bins)."""
    geometry = Geometry(layout, pairs)
    recorder = Recorder(band, layout, _SEARCHED_PERIODS * 1e3 / layout.carrier_khz)
    groups = group_speeds(geometry, recorder, _evened(recorder, healthy_spectra)[0], 2)
    if not groups:
        return None

    def fit_within_reach(group: FloatArray, any_polarity: bool = False) -> _Fit:
        # No first echo from a scatterer travels further than twice the diagonal.
        reach_us = 2.2 * np.hypot(*geometry.plate_mm) * group[0] + layout.burst_us
        near = Recorder(band, layout, max(reach_us, band.start_us + 4 * layout.burst_us))
        return _race(
            geometry,
            near,
            *_evened(near, healthy_spectra),
            [group],
            [20 if any_polarity else 8],
            any_polarity,
        )

    main = fit_within_reach(groups[0])
    if main.unexplained > 0.33:
        main = min(main, fit_within_reach(groups[0], True), key=lambda fit: fit.unexplained)
    if main.unexplained > 0.4:
        rivals = [fit_within_reach(group) for group in groups[1:]]
        # A faster mode's window is shorter and so easier to explain; it must win clearly.
        main = min([main, *rivals], key=lambda fit: fit.unexplained + 0.15 * (fit is not main))
    main = _unaliased(main)
    recorder, signals, weights = main.recorder, main.signals, main.weights
    modes, unexplained = [main.mode], main.unexplained

    # Both modes pass through the same transducers, so the second starts with their phases.
    phases = np.exp(1j * np.angle(main.mode.path_gains(geometry))).astype(np.complex64)[:, None]
    rest = (signals - main.model) / phases
    others = group_speeds(geometry, recorder, rest, 2, main.mode)
    second = _race(geometry, recorder, rest, weights, others, [2, 1])
    if second.unexplained < 0.85:
        gains = second.mode.gains + 1j * main.mode.gains.imag
        alone = signals - second.model * phases
        main = _Fit(geometry, recorder, alone, weights, main.mode).improve(6)
        modes = [main.mode, replace(second.mode, gains=gains)]
        left = np.linalg.norm(main.signals - main.model) / np.linalg.norm(signals)
        unexplained = float(left) ** 2
    return WaveModel(geometry, recorder, modes, 1 - unexplained)
