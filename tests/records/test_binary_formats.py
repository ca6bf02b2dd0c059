import h5py
import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from lambnode.errors import InputError
from lambnode.records import read_traces

TIMES_US = np.arange(-20, 480, 0.5)


def save_mat_7_3(path, variables):
    """As MATLAB does: a text header, and every array at least a matrix, transposed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            for field, array in value.items() if isinstance(value, dict) else [("", value)]:
                file[f"{name}/{field}".strip("/")] = np.atleast_2d(array).T
        file["operator"] = np.array([[74], [83]], np.uint16)
        file["operator"].attrs["MATLAB_int_decode"] = 2
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


SAVERS = {
    "v5.mat": lambda path, variables: savemat(path, variables | {"operator": "JS"}),
    "v7.3.mat": save_mat_7_3,
    "arrays.npz": lambda path, variables: np.savez(path, **variables, operator="JS"),
}


@pytest.mark.parametrize("file", SAVERS)
@pytest.mark.parametrize(
    "variables",
    [
        lambda v: {"rx": v, "t": TIMES_US * 1e-6},
        lambda v: {"rx_mv": 1e3 * v[:, None], "time_us": TIMES_US[:, None]},
        lambda v: {"rx": v[None], "Fs": 2e6, "t0": -20e-6},
        lambda v: {"A": v, "Tinterval": 5e-7, "Tstart": -20e-6, "Length": 1000},
        lambda v: {"data": np.column_stack([TIMES_US * 1e-6, v])},
        lambda v: {"data": np.vstack([TIMES_US * 1e-6, v])},
    ],
)
def test_named_arrays(tmp_path, burst, file, variables):
    SAVERS[file](tmp_path / file, variables(burst(TIMES_US)))
    (trace,) = read_traces(tmp_path / file)
    assert (trace.sample_rate_hz, trace.start_us) == pytest.approx((2e6, -20))
    assert trace.values_v == pytest.approx(burst(TIMES_US))


@pytest.mark.parametrize("file", ["v5.mat", "v7.3.mat"])
def test_a_transposed_matrix_in_a_struct(tmp_path, traces_v, file):
    SAVERS[file](tmp_path / file, {"scan": {"catch": traces_v.T, "fs": 1e7}})
    assert len(read_traces(tmp_path / file)) == 66
    (trace,) = read_traces(tmp_path / file, "scan.catch(2)")
    assert np.array_equal(trace.values_v, traces_v[1]) and trace.sample_rate_hz == 1e7


def test_two_rates_are_listed(tmp_path, burst):
    np.savez(path := tmp_path / "a.npz", rx=burst(TIMES_US), fs=2e6, dt=1e-6)
    with pytest.raises(InputError, match=r"ambiguous: 2000000 Hz \(fs\), 1000000 Hz \(dt\)"):
        read_traces(path)
    assert read_traces(path, sample_rate_hz=1e6)[0].sample_rate_hz == 1e6


def test_a_bare_column_needs_a_rate(tmp_path, burst):
    np.save(path := tmp_path / "a.npy", burst(TIMES_US)[:, None])
    with pytest.raises(InputError, match="--sample-rate-hz"):
        read_traces(path)
    assert np.array_equal(read_traces(path, None, 2e6)[0].values_v, burst(TIMES_US))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([Trap(tmp_path / "ran")]))
    with pytest.raises(InputError, match=r"a\.npy"):
        read_traces(tmp_path / "a.npy")
    np.savez(tmp_path / "a.npz", rx=[1, 3, 2], fs=1e6, notes=np.array([Trap(tmp_path / "ran")]))
    assert [trace.name for trace in read_traces(tmp_path / "a.npz")] == ["rx"]
    assert not (tmp_path / "ran").exists()


def write_tdms(path, values):
    notes = {"wf_increment": 5e-7, "wf_start_offset": -20e-6, "unit_string": "mV"}
    with TdmsWriter(path) as writer:
        writer.write_segment(
            [ChannelObject(group, "rx", 1e3 * values, notes) for group in ("cold", "warm")]
            + [ChannelObject("warm", "tx", 1e3 * values, notes)]
        )


def test_tdms(tmp_path, burst):
    write_tdms(path := tmp_path / "a.tdms", burst(TIMES_US))
    for name in ("warm/rx", "tx"):
        (trace,) = read_traces(path, name)
        assert (trace.sample_rate_hz, trace.start_us) == (2e6, -20)
        assert trace.values_v == pytest.approx(burst(TIMES_US))
    with pytest.raises(InputError, match=r"ambiguous.*'cold/rx', 'warm/rx'"):
        read_traces(path, "rx")


def test_lvm_with_times_rounded_to_six_decimals(tmp_path, burst):
    header = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tOne\n"
        "***End_of_Header***\t\n\t\nChannels\t1\t\nSamples\t1000\t\nY_Unit_Label\tVolts\t\n"
        "X0\t-2.0E-5\t\nDelta_X\t5.0E-7\t\n***End_of_Header***\t\t\nX_Value\trx\tComment\n"
    )
    rows = "".join(f"{t * 1e-6:.6f}\t{burst(t):.6f}\n" for t in TIMES_US)
    (path := tmp_path / "a.lvm").write_text(header + rows)
    (trace,) = read_traces(path)
    assert (trace.name, trace.sample_rate_hz, trace.start_us) == ("rx", 2e6, -20)
    assert trace.values_v == pytest.approx(burst(TIMES_US), abs=1e-6)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("dtype", "scale", "zero"), [("i2", 2**15, 0), ("u1", 128, 128), ("f4", 1, 0)]
)
def test_wav(tmp_path, burst, dtype, scale, zero):
    values = np.column_stack([burst(TIMES_US, 0), burst(TIMES_US, peak_v=0.9)])
    wavfile.write(path := tmp_path / "a.wav", 2_000_000, (values * scale + zero).astype(dtype))
    (trace,) = read_traces(path, "2")
    assert trace.sample_rate_hz == 2e6
    assert trace.values_v == pytest.approx(values[:, 1], abs=1 / 127)


@pytest.mark.parametrize("file", [*SAVERS, "a.npy", "a.tdms", "a.wav"])
def test_a_truncated_file_is_named(tmp_path, burst, file):
    path, values = tmp_path / file, burst(TIMES_US)
    if file in SAVERS:
        SAVERS[file](path, {"rx": values})
    elif file == "a.wav":
        wavfile.write(path, 2_000_000, values)
    else:
        (np.save if file == "a.npy" else write_tdms)(path, values)
    path.write_bytes(path.read_bytes()[:-800])
    with pytest.raises(InputError, match=f"{file}: not a whole"):
        read_traces(path, None, 2e6)
