"""The front end's settings: their defaults, which docs/hardware.md draws, and their limits."""

SAMPLE_RATE_HZ = 500000
TRANSDUCERS = 16
MAX_SAMPLES = 16384
# Above this the anti-alias filter no longer passes the burst's band.
MAX_CARRIER_HZ = 100000
# A full burst, behind the loop-back divider.
LOOPBACK_PEAK_V = 0.35

DEFAULTS: dict = {
    "dac_pin": 2,
    "drive_mux_pin": 10,
    "sense_mux_pin": 14,
    "enable_pin": 18,
    "adc_pin": 26,
    "loopback_pin": 28,
    "thermometer": "tmp117",
    "sda_pin": 20,
    "scl_pin": 21,
    "onewire_pin": 27,
    "averages": 16,
    "ring_down_ms": 4,
    "drive_percent": 100,
}

# A bus is named by its lowest pin.
_BUS_WIDTHS = {"dac_pin": 8, "drive_mux_pin": 4, "sense_mux_pin": 4}
_THERMOMETER_PINS = {"tmp117": ("sda_pin", "scl_pin"), "ds18b20": ("onewire_pin",)}
_RANGES = {
    # Sixteen 12-bit samples fill a 16-bit sum.
    "averages": (1, 16),
    # A path's shots must end well within the watchdog's time.
    "ring_down_ms": (0, 200),
    "drive_percent": (5, 100),
    "adc_pin": (26, 28),
    "loopback_pin": (26, 28),
}


def _whole_number(name: str, value: object, lowest: int, highest: int) -> None:
    if type(value) is not int or not lowest <= value <= highest:
        raise ValueError(
            "%s is %r, but must be a whole number from %d to %d" % (name, value, lowest, highest)
        )


def check(config: dict, **other_pins: int) -> None:
    """Raise ValueError, naming the key, unless a Pico can be wired like this."""
    for name, (lowest, highest) in _RANGES.items():
        _whole_number(name, config[name], lowest, highest)
    thermometer = config["thermometer"]
    if thermometer not in tuple(_THERMOMETER_PINS):
        raise ValueError("thermometer is %r, but must be 'tmp117' or 'ds18b20'" % (thermometer,))

    names = tuple(_BUS_WIDTHS) + ("enable_pin", "adc_pin", "loopback_pin")
    pins = [(name, config[name]) for name in names + _THERMOMETER_PINS[thermometer]]
    users = {23: "the regulator", 24: "the USB supply monitor", 29: "the supply monitor"}
    for name, first in pins + list(other_pins.items()):
        _whole_number(name, first, 0, 28)
        for pin in range(first, first + _BUS_WIDTHS.get(name, 1)):
            if pin in users:
                raise ValueError("%s needs GP%d, which %s uses" % (name, pin, users[pin]))
            users[pin] = name
    if thermometer == "tmp117" and (
        config["sda_pin"] % 2 or (config["scl_pin"] - config["sda_pin"]) % 4 != 1
    ):
        raise ValueError("sda_pin and scl_pin must belong to one I2C bus, as 20 and 21 do")


def check_burst(samples: int, carrier_hz: int, cycles: float) -> None:
    """Raise ValueError unless a Pico can send this burst and record its echoes."""
    if not 0 < carrier_hz <= MAX_CARRIER_HZ:
        raise ValueError("a Pico can use carriers up to %d kHz" % (MAX_CARRIER_HZ // 1000))
    if not 0 < cycles * SAMPLE_RATE_HZ / carrier_hz < samples <= MAX_SAMPLES:
        raise ValueError(
            "a Pico's record must outlast the burst, and has at most %d samples" % MAX_SAMPLES
        )
