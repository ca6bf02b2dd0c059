from collections import Counter

import numpy as np
import pytest

from lambnode.layout_file import load_layout
from lambnode.records import read_measurements
from lambnode.simulation import Plate, campaigns, specimens
from support.cli import run_cli

SMALL = ["--train", "2", "--healthy", "1", "--damaged", "1"]


def simulate(*arguments):
    return run_cli("simulate", *arguments)


@pytest.mark.parametrize("file_format", ["ogw", "csv"])
def test_the_readers_read_what_is_written(tmp_path, file_format):
    assert simulate(tmp_path, *SMALL, "--format", file_format).exit_code == 0
    plate = Plate.ogw()
    assert load_layout(tmp_path / "layout.toml") == plate.layout
    made = campaigns.record(plate, campaigns.check_set(plate.layout, healthy=1, damaged=1))
    for read, truth in zip(read_measurements([tmp_path / "check"]), made, strict=True):
        assert (read.name, read.label, read.pairs) == (truth.name, truth.label, truth.pairs)
        assert read.temperature_c == truth.temperature_c
        np.testing.assert_allclose(read.traces_v, truth.traces_v, atol=1e-8)


def test_a_specimen_keeps_its_stiffeners(tmp_path):
    assert simulate(tmp_path, "--layout", "panel", *SMALL).exit_code == 0
    layout = load_layout(tmp_path / "layout.toml")
    assert layout == specimens.panel().layout
    assert (len(layout.transducers_mm), len(layout.stiffeners)) == (24, 2)


def test_the_ogw_sets_have_the_real_ones_counts(tmp_path):
    first, second = campaigns.ogw_set_1(), campaigns.ogw_set_2()
    assert Counter(bool(scene.damages) for scene in first) == {False: 60, True: 28}
    assert list(Counter(scene.run for scene in second).values()) == [322, 161, 161, 161, 161]
    assert simulate(tmp_path, "--set", "ogw-2", "--step-k", 40).exit_code == 0
    labels = Counter(each.label.positions_mm for each in read_measurements([tmp_path]))
    assert (labels[()], labels[(65, 400),]) == (6, 3)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--range-c", 20, 400],
        ["--layout", "absent.toml"],
        ["--sample-rate-hz", 1e11],
        ["--layout", "stringer", "--set", "ogw-1"],
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, arguments):
    assert simulate(tmp_path / "out", *SMALL, *arguments).exit_code == 2
    assert not any(tmp_path.iterdir())


def test_existing_files_are_kept(tmp_path):
    (tmp_path / "layout.toml").write_text("mine")
    assert simulate(tmp_path, *SMALL).exit_code == 2
    assert (tmp_path / "layout.toml").read_text() == "mine"
