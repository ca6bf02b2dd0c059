"""The paper's four cases and the two usual rivals, side by side on the same healthy scans."""

from collections.abc import Sequence

import numpy as np

from lambnode.arrays import BoolArray, FloatArray
from lambnode.compensation.factors import Factors
from lambnode.compensation.fitting import observe
from lambnode.compensation.methods import (
    ByFactors,
    Method,
    Selection,
    SelectionAndStretch,
    Uncompensated,
)
from lambnode.compensation.scans import Scan
from lambnode.compensation.survey import Survey

CASES = ("case_1", "case_2", "case_3", "case_4", "selection", "selection_stretch")


def mean_indices(survey: Survey, method: Method, scans: Sequence[Scan]) -> FloatArray:
    """Eq. 17a for each scan; NaN where every path is faulty."""
    indices = np.ma.masked_invalid([survey.indices(*method(scan)) for scan in scans])
    return indices.mean(axis=1).filled(np.nan)


def updating_indices(
    survey: Survey, factors: Factors, scans: Sequence[Scan], orders: Sequence[Sequence[int]]
) -> FloatArray:
    """Case 4: each scan is compensated, and only then learned from. The mean over the orders."""
    observed = observe(survey, scans, factors)
    totals = np.zeros(len(scans))
    for order in orders:
        known = factors.with_scale("updates")
        for row in order:
            totals[row] += mean_indices(survey, ByFactors(survey, known), [scans[row]])[0]
            known = known.updated(observed.of_records([row]))
    return totals / len(orders)


def compare_cases(
    survey: Survey,
    factors: Factors,
    scans: Sequence[Scan],
    library: Sequence[Scan],
    orders: Sequence[Sequence[int]] | None = None,
) -> dict[str, FloatArray]:
    """Each case's mean damage index for each scan. The rivals choose from the library."""

    def indices(method: Method) -> FloatArray:
        return mean_indices(survey, method, scans)

    results = (
        indices(Uncompensated(survey)),
        indices(ByFactors(survey, factors.coupon_only())),
        indices(ByFactors(survey, factors)),
        updating_indices(survey, factors, scans, orders or [range(len(scans))]),
        indices(Selection(survey, library)),
        indices(SelectionAndStretch(survey, library)),
    )
    return dict(zip(CASES, results, strict=True))


def reductions_percent(indices: dict[str, FloatArray], chosen: BoolArray) -> dict[str, float]:
    """How far each case lowers Case 1's mean index over the chosen scans."""
    raw = np.nanmean(indices["case_1"][chosen])
    return {case: float(100 * (1 - np.nanmean(indices[case][chosen]) / raw)) for case in CASES[1:]}
