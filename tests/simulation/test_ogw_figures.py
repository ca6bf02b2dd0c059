"""The nominal plate against what was measured on the Open Guided Waves plate."""

import numpy as np
import pytest

from lambnode.records.ogw import DAMAGE_MM
from lambnode.simulation import Damage, Physics, Plate
from lambnode.simulation.laminate import Laminate

DIRECTIONS = np.linspace(0, np.pi, 36)
GATE = 63
PLATE = Plate.ogw()


def waves(temperature_c, damages=(), seed=0):
    traces = PLATE.measure(temperature_c, damages, rng=np.random.default_rng(seed)).traces_v
    return traces[:, GATE:] - traces[:, GATE:].mean(axis=1, keepdims=True)


def median_residual(first, second):
    return np.median(((first - second) ** 2).sum(axis=1) / (first**2).sum(axis=1))


@pytest.mark.parametrize(
    ("laminate", "slowest", "fastest"), [(Laminate(), 1277, 1394), (Physics().laminate, 1140, 1280)]
)
def test_a0_group_speed_from_the_published_and_the_real_stiffness(laminate, slowest, fastest):
    speeds = laminate.group_speeds_m_s("A0", 40e3, DIRECTIONS)
    assert slowest < speeds.min() < 0.97 * speeds.max() < speeds.max() < fastest


def test_s0_is_fast_and_only_a0_disperses():
    speeds = Physics().laminate.group_speeds_m_s
    assert speeds("S0", 40e3, DIRECTIONS) == pytest.approx(5500, rel=0.02)
    assert (speeds("A0", 60e3, DIRECTIONS) > 1.1 * speeds("A0", 20e3, DIRECTIONS)).all()


@pytest.mark.parametrize(("mode", "delay_per_k"), [("A0", 8.3e-4), ("S0", 3.1e-4)])
def test_delay_of_the_carrier_per_kelvin(mode, delay_per_k):
    laminate, carrier_hz = Physics().laminate, np.array([40e3])
    cool, warm = (laminate.wavenumbers_per_mm(mode, carrier_hz, DIRECTIONS, c) for c in (40, 41))
    delay_s_m = 1e3 * (warm - cool)[:, 0] / (2 * np.pi * 40e3)
    share = delay_s_m * laminate.group_speeds_m_s(mode, 40e3, DIRECTIONS)
    assert share.mean() == pytest.approx(delay_per_k, rel=0.03)


@pytest.mark.parametrize(
    ("apart_k", "energy"),
    [(0, 0.0003), (0.5, 0.0027), (1, 0.0088), (2, 0.033), (5, 0.195), (10, 0.73)],
)
def test_residual_energy_between_healthy_records(apart_k, energy):
    found = median_residual(waves(35), waves(35 + apart_k, seed=1))
    assert found == pytest.approx(energy, rel=0.15)


def test_residual_energy_of_the_damages():
    healthy = waves(24)
    found = [median_residual(healthy, waves(24, [Damage(*at)], 1)) for at in DAMAGE_MM.values()]
    assert 0.002 < np.median(found) < 0.004


def test_crosstalk_fills_the_burst_and_the_offset_wanders():
    rng = np.random.default_rng(0)
    scans = np.array([PLATE.measure(24, rng=rng).traces_v for _ in range(12)])
    far = scans[0, PLATE.layout.pairs.index(("T1", "T12"))]
    assert np.corrcoef(far[:GATE], PLATE.burst(500e3))[0, 1] > 0.99
    offsets = scans[..., GATE:].mean(axis=2)
    assert np.median(offsets) / np.median(waves(24).std(axis=1)) == pytest.approx(0.07, rel=0.25)
    assert offsets.mean(axis=1).std() > 0.1 * offsets.mean()
