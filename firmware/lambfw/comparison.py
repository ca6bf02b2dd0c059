"""Each path against the baseline: its gain, its temperature, and what neither explains."""

import micropython
from micropython import const

from .baseline import Baseline
from .peak import root
from .tables import rounded, zeros

UNIT_GAIN = const(4096)
MILLION = const(1000000)
_LARGEST_GAIN = const(1 << 20)


@micropython.viper
def scaled(rest: int, left: int, divisor: int) -> int:
    """rest * left / divisor, toward zero and held within 2**29, for any numbers under 2**30.

    Long integers would do the same, but allocate, and take ten times as long on a Pico.
    """
    negative = (rest ^ left) >> 31
    rest = (rest ^ (rest >> 31)) - (rest >> 31)
    left = (left ^ (left >> 31)) - (left >> 31)
    if divisor < 1:
        divisor = 1
    whole = rest // divisor
    part = rest - whole * divisor
    result = 0
    rest = 0
    bit = 29
    while bit >= 0 and (left >> bit) == 0:
        bit -= 1
    while bit >= 0:
        result <<= 1
        rest = (rest << 1) - divisor
        if rest >> 31:
            rest += divisor
        else:
            result += 1
        if (left >> bit) & 1:
            result += whole
            rest += part - divisor
            if rest >> 31:
                rest += divisor
            else:
                result += 1
        if result >> 29:
            result = 1 << 29
            break
        bit -= 1
    return (result ^ negative) - negative


def median(values: "list[int]") -> int:
    values = sorted(values)
    return (values[len(values) // 2] + values[(len(values) - 1) // 2]) // 2


class Comparison:
    """Gains are in Q12, and damage indices (one less the correlation) in millionths."""

    def __init__(self, baseline: Baseline, paths: int) -> None:
        self.baseline = baseline
        self.gains = [0] * paths
        self.quadratures = [0] * paths
        self.offsets_mc = [0] * paths
        self.indices = [0] * paths
        self._square = zeros("i", 1)

    @micropython.native
    def _index(self, unexplained: int, energy: int) -> int:
        """1 - sqrt(1 - u), as u / (1 + sqrt(1 - u)), which keeps its precision for a small u."""
        share = scaled(unexplained, MILLION, energy)
        # No fit explains more than there is, so that would be broken arithmetic: not a match.
        share = MILLION if share < -1000 else min(max(share, 0), MILLION)
        self._square[0] = MILLION - share
        return share * 1000 // (1000 + root(self._square, 0))

    @micropython.native
    def fit(self, path: int) -> None:
        """Least squares on the baseline, its quadrature and its slope with temperature.

        Gain, phase and a little warmth are what drift, a weak bond and a gradient change, so the
        damage index is of what remains.
        """
        baseline = self.baseline
        xb, xq, xd, bb, bd, qd, dd = baseline.products(path)
        xx, shift = baseline.energies[path], 2 - baseline.scale(path)
        unit = (bb >> 14) + 1
        self.gains[path] = _bounded(rounded(xb // unit, shift))
        self.quadratures[path] = _bounded(rounded(xq // unit, shift))
        slope, curvature = xd - scaled(xb, bd, bb), dd - scaled(bd, bd, bb)
        offset_mc = scaled(slope, baseline.step_mc, scaled(curvature, xb // unit, 16384))
        self.offsets_mc[path] = _bounded(offset_mc) if xb > 0 else 0
        slope -= scaled(xq, qd, bb)
        curvature = max(curvature - scaled(qd, qd, bb), 0) + (dd >> 10)
        unexplained = xx - scaled(xb, xb, bb) - scaled(xq, xq, bb)
        self.indices[path] = self._index(unexplained - scaled(slope, slope, curvature), xx)

    @micropython.native
    def plain_index(self, path: int) -> int:
        """The damage index with nothing fitted."""
        xb, bb = self.baseline.overlap(path)
        xx = self.baseline.energies[path]
        index = self._index(xx - scaled(xb, xb, bb), xx)
        return index if xb > 0 else 2 * MILLION - index


def _bounded(value: int) -> int:
    return min(max(value, -_LARGEST_GAIN), _LARGEST_GAIN)
