"""Factors from smaller specimens, as the baseline's prior."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import polynomial

from lambnode.baseline.drift import Drift
from lambnode.compensation import Factors
from lambnode.layout import Layout
from lambnode.measurement import Pair


def transferred_drift(
    factors: Factors, layout: Layout, pairs: Sequence[Pair], reference_c: float
) -> Drift:
    temperatures_c = np.linspace(*factors.range_c, 25)
    # These bring a record to the reference: its waves arrive later by `stretch`.
    amplitude, stretch = factors.at(layout, pairs, temperatures_c, reference_c)
    kelvin = temperatures_c - reference_c
    return Drift(
        reference_c,
        polynomial.polyfit(kelvin, stretch - 1, [1, 2]),
        polynomial.polyfit(kelvin, -np.log(amplitude), [1, 2]),
    )
