"""Input past the limits is refused before anything is allocated for it."""

import struct
import subprocess
import sys

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from support.ogw_files import ogw_bytes, put, zip_bytes

CAPPED = """
import resource, sys
import h5py, scipy.io
from lambnode.errors import InputError
from lambnode.records import find_records, read_traces
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 100 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for file in sys.argv[1:]:
    try:
        find_records([file])[0].load() if "data" in file[-12:] else read_traces(file)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_huge_declarations_are_refused_under_a_memory_cap(tmp_path, traces_v):
    huge = (66, 10**9)
    for name, member, options in [
        ("a-data.h5", "pitchcatch/catch", {"shape": huge, "chunks": (1, 1000)}),
        ("b-data.h5", "Temperature/values", {"shape": huge, "chunks": (1, 1000)}),
        (
            "c-data.h5",
            "pitchcatch/catch",
            {"shape": (66, 9), "maxshape": huge, "chunks": (66, 2**22)},
        ),
    ]:
        with h5py.File(put(tmp_path / name, ogw_bytes(traces_v)), "a") as file:
            del file[member]
            file.create_dataset(member, dtype=float, **options)
    with h5py.File(tmp_path / "many.mat", "w") as file:
        for count in range(4):
            file.create_dataset(f"rx{count}", (2**25,), float, chunks=(1000,))
    with (tmp_path / "a.npy").open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": huge}
        np.lib.format.write_array_header_1_0(stream, header)
    put(tmp_path / "a.npz", zip_bytes({"rx.npy": (tmp_path / "a.npy").read_bytes()}))
    savemat(mat := tmp_path / "v5.mat", {"rx": np.zeros((7, 9))})
    mat.write_bytes(mat.read_bytes().replace(struct.pack("<2i", 7, 9), struct.pack("<2i", *huge)))
    content = bytearray(zip_bytes({"a/pc_f40kHz.h5": b"x"}))
    struct.pack_into("<I", content, content.index(b"PK\1\2") + 24, 2**31)
    put(tmp_path / "data.zip", content)
    for name in ("long.csv", "data.csv"):
        with (tmp_path / name).open("wb") as stream:
            stream.truncate(2**31)

    files = sorted(tmp_path.iterdir())
    run = subprocess.run([sys.executable, "-c", CAPPED, *files], capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert len(lines) == len(files) == 10, run.stderr
    for file, line in zip(files, lines, strict=True):
        assert line.startswith(str(file)) and "past the limit" in line
