"""From a server to the table of figures, on a simulated stand-in for OGW set 2."""

import pytest

from lambnode.records.download import PARTS
from lambnode.simulation import Plate, campaigns
from support.cli import run_cli
from support.ogw_files import measurement_bytes, put, zip_bytes
from support.range_server import serving


@pytest.mark.boards  # It needs no board, but trains ten models, and so runs with the long tests.
def test_download_then_reproduce(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    members = {part: {} for part in PARTS}
    for scan in campaigns.record(Plate.ogw(seed=6), campaigns.ogw_set_2(step_k=5)):
        part = scan.run.removeprefix("OGW_CFRP_Temperature_")
        members[part][f"{scan.run}/{scan.name}/pc_f40kHz.h5"] = measurement_bytes(scan)
    with serving({str(PARTS[part]): zip_bytes(members[part]) for part in PARTS}) as server:
        fetched = run_cli("download", str(tmp_path), "--server", server.url)
    assert "fetched 102 measurements" in fetched.stdout

    result = run_cli("reproduce", str(tmp_path))
    assert result.exit_code == 0, result.stderr
    blocks = {
        lines[0]: {line[:30].strip(): line[30:] for line in lines[1:]}
        for lines in map(str.splitlines, result.stdout.split("\n\n"))
    }
    dense = blocks["residual, trained on the first healthy cycle"]
    assert dense["detection"].startswith("100.0%") and dense["false alarms"].startswith("0.0%")
    assert float(dense["median error"].split()[0]) < 20 and "RAPID 128 mm" in dense["median error"]
    assert (
        "64.7 %" in blocks["residual, tested at 48 to 52 C, which training lacks"]["false alarms"]
    )
    assert "0.87" in blocks["residual, a baseline every 10 K"]["AUC"]
    assert "residual, a baseline every 2 K" not in blocks
    memorised = blocks["envelope, the paper's protocol: tested on its own training data"]
    assert float(memorised["mean error"].split()[0]) < 15
    assert "184 mm" in blocks["envelope, each damage held out in turn"]["median error"]


def test_other_records_are_refused(tmp_path):
    (scan,) = campaigns.record(Plate.ogw(), campaigns.healthy_sweep(count=1))
    put(tmp_path / "monday" / "pc_f40kHz.h5", measurement_bytes(scan))
    result = run_cli("reproduce", str(tmp_path))
    assert result.exit_code == 2 and "not OGW set 2" in result.stderr
