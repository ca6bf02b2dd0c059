"""Finds the temperature and the triggers at which the paths match the baseline."""

from micropython import const

from . import comparison as figures
from . import faults
from .arithmetic import median
from .comparison import Comparison

# The fit is linear in temperature, so within this a further pass changes nothing.
SETTLED_MC = const(300)
PASSES = const(7)
# This many paths find the temperature before all are fitted.
_SCOUTS = const(7)


def settle(comparison: Comparison, paths: "list[int]", probe_mc: "int | None") -> int:
    """Fit every path at the temperature that their signals agree on, and return that."""
    baseline, scouts = comparison.baseline, paths[:: (len(paths) - 1) // _SCOUTS + 1]
    at_mc = baseline.choose(_search(comparison, scouts) if probe_mc is None else probe_mc)
    for left in range(PASSES - 1, -1, -1):
        warmer_mc = _warmth(comparison, scouts)
        is_first = left == PASSES - 1 and len(scouts) < len(paths)
        if is_first and min(comparison.column(figures.INDEX, scouts)) > faults.SAME_SHAPE:
            # Swapped wires can spoil every scout, so the paths that match best take over.
            warmer_mc = _warmth(comparison, paths)
            ranked = sorted(zip(comparison.column(figures.INDEX, paths), paths))
            scouts = sorted([path for _, path in ranked[: len(scouts)]])
        if not left:
            break
        moved, before_mc = faults.retime(comparison, scouts), at_mc
        if abs(warmer_mc) >= SETTLED_MC:
            at_mc = baseline.choose(at_mc + warmer_mc)
        if at_mc == before_mc and not moved:
            break
    rest = [path for path in paths if path not in scouts]
    for left in (2, 1, 0):
        for path in rest:
            comparison.fit(path)
        rest = faults.retime(comparison, rest) if rest and left else []
    return at_mc


def _search(comparison: Comparison, scouts: "list[int]") -> int:
    """Without a thermometer: the temperature at which a few paths match best."""
    baseline, trials = comparison.baseline, []
    for third in range(3 * baseline.segments + 1):
        at_mc = baseline.choose(baseline.first_mc + third * baseline.step_mc // 3)
        trials.append((median([-baseline.correlation(p, p)[0] for p in scouts]), at_mc))
        comparison.feed()
    return min(trials)[1]


def _warmth(comparison: Comparison, paths: "list[int]") -> int:
    """Fit these paths, each at its own trigger. Returns how much warmer the best ones are."""
    for path in paths:
        comparison.fit(path)
    indices = comparison.column(figures.INDEX, paths)
    most = 4 * min(indices) + faults.SAME_SHAPE
    matching = [path for path, index in zip(paths, indices) if index <= most]
    return median(comparison.column(figures.WARMTH, matching))
