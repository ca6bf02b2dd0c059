"""The product as a user gets it: in an environment of its own, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from lambnode.emulation import emulate

ROOT = Path(__file__).parents[2]

pytestmark = [pytest.mark.boards, pytest.mark.timeout(1200)]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / "bin"


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT, cwd=folder)
    (file,) = folder.glob("lambnode-*.whl")
    return file


def git_url(_folder):
    """This installs what is committed, so it also finds files that never were."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_installed_outside_the_checkout(programs, tmp_path, source):
    def lambnode(*words):
        return run(programs / "lambnode", *words, cwd=tmp_path)

    # The two sources share the dependencies, but nothing of lambnode.
    run(programs / "pip", "uninstall", "--yes", "lambnode", cwd=tmp_path)
    for package in ("lambnode", "lambfw"):
        for leftovers in programs.parent.glob(f"lib/*/site-packages/{package}"):
            shutil.rmtree(leftovers)
    run(programs / "pip", "install", "--no-compile", source(tmp_path), cwd=tmp_path)
    where = run(programs / "python", "-c", "import lambfw; print(lambfw.__file__)", cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(programs.parent)

    lambnode(
        "simulate",
        "plate",
        "--train",
        "7",
        "--range-c",
        "20",
        "30",
        "--healthy",
        "1",
        "--damaged",
        "1",
    )
    layout = ("--layout", "plate/layout.toml")
    run(programs / "train-and-export", "plate/train", *layout, "--out", "model", cwd=tmp_path)
    inspect = ("inspect", "model", "plate/check", "--json")
    on_host = list(map(json.loads, lambnode(*inspect).splitlines()))
    assert [verdict["state"] for verdict in on_host] == ["healthy", "damaged"]
    with emulate("unix") as board:
        lambnode("flash", "model", "--port", board.port, "--backups", "backups")
        on_node = list(map(json.loads, lambnode(*inspect, "--port", board.port).splitlines()))
    for host, node in zip(on_host, on_node, strict=True):
        assert host.items() <= node.items()
    lambnode("report", "model", "plate/check", "--out", "report.html")
    assert "Damage in 1 of 2" in (tmp_path / "report.html").read_text("utf-8")
