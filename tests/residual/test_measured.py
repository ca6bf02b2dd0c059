"""Measured records: trained on a warming run, judged on a cooling run and on ice."""

from dataclasses import replace

import numpy as np
import pytest

from lambnode.inspection import Judge
from lambnode.layout_file import load_layout
from lambnode.records import read_measurements
from lambnode.residuals import residual_model, residual_of
from lambnode.training import train


@pytest.fixture(scope="module")
def sweep(shared_data):
    folder = shared_data / "measured-sweep"
    training, check = (
        list(read_measurements([folder / f"{name}.csv"])) for name in ("train", "check")
    )
    return load_layout(folder / "layout.toml"), training, check


def truth(measurement):
    return "damaged" if measurement.label.damaged else "healthy"


@pytest.mark.parametrize("gain", [1, 0.95, 1.05])
def test_every_state_is_right(sweep, gain):
    layout, training, check = sweep
    judge = Judge(train(training, layout))
    states = [judge(replace(m, traces_v=gain * m.traces_v))["state"] for m in check]
    assert states == [truth(m) for m in check]


def test_the_full_model_removes_99_percent_of_the_index_on_the_a0_packet(sweep):
    layout, training, check = sweep
    model = train(training, layout)
    band, baseline = model.band, residual_model(model).baseline
    carrier = np.exp(
        2j * np.pi * np.outer(band.frequencies_hz / 1e6, np.arange(85, 165, 0.25) - band.start_us)
    )

    def index(first, second):
        return 1 - np.corrcoef((first[0] @ carrier).real, (second[0] @ carrier).real)[0, 1]

    middle = baseline.at(baseline.reference_c)
    far = [
        m for m in check if not m.label.damaged and abs(m.temperature_c - baseline.reference_c) > 5
    ]
    found = [residual_of(model, m) for m in far]
    raw = np.mean([index(each.spectra + each.baseline, middle) for each in found])
    left = np.mean([index(each.spectra + each.baseline, each.baseline) for each in found])
    print(f"\n{len(far)} records: {raw:.4f} to {left:.6f}, {100 * (1 - left / raw):.2f} % removed")
    assert left < 0.01 * raw
