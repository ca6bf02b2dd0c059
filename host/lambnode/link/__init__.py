"""Talking to a node over its serial port: requests, flashing and live verdicts."""

from lambnode.link.flashing import flash
from lambnode.link.node import Node

__all__ = ["Node", "flash"]
