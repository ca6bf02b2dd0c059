"""The node's fixed point against the float reference, and within 32 bits."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lambfw import residual_selftest
from lambfw.comparison import scaled
from lambfw.detector import distance_milli, mean_and_spread
from lambfw.inspector import open_inspector
from lambfw.unfold import BAND_BIAS
from lambnode.baseline.export import node_spectra
from lambnode.inspection import Judge
from lambnode.residuals import residual_model, residual_of
from lambnode.simulation import Damage
from support.checked_viper import checked_kernels


@pytest.mark.parametrize("temperature_c", [18.5, 31.3, 61.4])
@pytest.mark.parametrize("damages", [(), [Damage(120, 340)]])
def test_the_node_follows_the_float_reference(trained, rng, temperature_c, damages):
    plate, model = trained()
    measurement = plate.measure(temperature_c, damages, rng=rng)
    verdict, reference = Judge(model)(measurement), residual_of(model, measurement)
    assert verdict["temperature_c"] == pytest.approx(reference.temperature_c, abs=0.03)
    assert verdict["di_mean"] == pytest.approx(reference.indices.mean(), rel=0.02, abs=6e-6)
    plain = model.band.spectra(measurement.traces_v), residual_model(model).baseline
    at_reference = plain[1].at(plain[1].reference_c)
    overlap = np.sum(plain[0] * at_reference.conj(), axis=1).real
    correlations = overlap / np.linalg.norm(plain[0], axis=1) / np.linalg.norm(at_reference, axis=1)
    assert verdict["di_mean_raw"] == pytest.approx(np.mean(1 - correlations), abs=2e-3)


@settings(max_examples=40)
@given(
    st.sampled_from(["full", "one", "noise", "zero"]),
    st.sampled_from([1, 300, BAND_BIAS - 1]),
    st.integers(-50_000, 150_000),
    st.integers(-100, 100),
    st.integers(0, 65),
)
def test_any_spectrum_stays_within_32_bits(trained, shape, height, temperature_mc, exponent, path):
    model = trained()[1]
    inspector = open_inspector(model.node)
    extractor, baseline = inspector._extractor, inspector._baseline
    cells = len(extractor.band)
    values = {
        "full": -np.ones(cells),
        "one": np.eye(cells)[7],
        "zero": np.zeros(cells),
        "noise": np.random.default_rng(path).choice([-1, 1], cells),
    }[shape] * height
    np.frombuffer(extractor.band, np.int32)[:] = values + BAND_BIAS
    with checked_kernels():
        baseline.store(path, extractor, exponent)
        baseline.choose(temperature_mc)
        inspector._comparison.fit(path)
        baseline.residual(path, 1 << 20, extractor)
    stored = node_spectra(bytes(baseline.spectra), 66)[0][path].view(float)
    assert stored == pytest.approx(values * 2.0**exponent, abs=2e-3 * height * 2.0**exponent)
    assert baseline.energies[path] <= 1.01 * 2**28


@settings(max_examples=10)
@given(st.sampled_from([1e-9, 1e-3, 1, 1e6]), st.integers(0, 99))
def test_noise_is_never_healthy_or_damaged(trained, scale_v, seed):
    plate, model = trained()
    rng = np.random.default_rng(seed)
    noise = replace(plate.measure(30, rng=rng), traces_v=rng.normal(0, scale_v, (66, 656)))
    assert Judge(model)(noise)["state"] in ("sensor_fault", "out_of_range")


@given(st.lists(st.integers(-(10**6), 2 * 10**6), min_size=3, max_size=70), st.integers(0, 5000))
def test_the_distance_is_mahalanobis(rises, margin):
    mean, spread = mean_and_spread(rises)
    assert (mean, spread) == pytest.approx((np.mean(rises), np.std(rises, ddof=1)), abs=2)
    reference = {"covariance": [900, 500, 2500], "spread": 40, "threshold_milli": 4000}
    covariance = np.array([[900, 500], [500, 2500]]) + np.eye(2) * ((margin // 4) ** 2 + 1)
    rise = np.maximum([mean, spread - 40], 0)
    expected = 1e3 * math.sqrt(rise @ np.linalg.solve(covariance, rise))
    assert distance_milli(mean, spread, reference, margin) == pytest.approx(expected, abs=1.5)


SMALL = st.integers(-(2**30) + 1, 2**30 - 1)


@given(SMALL, SMALL, st.integers(1, 2**30 - 1))
def test_scaled_is_exact(first, second, divisor):
    with checked_kernels():
        found = scaled(first, second, divisor)
    assert abs(found) == min(abs(first * second) // divisor, 2**29)
    assert found * first * second >= 0


def test_the_self_test_stays_in_bounds_and_notices_a_wrong_kernel(monkeypatch):
    with checked_kernels():
        assert residual_selftest.run() is None
    monkeypatch.setattr(
        "lambfw.baseline._signed", lambda cells, index: cells[index] - 2**30 + 2**20
    )
    assert residual_selftest.run() == "residual"
