"""Files laid out like the published OGW sets, without the notes that our own writer adds."""

import io
import zipfile
from itertools import combinations

import h5py
import numpy as np

CHANNELS = np.array(list(combinations(range(12), 2)), np.uint8)


def ogw_bytes(traces_v, *, sample_rate_hz=1e7, carrier_khz=40, temperature_c=24.0, **changes):
    """`changes` replaces members, with __ for /; None leaves one out."""
    members = {
        "pitchcatch/catch": traces_v,
        "pitchcatch/pitch": np.zeros_like(traces_v),
        "command/pitchcatch/channels": CHANNELS,
        "command/pitchcatch/sampling_frequency": [sample_rate_hz],
        "command/pitchcatch/signal_frequency": [1e3 * carrier_khz],
        "command/pitchcatch/signal_cycles": [5.0],
        "Temperature/values": [temperature_c - 0.1, temperature_c + 0.1],
        "CTC/Temperature": [temperature_c - 0.7],
        "timestamp": [737407.5],
    } | {name.replace("__", "/"): value for name, value in changes.items()}
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for name, value in members.items():
            if value is not None:
                file[name] = value
    return content.getvalue()


def measurement_bytes(measurement):
    return ogw_bytes(
        measurement.traces_v,
        sample_rate_hz=measurement.sample_rate_hz,
        carrier_khz=measurement.carrier_khz,
        temperature_c=measurement.temperature_c,
    )


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def zip_bytes(members, compression=zipfile.ZIP_STORED):
    """ZIP64, as set 2 is."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, data in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.write(data)
    return content.getvalue()
