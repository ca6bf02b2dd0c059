"""The state that the node gives, on simulated records that it was not trained on."""

from dataclasses import replace

import numpy as np
import pytest

from lambnode.inspection import Judge
from lambnode.layout import Layout
from lambnode.residuals import residual_model
from lambnode.simulation import Condition, Damage, Plate
from lambnode.simulation.campaigns import healthy_sweep, record
from lambnode.training import train

CORNERS = {"A": (40, 50), "B": (355, 45), "C": (350, 260), "D": (50, 250)}


def paths_of(plate, name):
    return [list(pair) for pair in plate.layout.pairs if name in pair]


def verdicts(plate, model, rng, damages=(), count=3, **condition):
    judge = Judge(model)
    return [
        judge(plate.measure(at_c, damages, rng=rng, condition=Condition(**condition)))
        for at_c in rng.uniform(20, 60, count)
    ]


@pytest.mark.parametrize("temperatures", [21, 5])
@pytest.mark.parametrize(
    "condition",
    [
        {},
        {"gain": 1.05},
        {"gain": 0.93},
        {"gradient_k": (1, 0)},
        {"gradient_k": (0, 1)},
        {"probe_bias_k": 2},
        {"warming": -1, "age_years": 1},
        {"debonded": {"T4": 0.04}},
    ],
    ids=str,
)
def test_drift_is_neither_damage_nor_a_fault(trained, rng, temperatures, condition):
    plate, model = trained(count=temperatures)
    for damages, state in (((), "healthy"), ([Damage(*rng.uniform(60, 440, 2))], "damaged")):
        for verdict in verdicts(plate, model, rng, damages, 2, **condition):
            assert (verdict["state"], verdict["faulty_paths"]) == (state, [])


def test_the_signals_correct_the_probe(trained, rng):
    plate, model = trained()
    verdict = Judge(model)(plate.measure(33, rng=rng, condition=Condition(probe_bias_k=2.5)))
    assert verdict["temperature_c"] == pytest.approx(33, abs=0.4)
    assert verdict["di_mean"] < verdict["di_mean_raw"] / 100


@pytest.mark.parametrize("damages", [(), [Damage(150, 300)]], ids=["healthy", "damaged"])
@pytest.mark.parametrize(
    "fault",
    [
        {"dead": ["T3"]},
        {"clipped": ["T3"]},
        *({"debonded": {"T3": lost}} for lost in (0.12, 0.4, 0.8)),
    ],
    ids=str,
)
def test_a_faulty_transducer_is_named_and_left_out(trained, rng, fault, damages):
    plate, model = trained()
    for verdict in verdicts(plate, model, rng, damages, **fault):
        assert verdict["state"] == ("damaged" if damages else "healthy")
        assert verdict["faulty_paths"] == paths_of(plate, "T3")


@pytest.mark.parametrize("wrong", ["reversed", "hum"])
def test_one_miswired_path_is_a_fault(trained, rng, wrong):
    plate, model = trained()
    measurement = plate.measure(31, rng=rng)
    trace = measurement.traces_v[20]
    trace[:] = -trace if wrong == "reversed" else rng.normal(0, 3 * trace.std(), len(trace))
    verdict = Judge(model)(measurement)
    assert (verdict["state"], verdict["faulty_paths"]) == ("healthy", [list(measurement.pairs[20])])


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("place_mm", [(250, 250), (290, 455), (60, 45), (440, 120)])
@pytest.mark.parametrize("strength", [1, 10])
def test_severe_or_close_damage_is_not_a_fault(trained, rng, seed, place_mm, strength):
    plate, model = trained(seed)
    for verdict in verdicts(plate, model, rng, [Damage(*place_mm, strength=strength)], 2):
        assert (verdict["state"], verdict["faulty_paths"]) == ("damaged", [])


@pytest.mark.parametrize(
    ("temperature_c", "condition", "state", "reason"),
    [
        (70, {}, "out_of_range", "outside the trusted range, 1"),
        (65, {}, "out_of_range", "outside the trusted range"),
        (10, {}, "out_of_range", "outside the trusted range"),
        (40, {"probe_bias_k": 6}, "out_of_range", "disagree"),
        (40, {"gain": 0.5}, "sensor_fault", "% of the baseline's"),
        (40, {"dead": ["T1", "T2", "T3", "T4", "T5"]}, "sensor_fault", "more than half"),
        (40, {"dead": [f"T{n}" for n in range(1, 13)]}, "sensor_fault", "every path"),
    ],
)
def test_it_never_says_healthy_when_it_cannot_tell(
    trained, rng, temperature_c, condition, state, reason
):
    plate, model = trained()
    verdict = Judge(model)(plate.measure(temperature_c, rng=rng, condition=Condition(**condition)))
    assert verdict["state"] == state
    assert reason in verdict["reason"]


def test_a_failed_probe_is_a_fault(trained, rng):
    plate, model = trained()
    verdict = Judge(model)(replace(plate.measure(30, rng=rng), temperature_c=None))
    assert (verdict["state"], verdict["temperature_c"]) == ("sensor_fault", None)


@pytest.mark.parametrize("other", [0, 2, 3])
def test_another_plate_is_damage_unless_the_model_never_matched(trained, rng, other):
    model = trained()[1]
    demo = replace(residual_model(model), demo=True).stored()
    for verdict in verdicts(Plate.ogw(seed=other), model, rng):
        assert verdict["state"] == "damaged"
    for verdict in verdicts(Plate.ogw(seed=other), demo, rng):
        assert verdict["state"] == "changed"
        assert "never matched" in verdict["reason"]


