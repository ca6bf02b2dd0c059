"""Hands a request to the module that answers it. There, on_KIND returns the reply's body."""

import json
import sys

from .judge import unload
from .node import Node, load
from .protocol import Channel, Refused

_MODULES = (
    ("status", "hello setup files fetch acknowledge restart bench"),
    ("serving", "temperature trace"),
    ("updates", "forget put try commit"),
)


def answer(node: Node, channel: Channel, kind: str, request: dict) -> str:
    """All the code that this imports leaves again, unless it serves traces: those come in runs."""
    for module, kinds in _MODULES:
        if kind in kinds.split():
            before = tuple(sys.modules)
            try:
                return json.dumps(getattr(load(module), "on_" + kind)(node, channel, request))
            finally:
                if module != "serving":
                    new = [name for name in sys.modules if name not in before]
                    unload("requests", *[name[7:] for name in new if name[:7] == "lambfw."])
    raise Refused("it does not know the request " + kind)
