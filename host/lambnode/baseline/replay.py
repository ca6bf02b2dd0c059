"""The node's own decision on band spectra, for records whose traces are no longer at hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lambfw import closure, detector
from lambfw import comparison as figures
from lambfw.arithmetic import OCTAVE
from lambfw.roughness import NOISE_BITS
from lambfw.unfold import BAND_BIAS
from lambfw.vectors import CELL_BIAS
from lambnode.arrays import ComplexArray, FloatArray
from lambnode.model import StoredModel

_BAND_BITS = 17


@dataclass(frozen=True, eq=False)
class Finding:
    """Indices are plain numbers here. Where no comparison was possible, they are NaN."""

    state: str
    reason: str
    signal_c: float = np.nan
    scatter: float = np.nan
    index: float = np.nan
    """The mean damage index."""
    unevenness: float = np.nan
    """The index of the typical first arrival's delay, beyond one temperature for all."""
    shading: float = np.nan
    """The mean index of the first arrivals' change of strength."""
    noise: float = np.nan
    """The median path's noise, as an index."""
    gross: bool = False
    retimed: bool = False
    """Whether many paths came early or late, as with a trigger that is off."""
    shifted: bool = False
    """Whether any path did. A damage also delays those that cross it."""
    residuals: ComplexArray | None = None
    """Shape (paths, points), each with twice its index as its energy. Only where asked for."""


def finding_of(inspector: Any, state: str, reason: str, with_residuals: bool = False) -> Finding:
    """What the inspector has just found."""
    if inspector.signal_mc is None:
        return Finding(state, reason)
    comparison, ends, paths = inspector.comparison, inspector.model.paths, _usable(inspector)
    comparison.baseline.choose(inspector.fitted_mc)
    gross = np.mean(comparison.column(figures.WHOLE, paths)) > detector.gross_index(len(paths))
    return Finding(
        state,
        reason,
        signal_c=inspector.signal_mc / 1e3,
        scatter=detector.scatter(comparison, ends, paths) / 1e6,
        index=float(np.mean(comparison.column(figures.INDEX, paths))) / 1e6,
        unevenness=2 ** (detector.timing(comparison, paths)[1] / OCTAVE) / 1e6,
        shading=detector.shading(comparison, ends, paths) / 1e6,
        noise=float(np.median(comparison.column(figures.NOISE, paths))) / 1e6,
        gross=bool(gross),
        retimed=not gross and 4 * sum(map(bool, comparison.shifts)) > len(paths),
        shifted=any(comparison.shifts),
        residuals=_residuals(inspector) if with_residuals else None,
    )


def _usable(inspector: Any) -> list[int]:
    return [path for path, usable in enumerate(inspector.usable) if usable]


def _residuals(inspector: Any) -> ComplexArray:
    comparison = inspector.comparison
    cells = np.frombuffer(comparison.vectors, np.uint16)[: 2 * comparison.points]
    rows = np.zeros((len(inspector.usable), len(cells)), np.float32)
    for path in _usable(inspector):
        row = rows[path]
        comparison.fit(path)
        row[:] = cells - np.float32(CELL_BIAS)
        (index,) = comparison.column(figures.INDEX, [path])
        row *= np.sqrt(2e-6 * (index + 0.5) / max(row @ row, 1))
    return rows.view(np.complex64)


class Replay:
    def __init__(self, model: StoredModel) -> None:
        self.inspector: Any = model.inspector()

    def __call__(
        self,
        spectra: ComplexArray,
        probe_c: float,
        noises_v: FloatArray | None = None,
        with_residuals: bool = False,
    ) -> Finding:
        """`spectra` has shape (paths, bins). Without `noises_v`, the model's own noise serves."""
        inspector = self.inspector
        extractor = inspector.comparison.extractor
        band = np.frombuffer(extractor.band, np.int32)
        parts = np.ascontiguousarray(spectra, complex).view(float)
        exponents = np.frexp(abs(parts).max(axis=1))[1] - _BAND_BITS
        noises = np.ldexp(0.0 if noises_v is None else noises_v, NOISE_BITS - exponents)
        inspector.begin(round(1e3 * probe_c), True)
        extractor.band_exponent = 0
        for path, exponent in enumerate(exponents.tolist()):
            band[:] = np.rint(np.ldexp(parts[path], -exponent)) + BAND_BIAS
            noise = round(min(noises[path], 2**29))
            inspector.usable[path] = inspector.take_band(path, exponent, noise)
        verdict = inspector.finish()
        return finding_of(inspector, verdict.state, verdict.reason, with_residuals)

    def coherence(self) -> float:
        """How far the last residuals share one source, from 0 to 1."""
        inspector = self.inspector
        return (
            closure.coherence(inspector.comparison, inspector.model.paths, _usable(inspector))
            / OCTAVE
        )
