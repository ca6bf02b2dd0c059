"""What `lambnode simulate` offers: named structures, and named sets of scenes."""

from dataclasses import replace
from itertools import groupby

from lambnode.errors import InputError
from lambnode.layout import Layout
from lambnode.layout_file import load_layout
from lambnode.measurement import Pair
from lambnode.simulation import campaigns, specimens
from lambnode.simulation.campaigns import Scene
from lambnode.simulation.plate import Plate

_SPECIMENS = {"coupon": specimens.coupon, "stringer": specimens.stringer, "panel": specimens.panel}


def structure(
    name: str, seed: int = 0, carrier_khz: float | None = None
) -> tuple[Plate, tuple[Pair, ...]]:
    """A specimen, `ogw` or a layout file, with the paths that are recorded on it."""
    specimen = _SPECIMENS[name](seed) if name in _SPECIMENS else None
    layout = specimen.layout if specimen else load_layout(name)
    layout = replace(layout, carrier_khz=carrier_khz or layout.carrier_khz)
    plate = Plate(layout, specimen.physics, seed) if specimen else Plate.for_layout(layout, seed)
    if name == "panel":
        half = {f"T{number}" for number in range(1, 13)}
        return plate, tuple((a, b) for a, b in layout.pairs if (a in half) == (b in half))
    return plate, specimens.coupon_pairs() if name == "coupon" else layout.pairs


def ogw_sets(layout: Layout, number: int, step_k: float, seed: int) -> dict[str, list[Scene]]:
    """Set 1 or 2, by top folder."""
    if layout.plate_mm != (500, 500):
        raise InputError("OGW's damages lie on a 500 x 500 mm plate. Use `--layout ogw`.")
    if number == 1:
        return {"records": campaigns.ogw_set_1(seed)}
    scenes = campaigns.ogw_set_2(step_k, seed)
    return {run: list(group) for run, group in groupby(scenes, lambda scene: scene.run)}
