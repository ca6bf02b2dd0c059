import shutil
from contextlib import ExitStack

import pytest

from lambnode.emulation import emulate
from lambnode.emulation.scene import Scene
from lambnode.link import flash
from support.nodes import plate, quick_model


@pytest.fixture(autouse=True)
def patient_and_private(monkeypatch, tmp_path):
    monkeypatch.setenv("LAMBNODE_TIMEOUT_S", "40")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))


@pytest.fixture
def scene():
    return Scene(plate())


@pytest.fixture(scope="session")
def flashed_storage(tmp_path_factory):
    """For each board, its flash with the firmware in it, made once."""
    folders = {}

    def storage(board):
        if board not in folders:
            folder = tmp_path_factory.mktemp(board)
            with emulate(board, storage=folder) as running:
                flash(port=running.port, backups=folder / "backups")
            folders[board] = folder
        return folders[board]

    return storage


@pytest.fixture
def start(flashed_storage, scene, tmp_path):
    """start(board, model, config, **options) gives a running node, with its folder as .storage."""
    with ExitStack() as stack:

        def started(board="unix", model=quick_model, config=None, **options):
            storage = shutil.copytree(flashed_storage(board), tmp_path / f"storage-{board}")
            running = stack.enter_context(emulate(board, scene, storage=storage, **options))
            running.storage = storage / board / ("node" if board == "zero" else "")
            model = model() if callable(model) else model
            flash(model, running.port, config={"interval_s": 0.05} | (config or {}))
            return running

        yield started
