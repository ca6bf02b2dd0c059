import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import lambnode  # noqa: F401  (installs the stand-in that the firmware imports)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Records that may not be redistributed, and so lie outside the checkout."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("LAMBNODE_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"the outside records are not at {folder}; set LAMBNODE_TEST_DATA")
    return folder
