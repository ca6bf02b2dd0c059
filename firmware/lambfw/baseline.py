"""A measurement's band spectra, and the healthy ones that they are compared with.

The baseline is a cubic B-spline in temperature. Its knots stay in the model's stream, and only the
four that a path needs are read. Every spectrum is 16-bit cells with a norm of at most 2**14, so by
Cauchy-Schwarz no dot product, nor any part of one, can reach 2**30.
"""

import micropython
from micropython import const

from .envelope import Extractor
from .model import Model
from .pointers import ptr16, ptr32
from .tables import zeros

CELL_BIAS = const(1 << 15)
EXPONENT_BIAS = const(512)
_BAND_BIAS = const(1 << 18)
_SUM_BIAS = const((1 << 30) - 1)


@micropython.viper
def _store(band: ptr32, value: int, cells: int, spectra: ptr16, at: int, energy: ptr32) -> int:
    """Scale the band to a norm of 2**13 to 2**14. Returns the right shift; sets energy[0]."""
    bits = 1
    for index in range(cells):
        value = band[index] - _BAND_BIAS
        bits |= value ^ (value >> 31)
    coarse = -10
    while bits:
        bits >>= 1
        coarse += 1
    # Ten bits of each cell, rounded up, bound the energy. There are under 2**10 cells.
    total = 0
    for index in range(cells):
        value = band[index] - _BAND_BIAS
        value = ((((value ^ (value >> 31)) + 1) << 9) >> (coarse + 9)) + 1
        total += value * value
    shift = coarse - 14
    while total:
        total >>= 2
        shift += 1
    spectra = ptr16(int(spectra) + 2 * at)
    for index in range(cells):
        value = band[index] - _BAND_BIAS
        value = ((value >> (shift - 1)) + 1) >> 1 if shift > 0 else value * (1 << (0 - shift))
        spectra[index] = value + CELL_BIAS
        total += value * value
    energy[0] = total
    return shift


@micropython.viper
def _blend(knots: ptr16, total: int, out: ptr16, w0: int, w1: int, w2: int, w3: int) -> int:
    """The sum of four consecutive knots of `total` cells, under Q14 weights."""
    offset = (CELL_BIAS << 14) - CELL_BIAS * (w0 + w1 + w2 + w3) + 8192
    second = total
    third = 2 * total
    fourth = 3 * total
    end = int(knots) + third
    while int(knots) ^ end:
        total = knots[0] * w0 + offset
        total = knots[second] * w1 + total
        total = knots[third] * w2 + total
        out[0] = (knots[fourth] * w3 + total) >> 14
        out = ptr16(int(out) + 2)
        knots = ptr16(int(knots) + 2)
    return 0


@micropython.viper
def _products(re: int, im: int, x: ptr16, b: ptr16, out: ptr32) -> int:
    """Three dot products over `im` cells: of x, from its cell `re`, with b and with i b; and bb."""
    x = ptr16(int(x) + 2 * re)
    end = int(x) + 2 * im
    xb = xq = bb = _SUM_BIAS
    while int(x) ^ end:
        im = CELL_BIAS
        x_re = x[0] - im
        x_im = x[1] - im
        re = b[0] - im
        im = b[1] - im
        xb = x_re * re + xb
        xb = x_im * im + xb
        xq = x_im * re + xq
        xq = (0 - im) * x_re + xq
        re *= re
        bb = im * im + re + bb
        x = ptr16(int(x) + 4)
        b = ptr16(int(b) + 4)
    out[0] = xb
    out[1] = xq
    out[2] = bb
    return 0


@micropython.viper
def _signed(cells: ptr32, index: int) -> int:
    return cells[index] - _SUM_BIAS


@micropython.viper
def _subtract(band: ptr32, x: ptr16, b: ptr16, at: int, cells: int, gain: int) -> int:
    """x less gain * b, for a Q12 gain of at most 14."""
    x = ptr16(int(x) + 2 * at)
    for index in range(cells):
        value = ((x[index] - CELL_BIAS) << 12) - (b[index] - CELL_BIAS) * gain
        band[index] = ((value + 2048) >> 12) + _BAND_BIAS
    return 0


