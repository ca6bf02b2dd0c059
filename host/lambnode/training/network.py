"""Trains the sigmoid network, and quantises it for the firmware.

With about 140 weights, Levenberg-Marquardt needs tens of steps where gradient descent needs
thousands.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.linalg.blas import ssyrk
from threadpoolctl import threadpool_limits

from lambfw.network import ONE, SIGMOID_CELLS, SIGMOID_REACH, WEIGHT_BIAS
from lambnode.arrays import FloatArray

Layers = list[NDArray[np.floating]]
"""Each of shape (neurons, inputs + 1), with the offset last."""

_INPUT_REACH = 16383


def plate_outputs(positions_mm: ArrayLike, plate_mm: ArrayLike) -> FloatArray:
    """The outputs that stand for positions: 0.2 to 0.7 spans the plate."""
    return 0.2 + 0.5 * np.asarray(positions_mm) / np.asarray(plate_mm)


def plate_positions_mm(outputs: ArrayLike, plate_mm: ArrayLike) -> FloatArray:
    return (np.asarray(outputs) - 0.2) * 2 * np.asarray(plate_mm)


def _sigmoid(sums: NDArray[np.floating]) -> NDArray[np.floating]:
    return 0.5 + 0.5 * np.tanh(0.5 * sums)


def _activations(layers: Layers, inputs: NDArray[np.floating]) -> Layers:
    """The inputs and every layer's outputs, each of shape (width, rows)."""
    values = [inputs]
    for weights in layers:
        values.append(_sigmoid(weights[:, :-1] @ values[-1] + weights[:, -1:]))
    return values


@dataclass(frozen=True)
class FloatNetwork:
    """Features within `limit` of `centre` enter the layers as -1 to 1; others are clamped."""

    centre: FloatArray
    limit: FloatArray
    layers: Layers

    def predict(self, features: ArrayLike) -> FloatArray:
        """(rows, inputs) to (rows, outputs)."""
        inputs = np.clip((np.asarray(features) - self.centre) / self.limit, -1, 1)
        return _activations(self.layers, inputs.T)[-1].T.astype(float)

    def table(self) -> NDArray[np.int32]:
        """The argument of lambfw.network.Network."""
        sums = np.linspace(-SIGMOID_REACH, SIGMOID_REACH, SIGMOID_CELLS)
        cells = [np.minimum(np.rint(ONE * _sigmoid(sums)), ONE - 1)]
        widest = max(len(self.centre), *(len(weights) for weights in self.layers))
        cells.append(np.array([len(self.centre), len(self.layers), widest + widest % 2]))
        shifts = np.maximum(0, np.ceil(np.log2(self.limit)) - 16)
        gains = np.floor(_INPUT_REACH * 2**14 / np.ceil(self.limit / 2**shifts))
        cells.append(np.column_stack([self.centre, self.limit, shifts, gains]).ravel())
        for depth, layer in enumerate(self.layers):
            # The firmware's activations are never negative: its inputs centre on ONE / 2.
            weights = layer[:, :-1] / (
                gains * self.limit / 2 ** (shifts + 14) if depth == 0 else ONE
            )
            offsets = layer[:, -1] - (weights.sum(axis=1) * ONE / 2 if depth == 0 else 0)
            cells.append(_quantised_layer(weights, offsets))
        return np.concatenate(cells).astype(np.int32)


def _quantised_layer(weights: FloatArray, offsets: FloatArray) -> FloatArray:
    """The finest scale at which no inputs, in any order, take a partial sum to 2**30."""
    weights = np.pad(weights, ((0, 0), (0, weights.shape[1] % 2)))
    for shift in range(24, -1, -1):
        scale = 2.0 ** (12 + shift)
        whole = np.rint(weights * scale)
        # The offset takes up the weights' rounding at mid-scale inputs, and rounds the shift.
        start = np.rint(offsets * scale + (weights * scale - whole).sum(axis=1) * ONE / 2)
        start += 2**shift // 2
        highest = start + ONE * whole.clip(min=0).sum(axis=1)
        lowest = start + ONE * whole.clip(max=0).sum(axis=1)
        if max(highest.max(), -lowest.min()) < 2**30 and np.abs(whole).max() < WEIGHT_BIAS // 2:
            rows = np.column_stack([start + 2**30, whole + WEIGHT_BIAS])
            return np.concatenate([[len(rows), shift], rows.ravel()])
    raise ValueError("the network's weights are too large to quantise")


