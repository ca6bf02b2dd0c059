import functools

import numpy as np
import pytest

from lambnode.simulation import Plate
from lambnode.simulation.campaigns import healthy_sweep, record
from lambnode.training import train


@pytest.fixture(scope="session")
def trained():
    """A plate by its seed, and its model without a locator, from 20-60 C."""

    @functools.cache
    def build(seed=1, count=21):
        plate = Plate.ogw(seed=seed)
        measurements = list(record(plate, healthy_sweep(count=count)))
        return plate, train(measurements, plate.layout, locate=False)

    return build


@pytest.fixture
def rng():
    return np.random.default_rng(7)
