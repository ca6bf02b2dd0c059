"""Milliseconds on any Python, and the time of day on a board that has no battery."""

import sys
import time

if sys.implementation.name == "micropython":
    ticks_ms, ticks_diff = time.ticks_ms, time.ticks_diff  # type: ignore[attr-defined]
    ticks_us = time.ticks_us  # type: ignore[attr-defined]
else:

    def ticks_us() -> int:
        return time.monotonic_ns() // 1000

    def ticks_ms() -> int:
        return ticks_us() // 1000

    def ticks_diff(later: int, earlier: int) -> int:
        return later - earlier


class Clock:
    """Ticks wrap after days, so read it at least daily."""

    def __init__(self) -> None:
        self._ticks = ticks_ms()
        self._uptime_ms = 0
        self._boot_unix_s = int(time.time()) if sys.platform == "linux" else None

    def uptime_ms(self) -> int:
        now = ticks_ms()
        self._uptime_ms += ticks_diff(now, self._ticks)
        self._ticks = now
        return self._uptime_ms

    def set(self, unix_s: int) -> None:
        self._boot_unix_s = unix_s - self.uptime_ms() // 1000

    def unix_s(self) -> "int | None":
        """None until a host has told the time."""
        return self._boot_unix_s and self._boot_unix_s + self.uptime_ms() // 1000
