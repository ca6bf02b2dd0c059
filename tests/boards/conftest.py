import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module", autouse=True)
def _surroundings(tmp_path_factory):
    """Patience with an emulator on a busy machine, and no backups in the user's own folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAMBNODE_TIMEOUT_S", "60")
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def lambnode():
    """Runs the installed command with --json. Gives the objects that it prints."""

    def run(command, *arguments, status=0):
        line = [Path(sys.executable).with_name("lambnode"), command, *arguments, "--json"]
        done = subprocess.run(list(map(str, line)), capture_output=True, text=True, timeout=500)
        assert done.returncode == status, done.stdout + done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run
