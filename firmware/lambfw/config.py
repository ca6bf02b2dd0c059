"""A node's settings: the defaults, and over them what `lambnode flash --config` sent."""

import json
import sys

from . import storage, wiring

DEFAULTS = {
    "interval_s": 5.0,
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


def setup() -> dict:
    """What came with the model: "config" and "layout"."""
    name = storage.installed().get("setup")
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


def load() -> dict:
    return complete(setup().get("config", {}))
