"""Verdicts on new measurements: the node's detector decides, and the paper's imaging places."""

from itertools import compress

import numpy as np

from lambfw.verdict import CHANGED, DAMAGED, HEALTHY, NO_POSITION, OUT_OF_RANGE
from lambnode.compensation.factors import Factors
from lambnode.compensation.methods import Match
from lambnode.compensation.survey import Survey
from lambnode.diagnosis.detector import DRIFT_MARGIN, require_margin
from lambnode.diagnosis.imaging import Field
from lambnode.diagnosis.index_test import IndexTest
from lambnode.diagnosis.locating import Locator
from lambnode.diagnosis.node_detector import NodeDetector
from lambnode.diagnosis.training import PAPER_METHODS, require_enough
from lambnode.errors import InputError
from lambnode.inspection import Verdict
from lambnode.measurement import Measurement

FALSE_ALARM_RATE = 1e-3
METHODS = ("components", *PAPER_METHODS)
"""The first is the node's detector alone."""


class Monitor:
    """`method` is one of `METHODS`. `factors` come from smaller specimens.

    A method of the paper's adds its own test, which can make a verdict `changed` or
    `out_of_range`, but never `damaged` or `healthy`.

    With `learn`, records that are judged healthy update the factors (Case 4), but only until
    their temperature is well known. The limits never change, nor does the baseline where it was
    recorded. So a damage that grows slowly cannot be learned away.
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
        if method and method not in METHODS:
            raise InputError(f"There is no method {method}. Choose from {', '.join(METHODS)}.")
        if learn and method not in (None, "factors"):
            raise InputError(f"Only factors can be learned, and the method {method} has none.")
        require_enough(survey)
        require_margin(drift_margin)
        self.survey = survey
        self.method = method or ("factors" if learn else METHODS[0])
        self._test = None
        if self.method in PAPER_METHODS:
            self._test = IndexTest(survey, self.method, factors, false_alarm_rate, drift_margin)
        self._node = NodeDetector(survey, factors, false_alarm_rate, drift_margin / DRIFT_MARGIN)
        self._locator = Locator(survey)
        self._learn = learn
        self._field = field

    @property
    def factors(self) -> Factors | None:
        """With all that has been learned."""
        return self._test.factors if self._test else None

    @property
    def summary(self) -> list[str]:
        """What the records were taken for, and the smallest damage that will be found."""
        return list(self._node.model.notes["summary"][1:])

    def inspect(self, measurement: Measurement) -> Verdict:
        verdict = self._node.inspect(measurement) | {"method": self.method}
        match = self._add_test(self._test, measurement, verdict) if self._test else None
        if verdict["state"] == DAMAGED and self._locator.can_place:
            self._place(verdict, match or self._node.match(measurement))
        return verdict

    def _add_test(
        self, test: IndexTest, measurement: Measurement, verdict: Verdict
    ) -> Match | None:
        """Returns the method's match where that shows a change, and so is worth imaging."""
        pairs, scan = self.survey.pairs, self.survey.sampler.scan(measurement)
        outcome = test(scan, np.array([list(pair) in verdict["faulty_paths"] for pair in pairs]))
        verdict |= outcome.figures
        verdict["faulty_paths"] = list(map(list, compress(pairs, outcome.match.faulty)))
        state = verdict["state"]
        if state in (HEALTHY, OUT_OF_RANGE) and outcome.fires and not outcome.void:
            doubt = verdict["reason"] or "the detector finds no damage"
            verdict |= {"state": CHANGED, "reason": f"the {self.method} test fires, but {doubt}"}
        elif state == HEALTHY and outcome.void:
            verdict |= {"state": OUT_OF_RANGE, "reason": outcome.void}
        elif state == HEALTHY and self._learn and test.learn(scan):
            self._node.learn(measurement)
        return outcome.match if outcome.fires else None

    def _place(self, verdict: Verdict, match: Match) -> None:
        # The node says so of any model without a network, but here the image gives the position.
        if verdict["reason"] == NO_POSITION:
            verdict["reason"] = ""
        if found := self._locator.image_of(match).estimate(self._field):
            verdict |= {key: round(getattr(found, key), 1) for key in ("x_mm", "y_mm", "radius_mm")}
