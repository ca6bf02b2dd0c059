import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lambnode.compensation.stretch import damage_indices, fit_stretch, warp

SAMPLES = np.arange(600.0)


def packet(samples, middle=300):
    return (np.exp(-(((samples - middle) / 18) ** 2)) * np.sin(2 * np.pi * samples / 12))[None]


@given(st.floats(0.45, 1.55), st.floats(0.81, 1.19), st.integers(80, 450))
def test_any_factors_within_the_bounds_are_recovered(amplitude, stretch, middle):
    reference, trace = packet(SAMPLES, middle), packet(SAMPLES / stretch, middle) / amplitude
    factors = fit_stretch(reference, trace, np.array([[middle - 33, middle + 33]]), 12)
    assert factors[0, 0] == pytest.approx(amplitude, rel=0.01)
    assert factors[0, 1] == pytest.approx(stretch, abs=5e-5)
    np.testing.assert_allclose(warp(trace, factors), reference, atol=0.01)


def test_factors_stay_within_the_bounds():
    window = np.array([[267, 333]])
    amplitude, stretch = fit_stretch(packet(SAMPLES), packet(SAMPLES / 1.21) / 5, window, 12)[0]
    assert amplitude == 1.6
    assert 0.8 <= stretch <= 1.2


def test_an_expected_stretch_chooses_the_cycle():
    """Dispersion moves the envelope 8 samples beyond the carrier, so the next cycle fits best."""
    arguments = packet(SAMPLES), packet(SAMPLES / 1.05, 308), np.array([[267, 333]]), 12
    assert fit_stretch(*arguments)[0, 1] == pytest.approx(1.09, abs=0.005)
    assert fit_stretch(*arguments, np.array([1.04]))[0, 1] == pytest.approx(1.05, abs=0.002)


@given(st.integers(0, 999), st.integers(0, 500))
def test_the_index_is_one_less_the_correlation(seed, first):
    reference, trace = np.random.default_rng(seed).normal(0.3, 1, (2, 1, 600))
    index = damage_indices(reference, 7 * (reference + trace), np.array([[first, first + 50]]))
    correlation = np.corrcoef(
        *(each[0, first : first + 50] for each in (reference, reference + trace))
    )
    assert index[0] == pytest.approx(1 - correlation[0, 1])
