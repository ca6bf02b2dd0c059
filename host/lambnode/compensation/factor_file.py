"""The factor file: JSON that carries factors from one structure to the next."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from lambnode.arrays import FloatArray
from lambnode.atomic import write_whole
from lambnode.compensation.coupon import Coupon
from lambnode.compensation.factors import Factors, Scale
from lambnode.compensation.paths import Group
from lambnode.compensation.regression import Basis, Regression
from lambnode.errors import InputError

FORMAT = "lambnode-factors"
VERSION = 1
MAX_BYTES = 100_000_000
_REMAKE = "Make it again with `lambnode compensation fit`."


def save_factors(factors: Factors, file: str | Path) -> None:
    coupon = factors.coupon
    content = {
        "format": FORMAT,
        "version": VERSION,
        "carrier_khz": factors.carrier_khz,
        "coupon": vars(coupon) | {"coefficients": coupon.coefficients.tolist()},
        "scales": [
            {
                "name": scale.name,
                "range_c": scale.range_c,
                **vars(scale.basis),
                "groups": [
                    group._asdict() | {k: np.asarray(v).tolist() for k, v in vars(known).items()}
                    for group, known in sorted(scale.regressions.items())
                ],
            }
            for scale in factors.scales
        ],
    }
    write_whole(Path(file), json.dumps(content, allow_nan=False) + "\n")


def load_factors(file: str | Path) -> Factors:
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{path}: no such factor file. Make one with `lambnode compensation fit`.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES // 10**6} MB, so not a factor file. {_REMAKE}")
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise ValueError(f"its format is not {FORMAT}")
        if content["version"] != VERSION:
            raise InputError(
                f"{path}: factor file version {content['version']}, but this lambnode reads "
                f"version {VERSION}. {_REMAKE}"
            )
        return Factors(
            _positive(content["carrier_khz"]),
            _coupon(content["coupon"]),
            tuple(_scale(scale) for scale in content["scales"]),
        )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: not a whole factor file ({cause}). {_REMAKE}") from error


def _coupon(stored: dict[str, Any]) -> Coupon:
    directions_deg = tuple(int(angle) for angle in stored["directions_deg"])
    if not directions_deg:
        raise ValueError("the coupon has no direction")
    return Coupon(
        float(_array(stored["reference_c"], ())),
        _range(stored["range_c"]),
        directions_deg,
        _array(stored["coefficients"], (len(stored["coefficients"]), 5, 2)),
    )


def _scale(stored: dict[str, Any]) -> Scale:
    basis = Basis(_positive(stored["length_k"]), _positive(stored["spacing_k"], least=1))
    centres = len(basis.centres_c)
    regressions = {}
    for group in stored["groups"]:
        precision = _array(group["precision"], (centres, centres))
        np.linalg.cholesky(precision)  # Raises a ValueError unless it is positive definite.
        regressions[Group(int(group["stiffeners"]), int(group["direction_deg"]))] = Regression(
            _array(group["mean"], (centres, 2)),
            precision,
            _positive(group["a"]),
            _array(group["b"], (2,)),
        )
    range_c = None if stored["range_c"] is None else _range(stored["range_c"])
    return Scale(str(stored["name"]), basis, regressions, range_c)


def _array(stored: Any, shape: tuple[int, ...]) -> FloatArray:
    array = np.array(stored, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"expected finite numbers of shape {shape}")
    return array


def _range(stored: Any) -> tuple[float, float]:
    low, high = sorted(_array(stored, (2,)).tolist())
    return low, high


def _positive(stored: Any, least: float = 1e-3) -> float:
    if (value := float(_array(stored, ()))) < least:
        raise ValueError(f"{value:g} is below {least:g}")
    return value
