"""False alarms of many separately trained detectors, on healthy records that none has seen."""

import numpy as np

from lambnode.compensation.survey import Survey
from lambnode.diagnosis.detector import Detector
from lambnode.diagnosis.training import train


def false_alarm_rates(plate, range_c, method, rates, *, references, trainings, fresh, pairs=None):
    """The share that alarms at each of the set rates, with the drift margin off."""
    rng = np.random.default_rng(0)

    def measure(temperatures_c):
        return [plate.measure(c, rng=rng, pairs=pairs, samples=400) for c in temperatures_c]

    later, scans = measure(rng.uniform(*range_c, fresh)), None
    alarms = np.zeros(len(rates))
    for _ in range(trainings):
        survey = Survey(plate.layout, measure([*range_c, *rng.uniform(*range_c, references - 2)]))
        scans = scans or [survey.sampler.scan(each) for each in later]
        trained = train(survey, method)
        indices = [survey.indices(*trained.method(scan)) for scan in scans]
        for column, rate in enumerate(rates):
            detector = Detector(trained.held_out, rate, drift_margin=0)
            alarms[column] += sum(np.greater(*detector.test(each)) for each in indices)
    return alarms / (trainings * fresh)
