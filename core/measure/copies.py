"""Tells copies of a row from rows that are equal by chance.

A copy is no new evidence, and a held-out row whose copy is trained on hides overfitting. So copies
become one row with their summed weight. Ties in discrete or rounded data are real, and stay apart.
"""

import math

import numpy as np

from semidual.core.arrays import Array, blocks
from semidual.core.measure.measure import Measure

FEWEST_DISTINCT = 20  # With fewer distinct rows, a table is categorical and every tie is real.
CHANCE_FACTOR = 10  # A row may be this many times as common as its columns' ties predict.
ATOM_FACTOR = 10  # A row that is this many times as common as the other repeated ones is an atom.


def without_copies(measure: Measure) -> tuple[np.ndarray, Array]:
    """The independent rows' indices and weights, in an order that depends on their values alone."""
    order, starts = _equal_rows(measure)
    counts = np.diff(starts, append=len(order))
    merged = np.repeat(_copies_per_row(measure.points, order[starts], counts), counts)
    position_in_run = np.arange(len(order)) - np.repeat(starts, counts)
    firsts = np.flatnonzero(position_in_run % merged == 0)
    weights = np.add.reduceat(measure.weights[order], firsts)
    return order[firsts], weights / weights.max()


def count_copies(points: Array) -> int:
    return len(points) - len(without_copies(Measure.of(points))[0])


def _equal_rows(measure: Measure) -> tuple[np.ndarray, np.ndarray]:
    """An order in which equal rows are neighbours, and where each run of them starts."""
    points = measure.points
    low, high = points.min(axis=0), points.max(axis=0)
    axis = np.random.default_rng(0).uniform(1, 2, measure.dim) / np.where(high > low, high - low, 1)
    # Unlike a matrix product, einsum rounds every row alike.
    keys = np.concatenate([np.einsum("ij,j->i", part - low, axis) for part in blocks(points)])
    order = np.lexsort([measure.weights, keys])
    repeats = np.concatenate([[False], np.diff(keys[order]) == 0])
    for suspects in blocks(np.flatnonzero(repeats)):
        repeats[suspects] = (points[order[suspects]] == points[order[suspects - 1]]).all(axis=1)
    return order, np.flatnonzero(~repeats)


def _copies_per_row(points: Array, distinct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each distinct row, how many of its occurrences make one observation."""
    if len(distinct) < FEWEST_DISTINCT:
        return np.ones_like(counts)
    tables = np.gcd.reduce(counts)  # How often the whole table was repeated.
    copies: np.ndarray = np.full_like(counts, tables)
    counts = counts // tables
    # Copying repeats many rows. One row that stands out, such as all zeros, is a common value.
    atoms = counts > ATOM_FACTOR * np.sort(counts)[-FEWEST_DISTINCT]
    suspects = np.flatnonzero((counts > 1) & ~atoms)
    if len(suspects):
        by_chance = counts.sum() * _tie_probability(points, distinct[suspects])
        copied = suspects[counts[suspects] > CHANCE_FACTOR * by_chance]
        copies[copied] *= counts[copied]
    return copies


def _tie_probability(points: Array, rows: np.ndarray) -> Array:
    """The chance that another row equals each of these, from how common their values are.

    Columns depend on each other, so only the rarer half of a row's values count as independent.
    """
    shares = np.empty((len(rows), points.shape[1]), np.float32)
    for j, column in enumerate(points.T):
        values, counts = np.unique(column, return_counts=True)
        shares[:, j] = counts[np.searchsorted(values, column[rows])] / len(column)
    shares.sort(axis=1)
    probability: Array = shares[:, : max(math.ceil(points.shape[1] / 2), 2)].prod(1, np.float64)
    return probability
