"""The residual method's states on the outside records: measured, and from another simulator.

Run: .venv/bin/python benchmarks/studies/detection.py DATA_FOLDER
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lambnode.compensation import save_factors
from lambnode.compensation.fitting import fit_factors
from lambnode.compensation.survey import Settings, Survey
from lambnode.inspection import Judge
from lambnode.layout_file import load_layout
from lambnode.records import read_measurements
from lambnode.training import train


def show(title, model, measurements, gain=1.0):
    judge = Judge(model)
    print(title)
    for damaged, name in ((False, "healthy"), (True, "damaged")):
        chosen = [m for m in measurements if m.label.damaged == damaged]
        verdicts = [judge(replace(m, traces_v=gain * m.traces_v)) for m in chosen]
        shares = [v["distance"] / v["threshold"] for v in verdicts if v["distance"] is not None]
        print(
            f"  {name}: {dict(Counter(v['state'] for v in verdicts))}, "
            f"{min(shares):.2f} to {max(shares):.2f} of the threshold, "
            f"faulty paths {[v['faulty_paths'] for v in verdicts if v['faulty_paths']]}"
        )


def main(data):
    sweep = data / "measured-sweep"
    layout = load_layout(sweep / "layout.toml")
    training, check = (list(read_measurements([sweep / f"{n}.csv"])) for n in ("train", "check"))
    model = train(training, layout)
    for gain in (1, 0.95, 1.05):
        show(f"measured sweep, gain {gain}", model, check, gain)
    with tempfile.TemporaryDirectory() as scratch:
        factors = Path(scratch) / "factors.json"
        save_factors(fit_factors(Survey(layout, training, Settings(window_us=(85, 165)))), factors)
        model = train([training[len(training) // 2]], layout, factors=factors)
    show("measured sweep, one record and factors", model, check)

    training, check = (
        list(read_measurements([data / "blind-plate" / n])) for n in ("train", "check")
    )
    for step in (1, 5):
        model = train(training[::step], load_layout("ogw"), locate=False)
        show(f"blind plate, {len(training[::step])} temperatures", model, check)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
