"""Kernels check no bounds, so the sizes and indices in a model are checked before any runs.

A checksum shows only that a file is as its maker wrote it.
"""

from array import array

from lambfw.locator_image import MAX_PATHS, MAX_SIDE_DMM, SLOPES
from lambfw.model import Model, ModelError
from lambfw.network import SIGMOID_CELLS
from lambfw.plan import Plan


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ModelError(f"its {what} does not add up")


def _check_network(table: array) -> None:
    width, layers, widest = table[SIGMOID_CELLS : SIGMOID_CELLS + 3]
    _require(min(table) >= 0 and 0 < width <= widest <= 4096 and layers > 0, "network")
    at = SIGMOID_CELLS + 3 + 4 * width
    for _ in range(layers):
        _require(at < len(table) and 0 < table[at] <= widest and widest % 2 == 0, "network")
        at, width = at + 2 + table[at] * (1 + width + width % 2), table[at]
    _require(at == len(table), "network")


def _check_locator(model: Model, plan: Plan) -> None:
    settings, places = model.settings["locator"], model.table("locator_places")
    pace = model.table("locator_pace")
    _check_network(model.table("locator_network"))
    _require(
        len(model.paths) <= MAX_PATHS
        and 2 <= settings["points"] <= plan.envelope_points
        and 0 <= settings["lag"] < 4096
        and 0 < settings["columns"] <= settings["columns"] * settings["rows"] <= 4096
        and all(100 <= side <= MAX_SIDE_DMM for side in settings["plate_dmm"])
        and (places.typecode, pace.typecode, len(pace)) == ("i", "H", 4 * SLOPES + 4)
        and 0 <= min(places) <= max(places) <= MAX_SIDE_DMM
        and max(model.table("locator_legs")) < len(places) // 2
        and min(model.table("locator_legs")) >= 0
        and min(model.table("locator_firsts")) >= 0,
        "locator",
    )


def check_model(model: Model) -> None:
    for name, (offset, typecode, count) in model.settings["tables"].items():
        last = model.table_at(name) + count * {"H": 2, "i": 4}[typecode]
        _require(offset >= 0 and count >= 0 and last <= model.end, f"table {name}")
        _require(typecode == "i" or not name.endswith("network"), f"table {name}")
    plan = Plan(*model.time_base)
    if model.method == "envelope":
        _check_network(model.table("network"))
        if "guard" in model.settings:
            _require(0 < 2 * model.settings["guard"][2] <= plan.envelope_points, "guard")
    elif model.method != "residual":
        raise ModelError(f"this release does not know the method {model.method!r}")
    elif model.settings["locator"]:
        _check_locator(model, plan)
