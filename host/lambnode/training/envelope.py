"""Trains the first paper's network on the firmware's own envelope features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.sparse.csgraph import connected_components

from lambfw.envelope_method import temperature_feature
from lambfw.network import ONE, Network
from lambnode.arrays import BoolArray, FloatArray, IntArray
from lambnode.errors import InputError
from lambnode.measurement import Pair
from lambnode.model import StoredModel, assemble
from lambnode.training.examples import Examples, FeatureReader, usable_examples
from lambnode.training.guard import fit_guard
from lambnode.training.network import FloatNetwork, plate_outputs, plate_positions_mm, train_network
from lambnode.training.source import Source

STRAIGHT_PATHS = tuple((f"T{number}", f"T{number + 6}") for number in range(1, 7))
MOST_DEFAULT_PATHS = 12
TEMPERATURE_MARGIN_MC = 2000
CLUSTER_MM = 25
_ROWS = 1200


@dataclass(frozen=True)
class EnvelopeOptions:
    features_per_path: int = 2
    """2, 3 or 4 of max, tmax, fwhm and tof: 14, 20 or 26 inputs on six paths."""
    hidden: tuple[int, ...] = (8,)
    scaling: Literal["auto", "fixed"] = "auto"
    noise: float = 0.005
    """Of the augmentation, as a fraction of each feature's spread."""
    folds: int = 3
    """For the error on held-out positions; 0 skips it."""


def default_paths(source: Source) -> tuple[Pair, ...]:
    """The paper's six where the plate has them; else all, or the longest if there are many."""
    recorded, places = source.first.pairs, source.layout.transducers_mm
    source.checked(recorded)
    both_ways = {*recorded, *(pair[::-1] for pair in recorded)}
    if len(places) == 12 and both_ways >= set(STRAIGHT_PATHS):
        return STRAIGHT_PATHS
    longest = sorted(recorded, key=lambda pair: -math.dist(places[pair[0]], places[pair[1]]))
    return tuple(pair for pair in recorded if pair in longest[:MOST_DEFAULT_PATHS])


def clusters(positions_mm: FloatArray) -> IntArray:
    """A number for each position. Neighbours share one, since they would give each other away."""
    places, inverse = np.unique(positions_mm, axis=0, return_inverse=True)
    near = np.linalg.norm(places[:, None] - places, axis=2) <= CLUSTER_MM
    return connected_components(near)[1][inverse]


