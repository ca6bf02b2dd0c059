"""MicroPython, built for the Pico and for the Pi Zero."""

import os
import shutil
import tempfile
from pathlib import Path

import mpy_cross
from filelock import FileLock

from lambnode.emulation.toolchain.cache import cache_folder, cached, require, run
from lambnode.emulation.toolchain.downloads import DEBIAN_SUITE, micropython_sources

PICO_PACKAGES = {
    "cmake": "cmake",
    "make": "make",
    "gcc-arm-none-eabi": "arm-none-eabi-gcc",
    "libnewlib-arm-none-eabi": "/usr/lib/arm-none-eabi/newlib/libc.a",
    "libstdc++-arm-none-eabi-newlib": "/usr/lib/arm-none-eabi/newlib/libstdc++.a",
}
ZERO_PACKAGES = {
    "make": "make",
    "gcc-arm-linux-gnueabi": "arm-linux-gnueabi-gcc",
    "libc6-dev-armel-cross": "/usr/arm-linux-gnueabi/lib/libc.a",
}
_JOBS = f"-j{os.cpu_count() or 1}"


def pico_image() -> Path:
    """Stock MicroPython for RPI_PICO, as the bytes at the start of its flash."""

    def build(folder: Path) -> None:
        (folder / "firmware.bin").write_bytes(build_pico_image())

    return cached(f"micropython-pico-{DEBIAN_SUITE}", build) / "firmware.bin"


def build_pico_image(manifest: Path | None = None) -> bytes:
    """An image with the manifest's modules frozen in. Only the first build compiles everything."""
    require("Building MicroPython for the Pico", PICO_PACKAGES)
    port = micropython_sources() / "ports" / "rp2"
    build = cache_folder() / f"pico-build-{DEBIAN_SUITE}"
    # The pinned mpy-cross, because older ones miscompile viper.
    env = {"MICROPY_MPYCROSS": mpy_cross.mpy_cross}
    with FileLock(f"{build}.lock"):
        # The freezer goes by file times, so it would keep the previous manifest's modules.
        shutil.rmtree(build / "frozen_mpy", ignore_errors=True)
        (build / "frozen_content.c").unlink(missing_ok=True)
        settings = (
            "-DMICROPY_BOARD=RPI_PICO",
            "-DPICO_BUILD_DOCS=0",
            "-DPICO_NO_PICOTOOL=1",
            f"-DMICROPY_FROZEN_MANIFEST={(manifest or port / 'boards' / 'manifest.py').resolve()}",
        )
        run("cmake", "-S", port, "-B", build, *settings, cwd=port, env=env)
        run("make", _JOBS, cwd=build, env=env)
        return (build / "firmware.bin").read_bytes()


def zero_micropython() -> list[str]:
    """The command that runs the unix port on the Pi Zero's processor."""
    require("The emulated Pi Zero", {"qemu-user": "qemu-arm"})
    folder = cached(f"micropython-zero-{DEBIAN_SUITE}", _build_zero)
    return ["qemu-arm", "-cpu", "arm1176", str(folder / "micropython")]


def _build_zero(folder: Path) -> None:
    require("Building MicroPython for the Pi Zero", ZERO_PACKAGES)
    with tempfile.TemporaryDirectory() as build:
        run(
            "make",
            _JOBS,
            f"BUILD={build}",
            "CROSS_COMPILE=arm-linux-gnueabi-",
            "CFLAGS_EXTRA=-march=armv6 -marm",
            "LDFLAGS_EXTRA=-static",
            "FROZEN_MANIFEST=",
            *(f"MICROPY_PY_{module}=0" for module in ("BTREE", "FFI", "SSL")),
            cwd=micropython_sources() / "ports" / "unix",
        )
        shutil.move(Path(build) / "micropython", folder)
