"""Spoilt records must not make a model blind in silence. All simulated."""

from dataclasses import replace

import numpy as np
import pytest

from lambnode.errors import InputError
from lambnode.inspection import Judge
from lambnode.layout import Layout
from lambnode.measurement import Label
from lambnode.simulation import Condition, Damage, Plate, Recorder
from lambnode.simulation.campaigns import healthy_sweep, record
from lambnode.training import train

DAMAGE = Damage(190, 270)
TEMPERATURES_C = np.linspace(20, 40, 21)


@pytest.fixture(scope="module")
def plate():
    places_mm = dict(list(Plate.ogw().layout.transducers_mm.items())[::2])
    return Plate.for_layout(Layout(places_mm, 40, plate_mm=(500, 500)), seed=5)


def sweep(plate, rng, damages=lambda at: (), condition=lambda at: Condition()):
    """Each record is said to be healthy."""
    return [
        replace(
            plate.measure(at_c, damages(at), rng=rng, condition=condition(at), name=f"r{at:02}"),
            label=Label(False),
        )
        for at, at_c in enumerate(TEMPERATURES_C)
    ]


def states(plate, model, rng, damages=(), **condition):
    return {
        Judge(model)(plate.measure(at_c, damages, rng=rng, condition=Condition(**condition)))[
            "state"
        ]
        for at_c in (22.4, 29.5, 37.7)
    }


def summary(model):
    return "\n".join(model.notes["summary"])


def test_it_counts_its_records_and_states_the_smallest_damage(plate, rng):
    records = sweep(plate, rng)
    records[:4] = [replace(each, label=None) for each in records[:4]]
    model = train([*records, plate.measure(30, [DAMAGE], rng=rng)], plate.layout, locate=False)
    assert "17 healthy, 1 damaged, 4 unlabelled" in summary(model)
    assert "Smallest damage that it will find" in summary(model)
    assert "a year" not in summary(model)


def test_jitter_is_removed(plate, rng):
    records = sweep(plate, rng, condition=lambda at: Condition(recorder=Recorder(jitter_samples=1)))
    model = train(records, plate.layout, locate=False)
    assert "trigger that jitters" in summary(model)
    assert states(plate, model, rng) == {"healthy"}
    assert states(plate, model, rng, [DAMAGE]) == {"damaged"}


@pytest.mark.parametrize("jitter_samples", [0, 1])
def test_a_load_neither_passes_for_jitter_nor_hides_it(plate, rng, jitter_samples):
    def condition(at):
        recorder = Recorder(jitter_samples=jitter_samples)
        return Condition(load_percent=rng.uniform(-1, 1), recorder=recorder)

    model = train(sweep(plate, rng, condition=condition), plate.layout, locate=False)
    assert ("trigger that jitters" in summary(model)) == bool(jitter_samples)


@pytest.mark.parametrize("stuck", [range(21), range(8, 14)], ids=["throughout", "for a while"])
def test_a_stuck_probe_is_named_and_done_without(plate, rng, stuck):
    records = [
        replace(each, temperature_c=28.0) if at in stuck else each
        for at, each in enumerate(sweep(plate, rng))
    ]
    model = train(records, plate.layout, locate=False)
    assert "stuck" in summary(model)
    assert states(plate, model, rng) == {"healthy"}
    assert states(plate, model, rng, [DAMAGE]) == {"damaged"}


@pytest.mark.parametrize("spoiler", ["noise", "some noise", "gradients", "moisture"])
def test_spoilt_records_never_give_a_model_that_calls_damage_healthy(plate, rng, spoiler):
    def condition(at):
        return {
            "noise": Condition(recorder=Recorder(noise_v=1e-3)),
            "some noise": Condition(recorder=Recorder(noise_v=2e-3 * (at % 5 == 0))),
            "gradients": Condition(gradient_k=tuple(rng.uniform(-5, 5, 2))),
            "moisture": Condition(moisture_percent=rng.uniform(0, 1)),
        }[spoiler]

    model = train(sweep(plate, rng, condition=condition), plate.layout, locate=False)
    assert "damaged" not in states(plate, model, rng)
    assert "healthy" not in states(plate, model, rng, [DAMAGE])


