"""A compensation method trained on healthy scans, and its indices on scans that it never saw."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lambnode.arrays import FloatArray
from lambnode.compensation import fitting, methods
from lambnode.compensation.factors import Factors
from lambnode.compensation.survey import Survey, temperatures_c
from lambnode.diagnosis.detector import features
from lambnode.errors import InputError

METHODS = ("factors", "components", "select", "select-stretch", "select-common", "none")
MIN_HEALTHY = 10
_FOLDS = 10

Trainer = Callable[[Sequence[int]], methods.Method]
"""Trains on those rows of the survey's healthy scans."""


class Trained(NamedTuple):
    name: str
    method: methods.Method
    held_out: FloatArray
    """Damage indices, shape (records, paths)."""


def train(survey: Survey, name: str | None = None, prior: Factors | None = None) -> Trained:
    """Without a name: `factors` where there is a prior, else the quieter of the two best others."""
    if len(survey.healthy) < MIN_HEALTHY:
        raise InputError(
            f"{len(survey.healthy)} healthy records are too few to set a threshold. Record at "
            f"least {MIN_HEALTHY}, and better 30, over the temperatures that will be met."
        )
    if name is None and prior is None:
        tried = (train(survey, name) for name in ("components", "select-common"))
        return min(tried, key=lambda each: np.nanquantile(features(each.held_out)[:, 0], 0.9))
    name = name or "factors"
    trainer = _trainer(survey, name, prior)
    everything = range(len(survey.healthy))
    held_out = []
    for fold in _folds(survey):
        method = trainer(sorted(set(everything) - set(fold)))
        held_out += [survey.indices(*method(survey.healthy[row])) for row in fold]
    return Trained(name, trainer(everything), np.array(held_out))


def _trainer(survey: Survey, name: str, prior: Factors | None) -> Trainer:
    if name not in METHODS:
        raise InputError(f"There is no method {name}. Choose from {', '.join(METHODS)}.")
    if prior and name != "factors":
        raise InputError(f"The method {name} uses no factor file. Leave one of the two out.")
    if name == "factors":
        observed = fitting.observe(survey, survey.healthy, prior)
        if prior is None:
            fitting.require_temperatures(observed.temperatures_c, fitting.MIN_TEMPERATURES)
        return lambda rows: methods.ByFactors(
            survey, fitting.regress(survey, observed.of_records(rows), prior, "structure")
        )

    def trainer(rows: Sequence[int]) -> methods.Method:
        library = [survey.healthy[row] for row in rows]
        if name == "components":
            return methods.Components(survey, library)
        if name == "select":
            return methods.Selection(survey, library)
        if name == "none":
            return methods.Uncompensated(survey)
        return methods.SelectionAndStretch(survey, library, common=name == "select-common")

    return trainer


def _folds(survey: Survey) -> list[list[int]]:
    """Whole runs where there are several, since a run shares its drift; else every tenth scan.

    The baseline and the two ends of the temperature range always train, as they will in use.
    """
    scans, at_c = survey.healthy, temperatures_c(survey.healthy)
    always = {scans.index(survey.baseline)}
    if np.isfinite(at_c).any():
        always |= {int(np.nanargmin(at_c)), int(np.nanargmax(at_c))}
    runs = {run: number for number, run in enumerate(dict.fromkeys(scan.run for scan in scans))}
    numbers = np.array([runs[scan.run] for scan in scans])
    if np.bincount(numbers).max() > 0.8 * len(scans):
        numbers = np.arange(len(scans))
    folds = (set(np.flatnonzero(numbers % _FOLDS == n).tolist()) - always for n in range(_FOLDS))
    return [sorted(fold) for fold in folds if fold]
