"""Seeded cuts, corrupted frames and long runs: a sample always, and the whole when marked slow."""

import random
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from lambfw.inspector import open_inspector
from lambnode.digitise import digitise
from lambnode.errors import NodeError
from lambnode.inspection import run_inspector
from lambnode.link import Node, flash
from lambnode.model import load_model
from support.cable import Cable
from support.nodes import DAMAGES, DEMO, altered, edited_firmware, plate, quick_model, take

boards, slow = pytest.mark.boards, pytest.mark.slow


def trials(model):
    """Traces, each with the host's verdict."""
    rng, inspector = np.random.default_rng(3), open_inspector(model.node)
    made = [plate().measure(22, damages, rng=rng) for damages in ((), DAMAGES[:1], DAMAGES[1:])]
    traces = [digitise(measurement, model.node) for measurement in made]
    return [(each, run_inspector(inspector, each)) for each in traces]


class Versions:
    """Two versions that differ in firmware, model and config. Each update is to the other one."""

    def __init__(self, running, folder):
        self.running, self.backups = running, folder / "backups"
        # The self-test writes nothing, and would take half of an emulated Pico's time.
        self.firmware = [
            edited_firmware(folder / name, alarm=f"EDITION = {name!r}", selftest="run = str")
            for name in ("one", "other")
        ]
        self.models = [altered(quick_model(seed), bytes(6000)) for seed in (0, 1)]
        self.configs = [{"interval_s": 1000 + edition} for edition in (0, 1)]
        self.trials = [trials(model)[1] for model in self.models]
        self.held = 1
        self.update(running.port)
        self.check()

    def update(self, port):
        new = 1 - self.held
        parts = {"firmware": self.firmware[new], "config": self.configs[new]}
        flash(self.models[new], port, backups=self.backups, **parts)

    def check(self):
        """Whether the node is wholly "old" or wholly "new"."""
        with Node.open(self.running.port) as node:
            found = [each.ident for each in self.firmware].index(node.status["firmware"])
            assert node.model_ident == self.models[found].node.ident
            assert node.call("setup")["config"] == self.configs[found]
            digitised, expected = self.trials[found]
            assert expected.items() <= node.inspect(digitised).items()
        outcome, self.held = "old" if found == self.held else "new", found
        return outcome


@pytest.mark.parametrize(
    ("board", "count"),
    [
        ("unix", 2),
        pytest.param("zero", 2, marks=boards),
        pytest.param("unix", 120, marks=slow),
        pytest.param("zero", 30, marks=slow),
    ],
)
def test_a_cut_of_link_or_power_during_an_update_leaves_one_whole_version(
    board, count, start, tmp_path
):
    running, rng = start(board), random.Random(count)
    versions, outcomes = Versions(running, tmp_path), Counter()
    with Cable(running.port) as cable:
        versions.update(cable.port)
    assert versions.check() == "new"
    whole_bytes = cable.sent_bytes

    while outcomes.total() < count:
        # A third of the cuts fall around the commit, which is a few bytes of the whole.
        left = [whole_bytes - rng.randrange(400 if rng.random() < 1 / 3 else whole_bytes)]
        kind = rng.choice(["link", "power"])

        def count_down(data, left=left):
            data = data[: left[0]]
            left[0] -= len(data)
            return data

        def cut(left=left, kind=kind, after_s=rng.uniform(0, 0.004)):  # noqa: B008
            # The last bytes get a moment to take effect, so that a cut can fall inside the work.
            if left[0] or len(left) < 3:
                left += [0] * (not left[0])
                return False
            time.sleep(after_s)
            if kind == "power":
                running.power_cycle()
            left.append("cut")
            return True

        with Cable(running.port, count_down, cut=cut) as cable, suppress(NodeError):
            versions.update(cable.port)
        if kind == "link":
            running.power_cycle()
        outcome = versions.check()
        outcomes[kind, outcome] += left[-1] == "cut"
    print(board, dict(outcomes))


@pytest.mark.parametrize(
    "count", [pytest.param(2, marks=boards), *(pytest.param(n, marks=slow) for n in (24, 26))]
)
def test_a_power_cut_inside_a_picos_flash_write_leaves_one_whole_version(count, start, tmp_path):
    pico, rng = start("pico", model=None), random.Random(count)
    versions, outcomes = Versions(pico, tmp_path), Counter()

    def writes():
        status = pico.status()
        return status["flash_writes"] + status["flash_erases"]

    # An update that ends uncut shows how many writes one takes.
    whole = 0
    while outcomes.total() < count:
        cuts, before = pico.status()["power_cuts"], writes()
        if whole:
            from_end = rng.randrange(12 if rng.random() < 1 / 3 else whole)
            pico.cut_power_in_write(whole - from_end, rng.randrange(1000))

        def cut(cuts=cuts):
            return pico.status()["power_cuts"] > cuts

        with Cable(pico.port, cut=cut) as cable, suppress(NodeError):
            versions.update(cable.port)
        pico.cut_power_in_write(0)
        whole = whole if cut() else writes() - before
        outcomes[versions.check()] += cut()
    print(f"pico, of {whole} writes:", dict(outcomes))


