import json
from dataclasses import replace

import pytest

from lambnode.errors import InputError
from lambnode.layout import Stiffener, ogw_layout
from lambnode.layout_file import layout_from_dict, layout_to_dict, layout_toml, load_layout

PLAIN = """[plate]
width_mm = 300
height_mm = 200
[burst]
carrier_khz = 80
[transducers]
A = [10, 20]
B = [250.5, 20]
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "plate.toml").write_bytes(text.encode(encoding))
    return load_layout(tmp_path / "plate.toml")


def test_a_layout_survives_toml_and_json(tmp_path):
    layout = replace(
        ogw_layout(),
        transducers_mm={'Süd "1"': (1.5, 2.0), "a.b": (3.0, 4.0)},
        stiffeners=(Stiffener((0, 250), (500, 250), 40),) * 2,
    )
    assert load(tmp_path, layout_toml(layout)) == layout
    assert layout_from_dict(json.loads(json.dumps(layout_to_dict(layout)))) == layout


def test_ogw_is_built_in_at_any_carrier():
    assert load_layout("ogw").transducers_mm["T7"] == (450, 30)
    assert load_layout("OGW:60") == ogw_layout(60)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(" =", "\u00a0="),
        PLAIN.replace("[plate]", "[Plate]").replace("khz", "kHz"),
    ],
)
def test_saved_another_way(tmp_path, text):
    assert load(tmp_path, text) == load(tmp_path, PLAIN)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("carrier_khz = 80", "", "carrier_khz is missing"),
        ("= 80", "= 80\ncycle = 3", "has no 'cycle'"),
        ("= 80", '= "80"', "without quotes"),
        ("= 80", "= nan", "real value"),
        ("= 80", "= 0", "above zero"),
        ("= 80", "= 80 kHz", "line 5"),
        ("250.5", "350", "off the 300 x 200 mm plate"),
        ("250.5", "10", "A and B are both at"),
        ("250.5", "250,5", r"as \[x, y\]"),
        ("B = [250.5, 20]", "", "2 to 256 transducers"),
        ("[plate]", "version = 2\n[plate]", "version 2"),
        ("[burst]", "[stiffeners]\n[burst]", "double brackets"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=f"plate.toml: .*{cause}"):
        load(tmp_path, PLAIN.replace(old, new))


def test_another_encoding_and_a_missing_file_are_named(tmp_path):
    with pytest.raises(InputError, match="as UTF-8"):
        load(tmp_path, PLAIN, "utf-16")
    with pytest.raises(InputError, match="no such layout"):
        load_layout(tmp_path / "absent.toml")
