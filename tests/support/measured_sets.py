"""The second paper's methods on the three measured sets, for the tests and the study."""

import numpy as np

from lambnode.compensation.comparison import compare_cases, reductions_percent
from lambnode.compensation.fitting import fit_factors
from lambnode.compensation.stretch import damage_indices, fit_stretch, warp
from lambnode.compensation.survey import Settings, Survey
from lambnode.diagnosis.monitor import Monitor
from lambnode.layout import Layout
from lambnode.layout_file import load_layout
from lambnode.measurement import Measurement
from lambnode.records import read_measurements


def sweep(data, settings=None):
    folder = data / "measured-sweep"
    layout = load_layout(folder / "layout.toml")
    survey = Survey(layout, read_measurements([folder / "train.csv"]), settings)
    return survey, list(read_measurements([folder / "check.csv"]))


def sweep_reductions(data):
    """On the A0 packet of the other run's healthy records, over 5 K from the baseline."""
    survey, check = sweep(data, Settings(window_us=(85, 165)))
    scans = [survey.sampler.scan(each) for each in check if not each.label.damaged]
    far = [abs(scan.temperature_c - survey.baseline.temperature_c) > 5 for scan in scans]
    indices = compare_cases(survey, fit_factors(survey), scans, survey.healthy)
    return reductions_percent(indices, np.array(far))


def delamination_indices(data, actuator):
    """Intact and damaged at 50 C against intact at 20 C, for each of the 20 carrier phases."""
    records = np.load(data / "delamination.npz")
    cool, warm, damaged = (
        records[f"{state}_{actuator}"] for state in ("intact_T20", "intact_T50", "damage_T50")
    )
    windows = np.tile([180, 331], (len(cool), 1))
    factors = fit_stretch(cool, warm, windows, samples_per_period=25)
    return [damage_indices(cool, warp(traces, factors), windows) for traces in (warm, damaged)]


def pipe_alarms(data, method=None, **options):
    """Detections of 29 and false alarms of 107, after training on the first 100 records."""
    records = np.load(data / "pipe-30khz.npz")
    # The samples are distances; the torsional wave goes there and back at about 3200 m/s.
    rate_hz = round(3200 / 2 / np.diff(records["distance_m"]).mean())
    measurements = [
        Measurement(str(number), trace[None].astype(float), rate_hz, (("A", "B"),))
        for number, trace in enumerate(records["torsional"])
    ]
    whole_us = (170, measurements[0].times_us[-1])
    layout = Layout({"A": (0, 0), "B": (1, 0)}, carrier_khz=30)
    survey = Survey(layout, measurements[:100], Settings(window_us=whole_us))
    monitor = Monitor(survey, method, **options)
    alarms = np.array([monitor.inspect(each)["state"] != "healthy" for each in measurements[100:]])
    damaged = records["damaged"][100:]
    return int(alarms[damaged].sum()), int(alarms[~damaged].sum())