class Corrupter:
    """Spoils one line in fifteen."""

    def __init__(self, seed):
        self.rng, self.count, self.pending = random.Random(seed), 0, b""

    def __call__(self, data):
        *lines, self.pending = (self.pending + data).split(b"\n")
        passed = b"".join(self.spoil(bytearray(line + b"\n")) for line in lines)
        if not self.pending.startswith(b"#"):
            passed, self.pending = passed + self.pending, b""
        return passed

    def spoil(self, line):
        rng = self.rng
        if not line.startswith(b"#L1") or rng.random() > 1 / 15:
            return line
        self.count += 1
        at = rng.randrange(len(line) - 2)
        match rng.choices(["bit", "burst", "gap", "extra", "twice", "lost"], [8, 4, 4, 4, 2, 0.3]):
            case ["bit"]:
                line[at] ^= 1 << rng.randrange(8)
            case ["burst"]:
                line[at:-2] = rng.randbytes(min(4, len(line) - 2 - at)) + line[at + 4 : -2]
            case ["gap"]:
                del line[at : min(at + rng.randint(1, 64), len(line) - 2)]
            case ["extra"]:
                line.insert(at, rng.randrange(256))
            case ["twice"]:
                line *= 2
            case ["lost"]:
                line.clear()
        return line


@pytest.mark.parametrize(
    ("board", "count"),
    [
        ("unix", 100),
        pytest.param("pico", 20, marks=boards),
        pytest.param("unix", 10_000, marks=slow),
    ],
)
def test_corrupted_frames_give_no_wrong_verdict_and_no_hang(board, count, start, monkeypatch):
    running = start(board, config={"interval_s": 1000})
    cases, outcomes = trials(quick_model()), Counter()
    up, down = Corrupter(1), Corrupter(2)
    with monkeypatch.context() as hasty, Cable(running.port, up, down) as cable:
        hasty.setenv("LAMBNODE_TIMEOUT_S", "0.4" if board == "unix" else "4")
        while up.count + down.count < count or not outcomes["right"]:
            try:
                with Node.open(cable.port) as node:
                    for digitised, expected in cases * 5:
                        assert expected.items() <= node.inspect(digitised).items()
                        outcomes["right"] += 1
            except NodeError:
                outcomes["given up"] += 1
    with Node.open(running.port) as node:
        assert cases[0][1].items() <= node.inspect(cases[0][0]).items()
    print(board, up.count + down.count, "corrupted frames:", dict(outcomes))


def assert_level(heaps, label):
    """Compares the least of each part, since a verdict's own text is in the heap too."""
    early, late = (min(part) for part in np.array_split(heaps, 5)[1::3])
    print(f"{label}: {len(heaps)} verdicts, heap {early} then {late} bytes")
    assert late <= early


@pytest.mark.parametrize(
    ("board", "method", "count"),
    [
        ("unix", "envelope", 300),
        ("unix", "residual", 25),
        pytest.param("pico", "envelope", 40, marks=boards),
        pytest.param("zero", "envelope", 10_000, marks=slow),
        pytest.param("unix", "residual", 10_000, marks=slow),
        pytest.param("pico", "envelope", 1000, marks=slow),
    ],
)
def test_the_heap_does_not_grow_with_inspections(board, method, count, start):
    model = quick_model() if method == "envelope" else load_model(DEMO)
    cases = trials(model)
    with Node.open(start(board, model, {"interval_s": 1000}).port) as node:
        heaps = [node.inspect(cases[at % 3][0])["heap_bytes"] for at in range(count)]
    assert_level(heaps, f"{board}, {method}")


@pytest.mark.parametrize("count", [150, pytest.param(10_000, marks=slow)])
def test_neither_heap_nor_flash_grows_while_a_node_measures_by_itself(count, start):
    running = start(config={"interval_s": 0})
    with Node.open(running.port) as node:
        assert_level([each["heap_bytes"] for each in take(node.verdicts(), count)], "unix, live")
        sizes = [
            len(node.fetch(name)) for name in node.files() if name[:7] in ("recent-", "summary")
        ]
    assert 0 < sum(sizes) <= 224_000
