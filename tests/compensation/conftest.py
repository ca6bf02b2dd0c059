import pytest

from lambnode.compensation.paper.campaign import Campaign


@pytest.fixture(scope="session")
def campaign():
    return Campaign(repeats=3)
