"""How healthy records scatter about the baseline, measured on records that did not fit it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from lambfw.detector import distance_milli, mean_and_spread
from lambnode.arrays import BoolArray, FloatArray
from lambnode.baseline.compare import compare
from lambnode.baseline.curve import Baseline
from lambnode.baseline.fitting import Records, pooled
from lambnode.diagnosis.threshold import mahalanobis_threshold
from lambnode.measurement import Pair

FEWEST_HELD_OUT = 8
_FOLDS = 5


@dataclass(frozen=True)
class Reference:
    """Indices are in millionths, as on the node."""

    healthy_indices: list[int]
    settings: dict[str, Any]
    """What lambfw.detector takes."""
    held_out: int

    def excess(self, indices: FloatArray, usable: BoolArray, allowance: float = 0) -> float:
        """The distance as a multiple of the threshold, by the node's own arithmetic."""
        rises = (np.rint(1e6 * indices) - self.healthy_indices)[usable].astype(int).tolist()
        margin = self.settings["margin"] + round(1e6 * allowance)
        distance = distance_milli(*mean_and_spread(rises), self.settings, margin)
        return distance / self.settings["threshold_milli"]

    def false_alarm_rate(self) -> float | None:
        """For one measurement, margin included, if the scatter stays Gaussian and as recorded."""
        if self.held_out < FEWEST_HELD_OUT:
            return None
        of_mean, joint, of_spread = self.settings["covariance"]
        widest = np.linalg.eigvalsh([[of_mean, joint], [joint, of_spread]]).max() + 1
        square = (self.settings["threshold_milli"] / 1e3) ** 2 + self.settings[
            "margin"
        ] ** 2 / widest
        count, features = self.held_out, 2 if len(self.healthy_indices) > 2 else 1
        statistic = square * count * (count - features) / (features * (count**2 - 1))
        return float(stats.f.sf(statistic, features, count - features))


def _within(temperatures_c: FloatArray, others_c: FloatArray) -> BoolArray:
    return (temperatures_c > others_c.min() - 0.5) & (temperatures_c < others_c.max() + 0.5)


def held_out_indices(
    baseline: Baseline, pairs: Sequence[Pair], records: Records, runs: Sequence[str]
) -> FloatArray:
    """Shape (records, paths); NaN for a record that the others' temperatures do not surround.

    Whole runs are held out where they overlap, since one run understates the scatter.
    """
    at_c = records.temperatures_c
    indices = np.full((len(at_c), len(pairs)), np.nan)
    folds = np.unique(runs, return_inverse=True)[1] % _FOLDS
    covered = sum(
        _within(at_c[folds == fold], at_c[folds != fold]).sum()
        for fold in range(folds.max() + 1 if folds.any() else 0)
    )
    if covered < max(FEWEST_HELD_OUT, len(at_c) / 3):
        folds = at_c.argsort().argsort() % _FOLDS
    for fold in range(folds.max() + 1 if folds.any() else 0):
        kept = records[folds != fold]
        temperatures_c, spectra, counts = pooled(
            kept.temperatures_c, kept.spectra, np.ones(len(kept.spectra))
        )
        without = replace(baseline, temperatures_c=temperatures_c, spectra=spectra, counts=counts)
        for row in np.flatnonzero((folds == fold) & _within(at_c, kept.temperatures_c)):
            indices[row] = compare(without, pairs, records.spectra[row], at_c[row]).indices
    return indices


def fit_reference(
    indices: FloatArray, noise_indices: FloatArray, margin: float, false_alarm_rate: float
) -> Reference:
    """With too few held-out records, the noise beside the band stands in for their scatter."""
    held = 1e6 * indices[np.isfinite(indices[:, 0])]
    paths = indices.shape[1]
    if len(held) >= FEWEST_HELD_OUT:
        healthy = held.mean(axis=0)
        features = np.array(
            [mean_and_spread(row) for row in np.rint(held - healthy).astype(int).tolist()]
        )
        spread, covariance = features[:, 1].mean(), np.cov(features.T)
        threshold = mahalanobis_threshold(false_alarm_rate, len(held), 2 if paths > 2 else 1)
    else:
        healthy = 1e6 * noise_indices
        spread, covariance = (paths > 2) * healthy.mean() / 3, np.eye(2) * (healthy.mean() / 4) ** 2
        threshold = math.sqrt(-2 * math.log(false_alarm_rate))
    settings = {
        "spread": round(spread),
        "covariance": [
            math.ceil(covariance[0, 0]),
            int(covariance[0, 1]),
            math.ceil(covariance[1, 1]),
        ],
        "margin": round(1e6 * margin),
        "threshold_milli": round(1e3 * threshold),
    }
    return Reference(np.rint(healthy).astype(int).tolist(), settings, len(held))
