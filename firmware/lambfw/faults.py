"""Tells faulty transducers and paths from damage.

A fault scales and delays whole traces, alike on every path of its transducer. Damage adds new
waves, and treats each path differently.
"""

from micropython import const

from .comparison import UNIT_GAIN, Comparison, median

# A bond that has lost about 8 % moves the complex gain this far, in percent.
_WEAK_BOND_PERCENT = const(15)
_SAME_SHAPE = const(20000)
_UNRELATED = const(700000)


def _centre(comparison: Comparison, paths: "list[int]") -> "tuple[int, int]":
    gains, quadratures = comparison.gains, comparison.quadratures
    return median([gains[p] for p in paths]), median([quadratures[p] for p in paths])


def _apart(comparison: Comparison, path: int, centre: "tuple[int, int]") -> int:
    return abs(comparison.gains[path] - centre[0]) + abs(comparison.quadratures[path] - centre[1])


def by_transducer(ends: "list[tuple[int, int]]", paths: "list[int]") -> "dict[int, list[int]]":
    found: dict[int, list[int]] = {}
    for path in paths:
        for end in ends[path]:
            found.setdefault(end, []).append(path)
    return found


def _worst_transducer(
    comparison: Comparison, ends: "list[tuple[int, int]]", paths: "list[int]"
) -> "list[int]":
    """The paths of the transducer that most clearly differs from the rest, if any does."""
    nominal = (UNIT_GAIN, 0)
    worst: list[int] = []
    worst_score = 0
    groups = by_transducer(ends, paths)
    for transducer in sorted(groups):
        own = groups[transducer]
        others = [path for path in paths if transducer not in ends[path]]
        if len(own) < 2 or not others:
            continue
        centre, rest = _centre(comparison, own), _centre(comparison, others)
        gap = abs(centre[0] - rest[0]) + abs(centre[1] - rest[1])
        if 100 * gap < _WEAK_BOND_PERCENT * abs(rest[0]):
            continue
        spreads = sorted([_apart(comparison, path, centre) for path in own])
        # With few paths the rest differ from it as much, so it must also be further from nominal.
        score = (
            abs(centre[0] - nominal[0]) + abs(centre[1]) - abs(rest[0] - nominal[0]) - abs(rest[1])
        )
        if 3 * spreads[3 * len(own) // 4] < gap and score > worst_score:
            worst, worst_score = own, score
    return worst


def without_failing_transducers(ends: "list[tuple[int, int]]", paths: "list[int]") -> "list[int]":
    """A transducer that has lost most of its paths cannot be trusted on the rest."""
    considered = list(range(len(ends)))
    while len(considered) > len(paths):
        groups, working = by_transducer(ends, considered), by_transducer(ends, paths)
        share, worst = min(
            [(100 * len(working.get(end, ())) // len(own), end) for end, own in groups.items()]
        )
        if share >= 50:
            break
        considered = [path for path in considered if worst not in ends[path]]
        paths = [path for path in paths if worst not in ends[path]]
    return paths


def sound_paths(
    comparison: Comparison, ends: "list[tuple[int, int]]", paths: "list[int]"
) -> "list[int]":
    """Those of `paths` that show no fault."""
    centre = _centre(comparison, paths)
    # Most measurements have no path far enough out to be worth a search.
    while (
        200 * max([_apart(comparison, p, centre) for p in paths]) > _WEAK_BOND_PERCENT * centre[0]
    ):
        faulty = _worst_transducer(comparison, ends, paths)
        if not faulty:
            break
        paths = [path for path in paths if path not in faulty]
        centre = _centre(comparison, paths)
    if len(paths) < 3:
        return paths
    indices = comparison.indices
    others_match = median([indices[path] for path in paths]) < _SAME_SHAPE
    return [
        path
        for path in paths
        if not (
            indices[path] < _SAME_SHAPE and 2 * _apart(comparison, path, centre) > abs(centre[0])
        )
        and not (indices[path] > _UNRELATED and others_match)
    ]
