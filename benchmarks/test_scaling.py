"""Every command on records at a usual size, and at ten times it in each direction.

They run in this process, warm, so the times leave out the start-up that test_inspect.py measures.
"""

import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from lambnode.cli import main
from lambnode.layout import Layout
from lambnode.layout_file import layout_toml
from lambnode.records import write_ogw
from lambnode.simulation import Plate, campaigns

USUAL = {"transducers": 7, "samples": 656, "temperatures": 21, "measurements": 20}
SIZES = {
    "usual": {},
    "10x samples": {"samples": 6560},
    "10x paths": {"transducers": 21},
    "10x temperatures": {"temperatures": 210},
    "10x measurements": {"measurements": 200},
}
COMMANDS = {
    "train-and-export": "train-and-export train --layout layout.toml --out model",
    "train-and-export, envelope": "train-and-export train check --layout layout.toml "
    "--out paper --method envelope",
    "inspect": "inspect model check",
    "inspect --sharpen": "inspect model check/check-019 --sharpen",
    "features": "features check/check-000/pc_f40kHz.h5",
    "evaluate": "evaluate model check",
    "report": "report model check --out report.html",
    "image": "image train check --layout layout.toml "
    "--baseline sweep-000 --later check-019 --out image.png",
    "extend": "extend model warmer",
    "accept": "accept model check/check-019",
    "compensation fit": "compensation fit train --layout layout.toml --out factors.json",
    "compensation compare": "compensation compare check --healthy train "
    "--layout layout.toml --factors factors.json",
    "compensation detect": "compensation detect check --healthy train --layout layout.toml",
}

pytestmark = pytest.mark.timeout(1800)


def write_records(folder, transducers, samples, temperatures, measurements):
    turns = (
        2
        * np.pi
        * (np.arange(transducers) + np.random.default_rng(0).uniform(0, 0.4, transducers))
        / transducers
    )
    places = {
        f"T{n}": (round(300 + 255 * np.cos(t)), round(240 + 195 * np.sin(t)))
        for n, t in enumerate(turns, 1)
    }
    layout = Layout(places, 40, plate_mm=(600, 480))
    (folder / "layout.toml").write_text(layout_toml(layout))
    check = campaigns.check_set(
        layout, healthy=measurements // 2, damaged=measurements // 2, seed=41
    )
    # The same names at every size: check-019 is always damaged.
    check[19], check[-1] = (
        replace(check[-1], name=check[19].name),
        replace(check[19], name=check[-1].name),
    )
    sets = {
        "train": campaigns.healthy_sweep(count=temperatures),
        "check": check,
        "warmer": campaigns.healthy_sweep(61, 68, 8),
    }
    plate, rate_hz = Plate.for_layout(layout, seed=41), 500e3 * samples / 656
    for name, scenes in sets.items():
        for measurement in campaigns.record(plate, scenes, sample_rate_hz=rate_hz, samples=samples):
            write_ogw(folder / name, measurement)


def time_s(command):
    began_s = time.perf_counter()
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == 0, result.output
    return time.perf_counter() - began_s


def test_every_command(compare, tmp_path, monkeypatch):
    times_s = {}
    # The usual size runs twice, since the first run loads the libraries.
    for size in ("usual", *SIZES):
        folder = tmp_path / "work"
        folder.mkdir()
        monkeypatch.chdir(folder)
        write_records(folder, **USUAL | SIZES[size])
        times_s[size] = {name: time_s(command) for name, command in COMMANDS.items()}
        monkeypatch.chdir(tmp_path)
        shutil.rmtree(folder)
    for name in COMMANDS:
        for size in SIZES:
            compare(name, {"name": size, "time_s": times_s[size][name]})
