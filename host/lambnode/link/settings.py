"""A node's config file."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lambfw import config, wiring
from lambfw.plan import MAX_SAMPLES
from lambnode.errors import InputError

VERSION = 1
_DEFAULTS: dict[str, Any] = {**config.DEFAULTS, **wiring.DEFAULTS}
_RANGES = {"interval_s": (-1, 86400), "samples": (0, MAX_SAMPLES), "confirm": (2, 1000)}
_CHOICES = {"source": ("auto", "adc", "serial"), "baud": (115200, 230400, 460800, 921600)}
_KINDS = {int: "a whole number", float: "a number", str: "text in quotes"}


def read_config(source: Mapping[str, Any] | Path | str) -> dict[str, Any]:
    """The settings that a TOML file or a mapping chooses, checked as far as any board allows."""
    where = "The config" if isinstance(source, Mapping) else str(source)
    try:
        if isinstance(source, Mapping):
            chosen = dict(source)
        else:
            chosen = tomllib.loads(Path(source).read_text("utf-8-sig"))
        if (version := chosen.pop("version", VERSION)) != VERSION:
            raise ValueError(f"its version is {version}, and this reads {VERSION}")
        for name, value in chosen.items():
            _check_setting(name, value)
    except OSError as error:
        raise InputError(f"{where}: {error.strerror}. Check the config file's name.") from error
    except ValueError as error:
        raise InputError(f"{where}: {error}. docs/node.md lists the settings.") from error
    return chosen


def _check_setting(name: str, value: Any) -> None:
    if name not in _DEFAULTS:
        nearest = difflib.get_close_matches(name.lower(), _DEFAULTS, 1)
        raise ValueError(f"there is no setting {name}" + "".join(f", but {n}" for n in nearest))
    kind = type(_DEFAULTS[name])
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ValueError(f"{name} is {value!r}, but must be {_KINDS[kind]}")
    if name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
        raise ValueError(f"{name} is {value}, but must be from %d to %d" % _RANGES[name])
    if name in _CHOICES and value not in _CHOICES[name]:
        raise ValueError(f"{name} is {value!r}, but must be one of {list(_CHOICES[name])}")


def check_for_board(chosen: Mapping[str, Any], platform: str) -> None:
    """Whether a board of this sys.platform can be wired as the config says."""
    whole = config.complete(dict(chosen), platform)
    if whole["source"] != "adc":
        return
    if platform != "rp2":
        raise InputError('The config: only a Pico can sample. Choose source = "serial".')
    names = ["alarm_pin", "acknowledge_pin"]
    names += ["uart_tx_pin", "uart_rx_pin"] if whole["uart"] >= 0 else []
    try:
        wiring.check(whole, **{name: whole[name] for name in names if whole[name] >= 0})
    except ValueError as error:
        raise InputError(f"The config: {error}. docs/hardware.md shows the wiring.") from error


def config_toml(chosen: Mapping[str, Any]) -> str:
    settings = {"version": VERSION, **chosen}
    return "".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in settings.items()
    )