class _Fit:
    """One start of Levenberg-Marquardt on the mean squared error plus weight decay."""

    def __init__(
        self, layers: Layers, inputs: FloatArray, targets: FloatArray, decay: float
    ) -> None:
        self.shapes = [weights.shape for weights in layers]
        self.flat = np.concatenate([weights.ravel() for weights in layers])
        # Single precision halves the cost of the normal equations; the damping covers its error.
        self.inputs = np.ascontiguousarray(inputs.T, np.float32)
        self.targets = np.ascontiguousarray(targets.T, np.float32)
        self.penalty = decay * targets.size
        self.damping = 1e-4 * targets.size
        self.loss, self.values = self._evaluate(self.flat)

    def layers(self, flat: FloatArray) -> Layers:
        ends = np.cumsum([rows * columns for rows, columns in self.shapes])
        parts = np.split(flat.astype(np.float32), ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def _evaluate(self, flat: FloatArray) -> tuple[float, Layers]:
        values = _activations(self.layers(flat), self.inputs)
        errors = (values[-1] - self.targets).ravel()
        return float(errors @ errors) + self.penalty * float(flat @ flat), values

    def _jacobian(self) -> NDArray[np.float32]:
        """Shape (weights, outputs * rows)."""
        outputs, rows = self.targets.shape
        jacobian = np.empty((len(self.flat), outputs, rows), np.float32)
        slope = np.eye(outputs, dtype=np.float32)[:, :, None]
        end = len(self.flat)
        for depth, weights in reversed(list(enumerate(self.layers(self.flat)))):
            slope = slope * (self.values[depth + 1] * (1 - self.values[depth + 1]))[:, None]
            block = jacobian[end - weights.size : end].reshape(*weights.shape, outputs, rows)
            np.multiply(slope[:, None], self.values[depth][None, :, None], out=block[:, :-1])
            block[:, -1] = slope
            end -= weights.size
            if depth:
                slope = np.tensordot(weights[:, :-1].T, slope, 1)
        return jacobian.reshape(len(self.flat), -1)

    def descend(self, steps: int, tolerance: float) -> None:
        """Stops early once ten steps have gained less than that fraction of the loss."""
        history = []
        for _ in range(steps):
            history.append(self.loss)
            if len(history) > 10 and self.loss > (1 - tolerance) * history[-11]:
                return
            jacobian = self._jacobian()
            curvature = ssyrk(1.0, jacobian.T, trans=1).astype(float)
            gradient = (
                jacobian @ (self.values[-1] - self.targets).ravel() + self.penalty * self.flat
            )
            if not any(self._try(curvature, gradient) for _ in range(12)):
                return

    def _try(self, curvature: FloatArray, gradient: FloatArray) -> bool:
        damped = curvature + (self.damping + self.penalty) * np.eye(len(gradient))
        try:
            step = cho_solve(cho_factor(damped, check_finite=False), gradient, check_finite=False)
        except LinAlgError:
            step = np.zeros_like(gradient)
        loss, values = self._evaluate(self.flat - step)
        if not loss < self.loss:
            self.damping *= 4
            return False
        self.flat, self.loss, self.values = self.flat - step, loss, values
        self.damping /= 3
        return True


def train_network(
    inputs: ArrayLike,
    targets: ArrayLike,
    hidden: tuple[int, ...] = (8,),
    seed: int = 0,
    *,
    scales: ArrayLike | None = None,
    least_limit: ArrayLike = 1,
    starts: int = 3,
    steps: int = 100,
    decay: float = 1e-8,
    tolerance: float = 0.01,
) -> FloatNetwork:
    """Fit (rows, inputs) features, in the node's integer units, to (rows, outputs) in 0 to 1.

    Training sees each feature less its mean over `scales`, by default its own spread. The trained
    range is twice the features' own, and at least `least_limit` either side.
    """
    features, wanted = np.asarray(inputs, float), np.asarray(targets, float)
    lowest, highest, mean = features.min(axis=0), features.max(axis=0), features.mean(axis=0)
    centre = np.rint((lowest + highest) / 2)
    limit = np.ceil(np.maximum(highest - lowest, least_limit))
    scale = np.broadcast_to(features.std(axis=0) if scales is None else scales, centre.shape)
    # A constant feature, such as the frequency of a one-carrier set, gets no weight at all.
    gain = np.divide(1, scale, out=np.zeros_like(centre), where=highest > lowest)

    rng = np.random.default_rng(seed)
    sizes = (features.shape[1], *hidden, wanted.shape[1])
    fits = []
    # On matrices this small, NumPy's and SciPy's thread pools only fight: 15 times slower.
    with threadpool_limits(1):
        for _ in range(starts):
            layers: Layers = [
                rng.normal(0, narrow**-0.5, (wide, narrow + 1)) for narrow, wide in pairwise(sizes)
            ]
            fits.append(_Fit(layers, (features - mean) * gain, wanted, decay))
            fits[-1].descend(steps // 5 if starts > 1 else 0, tolerance)
        best = min(fits, key=lambda fit: fit.loss)
        best.descend(steps, tolerance)

    first, *rest = (weights.astype(float) for weights in best.layers(best.flat))
    weights = first[:, :-1] * gain
    first = np.column_stack([weights * limit, first[:, -1] + weights @ (centre - mean)])
    return FloatNetwork(centre, limit, [first, *rest])