class Baseline:
    def __init__(self, model: Model, bins: int) -> None:
        settings, paths = model.settings, len(model.paths)
        self.cells = 2 * bins
        # For each path its cells, then its exponent plus EXPONENT_BIAS, or 0 for a faulty path.
        self.spectra = zeros("H", paths * (self.cells + 1))
        self.energies = zeros("i", paths)
        self.first_mc: int = settings["first_knot_mc"]
        self.step_mc: int = settings["knot_step_mc"]
        self.segments: int = settings["segments"]
        self._stream = model.stream
        self._knots_at = model.table_at("knots")
        self._exponents = model.table("knot_exponents")
        self._knots = zeros("H", 4 * self.cells)
        self._value = zeros("H", self.cells)
        self._slope = zeros("H", self.cells)
        self._sums = zeros("i", 3)
        self.choose(self.first_mc)

    @micropython.native
    def store(self, path: int, extractor: Extractor, exponent: int) -> None:
        """Keep the extractor's band, of a trace with that exponent."""
        at = path * (self.cells + 1)
        shift = _store(extractor.band, 0, self.cells, self.spectra, at, self._sums)
        self.spectra[at + self.cells] = extractor.band_exponent + exponent + shift + EXPONENT_BIAS
        self.energies[path] = self._sums[0]

    def forget(self, path: int) -> None:
        self.spectra[path * (self.cells + 1) + self.cells] = 0

    def scale(self, path: int) -> int:
        """The measured spectrum's exponent, less the baseline's."""
        return self.spectra[path * (self.cells + 1) + self.cells] - self._exponents[path]

    @micropython.native
    def choose(self, temperature_mc: int) -> int:
        """Set the temperature of what follows. Returns it, held within the spline's span."""
        above_mc = min(max(temperature_mc - self.first_mc, 0), self.segments * self.step_mc - 1)
        self._segment, part_mc = divmod(above_mc, self.step_mc)
        t = (part_mc << 14) // self.step_mc
        s = 16384 - t
        tt, ss = t * t >> 14, s * s >> 14
        ttt, sss = tt * t >> 14, ss * s >> 14
        w0, w1, w3 = sss // 6, 10923 - tt + ttt // 2, ttt // 6
        self._weights = (w0, w1, 16384 - w0 - w1 - w3, w3)
        w0, w1, w3 = -(ss // 2), 3 * tt // 2 - 2 * t, tt // 2
        self._slope_weights = (w0, w1, -w0 - w1 - w3, w3)
        return self.first_mc + above_mc

    @micropython.native
    def _evaluate(self, path: int) -> None:
        knot = path * (self.segments + 3) + self._segment
        self._stream.seek(self._knots_at + 2 * self.cells * knot)
        self._stream.readinto(self._knots)  # type: ignore[attr-defined]
        w0, w1, w2, w3 = self._weights
        _blend(self._knots, self.cells, self._value, w0, w1, w2, w3)

    @micropython.native
    def overlap(self, path: int) -> "tuple[int, int]":
        """The dot products xb and bb, of the measured x and the baseline b."""
        self._evaluate(path)
        _products(path * (self.cells + 1), self.cells, self.spectra, self._value, self._sums)
        return _signed(self._sums, 0), _signed(self._sums, 2)

    @micropython.native
    def products(self, path: int) -> "tuple[int, ...]":
        """xb, xq, xd, bb, bd, qd and dd: q is i b, and d the baseline's slope over a knot step."""
        sums, cells, slope = self._sums, self.cells, self._slope
        xb, bb = self.overlap(path)
        xq = _signed(sums, 1)
        w0, w1, w2, w3 = self._slope_weights
        _blend(self._knots, cells, slope, w0, w1, w2, w3)
        _products(0, cells, slope, self._value, sums)
        bd, qd = _signed(sums, 0), _signed(sums, 1)
        _products(path * (cells + 1), cells, self.spectra, slope, sums)
        return xb, xq, _signed(sums, 0), bb, bd, qd, _signed(sums, 2)

    @micropython.native
    def residual(self, path: int, gain_q12: int, extractor: Extractor) -> None:
        """Leave the spectrum less the scaled baseline in the extractor's band, in volts."""
        self._evaluate(path)
        at, scale = path * (self.cells + 1), self.scale(path)
        gain_q12 = gain_q12 >> scale if scale > 0 else gain_q12 << -scale
        _subtract(extractor.band, self.spectra, self._value, at, self.cells, min(gain_q12, 57344))
        extractor.band_exponent = self.spectra[at + self.cells] - EXPONENT_BIAS
