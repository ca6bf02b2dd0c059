"""The installed model with its buffers, which are made once, and the cost of each verdict."""

import gc
import sys
from array import array

from .clock import ticks_diff, ticks_us
from .inspector import open_inspector
from .model import Model
from .verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Judge:
    def __init__(self, stream: "Any") -> None:
        self.model = Model(stream)
        # Only hosts read the layout.
        del self.model.settings["layout"]
        gc.collect()
        self.samples = trace_buffer(self.model.samples)
        self.inspector = open_inspector(self.model, frugal=True)
        del self.model.settings["tables"]
        self.compute_us = 0

    def verdict(
        self,
        temperature_mc: "int | None",
        fill: "Callable[[int], tuple[int, int]]",
        feed: "Callable[[], None]",
        proven: "bool | None" = None,
    ) -> Verdict:
        """fill(path_index) puts a trace in `samples`, and returns its exponent and flags."""
        inspector = self.inspector
        # Now, so that no collection falls inside a kernel's time.
        gc.collect()
        began = ticks_us()
        inspector.begin(temperature_mc, proven)
        compute_us = ticks_diff(ticks_us(), began)
        for index in range(len(self.model.paths)):
            exponent, flags = fill(index)
            feed()
            began = ticks_us()
            inspector.add(index, self.samples, exponent, flags)
            compute_us += ticks_diff(ticks_us(), began)
        began = ticks_us()
        verdict = inspector.finish(feed)
        self.compute_us = compute_us + ticks_diff(ticks_us(), began)
        unload("closure", "tone", "transducers")
        return verdict


def unload(*names: str) -> None:
    for name in names:
        if sys.modules.pop("lambfw." + name, None):
            delattr(sys.modules["lambfw"], name)


def shed(names: str) -> None:
    """Drop what has done its work: "module.name module.Class.name". As text, it costs least."""
    for dotted in names.split():
        module, *owners, name = dotted.split(".")
        if owner := sys.modules.get("lambfw." + module):
            # What delattr takes from a class, MicroPython's collector still sees.
            setattr(getattr(owner, owners[0]) if owners else owner, name, None)


def trace_buffer(samples: int) -> array:
    """From a range, since zeroed bytes would need the space twice."""
    return array("H", range(samples))


def heap_bytes() -> int:
    """All that is in use, the firmware's code included."""
    gc.collect()
    return gc.mem_alloc()  # type: ignore[attr-defined]
