"""The figures of docs/results/compensation.md, but the paper's tables.

Usage: PYTHONPATH=tests python benchmarks/studies/compensation.py [FOLDER OF MEASURED SETS]
"""

import sys
from pathlib import Path

import numpy as np

from lambnode.compensation.survey import Survey
from lambnode.diagnosis.monitor import Monitor
from lambnode.layout import ogw_layout
from lambnode.records import read_measurements
from lambnode.simulation import Plate, campaigns, specimens
from support import measured_sets
from support.false_alarms import false_alarm_rates


def score(monitor, check):
    verdicts = [(monitor.inspect(each), each.label) for each in check]
    found = [(v, label) for v, label in verdicts if label.damaged and v["state"] == "damaged"]
    false = sum(v["state"] != "healthy" for v, label in verdicts if not label.damaged)
    damaged = sum(label.damaged for _, label in verdicts)
    text = f"{monitor.method}: found {len(found)}/{damaged}, false {false}/{len(check) - damaged}"
    errors_mm = [
        np.hypot(*np.subtract((v["x_mm"], v["y_mm"]), label.positions_mm[0]))
        for v, label in found
        if v["x_mm"] is not None
    ]
    return text + (f", median error {np.median(errors_mm):.0f} mm" if errors_mm else "")


def measured(data):
    print("sweep, reduction in %:", measured_sets.sweep_reductions(data))
    survey, check = measured_sets.sweep(data)
    for method in None, "factors":
        for margin in 5e-4, 0:
            print(
                f"sweep, margin {margin},",
                score(Monitor(survey, method, drift_margin=margin), check),
            )
    for actuator in "RB", "DB":
        intact, damaged = measured_sets.delamination_indices(data, actuator)
        print(
            f"delamination {actuator}: intact {intact.mean():.3f}, damaged {damaged.mean():.3f}, "
            f"least ratio of a row {(damaged / intact).min():.1f}"
        )
    for method in None, "components", "select-stretch", "none":
        for rate in 0.001, 0.01, 0.05:
            alarms = measured_sets.pipe_alarms(data, method, false_alarm_rate=rate)
            print(f"pipe, {method} at {rate}: found {alarms[0]}/29, false {alarms[1]}/107")
    survey = Survey(ogw_layout(), read_measurements([data / "blind-plate/train"]))
    check = list(read_measurements([data / "blind-plate/check"]))
    for method in None, "factors":
        print("blind-plate,", score(Monitor(survey, method), check))


def simulated():
    for seed in 0, 11, 12:
        plate = Plate.ogw(seed=seed)
        scenes = campaigns.check_set(plate.layout, healthy=40, damaged=40, seed=seed)
        check = list(campaigns.record(plate, scenes))
        for count in 21, 11:
            survey = Survey(
                plate.layout, campaigns.record(plate, campaigns.healthy_sweep(count=count))
            )
            for method in None, "factors":
                print(f"plate {seed}, {count} records,", score(Monitor(survey, method), check))
    rates = (0.05, 0.01, 0.001)
    for range_c, method in [((25, 25), "none"), ((10, 40), "factors"), ((10, 40), None)]:
        for references in 15, 40:
            found = false_alarm_rates(
                specimens.stringer(),
                range_c,
                method,
                rates,
                references=references,
                trainings=30,
                fresh=500,
            )
            print(f"false alarms at {rates}, {range_c} C, {method}, {references} records: {found}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measured(Path(sys.argv[1]))
    simulated()
