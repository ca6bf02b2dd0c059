import functools
import itertools

import numpy as np
import pytest

from lambnode.emulation import emulate
from lambnode.emulation.scene import Scene
from lambnode.errors import InputError, NodeError
from lambnode.inspection import Judge
from lambnode.layout import Layout
from lambnode.link import Node, flash
from lambnode.model import load_model
from lambnode.residuals import residual_model
from lambnode.simulation import Condition, Damage, Plate, Recorder
from lambnode.simulation.campaigns import healthy_sweep, record
from lambnode.training import train
from lambnode.upkeep import accept, candidates_in, candidates_on, extend
from support.cli import run_cli
from support.nodes import edited_firmware, first

FIRST, SECOND = Damage(130, 330), Damage(370, 160)


@pytest.fixture(scope="module")
def narrow():
    plate = Plate.ogw(seed=3)
    return plate, train(list(record(plate, healthy_sweep(20, 24, 9))), plate.layout, locate=False)


def test_extend_takes_healthy_kelvins_and_refuses_damaged_ones(narrow, rng):
    plate, model = narrow
    met = [plate.measure(at_c + 0.5, rng=rng) for at_c in range(24, 40)]
    met += [plate.measure(at_c + 0.5, [FIRST], rng=rng) for at_c in range(40, 44)]
    extension = extend(model, candidates_in(model, met))
    assert (len(extension.taken_c), len(extension.refused_c)) == (16, 4)
    judge = Judge(extension.model)
    assert Judge(model)(plate.measure(37, rng=rng))["state"] == "out_of_range"
    assert judge(plate.measure(37, rng=rng))["state"] == "healthy"
    assert judge(plate.measure(41, [FIRST], rng=rng))["state"] == "damaged"


def test_slowly_growing_damage_is_not_learned_away(narrow, rng):
    """It grows by a twentieth of the disc's strength with each new kelvin: the worst case."""
    plate, model = narrow
    states = []
    for step in range(1, 25):
        measurement = plate.measure(
            24.5 + step / 2, [Damage(130, 330, strength=step / 20)], rng=rng
        )
        states.append(Judge(model)(measurement)["state"])
        model = extend(model, candidates_in(model, [measurement])).model
    assert "healthy" not in states[19:]
    assert Judge(model)(plate.measure(22, [FIRST], rng=rng))["state"] == "damaged"


def test_accepted_damage_is_healthy_at_every_temperature_and_a_second_is_found(trained, rng):
    plate, model = trained()
    judge = Judge(accept(model, [plate.measure(30, [FIRST], rng=rng) for _ in range(3)]))
    for at_c in (21, 30, 44, 59):
        assert judge(plate.measure(at_c, [FIRST], rng=rng))["state"] == "healthy"
        assert judge(plate.measure(at_c, [FIRST, SECOND], rng=rng))["state"] == "damaged"


def test_accept_refuses_what_it_cannot_judge_and_mixed_states(trained, rng):
    plate, model = trained()
    with pytest.raises(InputError, match="outside the trusted range"):
        accept(model, [plate.measure(80, rng=rng)])
    with pytest.raises(InputError, match="one and the same state"):
        accept(model, [plate.measure(30, damages, rng=rng) for damages in ([FIRST], [SECOND])])


def test_extend_refuses_a_faulty_path(narrow, rng):
    plate, model = narrow
    dead = Condition(dead=["T3"])
    met = [plate.measure(at_c + 0.5, rng=rng, condition=dead) for at_c in range(24, 30)]
    extension = extend(model, candidates_in(model, met))
    assert (extension.model, extension.taken_c, len(extension.faulty_c)) == (model, [], 6)


@functools.cache
def narrow_at(carrier_khz, every=1):
    places_mm = dict(list(Plate.ogw().layout.transducers_mm.items())[::every])
    plate = Plate.for_layout(Layout(places_mm, carrier_khz, plate_mm=(500, 500)), 3)
    return plate, train(list(record(plate, healthy_sweep(20, 24, 9))), plate.layout, locate=False)


@pytest.mark.parametrize(
    ("carrier_khz", "per_kelvin"),
    [
        (40, 0.05),
        (60, 0.08),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in itertools.product((40, 60, 100), (0.03, 0.04, 0.06, 0.12))
        ),
        pytest.param(100, 0.15, marks=pytest.mark.slow),
        pytest.param(100, 0.25, marks=pytest.mark.slow),
    ],
)
def test_damage_that_grows_with_each_kelvin_is_not_learned(rng, carrier_khz, per_kelvin):
    plate, model = narrow_at(carrier_khz)

    def grown(at_c):
        return plate.measure(at_c, [Damage(130, 330, strength=per_kelvin * (at_c - 24))], rng=rng)

    extension = extend(model, candidates_in(model, [grown(at_c + 0.5) for at_c in range(24, 60)]))
    assert Judge(extension.model)(grown(24 + 1 / per_kelvin))["state"] != "healthy"


def test_nothing_is_taken_beyond_where_growth_has_shown(narrow, rng):
    plate, model = narrow
    met = [plate.measure(at_c + 0.5, rng=rng) for at_c in range(24, 29)]
    met[2] = plate.measure(26.5, [Damage(130, 330, strength=0.3)], rng=rng)
    extension = extend(model, candidates_in(model, met))
    assert (len(extension.taken_c), len(extension.refused_c)) == (2, 3)


