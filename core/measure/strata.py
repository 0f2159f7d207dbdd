"""Orders of rows in which every stretch covers a measure evenly.

Median splits sort the rows into cells, and steps of the golden ratio then visit those in turn. Such
a batch has far less noise than a random one.
"""

import math

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure

SPLITS = 9  # They give 512 cells, one for each row of a large batch.
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def by_cell(points: np.ndarray) -> np.ndarray:
    """An order in which the rows of each cell are neighbours."""
    rng, ranks = np.random.default_rng(0), np.arange(len(points))
    order = ranks
    for level in range(SPLITS):
        along = (points @ rng.standard_normal(points.shape[1:], points.dtype))[order]
        cells = (ranks * 2**level // len(points)).astype(np.int16)
        ascending = along.argsort()
        order = order[ascending[cells[ascending].argsort(kind="stable")]]
    return order


def golden_order(count: int) -> np.ndarray:
    """The numbers below `count`, such that any few in a row are spread over the whole range."""
    return (np.arange(count) * GOLDEN_RATIO % 1).argsort().argsort()


def representatives(measure: Measure, count: int) -> Array:
    """`count` points of equal weight that stand for the measure."""
    ordered = measure[by_cell(measure.points)]
    levels = (np.arange(count) + GOLDEN_RATIO % 1) / count
    points: Array = ordered.points[np.searchsorted(ordered.probabilities.cumsum(), levels)]
    return points
