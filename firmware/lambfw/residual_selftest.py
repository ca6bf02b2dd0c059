"""Known answers of the residual method's kernels, on a made-up model of three paths."""

from array import array
from io import BytesIO

from .baseline import CELL_BIAS, EXPONENT_BIAS, Baseline
from .comparison import Comparison
from .envelope import Extractor
from .locator import FEATURE_BIAS, Locator
from .specimen import CARRIER_HZ, network_table, noisy_record
from .verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KNOWN = [4068, -1, -6751, 3, 3490, 1155, 1468, 589, 1539, 13]


class _Model:
    """Its knots are the stored spectrum, with its parts mixed a little more at each."""

    paths = ((0, 1), (0, 2), (1, 2))
    carrier_hz = CARRIER_HZ

    def __init__(self, points: int) -> None:
        self.stream = BytesIO()
        locator = {
            "points": points, "noise_exponent": -4, "plate_dmm": (3000, 2000), "lag": 4,
            "fade": 222, "lead": -900, "pace_shift": 12, "reference_mc": 0, "stretch": 1262,
            "columns": 6, "rows": 4, "summits": 2, "features": (0, 3), "radius": (31, 99, 51, 400),
        }  # fmt: skip
        self.settings = {
            "first_knot_mc": 0,
            "knot_step_mc": 5000,
            "segments": 1,
            "locator": locator,
        }
        self._tables = {
            "knot_exponents": array("H", [EXPONENT_BIAS - 5] * 3),
            "locator_noise": array("H", [20] * 3),
            "locator_firsts": array("H", [1] * 3),
            "locator_pace": array("H", [9000 + 90 * abs(at % 34 - 16) for at in range(68)]),
            "locator_places": array("i", [300, 300, 2700, 400, 1500, 1700]),
            "locator_legs": array("H", [0, 1, 0, 2, 1, 2]),
            "locator_centres": array("i", [FEATURE_BIAS] * 6),
            "locator_stand_ins": array("H", [0, 1, 2, 1, 2, 0]),
            "locator_network": network_table(),
        }

    def table(self, name: str) -> array:
        return self._tables[name]

    def table_at(self, name: str) -> int:
        return 0

    def add_knots(self, cells: array, count: int) -> None:
        for knot in range(4):
            mixed = [cells[at] + (cells[at ^ 1] - CELL_BIAS) * knot // 16 for at in range(count)]
            self.stream.write(array("H", mixed))


def answers() -> "list[int]":
    extractor, samples = Extractor(500_000, 400, CARRIER_HZ, 63), noisy_record(500_000, 400)
    model: Any = _Model(extractor.plan.recorded_points)
    baseline, locator = Baseline(model, extractor.plan.bins), Locator(model)
    comparison, verdict = Comparison(baseline, 3), Verdict(0)
    for path in range(3):
        extractor.spectrum(samples)
        baseline.store(path, extractor, 0)
        model.add_knots(baseline.spectra, baseline.cells)
    locator.begin(baseline.choose(1700))
    for path in range(3):
        comparison.fit(path)
        baseline.residual(path, 3500 + 300 * path, extractor)
        extractor.envelope()
        locator.add(path, extractor)
    locator.finish(verdict, lambda: None)
    fitted = (comparison.gains, comparison.quadratures, comparison.offsets_mc, comparison.indices)
    found = [values[0] for values in fitted] + [comparison.plain_index(1)]
    return found + list(verdict.position_dmm or ()) + list(locator.doubts)


def run() -> "str | None":
    return None if answers() == KNOWN else "residual"