@pytest.fixture(scope="module")
def corners():
    plate = Plate.for_layout(Layout(CORNERS, 40, plate_mm=(400, 300)), seed=2)
    return plate, train(list(record(plate, healthy_sweep(count=11))), plate.layout, locate=False)


def test_four_transducers(corners, rng):
    plate, model = corners
    for damages, condition, state, faulty in [
        ((), {"gradient_k": (1, 0)}, "healthy", []),
        ([Damage(150, 120, strength=10)], {}, "damaged", []),
        ((), {"debonded": {"B": 0.3}}, "healthy", paths_of(plate, "B")),
        (
            (),
            {"dead": ["B", "C"]},
            "sensor_fault",
            [list(p) for p in plate.layout.pairs if p != ("A", "D")],
        ),
    ]:
        for verdict in verdicts(plate, model, rng, damages, **condition):
            assert (verdict["state"], verdict["faulty_paths"]) == (state, faulty), condition


def test_four_transducers_miss_no_disc_and_place_nine_in_ten(corners, rng):
    places_mm = [(150, 120), *rng.uniform((50, 50), (350, 250), (59, 2))]
    states = [verdicts(*corners, rng, [Damage(*place)], 1)[0]["state"] for place in places_mm]
    assert set(states) <= {"damaged", "changed"} and states.count("damaged") >= 54


@pytest.mark.xfail(strict=True, reason="six paths cannot tell this disc from a gradient")
def test_four_transducers_call_a_disc_between_their_paths_damaged(corners, rng):
    assert {each["state"] for each in verdicts(*corners, rng, [Damage(150, 120)])} == {"damaged"}


def test_without_a_thermometer_the_signals_serve(rng):
    plate = Plate.ogw(seed=2)

    def unread(measurement):
        return replace(measurement, temperature_c=None)

    judge = Judge(
        train(
            [unread(m) for m in record(plate, healthy_sweep(count=15))], plate.layout, locate=False
        )
    )
    for at_c, damages, state in [
        (23, (), "healthy"),
        (57, (), "healthy"),
        (41, [Damage(99, 199)], "damaged"),
        *((at_c, (), "out_of_range") for at_c in (-10, 0, 72, 80)),
    ]:
        verdict = judge(unread(plate.measure(at_c, damages, rng=rng)))
        assert (verdict["state"], verdict["temperature_c"]) == (state, None)


@pytest.mark.parametrize(
    ("noise_v", "margin", "calm"),
    [(0, None, "healthy"), (1.5e-3, 1e-3, "healthy"), (1.5e-3, None, "sensor_fault")],
)
def test_one_record_gives_a_narrow_model_that_knows_the_noise(rng, noise_v, margin, calm):
    """That noise would hide the default margin's damage, so only a wider one can say healthy."""
    plate = Plate.ogw(seed=2)

    def measure(at_c, damages=()):
        clean = plate.measure(at_c, damages, rng=rng)
        return replace(clean, traces_v=clean.traces_v + rng.normal(0, noise_v, (66, 656)))

    judge = Judge(train([measure(25)], plate.layout, locate=False, margin=margin))
    states = [
        judge(m)["state"]
        for m in (measure(25.3), measure(25, [Damage(200, 200, strength=3)]), measure(30))
    ]
    assert states == [calm, "damaged", "out_of_range"]


def test_a_record_at_another_rate_and_trigger_gives_the_same_state(trained, rng):
    plate, model = trained()
    for damages, state in (((), "healthy"), ([Damage(99, 299)], "damaged")):
        fast = plate.measure(44, damages, rng=rng, sample_rate_hz=3.7e6, samples=4900)
        late = replace(fast, traces_v=fast.traces_v[:, 5:], start_us=5 / 3.7)
        verdict = Judge(model)(late)
        assert (verdict["state"], verdict["faulty_paths"]) == (state, [])


def test_the_false_alarm_rate_holds_without_a_margin(rng):
    plate = Plate.for_layout(Layout(CORNERS, 40, plate_mm=(400, 300)), seed=2)

    def fresh(count):
        return [plate.measure(at_c, rng=rng) for at_c in rng.uniform(25, 35, count)]

    model = train(fresh(80), plate.layout, locate=False, margin=0, false_alarm_rate=0.1)
    judge = Judge(model)
    assert np.mean([judge(each)["state"] != "healthy" for each in fresh(200)]) < 0.13
    faint = plate.measure(30, [Damage(150, 120, strength=0.15)], rng=rng)
    assert judge(faint)["state"] != "healthy"
    assert Judge(train(fresh(20), plate.layout, locate=False))(faint)["state"] == "healthy"


@pytest.mark.parametrize("seed", [0, 7])
@pytest.mark.parametrize(
    "temperatures_c",
    [
        (20, 60),
        (20, 40, 60),
        (20, 20.4, 21, 40, 40.5, 59, 60),
        (20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 60),
    ],
)
def test_a_wide_gap_gives_no_wrong_state(rng, seed, temperatures_c):
    plate = Plate.ogw(seed=seed)
    judge = Judge(
        train([plate.measure(at_c, rng=rng) for at_c in temperatures_c], plate.layout, locate=False)
    )
    assert judge(plate.measure(20, rng=rng))["state"] == "healthy"
    for at_c in range(22, 60, 4):
        assert judge(plate.measure(at_c, rng=rng))["state"] in ("healthy", "out_of_range")
        assert judge(plate.measure(at_c, [Damage(99, 299)], rng=rng))["state"] in (
            "damaged",
            "out_of_range",
        )
