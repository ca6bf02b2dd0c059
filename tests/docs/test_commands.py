"""Runs the manual's shell blocks in order, in an empty folder.

Left out are the lines that install or test, and blocks after a comment such as
<!-- needs hardware -->. Of those, the options are still checked against --help.
"""

import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lambnode.cli import main
from lambnode.records import read_measurements

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"^(<!-- needs [^>]*-->\n+)?```(?:sh|bash)\n(.*?)^```", re.M | re.S)
_SETUP = re.compile(r"(make|pip|git|cd|source|python3? -m (pip|venv))\b")


def run_page(page, folder):
    if not (bash := shutil.which("bash")):
        pytest.skip("the manual's commands are for bash")
    blocks = [block for needs, block in _BLOCK.findall(page.read_text("utf-8")) if not needs]
    script = "\n".join(line for line in "".join(blocks).splitlines() if not _SETUP.match(line))
    assert "lambnode" in script
    shutil.copytree(ROOT / "models", folder / "models")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [bash, "-exo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readme(tmp_path):
    assert "damaged" in run_page(ROOT / "README.md", tmp_path)


def test_the_walkthrough_finds_the_damage(tmp_path):
    output = run_page(ROOT / "docs" / "walkthrough.md", tmp_path)
    for scan in read_measurements([tmp_path / "simulated" / "check"]):
        verdict = re.search(rf"^{scan.name}: (\w+)(?: at \((\d+), (\d+)\))?", output, re.M)
        assert verdict[1] == ("damaged" if scan.label.damaged else "healthy")
        for truth_mm in scan.label.positions_mm:
            assert math.dist(truth_mm, (int(verdict[2]), int(verdict[3]))) < 30
    assert {"report.html", "change.png"} <= {file.name for file in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.stem
)
def test_every_command_and_option_shown_exists(page):
    text = "".join(block for _, block in _BLOCK.findall(page.read_text("utf-8")))
    pattern = r"^(?:\S*/)?(?:lambnode ([a-z-]+)( [a-z]+)?|(train-and-export))(.*)"
    for name, second, script, rest in re.findall(pattern, text.replace("\\\n", " "), re.M):
        words = [name or script, *second.split()[: name == "compensation"]]
        result = CliRunner().invoke(main, [*words, "--help"])
        assert result.exit_code == 0, words
        for option in re.findall(r"(?<= )--[a-z0-9-]+", re.split(r"[#|;&]", rest)[0]):
            assert re.search(rf"{option}\b", result.stdout), (words, option)
