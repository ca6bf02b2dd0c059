"""Verdicts on new measurements: compensate, detect, and place what is found."""

from typing import Any

import numpy as np

from lambnode.arrays import FloatArray
from lambnode.compensation.factors import Factors
from lambnode.compensation.fitting import observe
from lambnode.compensation.methods import ByFactors, Uncompensated
from lambnode.compensation.scans import Scan
from lambnode.compensation.survey import Survey, temperatures_c
from lambnode.diagnosis.detector import DRIFT_MARGIN, Detector
from lambnode.diagnosis.imaging import Field
from lambnode.diagnosis.locating import Locator
from lambnode.diagnosis.training import train
from lambnode.errors import InputError
from lambnode.measurement import Measurement

FALSE_ALARM_RATE = 1e-3
_NEAR_K = 1.0
"""How far the threshold is trusted beyond the healthy records."""
_ENOUGH_NEAR = 5


class Monitor:
    """`method` is one of `training.METHODS`. `factors` come from smaller specimens.

    With `learn`, records that are judged healthy update the factors (Case 4), but only until
    their temperature is well known. The baseline and the threshold never change. So a damage
    that grows slowly cannot be learned away.
    """

    def __init__(
        self,
        survey: Survey,
        method: str | None = None,
        factors: Factors | None = None,
        *,
        false_alarm_rate: float = FALSE_ALARM_RATE,
        drift_margin: float = DRIFT_MARGIN,
        learn: bool = False,
        field: Field | None = None,
    ) -> None:
        if learn and method not in (None, "factors"):
            raise InputError(f"Only factors can be learned, and the method {method} has none.")
        self.survey = survey
        trained = train(survey, "factors" if learn else method, factors)
        self.method, self._match, held_out, self._reach_k, self._per_k2 = trained
        self._detector = Detector(held_out, false_alarm_rate, drift_margin)
        self._locator = Locator(survey)
        self._learn = learn
        self._field = field
        at_c = temperatures_c(survey.healthy)
        self._known_c = at_c[np.isfinite(at_c)]

    @property
    def factors(self) -> Factors | None:
        """With all that has been learned."""
        return self._match.factors if isinstance(self._match, ByFactors) else None

    def inspect(self, measurement: Measurement) -> dict[str, Any]:
        survey = self.survey
        scan = survey.sampler.scan(measurement)
        match = self._match(scan)
        indices = survey.indices(*match)
        usable = self._detector.usable(indices)
        verdict: dict[str, Any] = {
            "measurement": scan.name,
            "state": "sensor_fault",
            **dict.fromkeys(("x_mm", "y_mm")),
            "temperature_c": scan.temperature_c,
            "faulty_paths": [list(survey.pairs[path]) for path in np.flatnonzero(~usable)],
            "reason": None,
            "method": self.method,
            **dict.fromkeys(("distance", "threshold", "di_mean", "di_mean_raw")),
        }
        if 2 * usable.sum() <= len(usable):
            return verdict | {"reason": "half or more of the paths are dead or clipped"}
        distance, threshold = self._detector.test(indices)
        raw = survey.indices(*Uncompensated(survey)(scan))
        verdict |= {
            "distance": distance,
            "threshold": threshold,
            "di_mean": float(indices[usable].mean()),
            "di_mean_raw": float(np.nanmean(raw[usable])),
        }
        if reason := self._outside(scan, indices, alarmed=distance > threshold):
            return verdict | {"state": "out_of_range", "reason": reason}
        if distance <= threshold:
            if self._learn:
                self._update(scan)
            return verdict | {"state": "healthy"}
        locator = self._locator
        if locator.can_place and (found := locator.image_of(match).estimate(self._field)):
            verdict |= {"x_mm": round(found.x_mm, 1), "y_mm": round(found.y_mm, 1)}
        return verdict | {"state": "damaged"}

    def _outside(self, scan: Scan, indices: FloatArray, alarmed: bool) -> str | None:
        if scan.temperature_c is None or self._known_c.size == 0:
            return None
        at_c, low_c, high_c = scan.temperature_c, self._known_c.min(), self._known_c.max()
        advice = f"record the healthy structure at {at_c:.0f} C too"
        if not low_c - _NEAR_K <= at_c <= high_c + _NEAR_K:
            return f"the threshold holds from {low_c:.1f} to {high_c:.1f} C; {advice}"
        if alarmed and (gap_k := np.abs(self._known_c - at_c).min()) > self._reach_k:
            distance, threshold = self._detector.test(indices, self._per_k2 * gap_k**2)
            if distance <= threshold:
                return f"the change may be due to {gap_k:.1f} K from any healthy record; {advice}"
        return None

    def _update(self, scan: Scan) -> None:
        at_c = scan.require_temperature_c()
        known = (np.abs(self._known_c - at_c) <= _NEAR_K).sum() >= _ENOUGH_NEAR
        widens = not self._known_c.min() - _NEAR_K / 4 <= at_c <= self._known_c.max() + _NEAR_K / 4
        if self.factors and (widens or not known):
            updated = self.factors.updated(observe(self.survey, [scan], self.factors))
            self._match = ByFactors(self.survey, updated)
            self._known_c = np.append(self._known_c, at_c)
