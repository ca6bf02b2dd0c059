"""Answers to a host's rarer requests. on_KIND returns the body of the reply."""

import gc
import os
import sys

from micropython import const

from . import build, config, storage  # type: ignore[attr-defined]
from .judge import trace_buffer
from .plan import MAX_SAMPLES
from .protocol import Channel, Refused

# Room for frames in flight, a verdict's text and the code of these requests.
_WORKING_BYTES = const(12000)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .node import Node


def on_hello(node: "Node", channel: Channel, request: dict) -> dict:
    if "time" in request:
        node.clock.set(request["time"])
    heap_bytes = gc.mem_free() + gc.mem_alloc()  # type: ignore[attr-defined]
    return {
        "firmware": build.IDENT,
        "slot": node.slot,
        "trial": node.trial,
        "repl": sys.platform != "linux" or not "".join(sys.argv[1:2]),
        "platform": sys.platform,
        "machine": sys.implementation._machine,
        "mpy": sys.implementation._mpy,
        "installed": storage.installed(),
        "model": node.judge and node.judge.model.ident,
        "fault": node.fault,
        "storage_fault": node.journal.fault,
        "alarm": node.alarm.latched,
        "sequence": node.journal.sequence,
        "first_sequence": node.journal.first_sequence,
        "uptime_ms": node.clock.uptime_ms(),
        "asleep_ms": node.asleep_ms,
        "interval_ms": int(1000 * node.config["interval_s"]),
        "model_samples": node.judge and node.judge.model.samples,
        "model_sample_rate_hz": node.judge and node.judge.model.sample_rate_hz,
        "limits": {
            "samples": MAX_SAMPLES,
            "heap_bytes": heap_bytes - node.base_heap_bytes - _WORKING_BYTES,
            "flash_bytes": storage.free_bytes(),
            "chunk_bytes": channel.chunk_bytes,
            "paced": channel.port.paced,
        },
    }


def on_files(node: "Node", channel: Channel, request: dict) -> int:
    """Names go as data, since there can be hundreds."""
    node.journal.flush()
    listing = "\n".join(entry[0] for entry in os.ilistdir() if entry[1] != 0x4000).encode()  # type: ignore[attr-defined]
    channel.send("ready", str(len(listing)).encode())
    channel.send_data(listing)
    return len(listing)


def on_fetch(node: "Node", channel: Channel, request: dict) -> int:
    name = request["name"]
    if "/" in name or name not in os.listdir():
        raise Refused("it has no file named " + name)
    size_bytes = storage.size_bytes(name)
    channel.send("ready", str(size_bytes).encode())
    with open(name, "rb") as stream:
        for _ in range(0, size_bytes, channel.chunk_bytes):
            channel.send_data(stream.read(channel.chunk_bytes))
            node.feed()
    return size_bytes


def on_setup(node: "Node", channel: Channel, request: dict) -> dict:
    return config.setup()


def on_acknowledge(node: "Node", channel: Channel, request: dict) -> None:
    node.alarm.acknowledge()


def on_restart(node: "Node", channel: Channel, request: dict) -> None:
    node.running = False


def on_temperature(node: "Node", channel: Channel, request: dict) -> "int | None":
    try:
        return node.front_end.temperature_mc()
    except Exception as error:
        raise _front_end_fault(node, error)


def on_trace(node: "Node", channel: Channel, request: dict) -> dict:
    count = request["samples"]
    if not 0 < count <= MAX_SAMPLES:
        raise Refused("a trace has at most %d samples" % MAX_SAMPLES)
    try:
        source = node.front_end.source(
            request["sample_rate_hz"], count, request["carrier_hz"], request["cycles"]
        )
        fits = node.judge and len(node.judge.samples) == count
        samples = node.judge.samples if node.judge and fits else trace_buffer(count)
        flags = source.acquire(request["path"][0], request["path"][1], samples)
    except Exception as error:
        raise _front_end_fault(node, error)
    channel.send_data(samples, 2)
    return {"sample_rate_hz": source.sample_rate_hz, "exponent": source.exponent, "flags": flags}


def _front_end_fault(node: "Node", error: Exception) -> Refused:
    node.front_end.close()
    return Refused("front end: %s" % (str(error) or repr(error)))
