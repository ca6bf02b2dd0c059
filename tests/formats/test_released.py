"""Files as each released format stored them. Never remake these: add a folder for a new version.

The records are simulated, and the damage is at (150, 120) mm.
"""

from pathlib import Path

import pytest

from lambnode.inspection import Judge, inspect
from lambnode.model import load_model
from lambnode.records import read_measurements
from lambnode.upkeep import accept

VERSIONS = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("method", ["residual", "envelope"])
def test_a_stored_model_judges_stored_records(folder, method):
    healthy, damaged = inspect(load_model(folder / method), [folder / "records"])
    assert (healthy["state"], damaged["state"]) == ("healthy", "damaged")
    assert (damaged["x_mm"], damaged["y_mm"]) == pytest.approx((150, 120), abs=25)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_model_can_be_revised(folder):
    _, damaged = read_measurements([folder / "records"])
    assert Judge(accept(load_model(folder / "residual"), [damaged]))(damaged)["state"] == "healthy"
