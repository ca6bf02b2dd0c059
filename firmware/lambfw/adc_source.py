"""Traces from a Pico's own ADC: choose the path, average several shots, and judge the result."""

import time
from array import array

import micropython
from machine import Pin
from micropython import const

from .burst import burst_codes
from .capture import LEAD_IN_SAMPLES, Capture
from .pointers import ptr16, ptr32
from .tables import zeros
from .verdict import CLIPPED, MISSING
from .wiring import SAMPLE_RATE_HZ, check_burst

# A code is 3.3 V / 4096, which is 13.2 counts of 2**-14 V. In Q14:
_COUNTS_PER_CODE = const(216269)

# These act on two 16-bit words at once. The amplifier saturates some way short of the rails.
_CLIP_MARGINS = const(0x00400040)
_BEYOND_12_BITS = const(0x10001000)
_LOWEST_BITS = const(0x00010001)

_MID_CODE = const(2048)
_BIAS_TOLERANCE_CODES = const(512)
# What a multiplexer injects on switching has then drained through the preamplifier's high-pass.
_SETTLE_MS = const(3)


@micropython.viper
def _add_shot(shot: ptr32, sums: ptr32, first_pair: int, end_pair: int) -> int:
    """Add pairs of ADC words to their sums. Returns 2 for an error bit, or 1 for clipping.

    Sixteen 12-bit samples fit each half of a 32-bit word, so the halves never disturb each other.
    """
    end = int(shot) + 4 * end_pair
    shot = ptr32(int(shot) + 4 * first_pair)
    sums = ptr32(int(sums) + 4 * first_pair)
    margins = _CLIP_MARGINS
    raw = 0
    shifted = 0
    while int(shot) ^ end:
        pair = shot[0]
        sums[0] += pair
        raw |= pair
        shifted |= (pair + margins) | (pair - margins)
        shot = ptr32(int(shot) + 4)
        sums = ptr32(int(sums) + 4)
    if (raw >> 15) & _LOWEST_BITS:
        return 2
    return 1 if shifted & _BEYOND_12_BITS else 0


@micropython.viper
def _take_mean(sums: ptr16, samples: ptr16, count: int, scale: int) -> int:
    """Scale the sums into `samples`, and clear them. A product is at most 4095 * 216269."""
    end = int(sums) + 2 * count
    while int(sums) ^ end:
        samples[0] = (sums[0] * scale + 8192) >> 14
        sums[0] = 0
        sums = ptr16(int(sums) + 2)
        samples = ptr16(int(samples) + 2)
    return 0


class AdcSource:
    """Owns the ladder, the multiplexers, the ADC, PIO 0's first machine and five DMA channels."""

    sample_rate_hz = SAMPLE_RATE_HZ
    exponent = -14

    def __init__(self, config: dict, samples: int, carrier_hz: int, cycles: float) -> None:
        check_burst(samples, carrier_hz, cycles)
        self._samples = samples
        self._pairs = (samples + 1) // 2
        # The drive's crosstalk may well saturate the preamplifier, and is gated out later.
        self._burst_pairs = min(self._pairs, int(cycles * SAMPLE_RATE_HZ / carrier_hz) // 2 + 1)
        self._averages = config["averages"]
        self._scale = (_COUNTS_PER_CODE + self._averages // 2) // self._averages
        # sleep_ms(n) may end after n - 1 ms.
        record_ms = (samples + LEAD_IN_SAMPLES + 2) * 1000 // SAMPLE_RATE_HZ + 1
        self._shot_ms = record_ms + config["ring_down_ms"] + 1
        self._sums = zeros("H", 2 * self._pairs)
        self._enable = Pin(config["enable_pin"], Pin.OUT, value=0)
        self._address = [
            Pin(config[bus] + bit, Pin.OUT, value=0)
            for bus in ("drive_mux_pin", "sense_mux_pin")
            for bit in range(4)
        ]
        codes = burst_codes(carrier_hz, cycles, config["drive_percent"])
        self._capture = Capture(config["dac_pin"], config["adc_pin"], codes, 2 * self._pairs)

    def acquire(self, actuator: int, sensor: int, samples: array) -> int:
        """Fill `samples` with the path's mean trace, and return its flags. Allocates nothing."""
        if (actuator | sensor) >> 4 or actuator == sensor:
            return MISSING
        for bit in range(8):
            self._address[bit]((sensor << 4 | actuator) >> bit & 1)
        self._enable(1)
        try:
            time.sleep_ms(_SETTLE_MS)  # type: ignore[attr-defined]
            return self.average(samples)
        finally:
            self._enable(0)

    def average(self, samples: array) -> int:
        """The same with the multiplexers left as they are."""
        if len(samples) < self._samples:
            raise ValueError("the buffer is shorter than the record")
        flags = 0
        try:
            for _ in range(self._averages):
                flags |= self._shot()
                if flags & MISSING:
                    break
        finally:
            _take_mean(self._sums, samples, self._samples, self._scale)
            self._sums[-1] = 0
        return flags

    def _shot(self) -> int:
        capture = self._capture
        capture.start()
        time.sleep_ms(self._shot_ms)  # type: ignore[attr-defined]
        # With no preamplifier to hold it there, the input does not rest at mid-scale.
        if not capture.finish() or abs(capture.lead_in[-1] - _MID_CODE) > _BIAS_TOLERANCE_CODES:
            return MISSING
        during = _add_shot(capture.record, self._sums, 0, self._burst_pairs)
        after = _add_shot(capture.record, self._sums, self._burst_pairs, self._pairs)
        if (during | after) & 2:
            return MISSING
        return CLIPPED if after else 0

    def close(self) -> None:
        self._enable(0)
        self._capture.close()
