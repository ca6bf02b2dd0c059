"""Each path against the baseline: its gain, its temperature, and what neither explains."""

from micropython import const

from .baseline import Baseline
from .peak import root
from .tables import rounded, zeros

UNIT_GAIN = const(4096)
MILLION = const(1000000)
_LARGEST_GAIN = const(1 << 20)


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

    def _index(self, unexplained: int, energy: int) -> int:
        """1 - sqrt(1 - u), as u / (1 + sqrt(1 - u)), which keeps its precision for a small u."""
        share = min(max(unexplained * MILLION // (energy + 1), 0), MILLION)
        self._square[0] = MILLION - share
        return share * 1000 // (1000 + root(self._square, 0))

    def fit(self, path: int) -> None:
        """Least squares on the baseline, its quadrature and its slope with temperature.

        Gain, phase and a little warmth are what drift, a weak bond and a gradient change, so the
        damage index is of what remains.
        """
        baseline = self.baseline
        xb, xq, xd, bb, bd, qd, dd = baseline.products(path)
        xx, shift = baseline.energies[path], -baseline.scale(path)
        unit = (bb >> 14) + 1
        self.gains[path] = _bounded(rounded(xb // unit, shift + 2))
        self.quadratures[path] = _bounded(rounded(xq // unit, shift + 2))
        bb += 1
        slope, curvature = xd - xb * bd // bb, dd - bd * bd // bb + 1
        if xb > 0:
            self.offsets_mc[path] = _bounded(slope * baseline.step_mc * bb // (curvature * xb))
        else:
            self.offsets_mc[path] = 0
        slope -= xq * qd // bb
        curvature = max(curvature - qd * qd // bb, 0) + (dd >> 10) + 1
        explained = (xb * xb + xq * xq) // bb + slope * slope // curvature
        self.indices[path] = self._index(xx - explained, xx)

    def plain_index(self, path: int) -> int:
        """The damage index with nothing fitted."""
        products = self.baseline.products(path)
        xb, xx = products[0], self.baseline.energies[path]
        index = self._index(xx - xb * xb // (products[3] + 1), xx)
        return index if xb > 0 else 2 * MILLION - index


def _bounded(value: int) -> int:
    return min(max(value, -_LARGEST_GAIN), _LARGEST_GAIN)
