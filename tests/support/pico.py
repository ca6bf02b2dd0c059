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
    """Only these modules of lambfw, and no main.py, so that no node starts."""
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch) / "lambfw"
        package.mkdir()
        for module in ("__init__", "pointers", "tables", *modules):
            source = Path(lambfw.__file__).with_name(f"{module}.py")
            compiler = mpy_cross.run("-march=armv6m", "-o", package / f"{module}.mpy", source)
            assert compiler.wait() == 0
        mpremote(port, "cp", "-r", package, ":")
