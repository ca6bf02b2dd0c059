"""The serial lines of a board and of Linux, with reads and writes that time out."""

import select
import sys

from micropython import const

from .protocol import BOARD_LINE_BYTES, LINE_BYTES, MARK

# The size of a Pico's USB queue.
_PIECE_BYTES = const(256)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Port:
    """For streams whose read() returns what has arrived."""

    line_bytes = BOARD_LINE_BYTES
    paced = False

    def __init__(self, reader: "Any", writer: "Any") -> None:
        self.reader = reader
        self.writer = writer
        self._readable = select.poll()
        self._readable.register(reader, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(writer, select.POLLOUT)

    def read(self, timeout_ms: int) -> bytes:
        for _, event in self._readable.poll(timeout_ms):
            if event & select.POLLHUP:
                raise OSError("the serial line hung up")
            return self._take()
        return b""

    def _take(self) -> bytes:
        return self.reader.read(self.line_bytes)

    def write(self, data: bytes, timeout_ms: int) -> bool:
        """A port that is open but unread must not stall the node, so ask before each piece."""
        view = memoryview(data)
        while view:
            written = self._writable.poll(timeout_ms) and self.writer.write(view[:_PIECE_BYTES])
            if not written:
                return False
            view = view[written:]
        return True


class Console(Port):
    """A board's REPL line, where polling promises one byte and no more."""

    # An ESP32's console holds 260 bytes and drops the rest.
    paced = sys.platform == "esp32"

    def __init__(self) -> None:
        super().__init__(sys.stdin.buffer, sys.stdout.buffer)
        self._last = b""

    def _take(self) -> bytes:
        byte = self.reader.read(1)
        in_frame = self._last + byte == MARK[:2]
        self._last = byte
        # Polling for every byte is ten times slower. If the line is cut inside a frame, the
        # next newline ends this wait, or else the watchdog.
        return byte + self.reader.readline(self.line_bytes) if in_frame else byte


class Terminal(Port):
    """A Linux tty: the one named, or else standard input, where Ctrl-C keeps its meaning."""

    line_bytes = LINE_BYTES

    def __init__(self, path: str = "", baud: int = 0) -> None:
        import termios

        if path:
            reader = writer = open(path, "r+b")
            termios.setraw(reader.fileno())  # type: ignore[attr-defined]
        else:
            reader, writer = sys.stdin.buffer, sys.stdout.buffer  # type: ignore[assignment]
        settings = termios.tcgetattr(reader.fileno())
        if baud:
            # Builds differ in the rates that they name, so these are Linux's own codes.
            settings[4] = settings[5] = 0x1002 + (115200, 230400, 460800, 0, 0, 921600).index(baud)
        # VTIME and VMIN: a read returns what is there.
        settings[6][5] = settings[6][6] = 0
        termios.tcsetattr(reader.fileno(), termios.TCSANOW, settings)
        super().__init__(reader, writer)


def open_uart(config: dict) -> Port:
    from machine import UART, Pin

    uart = UART(
        config["uart"],
        config["baud"],
        tx=Pin(config["uart_tx_pin"]),
        rx=Pin(config["uart_rx_pin"]),
        # A node that only serves traces receives nothing long.
        rxbuf=4096 if config["source"] == "serial" else 512,
    )
    return Port(uart, uart)
