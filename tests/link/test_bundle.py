import subprocess
from types import SimpleNamespace

import mpy_cross
import pytest

from lambnode.errors import InputError, NodeError
from lambnode.link import bundle
from lambnode.link.lean import lean_sources
from lambnode.link.zero import write_install_folder
from support.nodes import edited_firmware, quick_model

MPY = {"armv6m": 4870, "armv7emsp": 7942, "armv6": 3846, "xtensawin": 11014, "rv32imc": 12038}


@pytest.mark.parametrize(("architecture", "mpy"), MPY.items())
def test_all_firmware_compiles_for_the_board_that_asks(architecture, mpy):
    assert bundle.architecture(mpy, "port") == architecture
    firmware = bundle.Firmware()
    modules = firmware.compiled(architecture)
    assert {name[:-4] for name in modules} == {name[:-3] for name in firmware.sources}
    assert modules["fft.mpy"][2] >> 2 & 0xF == mpy >> 10


def test_the_loader_compiles(tmp_path):
    bundle.write_sources(tmp_path)
    for name in ("boot.py", "main.py", "frozen_model.py"):
        assert mpy_cross.run(tmp_path / name).wait() == 0


@pytest.mark.parametrize(("mpy", "cause"), [(4614, "version 6.2"), (774, "no viper"), (0, "0.0")])
def test_a_micropython_that_cannot_load_the_firmware_is_named(mpy, cause):
    with pytest.raises(NodeError, match=cause):
        bundle.architecture(mpy, "port")


def test_the_ident_follows_the_sources(tmp_path):
    assert edited_firmware(tmp_path / "same").ident == bundle.Firmware().ident
    assert edited_firmware(tmp_path / "other", node="X = 1").ident != bundle.Firmware().ident


def test_the_zeros_folder_has_a_unit_and_an_installer_and_replaces_nothing(tmp_path):
    node = write_install_folder(tmp_path, quick_model())
    assert "main.py /dev/ttyGS0" in (tmp_path / "lambnode.service").read_text()
    subprocess.run(["sh", "-n", tmp_path / "install.sh"], check=True)
    assert quick_model().blob in [path.read_bytes() for path in node.glob("blob-*")]
    with pytest.raises(InputError, match="not empty"):
        write_install_folder(tmp_path)


def test_constants_become_numbers_in_every_module():
    lean = lean_sources(
        {
            "sizes.py": b"from micropython import const\nA = const(-3)\nB = const(2 * A)\n"
            b"ASKED = const(7)\ndef twice(x):\n    return 2 * x\n",
            "user.py": b"from . import sizes as s\nfrom .sizes import A\n"
            b"found = A**2, s.B, load('sizes').ASKED\n",
        }
    )
    sizes = {}
    exec(lean["sizes.py"], sizes)
    assert {name for name in sizes if name[0] != "_"} == {"ASKED", "twice"}
    # Any import that was left would fail here.
    user = {"load": lambda name: SimpleNamespace(**sizes)}
    exec(lean["user.py"], user)
    assert user["found"] == (9, -6, 7)
