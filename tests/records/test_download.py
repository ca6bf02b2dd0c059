import json

import pytest

from lambnode.records import read_measurements, remote
from lambnode.records.download import PARTS
from support.cli import run_cli
from support.ogw_files import ogw_bytes, zip_bytes
from support.range_server import serving


@pytest.fixture
def server(traces_v, monkeypatch):
    monkeypatch.setattr(remote, "_PAUSES_S", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    files = {khz: ogw_bytes(traces_v, carrier_khz=khz) for khz in (40, 60, 80, 100)}
    zips = {
        str(number): zip_bytes(
            {
                f"OGW_CFRP_Temperature_{part}/{stamp}/pc_f{khz}kHz.h5": content
                for stamp in ("20181213T1", "20181213T2")
                for khz, content in files.items()
            }
            | {f"OGW_CFRP_Temperature_{part}/13-Dec-18_09-16-16/log.mat": b"log"}
        )
        for part, number in PARTS.items()
    }
    with serving(zips) as server:
        server.member = files[60]
        yield server


def download(server, folder, *more):
    arguments = ["download", str(folder), "--server", server.url, "--carrier-khz", "60", "--json"]
    return run_cli(*arguments, *more)


def test_one_carrier_comes_without_the_rest(server, tmp_path):
    assert json.loads(download(server, tmp_path).stdout)["fetched"] == 10
    assert server.sent_bytes < 1.02 * 10 * len(server.member)
    assert {file.read_bytes() for file in tmp_path.rglob("*.*")} == {server.member}
    assert sum(scan.label.damaged for scan in read_measurements([tmp_path])) == 8


def test_a_dropped_connection_goes_on_from_its_last_byte(server, tmp_path):
    server.hang_up_after = 50_000
    assert download(server, tmp_path, "--part", "udam", "--every", "2").exit_code == 0
    assert [file.read_bytes() for file in tmp_path.rglob("*.*")] == [server.member]
    assert server.sent_bytes < 1.02 * len(server.member)


def test_a_second_run_resumes(server, tmp_path):
    server.budget_bytes = int(3.5 * len(server.member))
    stopped = download(server, tmp_path)
    assert stopped.exit_code == 2 and "run the same command again" in stopped.stderr
    assert [file.read_bytes() for file in tmp_path.rglob("*.*")] == [server.member] * 3
    server.budget_bytes, server.sent_bytes = 2**62, 0
    done = json.loads(download(server, tmp_path).stdout)
    assert (done["fetched"], done["already_there"]) == (7, 3)
    assert server.sent_bytes < 1.02 * 7 * len(server.member)


def test_a_corrupt_member_is_not_kept(server, tmp_path):
    key = str(PARTS["udam"])
    server.files[key] = server.files[key].replace(server.member, server.member[::-1])
    result = download(server, tmp_path, "--part", "udam")
    assert result.exit_code == 2 and "CRC" in result.stderr
    assert not list(tmp_path.rglob("*.*"))


def test_a_members_name_cannot_lead_out_of_the_folder(server, tmp_path):
    server.files[str(PARTS["udam"])] = zip_bytes({"../../../pc_f60kHz.h5": server.member})
    assert download(server, tmp_path / "a" / "b" / "c", "--part", "udam").exit_code == 0
    (file,) = tmp_path.rglob("*.h5")
    assert file.parents[2] == tmp_path / "a" / "b" / "c"


def test_refusals_name_their_cause(server, tmp_path):
    assert "40, 60, 80, 100 kHz" in download(server, tmp_path, "--carrier-khz", "50").stderr
    assert "Choose from udam" in download(server, tmp_path, "--part", "D4").stderr
    server.ranges = False
    assert "does not answer range requests" in download(server, tmp_path).stderr
    server.files.clear()
    assert "404" in download(server, tmp_path).stderr
