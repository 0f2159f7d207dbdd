"""Cells so far from the rest of their column that they would decide its mean and spread."""

import math

import numpy as np

from semidual.core.arrays import Array

MOST_OUTLIERS = 5  # At each end of a column, and one in a hundred rows. More are a population.
FAR = 3  # The gap to the next value, in ranges of the rest.


def fences(points: Array) -> tuple[Array, Array]:
    """Each column's least and greatest value that is no outlier."""
    most = min(math.ceil(len(points) / 100), MOST_OUTLIERS)
    low, high = np.empty((2, points.shape[1]))
    for j, column in enumerate(points.T):
        values = np.sort(column)
        lowest, highest = values[: most + 1], values[: -most - 2 : -1]
        far = FAR * (highest[-1] - lowest[-1]) or np.inf
        low[j], high[j] = _innermost(lowest, far), _innermost(highest, far)
    return low, high


def _innermost(ends: Array, far: float) -> float:
    """Of values that run inwards, the first after the last wide gap."""
    gaps = np.flatnonzero(np.abs(np.diff(ends)) > far)
    return float(ends[gaps[-1] + 1 if len(gaps) else 0])
