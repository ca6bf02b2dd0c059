"""The node's stages on the board of `make bench PORT=...`, and else on the emulated Pico."""

from contextlib import ExitStack

from lambnode.emulation import emulate
from lambnode.link.bench import bench


def test_the_nodes_stages(compare, port, monkeypatch):
    monkeypatch.setenv("LAMBNODE_TIMEOUT_S", "60")
    with ExitStack() as stack:
        figures = bench(port or stack.enter_context(emulate("pico")).port)
    board = {"name": f"{figures['machine']}{'' if port else ', emulated'}"}
    for name in figures:
        if name.endswith("_us") and name != "verdict_us":
            compare(
                f"Node stage {name.removesuffix('_us')}", board | {"time_s": figures[name] / 1e6}
            )
    verdict = {"time_s": figures["verdict_us"] / 1e6, "memory_bytes": figures["heap_bytes"]}
    compare("Six paths of 4096 samples to a verdict", board | verdict)
