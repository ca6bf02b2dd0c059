import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lambfw import wiring
from lambfw.burst import MID_SCALE, burst_codes


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"dac_pin": 3}, "drive_mux_pin needs GP10, which dac_pin uses"),
        ({"enable_pin": 23}, "the regulator"),
        ({"enable_pin": 22}, "alarm_pin needs GP22"),
        ({"sense_mux_pin": 28}, "GP29"),
        ({"adc_pin": 19}, "adc_pin is 19"),
        ({"scl_pin": 19}, "one I2C bus"),
        ({"averages": 17}, "averages is 17"),
        ({"averages": True}, "averages is True"),
        ({"thermometer": "TMP102"}, "'tmp117' or 'ds18b20'"),
    ],
)
def test_impossible_wiring_is_named(changes, words):
    wiring.check(wiring.DEFAULTS, alarm_pin=22, uart_tx_pin=0, uart_rx_pin=1)
    with pytest.raises(ValueError, match=words):
        wiring.check(wiring.DEFAULTS | changes, alarm_pin=22)


def test_only_the_chosen_probe_claims_its_pins():
    chosen = wiring.DEFAULTS | {"thermometer": "ds18b20"}
    wiring.check(chosen, alarm_pin=20)
    with pytest.raises(ValueError, match="onewire_pin"):
        wiring.check(chosen, alarm_pin=27)


@pytest.mark.parametrize("burst", [(656, 250_000, 5), (60, 40_000, 5), (20_000, 40_000, 5)])
def test_a_burst_or_record_beyond_the_pico_is_refused(burst):
    with pytest.raises(ValueError, match="Pico"):
        wiring.check_burst(*burst)


@given(st.integers(5000, 100_000), st.integers(4, 40), st.integers(5, 100))
def test_a_burst_fits_the_ladder_and_ends_at_rest(carrier_hz, half_cycles, percent):
    codes = np.array(burst_codes(carrier_hz, half_cycles / 2, percent), int) - MID_SCALE
    assert codes[-1] == 0
    assert 0.8 * 1.27 * percent <= np.abs(codes).max() <= round(1.27 * percent)
