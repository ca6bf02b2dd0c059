"""The node's loop: answer requests, measure when it is time, and sleep in between."""

import gc
import json
import select
import sys

from micropython import const

from . import config, monitor, ports, storage
from .alarm import Alarm
from .clock import Clock, ticks_diff, ticks_ms
from .frontend import FrontEnd
from .journal import Journal
from .judge import Judge, heap_bytes
from .protocol import Channel, Lost, Refused, encode

_PATIENCE_MS = const(3000)
_BUSY_MS = const(500)
_NAP_MS = const(1000)
# A host that is working with the node keeps it for this long after each request.
_HOLD_MS = const(2000)
# Firmware on trial that no host commits gives way to the installed one.
_TRIAL_MS = const(60000)
# These leave the model's buffers alone, so they need not end a measurement.
_GENTLE = ("hello", "files", "fetch", "acknowledge")
_HANDLERS = {"put": "updates", "try": "updates", "commit": "updates", "bench": "bench"}
# Replies and noise are never answered, or two nodes could keep each other talking.
_NOT_REQUESTS = ("noise", "version", "data", "ready", "busy", "ok", "error", "retry", "verdict")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .protocol import Frame


class Preempted(Exception):
    """A host needs what the measurement is using."""


def _load(name: str) -> "Any":
    return __import__("lambfw." + name, None, None, ("_",))


def _unload(name: str) -> None:
    """Code that is rarely needed leaves the heap again, which a model needs more."""
    if sys.modules.pop("lambfw." + name, None):
        delattr(sys.modules["lambfw"], name)


class _Server(Channel):
    def aside(self, frame: "Frame") -> None:
        """Inside an exchange, a new request means that the host has given up on the old one."""
        if frame[0] not in _NOT_REQUESTS:
            self.put_back = frame
            raise Lost("superseded")
        if frame[0] == "noise":
            raise Lost("a frame was damaged")


