"""A serial cable that a test can damage."""

import os
import select
import threading
import tty
from contextlib import suppress

from lambnode.emulation.lines import Line


class Cable:
    """Joins `port` to a board's port. `to_board` and `to_host` may change the bytes in passing.

    Once `cut()` is true, the port vanishes as an unplugged one does.
    """

    def __init__(self, board_port, to_board=bytes, to_host=bytes, cut=lambda: False):
        self._line = Line()
        self.port = self._line.path
        self._board = os.open(board_port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        tty.setraw(self._board)
        self._to_board, self._to_host, self._cut = to_board, to_host, cut
        self._plugged = True
        self.sent_bytes = 0
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._plugged = False
        self._thread.join()

    def _relay(self):
        waiting = b""
        while self._plugged and not self._cut():
            readers = [self._board] if waiting else [self._board, self._line]
            readable, writable, _ = select.select(readers, [self._board] * bool(waiting), [], 0.02)
            with suppress(BlockingIOError):
                if self._board in readable:
                    self._line.write(self._to_host(os.read(self._board, 65536)), 100)
                if writable:
                    count = os.write(self._board, waiting)
                    waiting, self.sent_bytes = waiting[count:], self.sent_bytes + count
                if self._line in readable:
                    waiting = self._to_board(self._line.read(0))
        os.close(self._board)
        self._line.close()
