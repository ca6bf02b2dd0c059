"""`lambnode bringup` on the emulated Pico, with a sound plate and with spoilt ones."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from lambnode.bringup.checks import judge
from lambnode.bringup.survey import Traces, take_survey
from lambnode.emulation.pico import Pico
from lambnode.emulation.scene import Scene
from lambnode.link import Node
from lambnode.simulation import Condition

pytestmark = pytest.mark.boards


class Miswired(Scene):
    """A scene behind multiplexers that `spoil` may rewire, and a gain that it may change."""

    @staticmethod
    def spoil(actuator, sensor):
        return actuator, sensor, 1

    def response(self, actuator, sensor, *burst):
        actuator, sensor, gain = self.spoil(actuator, sensor)
        return gain * super().response(actuator, sensor, *burst)


@pytest.fixture(scope="module")
def flash_file(tmp_path_factory):
    return tmp_path_factory.mktemp("pico") / "flash.bin"


@pytest.fixture(scope="module")
def node(lambnode, flash_file):
    scene = Miswired()
    with Pico(scene, flash_file=flash_file) as pico:
        lambnode("flash", "--layout", "ogw", "--port", pico.port)
        yield pico.port, scene


@pytest.fixture(scope="module")
def sound(node):
    return take_survey(node[0], shots=1000)


def faults(survey):
    return {check.name: check.fault for check in judge(survey) if check.fault}


def test_a_sound_plate_passes_and_the_node_goes_back_to_work(node, sound):
    checks = {check.name: check.figures for check in judge(sound)}
    assert faults(sound) == {}
    assert len(checks) == 4 + 12
    assert checks["loop-back"]["jitter_rms_ns"] < 5
    assert checks["noise"]["noise_rms_mv"] == pytest.approx(1, rel=0.1)
    assert checks["thermometer"]["temperature_c"] == pytest.approx(22, abs=0.5)
    with Node.open(node[0]) as running:
        assert not running.status["fault"]


def test_each_fault_of_a_bad_plate_is_named(lambnode, node, sound):
    port, scene = node
    scene.set(condition=Condition(dead=["T3"], debonded={"T9": 0.7}), probe_fails=True)
    scene.spoil = lambda actuator, sensor: (
        actuator,
        {0: 5, 5: 0}.get(sensor, sensor),
        0 if actuator == 6 else 30 if {actuator, sensor} == {10, 11} else 1,
    )
    checks = lambnode("bringup", "--port", port, "--shots", 20, status=1)
    found = {check["check"]: check["fault"] for check in checks if not check["passed"]}
    expected = {
        "thermometer": "no TMP117",
        "T1": "channels 0 differ",
        "T3": "too little signal",
        "T6": "channels 5 differ",
        "T7": "does not send",
        "T9": "weaker",
        "T11": "T12 clip",
        "T12": "T11 clip",
    }
    assert found.keys() == expected.keys()
    assert all(expected[name] in found[name] for name in found)


def with_volts(survey, name, volts):
    return replace(survey, **{name: Traces(volts, getattr(survey, name).flags)})


def test_faults_that_the_emulator_cannot_have(sound):
    """Timing errors, a spoilt ladder, pick-up and ringing, put into the sound plate's traces."""
    rng = np.random.default_rng(0)
    shots = sound.loopback.volts
    slipped = np.vstack([shots, np.roll(shots[0], 1)])[1:]
    jittery = shots + np.gradient(shots, axis=1) * rng.normal(0, 0.04, (len(shots), 1))
    for name, volts, check, words in (
        ("loopback", slipped, "loop-back", "lost or repeated"),
        ("loopback", jittery, "loop-back", "not locked"),
        ("loopback", np.clip(shots, 1.4, 1.9), "loop-back", "distorted"),
        ("loopback", shots * 0 + 1.65, "loop-back", "should be 0.35 V"),
        ("silence", rng.normal(1.65, 0.005, (8, 656)), "noise", "shields"),
        ("ringing", np.tile(sound.ringing.volts[:, :656], 2), "ring-down", "ring_down_ms"),
    ):
        assert words in faults(with_volts(sound, name, volts))[check]


def test_a_bare_pico_fails_every_check(lambnode, node, flash_file, tmp_path):
    with Pico(flash_file=shutil.copy(flash_file, tmp_path)) as pico:
        checks = lambnode("bringup", "--port", pico.port, "--shots", 10, status=1)
    assert {check["check"]: check["passed"] for check in checks} == dict.fromkeys(
        ("loop-back", "thermometer", "noise"), False
    )
