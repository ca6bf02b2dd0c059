"""What all figures share. They are made without pyplot, so they need no screen and no state."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart; each has its own marker too.
STATES: dict[str, dict[str, Any]] = {
    "healthy": {"color": "#009e73", "marker": "o"},
    "damaged": {"color": "#d55e00", "marker": "X"},
    "changed": {"color": "#e69f00", "marker": "D"},
    "sensor_fault": {"color": "#cc79a7", "marker": "s"},
    "out_of_range": {"color": "#56b4e9", "marker": "^"},
}
INK, GREY, BLUE = "#1d2733", "#9aa5b1", "#0072b2"
DAMAGE, FAULT = STATES["damaged"]["color"], STATES["sensor_fault"]["color"]
# Beyond this many marks, a picture inside the SVG is smaller and quicker than their outlines.
MOST_VECTOR_MARKS = 1500

_SETTINGS: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.usetex": False,
    "svg.hashsalt": "lambnode",
}


def house_style() -> Any:
    """Figures must be made and saved inside this."""
    return matplotlib.rc_context(_SETTINGS)


def as_text(name: str) -> str:
    """A user's name for a figure, where $ would start a formula and some codes would break XML."""
    return "".join(letter if letter.isprintable() else "?" for letter in name[:40]).replace(
        "$", r"\$"
    )


def picture(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    # Without its date and its maker's address, the same figure gives the same file.
    unsigned = dict.fromkeys(("Date", "Creator") if kind == "svg" else ("Software",))
    with house_style():
        figure.savefig(content, format=kind, dpi=150, metadata=unsigned)
    return content.getvalue()
