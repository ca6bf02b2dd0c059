"""A pseudo-terminal that stands for a serial line."""

import os
import select
import tty

from lambfw.protocol import BOARD_LINE_BYTES


class Line:
    """Others open `path`. This end is a port for lambfw.protocol.Channel."""

    line_bytes = BOARD_LINE_BYTES

    def __init__(self) -> None:
        # Holding the far end open keeps the line up between its users.
        self._near, self.far = os.openpty()
        tty.setraw(self.far)
        os.set_blocking(self._near, False)
        self.path = os.ttyname(self.far)

    def fileno(self) -> int:
        return self._near

    def read(self, timeout_ms: int) -> bytes:
        if not select.select([self], [], [], timeout_ms / 1000)[0]:
            return b""
        try:
            return os.read(self._near, 65536)
        except BlockingIOError:  # the far end discarded it meanwhile
            return b""

    def offer(self, data: bytes) -> bytes:
        """Writes what fits, and gives the rest."""
        try:
            return data[os.write(self._near, data) :]
        except BlockingIOError:
            return data

    def write(self, data: bytes, timeout_ms: int) -> bool:
        while data := self.offer(data):
            if not select.select([], [self], [], timeout_ms / 1000)[1]:
                return False
        return True

    def close(self) -> None:
        os.close(self._near)
        os.close(self.far)
