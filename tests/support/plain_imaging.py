"""Eq. A1-A3 as directly as NumPy allows: the oracle of the imaging, and its benchmark's rival."""

import numpy as np


def plain_fields(layout, pairs, speed, x_mm, y_mm, envelopes, step_us, indices, tapered=False):
    x, y = np.meshgrid(x_mm, y_mm)
    legs = {}
    for name in {name for pair in pairs for name in pair}:
        across, up = x - layout.transducers_mm[name][0], y - layout.transducers_mm[name][1]
        length_mm = np.hypot(across, up)
        legs[name] = length_mm, 1e3 * length_mm / speed.m_s(np.degrees(np.arctan2(up, across)))
    times_us = step_us * np.arange(envelopes.shape[1])
    das, rapid = np.zeros_like(x), np.zeros_like(x)
    for (actuator, sensor), envelope, index in zip(pairs, envelopes, indices, strict=True):
        arrival_us = legs[actuator][1] + legs[sensor][1] + speed.delay_us + layout.burst_us / 2
        das += np.interp(arrival_us, times_us, envelope, right=0)
        direct_mm = np.hypot(*np.subtract(*map(layout.transducers_mm.get, (actuator, sensor))))
        ratio = direct_mm / (legs[actuator][0] + legs[sensor][0])
        rapid += index * ((ratio - 0.975).clip(0) / 0.025 if tapered else ratio >= 0.975)
    return das / len(pairs), rapid
