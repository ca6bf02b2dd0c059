"""From an image to a position, and from repeated positions to accuracy and precision."""

from itertools import combinations

import numpy as np
from scipy.special import chdtri

from lambnode.arrays import FloatArray
from lambnode.measurement import Point


def enclosing_circle(points_mm: FloatArray) -> tuple[FloatArray, float]:
    """The centre and radius of the smallest circle round points of shape (points, 2).

    At most three points fix the circle. The farthest point outside joins them until none is left.
    """
    support, centre, radius = points_mm[:1], points_mm[0], 0.0
    while True:
        distances = np.linalg.norm(points_mm - centre, axis=1)
        if distances.max() <= radius * (1 + 1e-9) + 1e-9:
            return centre, radius
        newest = points_mm[np.argmax(distances)]
        held, radius = np.vstack([support, newest]), np.inf
        for others in [*combinations(held[:-1], 1), *combinations(held[:-1], 2)]:
            chords = np.array(others) - newest
            middle = newest + np.linalg.lstsq(2 * chords, (chords**2).sum(axis=1))[0]
            if (reach := float(np.linalg.norm(held - middle, axis=1).max())) < radius:
                support, centre, radius = np.vstack([*others, newest]), middle, reach


def accuracy_mm(estimates_mm: FloatArray, truth_mm: Point) -> float:
    """Eq. 19: the distance from the mean estimate to the truth."""
    return float(np.linalg.norm(estimates_mm.mean(axis=0) - truth_mm))


def precision_mm2(estimates_mm: FloatArray) -> float:
    """Eq. 20: the area of the estimates' 95 % ellipse."""
    determinant = max(np.linalg.det(np.cov(estimates_mm.T)), 0.0)
    return float(np.pi * chdtri(2, 0.05) * np.sqrt(determinant))
