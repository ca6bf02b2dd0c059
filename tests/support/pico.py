"""Scripts on an emulated Pico, through mpremote."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import mpy_cross

import lambfw


def mpremote(port, *arguments):
    command = [sys.executable, "-m", "mpremote", "connect", port, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def evaluate(port, code):
    """What the code passes to `answer`, by way of JSON."""
    printer = "import json\nanswer = lambda value: print(json.dumps(value))\n"
    return json.loads(mpremote(port, "exec", printer + code))


def copy_firmware(port, *modules):
    """These modules of lambfw, or all, compiled. There is no main.py, so no node starts."""
    chosen = ("__init__", "pointers", "tables", *modules)
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch) / "lambfw"
        package.mkdir()
        for source in Path(lambfw.__file__).parent.glob("*.py"):
            if source.stem in chosen or not modules:
                target = package / f"{source.stem}.mpy"
                assert mpy_cross.run("-march=armv6m", "-o", target, source).wait() == 0
        mpremote(port, "cp", "-r", package, ":")