class Node:
    def __init__(self, feed_watchdog: "Callable[[], None]", slot: str, trial: bool) -> None:
        self.slot, self.trial = slot, trial
        self.running = True
        self.clock = Clock()
        self.asleep_ms = 0
        self.fault = ""
        self.judge: Judge | None = None
        self._feed_watchdog = feed_watchdog
        self._serving: Channel | None = None
        self._busy_ticks = 0
        self._due_ms = _TRIAL_MS if trial else 0

        self.config = config.complete({})
        lines: list = [
            ports.Terminal("".join(sys.argv[1:2])) if sys.platform == "linux" else ports.Console()
        ]
        try:
            chosen = config.load()
            if chosen["source"] == "adc" and chosen["uart"] >= 0:
                lines.append(ports.open_uart(chosen))
            self.alarm = Alarm(chosen)
            self.config = chosen
        except ValueError as error:
            self.fault = "settings: %s" % error
            self.alarm = Alarm(config.complete({"alarm_pin": -1}))
        self.channels = [_Server(line, self.feed, _PATIENCE_MS) for line in lines]
        self.journal = Journal()
        self.front_end = FrontEnd(self.config, self.attend)

        self.failed_check = _load("selftest").run()
        _unload("selftest")
        _unload("specimen")
        self._base_modules = tuple(sys.modules)
        self.base_heap_bytes = heap_bytes()
        if self.failed_check:
            self.fault = "the self-test failed: " + self.failed_check
        elif not (trial or self.fault):
            self._open_model()

    def _open_model(self) -> None:
        name = storage.installed().get("model")
        try:
            if name:
                self.judge = Judge(open(name, "rb"))
            else:
                from io import BytesIO

                from frozen_model import BLOB

                self.judge = Judge(BytesIO(BLOB)) if BLOB else None
        except ImportError as error:
            if name:
                self.fault = "the model cannot be used: %s" % error
        except Exception as error:  # the node must stay reachable, whatever is wrong
            self.fault = "the model cannot be used: %s" % (str(error) or repr(error))

    def make_room(self) -> None:
        """Drops the model, the front end and their code. The restart that follows brings them back."""
        self.running = False
        self.judge = None
        self.front_end.close()
        for name in tuple(sys.modules):
            if name.startswith("lambfw.") and name not in self._base_modules:
                _unload(name[7:])
        gc.collect()

    def feed(self) -> None:
        """Tells the watchdog, and a host that is waiting, that work goes on."""
        self._feed_watchdog()
        if self._serving and ticks_diff(ticks_ms(), self._busy_ticks) > _BUSY_MS:
            self._busy_ticks = ticks_ms()
            self._serving.write(encode("busy", self._serving.number), 0)

    def attend(self) -> None:
        """Called between the steps of a measurement."""
        self.feed()
        if not self._serving:
            self._listen(measuring=True)

    def run(self) -> None:
        wake = select.poll()
        for channel in self.channels:
            wake.register(channel.port.reader, select.POLLIN)
        while self.running:
            self.feed()
            self.alarm.check_button()
            heard = self._listen(measuring=False)
            now_ms = self.clock.uptime_ms()
            left_ms = self._due_ms - now_ms if self.judge or self.fault or self.trial else _NAP_MS
            if left_ms > 0:
                if not heard:
                    # The core waits for an interrupt here. A deeper sleep would end USB.
                    wake.poll(min(left_ms, _NAP_MS))
                    self.asleep_ms += self.clock.uptime_ms() - now_ms
            elif self.trial:
                return
            elif self.running:
                self._due_ms = now_ms + int(1000 * self.config["interval_s"])
                try:
                    monitor.measure(self)
                except Preempted:
                    self._due_ms = now_ms

    def _listen(self, measuring: bool) -> bool:
        """Whether anything arrived. Noise, however much of it, cannot stop the measuring."""
        heard = False
        for channel in self.channels:
            for _ in range(32):
                frame = channel.receive(0)
                if not frame:
                    break
                heard = True
                if frame[0] not in _NOT_REQUESTS:
                    if measuring and frame[0] not in _GENTLE:
                        channel.put_back = frame
                        raise Preempted
                    self._serve(channel, frame)
                    break
        return heard

    def _serve(self, channel: Channel, frame: "Frame") -> None:
        kind, number, payload = frame
        channel.begin(number)
        self._serving, self._busy_ticks = channel, ticks_ms()
        try:
            reply = "ok", self._answer(channel, kind, json.loads(payload))
        except Lost:
            reply = "retry", ""
        except Exception as error:  # not KeyboardInterrupt: Ctrl-C always stops the node
            reply = "error", json.dumps(str(error) if isinstance(error, Refused) else repr(error))
        self._serving = None
        try:
            channel.send(reply[0], reply[1].encode())
        except Lost:
            pass
        if self.trial or kind not in _GENTLE:
            hold_ms = _TRIAL_MS if self.trial else _HOLD_MS
            self._due_ms = max(self._due_ms, self.clock.uptime_ms() + hold_ms)

    def _answer(self, channel: Channel, kind: str, request: dict) -> str:
        if kind == "inspect":
            return self._inspect(channel, request)
        module = _HANDLERS.get(kind, "requests")
        try:
            handler = getattr(_load(module), "on_" + kind, None)
            if not handler:
                raise Refused("unknown request: " + kind)
            return json.dumps(handler(self, channel, request))
        finally:
            # These two come in long runs.
            if kind not in ("trace", "temperature"):
                _unload(module)

    def _inspect(self, channel: Channel, request: dict) -> str:
        judge = self.judge
        if not judge:
            raise Refused(self.fault or "it holds no model")
        if request["model"] not in (None, judge.model.ident):
            raise Refused("it holds another model")
        if request["shape"] != [len(judge.model.paths), len(judge.samples)]:
            raise Refused("its model needs other paths or another record length")
        paced = channel.port.paced
        channel.send("ready")
        scales = b"".join(channel.chunks(2 * len(judge.model.paths), paced))

        def fill(index: int) -> "tuple[int, int]":
            channel.receive_samples(judge.samples, paced)
            return scales[2 * index] - 128, scales[2 * index + 1]

        gc.collect()
        verdict = judge.verdict(request["temperature_mc"], fill, self.feed)
        return verdict.to_json({"compute_us": judge.compute_us, "heap_bytes": heap_bytes()})


def run(feed_watchdog: "Callable[[], None]", slot: str, trial: bool) -> None:
    """Returns when the node is to restart."""
    node = Node(feed_watchdog, slot, trial)
    try:
        node.run()
    finally:
        node.front_end.close()
        node.journal.close()
