import csv

import numpy as np
import pytest

from lambnode.errors import InputError
from lambnode.layout_file import load_layout
from lambnode.records import read_measurements
from support.cli import run_cli
from support.ogw_files import put


@pytest.fixture
def init(tmp_path, burst):
    def run(*files, header="time_us,drive,rx"):
        times_us = np.arange(-40, 400.0)
        columns = np.array([times_us, burst(times_us, 0, 5), burst(times_us)]).T
        for file in files:
            np.savetxt(put(tmp_path / file, b""), columns, delimiter=",", header=header)
        return run_cli("init", str(tmp_path))

    return run


def test_telling_names_leave_only_the_layout_to_fill_in(tmp_path, init):
    files = ["healthy_21.5C/T1-T2.csv", "healthy_21.5C/T1-T10.CSV", "damaged -3C A1S2.txt"]
    assert init(*files).exit_code == 0
    hit, before = read_measurements([tmp_path])
    assert (before.name, before.pairs) == ("healthy_21.5C", (("T1", "T2"), ("T1", "T10")))
    assert (before.temperature_c, before.label.damaged) == (21.5, False)
    assert (hit.temperature_c, hit.label.damaged, hit.pairs) == (-3, True, (("T1", "T2"),))

    layout = tmp_path / "layout.toml"
    with pytest.raises(InputError, match="above zero"):
        load_layout(layout)
    text = layout.read_text().replace("= 0", "= 100")
    assert "near 100 kHz" in text
    for x_mm in (1, 2, 3):
        text = text.replace("[]", f"[{x_mm}, 0]", 1)
    layout.write_text(text)
    assert list(load_layout(layout).transducers_mm) == ["T1", "T2", "T10"]


def test_what_is_in_doubt_is_left_blank(tmp_path, init):
    result = init("=no damage run-25C.csv", header="time_us,CH1,CH2")
    assert "actuator, sensor, temperature_c, state" in result.stdout
    rows = list(csv.DictReader((tmp_path / "manifest.csv").read_text().splitlines()))
    assert [(row["file"][:2], row["channel"]) for row in rows] == [("'=", "CH1"), ("'=", "CH2")]
    with pytest.raises(InputError, match="row 2: no actuator, sensor"):
        read_measurements([tmp_path])


def test_a_bad_file_is_named_and_nothing_is_overwritten(tmp_path, init):
    put(tmp_path / "notes.txt", b"Glued on Monday.")
    put(tmp_path / "layout.toml", b"mine")
    result = init("a_T1-T2.csv")
    assert result.exit_code == 2 and "notes.txt" in result.stderr
    drafted = (tmp_path / "manifest.csv").read_text()
    assert "exists already" in init("b_T1-T2.csv").stderr
    assert (tmp_path / "manifest.csv").read_text() == drafted and "a_T1-T2.csv" in drafted
    assert (tmp_path / "layout.toml").read_text() == "mine"
