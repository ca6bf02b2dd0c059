"""What the emulated Pico and Pi Zero need, got from the package registries and cached."""

from lambnode.emulation.toolchain.builds import build_pico_image, pico_image, zero_micropython
from lambnode.emulation.toolchain.downloads import boot_rom, rp2040js

__all__ = ["boot_rom", "build_pico_image", "pico_image", "rp2040js", "zero_micropython"]
