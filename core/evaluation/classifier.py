"""Whether two samples have the same joint shape: how often a classifier tells their rows apart.

Two classifiers try, and the better one counts. Nearest neighbours see clumps and curves, and a
quadratic discriminant sees correlations in many dimensions. Both work on normal scores, which give
every column the same say. They are scored on rows that they did not learn from, with each sample
counting half, so that chance is 50%.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from semidual.core.arrays import Array
from semidual.core.choices import Status
from semidual.core.measure.measure import Measure
from semidual.core.measure.strata import representatives

MARGIN = 0.6  # The accuracy that a match rules out.
NEGLIGIBLE = 0.52  # An accuracy that is no difference, however many rows.
CONFIDENCE, ALARM = 1.9, 2.4  # Standard errors. Each leaves about 2% of wrong calls, or fewer.
MOST_ROWS = 2000  # Of each of the four samples.
MOST_COLUMNS = 256
NEIGHBOURS = 15
SCORE_LEVELS = 32

Pair = tuple[Measure, Measure]


class Finding(NamedTuple):
    status: Status
    accuracy: float


def compare_jointly(learning: Pair, test: Pair) -> Finding:
    """The rows must be in random order."""
    count = min(*map(len, learning), MOST_ROWS)
    a, b = (representatives(measure[:MOST_ROWS], count) for measure in learning)
    x, y = (measure[:MOST_ROWS] for measure in test)
    a, b, rows = _normal_scores(np.vstack([a, b]), a, b, np.vstack([x.points, y.points]))
    weights = np.concatenate([x.probabilities, y.probabilities]) / 2
    is_first = np.arange(len(rows)) < len(x)
    accuracy = max(float(weights @ (f(a, b, rows) == is_first)) for f in (_neighbours, _quadratic))

    error = math.sqrt(weights @ weights) / 2
    if accuracy > max(0.5 + ALARM * error, NEGLIGIBLE):
        return Finding("differs", accuracy)
    matches = max(accuracy, 0.5) + CONFIDENCE * error < MARGIN
    return Finding("matches" if matches else "undecided", accuracy)


def _normal_scores(pooled: Array, *arrays: Array) -> list[Array]:
    """Of a wide table, only the first principal components are kept."""
    levels = (np.arange(SCORE_LEVELS) + 0.5) / SCORE_LEVELS
    knots, scored = np.quantile(pooled, levels, axis=0).T, [np.empty(a.shape) for a in arrays]
    for j, column in enumerate(knots):
        values, ties = np.unique(column, return_inverse=True)
        scores = np.bincount(ties, ndtri(levels)) / np.bincount(ties)
        for array, out in zip(arrays, scored, strict=True):
            out[:, j] = np.interp(array[:, j], values, scores)
    if len(knots) <= MOST_COLUMNS:
        return scored
    axes = np.linalg.eigh(sum(part.T @ part for part in scored[:2]))[1][:, -MOST_COLUMNS:]
    return [part @ axes for part in scored]


def _neighbours(a: Array, b: Array, rows: Array) -> np.ndarray:
    """Whether each row's nearest rows of `a` are nearer than its nearest rows of `b`."""
    k = min(NEIGHBOURS, len(a)) // 2

    def reach(sample: Array) -> Array:
        squares = (np.vecdot(sample, sample) - 2 * rows @ sample.T).astype(np.float32)
        return np.asarray(np.partition(squares, k, axis=1)[:, k])

    return reach(a) < reach(b)


def _quadratic(a: Array, b: Array, rows: Array) -> np.ndarray:
    """Whether each row is likelier under a Gaussian fitted to `a` than under one fitted to `b`."""
    dim = a.shape[1]

    def misfit(sample: Array) -> Array:
        covariance = np.cov(sample.T).reshape(dim, dim) + dim / len(sample) * np.eye(dim)
        centred = rows - sample.mean(axis=0)
        squares = np.vecdot(centred, np.linalg.solve(covariance, centred.T).T)
        return np.asarray(squares + np.linalg.slogdet(covariance)[1])

    return misfit(a) < misfit(b)