def test_far_temperatures_are_taken_after_a_healthy_return(rng):
    plate, model = narrow_at(100, every=2)
    met = [plate.measure(at_c + 0.5, rng=rng) for at_c in range(24, 38)]
    one_way = extend(model, candidates_in(model, met))
    assert one_way.awaits_return and 3 < len(one_way.taken_c) < 14
    for damages, count in (([FIRST], len(one_way.taken_c)), ((), 14)):
        back = plate.measure(23, damages, rng=rng)
        assert len(extend(model, candidates_in(model, [*met, back])).taken_c) == count


def test_few_paths_reach_less_far(rng):
    """Under the limit for many paths, all eight kelvins would be taken."""
    plate, model = narrow_at(100, every=4)
    met = [plate.measure(at_c + 0.5, rng=rng) for at_c in range(24, 32)]
    extension = extend(model, candidates_in(model, met))
    assert len(model.pairs) == 3
    assert extension.awaits_return and 3 < len(extension.taken_c) < 8


def test_a_healthy_return_in_the_log_confirms_what_the_node_kept_before():
    plate, model = narrow_at(100, every=4)
    scene = Scene(plate, temperatures_c=[22])

    def confirmed_after(at_c, state, damages=()):
        scene.set(temperatures_c=[at_c], damages=damages)
        first((v for v in node.verdicts() if abs(v["temperature_c"] - at_c) < 1), state=state)
        warm = [each for each in candidates_on(model, node) if each.probe_c > 25]
        return {round(each.probe_c): each.confirmed for each in warm}

    with emulate("unix", scene) as board:
        flash(model, board.port, interval_s=0.1)
        with Node.open(board.port) as node:
            assert confirmed_after(22, "healthy") == {}
            assert confirmed_after(28, "out_of_range") == {28: False}
            assert confirmed_after(22, "damaged", [Damage(250, 300, strength=4)]) == {28: False}
            # Trusted, but beyond the records.
            assert confirmed_after(19.4, "healthy") == {28: False}
            assert confirmed_after(22, "healthy") == {28: True}
            assert confirmed_after(31, "out_of_range") == {28: True, 31: False}


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        (Condition(recorder=Recorder(noise_v=1e-3)), "noisier"),
        (Condition(gradient_k=(6, 0)), "gradient"),
        (Condition(recorder=Recorder(tone_v=1e-3, tone_khz=43)), "tone"),
        (Condition(dead=["T3"]), "T1-T3, .* are faulty"),
        (Condition(recorder=Recorder(late_samples=2)), "trigger"),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("damages", [(), [FIRST]], ids=len)
def test_accept_refuses_a_spoilt_scan(trained, rng, condition, cause, damages):
    plate, model = trained()
    with pytest.raises(InputError, match=cause):
        accept(model, [plate.measure(30, damages, rng=rng, condition=condition)])


def test_accept_refuses_one_late_trace_of_a_healthy_structure(trained, rng):
    plate, model = trained()
    late = Condition(recorder=Recorder(late_samples=2, late_paths=[("T1", "T5")]))
    with pytest.raises(InputError, match="trigger"):
        accept(model, [plate.measure(30, rng=rng, condition=late)])


def test_a_lasting_load_is_accepted_when_asked(trained, rng):
    plate, model = trained()
    loaded = [plate.measure(30, rng=rng, condition=Condition(load_percent=0.4)) for _ in range(2)]
    assert Judge(model)(loaded[1])["state"] == "changed"
    assert Judge(accept(model, loaded[:1], changed=True))(loaded[1])["state"] == "healthy"


@pytest.mark.parametrize("strength", [1, 4, 12])
def test_accept_says_what_it_took_and_the_range_that_it_prints_holds(trained, rng, strength):
    plate, model = trained()
    damages = [Damage(130, 330, strength=strength)]
    revised = accept(model, [plate.measure(30, damages, rng=rng) for _ in range(3)])
    assert "Accepted as healthy from now on: a damage" in revised.notes["summary"][-1]
    low_c, high_c = residual_model(revised).trusted_c
    assert f"{low_c:.1f} to {high_c:.1f} C" in "".join(revised.notes["summary"])
    for at_c in np.linspace(low_c + 0.5, high_c - 0.5, 7):
        assert Judge(revised)(plate.measure(at_c, damages, rng=rng))["state"] == "healthy"


def test_extend_and_accept_through_a_node(narrow, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    plate, model = narrow
    model.save(tmp_path / "model")
    scene = Scene(plate, temperatures_c=[at_c + 0.5 for at_c in range(24, 34)])

    def run(command):
        run_cli(command, tmp_path / "model", "--port", board.port, status=0)

    def state_after(skipped, **change):
        if change:
            scene.set(**change)
        with Node.open(board.port) as node:
            return next(itertools.islice(node.verdicts(), skipped, None))["state"]

    with emulate("unix", scene) as board:
        flash(model, board.port, interval_s=0.1)
        state_after(11)
        assert state_after(2, temperatures_c=[32]) == "out_of_range"
        run("extend")
        assert residual_model(load_model(tmp_path / "model")).trusted_c[1] > 34
        assert load_model(tmp_path / "model" / "versions" / model.node.ident) == model
        assert state_after(2) == "healthy"
        assert state_after(2, damages=[FIRST]) == "damaged"
        run("accept")
        assert state_after(2) == "healthy"


def test_a_node_whose_residual_kernels_are_wrong_refuses_the_model(narrow, tmp_path):
    firmware = edited_firmware(tmp_path / "edited", comparison="angle_of = lambda re, im: 0")
    with emulate("unix") as board, pytest.raises(NodeError, match="self-test failed: residual"):
        flash(narrow[1], board.port, firmware=firmware)
