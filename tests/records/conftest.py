import numpy as np
import pytest


@pytest.fixture
def burst():
    """A 100 kHz Hann burst of five cycles."""

    def at(times_us, start_us=150.0, peak_v=0.08):
        phase = (np.asarray(times_us) - start_us) / 50
        window = np.where((phase > 0) & (phase < 1), np.sin(np.pi * phase) ** 2, 0)
        return peak_v * window * np.sin(10 * np.pi * phase)

    return at


@pytest.fixture
def traces_v():
    return np.random.default_rng(0).normal(size=(66, 200))
