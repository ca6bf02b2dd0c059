"""The host's end of a serial line, and the first hello to whatever is on the other end."""

import json
import secrets
import time
from collections import deque
from typing import Any

from lambfw.protocol import MARK, Channel, Lost, encode
from lambnode.errors import NodeError
from lambnode.link.port import INSTALL_MICROPYTHON, SerialPort, timeout_s

_CTRL_B, _CTRL_C, _CTRL_D = b"\x02", b"\x03", b"\x04"
_REPEAT_S = 0.4
_INTERRUPT_AFTER_S = 2.5


class NoFirmware(NodeError):
    """MicroPython answers, but not as a node that this host can talk to."""


class HostChannel(Channel):
    """Keeps the live verdicts that arrive in the middle of an exchange."""

    port: SerialPort

    def __init__(self, port: SerialPort) -> None:
        super().__init__(port, lambda: None, round(1000 * timeout_s()))
        self.begin(secrets.randbits(29))
        self.live: deque[bytes] = deque(maxlen=4096)

    def aside(self, frame: tuple[str, int, bytes]) -> None:
        kind, _, payload = frame
        if kind == "verdict":
            self.live.append(payload)
        elif kind == "noise" and payload.strip():
            raise Lost("a frame was damaged")


def greet(channel: HostChannel, interrupt: bool, patience_s: float) -> dict[str, Any]:
    """The node's status. Repeats its hello, since a board that is starting hears nothing.

    A node that was left at MicroPython's prompt is restarted. With `interrupt`, which is for
    flashing, any other program is stopped, and the prompt is reported.
    """
    name = channel.port.name
    channel.begin(secrets.randbits(29))
    began = heard_s = hello_s = time.monotonic()
    restart_sent = restarted = crashed = False
    while (now := time.monotonic()) < heard_s + patience_s:
        if now >= hello_s:
            # Ever more slowly, since a node that is booting will answer every one of them.
            pause_s = max(min(_REPEAT_S, timeout_s() / 20), now - began)
            hello_s = now + min(pause_s, max(timeout_s() / 4, _REPEAT_S))
            # A newline ends half a frame, and Ctrl-B the raw REPL that mpremote may have left.
            stop = _CTRL_C if interrupt and now > heard_s + _INTERRUPT_AFTER_S else b""
            body = json.dumps({"time": round(time.time())}).encode()
            channel.write(
                b"\r\n" + stop + _CTRL_B + b"\r\n" + encode("hello", channel.number, body), 0
            )
        kind, number, payload = channel.receive(20) or ("", 0, b"")
        if kind == "ok" and number == channel.number:
            return json.loads(payload)
        if kind == "error" and number == channel.number:
            raise NoFirmware(f"{name}: the node is broken ({json.loads(payload)}). Flash it again.")
        if kind == "verdict":
            channel.live.append(payload)
        elif kind == "busy" and not crashed and now < began + 10 * patience_s:
            heard_s = now
        elif kind == "version":
            raise NoFirmware(
                f"{name}: the node speaks protocol {payload.decode(errors='replace')}, and this "
                f"host {MARK[2:].decode()}. Run `lambnode flash`."
            )
        elif kind == "noise":
            if restart_sent and not restarted and b"soft reboot" in payload:
                restarted, hello_s = True, now
            crashed |= payload.startswith(b"Traceback")
            at_prompt = payload.startswith(b">>> ")
            if at_prompt and (interrupt or restarted):
                raise NoFirmware(
                    f"{name}: the board runs MicroPython, but no lambnode firmware. "
                    "Run `lambnode flash`."
                )
            if payload.startswith(b"... "):
                channel.write(_CTRL_C, 0)
            if at_prompt and not restart_sent:
                restart_sent = channel.write(b"\r" + _CTRL_D, 0)
    if crashed:
        raise NoFirmware(f"{name}: the board's program keeps failing. Run `lambnode flash`.")
    advice = INSTALL_MICROPYTHON if interrupt else "Check the port, or run `lambnode flash`."
    raise NodeError(f"{name}: no node answers within {patience_s:g} s. {advice}")