def fit_examples(
    examples: Examples,
    plate_mm: tuple[float, float] | None,
    options: EnvelopeOptions,
    least_limit: FloatArray,
    seed: int,
    attempts: int = 4,
) -> FloatNetwork:
    """Without a plate, every damage trains toward the centre."""
    places = plate_outputs(examples.positions_mm, plate_mm) if plate_mm else np.full(2, 0.45)
    targets = np.where(examples.damaged[:, None], places, 0)
    # Each position counts alike, however few records it has; the healthy state counts a quarter.
    kinds, kind, counts = np.unique(targets, axis=0, return_inverse=True, return_counts=True)
    shares = np.where(kinds.any(axis=1), 1, max(1, (len(kinds) - 1) / 3))
    copies = np.ceil(_ROWS * shares / shares.sum() / counts).astype(int)[kind]

    features = examples.features
    spread = features.std(axis=0)
    scales = spread.copy()
    if options.scaling == "fixed":
        for first in range(2, 2 + options.features_per_path):
            kind_columns = slice(first, None, options.features_per_path)
            scales[kind_columns] = np.sqrt(np.mean(spread[kind_columns] ** 2))

    # Least squares does not mind a few wrong states, so those records get more weight next time.
    rng, tried = np.random.default_rng(seed), []
    for _ in range(attempts):
        rows = np.repeat(np.arange(len(targets)), copies)
        noise = options.noise * spread * rng.normal(size=(len(rows), len(spread)))
        network = train_network(
            features[rows] + noise,
            targets[rows],
            options.hidden,
            int(rng.integers(2**31)),
            scales=scales,
            least_limit=least_limit,
            starts=6,
            steps=300,
            decay=2e-8,
            # Learning by heart needs every row.
            sample=100,
        )
        wrong = ~_right_states(quantised_outputs(network, features), examples.damaged)
        tried.append((wrong.sum(), network))
        if not wrong.any():
            break
        copies += wrong * (_ROWS // 10 // max(wrong.sum(), 10))
    return min(tried, key=lambda attempt: attempt[0])[1]


def _right_states(outputs: FloatArray, damaged: BoolArray) -> BoolArray:
    placed = ((outputs >= 0.2) & (outputs <= 0.7)).all(axis=1)
    return np.where(damaged, placed, np.hypot(*outputs.T) < 0.05)


def quantised_outputs(network: FloatNetwork, features: FloatArray) -> FloatArray:
    """What the firmware's network gives, from 0 to 1."""
    node: Any = Network(network.table())  # type: ignore[arg-type]
    cells = np.frombuffer(node.cells, np.int32)
    outputs = np.empty((len(features), 2))
    for row, out in zip(features, outputs, strict=True):
        cells[: len(row)] = row
        node.run()
        out[:] = cells[:2] / ONE
    return outputs


def _errors_mm(
    network: FloatNetwork, examples: Examples, plate_mm: tuple[float, float]
) -> FloatArray:
    found_mm = plate_positions_mm(quantised_outputs(network, examples.features), plate_mm)
    return np.linalg.norm(found_mm - examples.positions_mm, axis=1)[examples.damaged]


def _held_out_errors_mm(
    examples: Examples,
    plate_mm: tuple[float, float],
    options: EnvelopeOptions,
    least_limit: FloatArray,
    seed: int,
) -> FloatArray:
    cluster = np.full(len(examples.damaged), -1)
    cluster[examples.damaged] = clusters(examples.positions_mm[examples.damaged])
    folds = min(options.folds, cluster.max() + 1)
    errors_mm: list[FloatArray] = [np.empty(0)]
    for fold in range(folds if folds > 1 else 0):
        held = examples.damaged & (cluster % folds == fold)
        network = fit_examples(examples[~held], plate_mm, options, least_limit, seed, 1)
        errors_mm.append(_errors_mm(network, examples[held], plate_mm))
    return np.concatenate(errors_mm)


def train_envelope(
    source: Source,
    options: EnvelopeOptions = EnvelopeOptions(),
    *,
    paths: Sequence[Pair] | None = None,
    seed: int = 0,
    demo: bool = False,
) -> StoredModel:
    pairs = source.checked(paths or default_paths(source))
    per_path = options.features_per_path
    # The largest trace reads about 2**20, which leaves the node's 30 bits room either way.
    volt_exponent = math.frexp(np.ptp(source.first.traces_v, axis=1).max())[1] - 20
    read = source.on_shared_band(partial(FeatureReader, pairs, per_path, volt_exponent), pairs)
    examples, scans = usable_examples(read.results, per_path)
    band, left_out = read.band, len(read.results) - len(scans)
    features = examples.features

    plate_mm = source.layout.plate_mm
    positions_mm = examples.positions_mm[examples.damaged]
    if np.isnan(positions_mm).any():
        plate_mm = None
    if plate_mm and ((positions_mm < 0) | (positions_mm > plate_mm)).any():
        raise InputError(
            "A damage's position lies outside the plate. Check x_mm, y_mm and [plate]."
        )

    least_limit = np.full(features.shape[1], 256 * 250 / source.layout.carrier_khz / band.step_us)
    least_limit[0] = np.ptp(features[:, 0]) / 2 + 2 * TEMPERATURE_MARGIN_MC
    least_limit[2::per_path] = 0.1 * features[:, 2::per_path].mean(axis=0)
    network = fit_examples(examples, plate_mm, options, least_limit, seed)

    outputs = quantised_outputs(network, features)
    right = _right_states(outputs, examples.damaged)
    shape = "-".join(str(width) for width in (features.shape[1], *options.hidden, 2))
    summary = [
        f"Envelope method: a {shape} network on {', '.join('-'.join(pair) for pair in pairs)}.",
        f"Training records with the right state: {right.sum()} of {len(right)}.",
        *read.remarks,
    ]
    if left_out:
        summary.append(f"Left out, for a dead or clipped path or several damages: {left_out}.")
    figures: dict[str, float | None] = {}
    if plate_mm:
        held_mm = _held_out_errors_mm(examples, plate_mm, options, least_limit, seed)
        rounding_mm = np.linalg.norm((outputs - network.predict(features)) * 2 * plate_mm, axis=1)
        figures = {
            "quantisation_mm": float(rounding_mm[examples.damaged].mean()),
            "training_error_mm": float(_errors_mm(network, examples, plate_mm).mean()),
            "held_out_error_mm": float(held_mm.mean()) if len(held_mm) else None,
        }
        held = f"{held_mm.mean():.0f} mm" if len(held_mm) else "unknown"
        summary.append(
            f"Mean position error: {figures['training_error_mm']:.1f} mm on the training "
            f"positions, {held} on held-out positions. Expect the second for a new damage."
        )
    else:
        summary.append("Without a plate and every damage's position, it reports the state alone.")

    range_mc = None
    if features[:, 0].any():
        temperatures_mc = features[:, 0] - temperature_feature(0)
        range_mc = [
            int(temperatures_mc.min()) - TEMPERATURE_MARGIN_MC,
            int(temperatures_mc.max()) + TEMPERATURE_MARGIN_MC,
        ]
    healthy = [scan for scan, damaged in zip(scans, examples.damaged, strict=True) if not damaged]
    guard, healthy_envelopes = fit_guard(source.layout, pairs, band, healthy)
    settings = {
        "guard": guard,
        "method": "envelope",
        "features_per_path": per_path,
        "volt_exponent": volt_exponent,
        "temperature_range_mc": range_mc,
        "plate_dmm": plate_mm and [round(10 * side) for side in plate_mm],
    }
    tables = {
        "healthy_envelopes": healthy_envelopes,
        "network": network.table(),
        "least_max": (features[:, 2::per_path].min(axis=0) / 4).astype(np.int32),
    }
    return assemble(
        source.layout,
        pairs,
        band,
        settings,
        tables,
        working_bytes=tables["network"].nbytes
        + 16 * features.shape[1]
        + 2 * healthy_envelopes[0].nbytes
        + 6000,
        demo=demo,
        notes={
            "summary": summary,
            "figures": figures,
            "provenance": read.provenance(seed, positions_mm.tolist() if plate_mm else ()),
        },
    )
