from dataclasses import replace

import numpy as np
import pytest

from lambnode.compensation.paper.campaign import Campaign
from lambnode.compensation.survey import Survey
from lambnode.diagnosis.monitor import Monitor
from lambnode.errors import InputError
from lambnode.simulation import Condition, Damage, Plate, campaigns, specimens

PLATE = Plate.ogw(seed=5)
SWEEP = list(campaigns.record(PLATE, campaigns.healthy_sweep(20, 40, 15)))
DAMAGE = [Damage(200, 280)]


def measure(temperature_c, damages=(), **condition):
    rng = np.random.default_rng(9)
    return PLATE.measure(temperature_c, damages, rng=rng, condition=Condition(**condition))


@pytest.fixture(scope="module", params=["components", "select-common"])
def monitor(request):
    return Monitor(Survey(PLATE.layout, SWEEP), request.param)


def test_gain_drift_and_hysteresis_are_healthy(monitor):
    verdict = monitor.inspect(measure(37.7, gain=1.05, warming=-1))
    assert verdict["state"] == "healthy"
    assert verdict["di_mean"] < 0.01 * verdict["di_mean_raw"]


@pytest.mark.parametrize(("damages", "state"), [((), "healthy"), (DAMAGE, "damaged")])
def test_faulty_paths_are_named_and_left_out(monitor, damages, state):
    verdict = monitor.inspect(measure(33.3, damages, dead=[("T9", "T10")], clipped=[("T1", "T7")]))
    assert (verdict["state"], verdict["faulty_paths"]) == (state, [["T1", "T7"], ["T9", "T10"]])


def test_it_never_says_healthy_when_it_cannot_tell(monitor):
    assert monitor.inspect(measure(45))["state"] == "out_of_range"
    assert monitor.inspect(measure(30, dead=PLATE.layout.transducers_mm))["state"] == "sensor_fault"


def test_without_a_thermometer_only_factors_are_refused():
    survey = Survey(PLATE.layout, [replace(each, temperature_c=None) for each in SWEEP])
    monitor = Monitor(survey)
    healthy, damaged = (
        monitor.inspect(replace(measure(23.4, each), temperature_c=None)) for each in ((), DAMAGE)
    )
    assert (healthy["state"], damaged["state"]) == ("healthy", "damaged")
    assert (damaged["x_mm"], damaged["y_mm"]) == pytest.approx((200, 280), abs=35)
    with pytest.raises(InputError, match="--method components"):
        Monitor(survey, "factors")


@pytest.fixture(scope="module")
def stringer():
    plate = specimens.stringer(7)
    survey = Survey(plate.layout, campaigns.record(plate, campaigns.healthy_sweep(20, 30, 20)))
    return plate, survey, Campaign(repeats=1).factors_from("MS1")


def test_slowly_growing_damage_is_not_learned_away(stringer):
    plate, survey, factors = stringer
    rng = np.random.default_rng(0)
    monitors = [Monitor(survey, "factors", factors, learn=learn) for learn in (False, True)]
    before = monitors[1].factors
    alarms = []
    for step, strength in enumerate(np.linspace(0, 1.5, 200)):
        damage = Damage(180, 228, 15, strength)
        record = plate.measure(25 + 4.5 * np.sin(step / 3), [damage], rng=rng)
        alarms.append([each.inspect(record)["state"] == "damaged" for each in monitors])
    frozen, learning = np.transpose(alarms)
    assert monitors[1].factors is not before
    assert not learning[:10].any()
    assert learning[-50:].all()
    assert learning.sum() >= frozen.sum() - 5


def test_learning_widens_the_range(stringer):
    plate, survey, factors = stringer
    rng = np.random.default_rng(0)
    records = [plate.measure(at_c, rng=rng) for at_c in np.arange(30, 32.1, 0.25)]
    for learn, last in (False, "out_of_range"), (True, "healthy"):
        monitor = Monitor(survey, "factors", factors, learn=learn)
        assert [monitor.inspect(each)["state"] for each in records][-1] == last


@pytest.mark.parametrize(
    ("settings_c", "between_c", "states"),
    [
        ([20, 25, 30, 35], 27.3, ["healthy", "damaged"]),
        ([20, 60], 40, ["out_of_range", "damaged"]),
    ],
)
def test_a_gap_between_the_healthy_temperatures_is_no_damage(settings_c, between_c, states):
    rng = np.random.default_rng(0)
    records = [PLATE.measure(at_c, rng=rng) for at_c in settings_c * 5]
    monitor = Monitor(Survey(PLATE.layout, records))
    assert [monitor.inspect(measure(between_c, each))["state"] for each in ((), DAMAGE)] == states
