"""The rival of `lambnode inspect`: what a user would write to get only the features."""

import json
import sys
from pathlib import Path

import h5py
import numpy as np
from scipy.signal import hilbert

GATE_US = 125

for path in sorted(Path(sys.argv[1]).rglob("pc_f40kHz.h5")):
    with h5py.File(path) as file:
        traces = file["pitchcatch/catch"][()]
        step_us = 1e6 / file["command/pitchcatch/sampling_frequency"][0]
    gate = round(GATE_US / step_us)
    envelopes = np.abs(hilbert(traces - traces.mean(axis=1, keepdims=True)))[:, gate:]
    max_v, tmax_us = envelopes.max(axis=1), (gate + envelopes.argmax(axis=1)) * step_us
    print(json.dumps({"max_v": max_v.tolist(), "tmax_us": tmax_us.tolist()}))
