"""Checks of a newly wired Pico: its burst, its noise, its probe and each transducer."""

from lambnode.bringup.checks import Check, judge
from lambnode.bringup.survey import take_survey

__all__ = ["Check", "bring_up"]


def bring_up(port: str | None = None, shots: int = 1000) -> list[Check]:
    """The node must have been flashed. `shots` is the number that measure the jitter."""
    return list(judge(take_survey(port, shots)))
