"""A node's settings: the defaults, and over them what `lambnode flash --config` sent."""

import json
import sys

from . import storage, wiring

DEFAULTS = {
    # With -1 the node rests three times as long as it measures, and measures at most every 5 s.
    "interval_s": -1.0,
    # The record's length for `lambnode record`. With 0 it is the model's, or else 656.
    "samples": 0,
    "confirm": 3,
    "alarm_pin": 22,
    "acknowledge_pin": -1,
    "alarm_file": "",
    # "adc", "serial", or "auto": a Pico samples by itself, and any other board asks a Pico.
    "source": "auto",
    "source_port": "",
    "uart": -1,
    "uart_tx_pin": 0,
    "uart_rx_pin": 1,
    "baud": 921600,
}


def setup(name: "str | None" = None) -> dict:
    """What came with the model: "config" and "layout"."""
    name = name or storage.installed().get("setup")
    if name:
        stored = storage.load(name)
        if stored is None:
            raise ValueError("the stored settings are damaged")
        return stored
    try:
        from frozen_model import SETUP
    except ImportError:
        return {}
    return json.loads(SETUP)


def complete(chosen: dict, platform: str = sys.platform) -> dict:
    config: dict = dict(wiring.DEFAULTS)
    config.update(DEFAULTS)
    if platform != "rp2":
        config["alarm_pin"] = -1
    config.update(chosen)
    if config["source"] == "auto":
        config["source"] = "adc" if platform == "rp2" else "serial"
    return config


def load(setup_name: "str | None" = None) -> dict:
    return complete(setup(setup_name).get("config", {}))
