"""The network as a MicroPython user would write it, with floats and lists."""

from math import exp


def predict(centre, limit, layers, features):
    """A neuron is its weights and its offset."""
    values = [min(1.0, max(-1.0, (x - c) / r)) for x, c, r in zip(features, centre, limit)]  # noqa: B905
    for neurons in layers:
        outputs = []
        for weights, total in neurons:
            for n in range(len(weights)):  # faster than zip
                total += weights[n] * values[n]
            outputs.append(1 / (1 + exp(-total)))
        values = outputs
    return values