def test_it_learns_a_load_that_varies_among_the_records(plate, rng):
    def condition(at):
        return Condition(load_percent=rng.uniform(-0.4, 0.4))

    records = [each for _ in range(3) for each in sweep(plate, rng, condition=condition)]
    plain, loaded = (
        train(each, plate.layout, locate=False) for each in (sweep(plate, rng), records)
    )
    assert "jitters" not in summary(loaded)
    assert "healthy" not in states(plate, plain, rng, load_percent=0.3)
    assert states(plate, loaded, rng, load_percent=0.3) == {"healthy"}
    assert states(plate, loaded, rng, [DAMAGE], load_percent=0.3) <= {"damaged", "changed"}


@pytest.mark.parametrize(
    "is_damaged", [lambda at: at >= 13, lambda at: at % 3 == 0], ids=["a step", "mixed"]
)
def test_two_states_are_refused_by_name(plate, rng, is_damaged):
    records = sweep(plate, rng, damages=lambda at: [DAMAGE] * is_damaged(at))
    first = next(each.name for at, each in enumerate(records) if is_damaged(at))
    with pytest.raises(InputError, match=f"two states: {first}"):
        train(records, plate.layout, locate=False)


@pytest.mark.parametrize("order", [1, -1])
def test_records_of_slightly_different_spans_train_on_what_they_share(plate, rng, order):
    def shifted(measurement, samples):
        """Starts that much before the burst, and is as long as before."""
        noise_v = rng.normal(0, plate.physics.noise_v, (len(measurement.pairs), samples))
        traces_v = np.hstack([noise_v, measurement.traces_v[:, :-samples]])
        start_us = -1e6 * samples / measurement.sample_rate_hz
        return replace(measurement, traces_v=traces_v, start_us=start_us)

    records = [shifted(each, 59 + 5 * (at % 2)) for at, each in enumerate(sweep(plate, rng)[1:])]
    judge = Judge(train(records[::order], plate.layout, locate=False))
    for samples in (59, 64):
        assert judge(shifted(plate.measure(31.5, rng=rng), samples))["state"] == "healthy"
        assert judge(shifted(plate.measure(31.5, [DAMAGE], rng=rng), samples))["state"] == "damaged"


def test_training_leaves_out_what_would_blind_it(rng):
    plate = Plate.ogw(seed=2)
    measurements = list(record(plate, healthy_sweep()))
    measurements.append(
        replace(
            plate.measure(41, [Damage(200, 200, strength=2)], rng=rng),
            name="mislabelled",
            label=Label(False),
        )
    )
    measurements.append(plate.measure(33, rng=rng, condition=Condition(dead=[("T9", "T10")])))
    model = train(measurements, plate.layout, locate=False)
    assert "mislabelled" in "".join(model.notes["summary"])
    assert len(model.pairs) == 66
    assert Judge(model)(plate.measure(41, [Damage(200, 200)], rng=rng))["state"] == "damaged"


def test_training_refuses_records_that_cannot_serve(rng):
    plate = Plate.ogw()
    healthy = plate.measure(20, rng=rng, name="first")
    for measurements, cause in [
        ([plate.measure(20, [Damage(99, 99)], rng=rng)], "needs healthy records"),
        ([healthy, replace(healthy, name="bare", temperature_c=None)], "bare: it has no temp"),
        ([replace(healthy, traces_v=np.zeros((66, 656)))], "dead or clipped"),
        ([replace(healthy, carrier_khz=80)], "80 kHz"),
        ([healthy, replace(healthy, traces_v=healthy.traces_v[:, :400])], "as long as the others"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(measurements, plate.layout, locate=False)
