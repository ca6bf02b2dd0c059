import pytest

from lambnode.errors import InputError
from lambnode.link import settings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("interval = 5", "no setting interval, but interval_s"),
        ('interval_s = "5"', "must be a number"),
        ("interval_s = nan", "to 86400"),
        ("confirm = 1", "from 2 to"),
        ("averages = true", "whole number"),
        ("baud = 9600", "one of"),
        ("version = 2", "version is 2"),
        ("interval_s 5", "line 1"),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "node.toml").write_text(text)
    with pytest.raises(InputError, match=f"node.toml: .*{cause}"):
        settings.read_config(tmp_path / "node.toml")


def test_a_config_survives_being_written_and_saved_by_notepad(tmp_path):
    chosen = {"interval_s": 2.5, "thermometer": "ds18b20", "alarm_file": 'a "b" \\ é'}
    text = settings.config_toml(chosen)
    (tmp_path / "node.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert settings.read_config(tmp_path / "node.toml") == chosen


def test_pins_are_checked_for_the_board_that_has_them():
    with pytest.raises(InputError, match="alarm_pin needs GP3"):
        settings.check_for_board({"alarm_pin": 3}, "rp2")
    settings.check_for_board({"alarm_pin": 3, "uart": 1, "uart_tx_pin": 17}, "esp32")
    with pytest.raises(InputError, match="only a Pico"):
        settings.check_for_board({"source": "adc"}, "esp32")
