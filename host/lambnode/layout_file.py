"""Layouts as TOML files and as plain dictionaries."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lambnode.errors import InputError
from lambnode.layout import Layout, Stiffener, ogw_layout
from lambnode.measurement import Point

VERSION = 1
MAX_BYTES = 2**20
MAX_TRANSDUCERS = 256


def load_layout(spec: str | Path) -> Layout:
    """`ogw`, `ogw:60` for another of its carriers in kHz, or the path of a TOML file."""
    name, _, carrier = str(spec).lower().partition(":")
    if name == "ogw" and (carrier.isdecimal() or not carrier):
        return ogw_layout(_positive(int(carrier or 40), "the carrier"))
    path = Path(spec)
    if not path.is_file():
        raise InputError(f"{path}: no such layout. Give a TOML file, or `ogw`.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a layout may have 1 MiB at most. Is this the right file?")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return layout_from_dict(tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " ")))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save the layout as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}. Correct that line.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def layout_from_dict(content: Mapping[str, Any]) -> Layout:
    top = _table(content, "the layout", "version plate burst transducers stiffeners")
    if top.get("version", VERSION) != VERSION:
        raise InputError(f"layout version {top['version']!r} is not {VERSION}. Update lambnode.")
    burst = _table(top.get("burst", {}), "[burst]", "carrier_khz cycles")
    carrier_khz = _positive(burst.get("carrier_khz"), "[burst] carrier_khz")
    cycles = _positive(burst.get("cycles", 5), "[burst] cycles")
    plate_mm = None
    if "plate" in top:
        plate = _table(top["plate"], "[plate]", "width_mm height_mm")
        plate_mm = (
            _positive(plate.get("width_mm"), "[plate] width_mm"),
            _positive(plate.get("height_mm"), "[plate] height_mm"),
        )
    stiffeners = top.get("stiffeners", [])
    if not isinstance(stiffeners, list):
        raise InputError("start each stiffener with [[stiffeners]], in double brackets.")
    return Layout(
        _transducers(top.get("transducers"), plate_mm),
        carrier_khz,
        cycles,
        plate_mm,
        tuple(_stiffener(entry, number) for number, entry in enumerate(stiffeners, 1)),
    )


def layout_to_dict(layout: Layout) -> dict[str, Any]:
    """Only lists, numbers and text, so it also fits in JSON."""
    content: dict[str, Any] = {"version": VERSION}
    if layout.plate_mm:
        width_mm, height_mm = map(float, layout.plate_mm)
        content["plate"] = {"width_mm": width_mm, "height_mm": height_mm}
    content["burst"] = {"carrier_khz": float(layout.carrier_khz), "cycles": float(layout.cycles)}
    content["transducers"] = {
        name: list(map(float, place)) for name, place in layout.transducers_mm.items()
    }
    if layout.stiffeners:
        content["stiffeners"] = [
            {
                "from_mm": list(map(float, stiffener.from_mm)),
                "to_mm": list(map(float, stiffener.to_mm)),
                "width_mm": float(stiffener.width_mm),
            }
            for stiffener in layout.stiffeners
        ]
    return content


def layout_toml(layout: Layout) -> str:
    import tomlkit

    return tomlkit.dumps(layout_to_dict(layout))


def _table(value: object, where: str, known: str) -> dict[str, Any]:
    """A misspelt key is refused, since its default would silently take its place."""
    if not isinstance(value, Mapping):
        raise InputError(f"{where} must be a table with {', '.join(known.split())}.")
    table = {key.lower(): entry for key, entry in value.items()}
    if unknown := [key for key in table if key not in known.split()]:
        raise InputError(f"{where} has no {unknown[0]!r}. It takes {', '.join(known.split())}.")
    return table


def _number(value: object, where: str) -> float:
    if value is None:
        raise InputError(f"{where} is missing. Add it.")
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"{where} is {value!r}. Write a number, without quotes or a unit.")
    if not abs(value) < 1e9:
        raise InputError(f"{where} is {value!r}. Write its real value.")
    return float(value)


def _positive(value: object, where: str) -> float:
    if (number := _number(value, where)) <= 0:
        raise InputError(f"{where} is {value}. It must be above zero.")
    return number


def _point(value: object, where: str) -> Point:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise InputError(f"{where} is {value!r}. Write its position in mm as [x, y].")
    return _number(value[0], f"x of {where}"), _number(value[1], f"y of {where}")


def _transducers(table: object, plate_mm: Point | None) -> dict[str, Point]:
    if not isinstance(table, Mapping) or not 2 <= len(table) <= MAX_TRANSDUCERS:
        raise InputError(
            f"[transducers] must list 2 to {MAX_TRANSDUCERS} transducers, as in T1 = [450, 470]."
        )
    places: dict[str, Point] = {}
    for name, value in table.items():
        x_mm, y_mm = place = _point(value, f"transducer {name}")
        if plate_mm and not (0 <= x_mm <= plate_mm[0] and 0 <= y_mm <= plate_mm[1]):
            raise InputError(
                f"transducer {name} at {value} is off the {plate_mm[0]:g} x {plate_mm[1]:g} mm "
                "plate. Measure in mm from the lower left corner."
            )
        if twins := [other for other in places if math.dist(places[other], place) < 1e-3]:
            raise InputError(f"{twins[0]} and {name} are both at {value}. Correct one of them.")
        places[name] = place
    return places


def _stiffener(entry: object, number: int) -> Stiffener:
    where = f"stiffener {number}"
    table = _table(entry, where, "from_mm to_mm width_mm")
    ends = [_point(table.get(key), f"{key} of {where}") for key in ("from_mm", "to_mm")]
    if ends[0] == ends[1]:
        raise InputError(f"{where} has no length. Give the two ends of its centre line.")
    return Stiffener(ends[0], ends[1], _positive(table.get("width_mm"), f"width_mm of {where}"))
