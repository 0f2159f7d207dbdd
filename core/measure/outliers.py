"""Cells so far from the rest of their column that they would decide its mean and spread.

If the other sample reaches far too, they are a heavy tail or a rare population, and no outliers.
Drawing them in on one side only would then teach the map a huge gain.
"""

import math
from typing import NamedTuple

import numpy as np

from semidual.core.arrays import Array

MOST_OUTLIERS = 5  # At each end of a column, and one in a hundred rows. More are a population.
FAR = 3  # The gap to the next value, in ranges of the rest.
ORDINARY = 5  # Widths of its bulk, within which the other sample must end.
BULK = (0.05, 0.95)


class _End(NamedTuple):
    """One end of a column. `fence` is its last value that stands apart by no wide gap."""

    extreme: float
    fence: float
    reach: float


def fences(source: Array, target: Array) -> Array:
    """For each sample, each column's least and then its greatest value that is no outlier."""
    found = np.empty((2, 2, source.shape[1]))
    for j in range(source.shape[1]):
        for end, pair in enumerate(zip(_ends(source[:, j]), _ends(target[:, j]), strict=True)):
            for side, (own, other) in enumerate([pair, pair[::-1]]):
                found[side, end, j] = own.fence if other.reach < ORDINARY else own.extreme
    return found


def _ends(column: Array) -> list[_End]:
    values, most = np.sort(column), min(math.ceil(len(column) / 100), MOST_OUTLIERS)
    low, middle, high = (values[int(level * len(values))] for level in (BULK[0], 0.5, BULK[1]))
    rest, ends = values[-most - 1] - values[most], []
    for inwards in (values[: most + 1], values[::-1][: most + 1]):
        gaps = np.flatnonzero(np.abs(np.diff(inwards)) > (FAR * rest or np.inf))
        reach = abs(inwards[0] - middle) / (high - low) if high > low else np.inf
        ends.append(_End(inwards[0], inwards[gaps[-1] + 1 if len(gaps) else 0], reach))
    return ends
