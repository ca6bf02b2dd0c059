"""Measured records, with default settings: a coupon, a delamination, a pipe and an iced plate."""

from collections import Counter
from dataclasses import replace

import pytest

from support import measured_sets as sets


def states_of(trial):
    return trial.states(trial.verdicts(trial.model(locate=False)))


@pytest.mark.parametrize(("held", "delaminated"), [("free", 17), ("clamped", 37)])
def test_every_delaminated_coupon_is_damaged_and_no_pristine_one(shared_data, held, delaminated):
    states = states_of(sets.coupon_trial(shared_data, held))
    assert states["delaminated"] == {"damaged": delaminated}
    assert not states["pristine"]["damaged"]


def test_one_intact_record_finds_the_delamination_but_takes_no_warmth_for_it(shared_data):
    found = [states_of(trial) for trial in sets.delamination_trials(shared_data)]
    assert sum((states["damaged"] for states in found), Counter()) == {"damaged": 80}
    assert not any(states["intact, 30 K away"]["damaged"] for states in found)


def test_the_pipe_gives_24_of_29_with_at_most_two_false_alarms(shared_data):
    states = states_of(sets.pipe_trial(shared_data))
    assert (states["damaged"].total(), states["healthy"].total()) == (29, 107)
    assert states["damaged"]["damaged"] >= 24
    assert not states["damaged"]["healthy"]
    assert states["healthy"]["damaged"] <= 2


@pytest.fixture(scope="module")
def sweep(shared_data):
    trial = sets.sweep_trial(shared_data)
    return trial, trial.model(), trial.measurements()


@pytest.mark.parametrize("gain", [1, 0.95, 1.05])
def test_every_state_of_the_sweep_is_right(sweep, gain):
    trial, model, check = sweep
    trial = replace(trial, check=[replace(m, traces_v=gain * m.traces_v) for m in check])
    states = trial.states(trial.verdicts(model))
    assert states == {"healthy": {"healthy": 25}, "damaged": {"damaged": 16}}


def test_the_baseline_removes_99_6_percent_of_the_index_on_the_a0_packet(sweep):
    _, model, check = sweep
    raw, left = sets.sweep_index_removed(model, check)
    assert round(100 * (1 - left / raw), 1) >= 99.6


def with_ice_scaled(trial, check, share):
    """Each iced record, with that share of what it adds to the nearest healthy one."""
    healthy = [each for each in check if trial.truths[each.name] == "healthy"]
    for iced in check:
        if trial.truths[iced.name] == "damaged":
            near = min(healthy, key=lambda each: abs(each.temperature_c - iced.temperature_c))
            traces_v = near.traces_v + share * (iced.traces_v - near.traces_v)
            yield replace(iced, traces_v=traces_v, originals=())


@pytest.mark.parametrize(("share", "state"), [(0.2, "changed"), (1.5, "damaged"), (2, "damaged")])
def test_a_days_drift_on_one_path_is_no_alarm_and_heavier_ice_is(sweep, share, state):
    """Stand-ins: a fifth of the ice has the index, 0.005, that this plate showed a day later."""
    trial, model, check = sweep
    trial = replace(trial, check=list(with_ice_scaled(trial, check, share)))
    assert trial.states(trial.verdicts(model)) == {"damaged": {state: 16}}
