"""The second paper's test: a Mahalanobis distance on the mean and spread of the damage indices."""


def _root(value: int) -> int:
    """Of an integer of any size, rounded down."""
    if value < 1:
        return 0
    guess = 1
    while guess * guess < value:
        guess <<= 3
    while guess * guess > value:
        guess = (guess + value // guess) >> 1
    return guess


def mean_and_spread(values: "list[int]") -> "tuple[int, int]":
    """Under three values have no spread to speak of."""
    mean = sum(values) // len(values)
    if len(values) < 3:
        return mean, 0
    return mean, _root(sum([(value - mean) ** 2 for value in values]) // (len(values) - 1))


def distance_milli(mean: int, spread: int, reference: dict, margin: int) -> int:
    """In thousandths. Indices are in millionths, less each path's healthy mean.

    The margin widens the healthy scatter so that a rise of that much alone reaches the threshold.
    Only a rise counts: a record that matches better than the healthy ones did is healthy.
    """
    widening = (1000 * margin // reference["threshold_milli"]) ** 2 + 1
    of_mean, joint, of_spread = reference["covariance"]
    of_mean += widening
    of_spread += widening
    mean, spread = max(mean, 0), max(spread - reference["spread"], 0)
    square = mean * mean * of_spread - 2 * mean * spread * joint + spread * spread * of_mean
    return _root(1000000 * square // (of_mean * of_spread - joint * joint))
