"""Answers `lambnode bench`: a whole verdict by the model that the host sends, then the stages."""

from io import BytesIO

from .judge import Judge, heap_bytes
from .protocol import Channel
from .specimen import noisy_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .node import Node


def _verdict(node: "Node", blob: bytes) -> dict:
    judge = Judge(BytesIO(blob))
    judge.samples = noisy_record(judge.model.sample_rate_hz, judge.model.samples)
    times_us = []
    for _ in range(5):
        verdict = judge.verdict(20000, lambda _: (0, 0), node.feed)
        if verdict.faulty_paths:
            raise ValueError("the network did not run")
        times_us.append(judge.compute_us)
    return {"verdict_us": min(times_us), "heap_bytes": heap_bytes()}


def on_bench(node: "Node", channel: Channel, request: dict) -> dict:
    channel.send("ready")
    blob = b"".join(channel.chunks(request["size"], channel.port.paced))
    node.make_room()
    timings = _verdict(node, blob)
    from .timing import measure

    timings.update(measure(node.feed))
    return timings
