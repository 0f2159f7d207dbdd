"""The best affine map: a shift, or a linear map whose correlations may be shrunk."""

import math
from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.recipe import Estimator
from semidual.core.solver.coordinates import Coordinates, Moments
from semidual.core.solver.scores import SemiDual

FOLDS = 5
MOST_ROWS = 20_000
MOST_COLUMNS = 512


@dataclass(frozen=True)
class ClosedForm:
    estimator: Estimator
    shrinkage: float = 0

    def coordinates(self, p: Moments, q: Moments) -> Coordinates:
        """Coordinates in which this map is the identity."""
        if self.estimator == "mean_shift":
            return Coordinates.centred(p.mean, q.mean)
        return Coordinates.balanced(p.shrunk(self.shrinkage), q.shrunk(self.shrinkage))


MEAN_SHIFT, LINEAR = ClosedForm("mean_shift"), ClosedForm("linear")
SIMPLEST_FIRST = [MEAN_SHIFT, *(ClosedForm("linear", s) for s in (1, 0.6, 0.3, 0.1, 0.02)), LINEAR]


def best_closed_form(x: Array, y: Array) -> ClosedForm:
    """Choose by cross-validation on shuffled rows.

    The semi-dual value hardly sees a narrow column, so the choice is made again with every
    column on one scale, and the more flexible answer stands.
    """
    varies_in_x, varies_in_y = np.ptp(x, axis=0) > 0, np.ptp(y, axis=0) > 0
    # No shift turns a constant column into a varying one, or the reverse.
    candidates = SIMPLEST_FIRST[int(np.any(varies_in_x != varies_in_y)) :]
    columns = np.flatnonzero(varies_in_x & varies_in_y)
    if not len(columns):
        return candidates[0]
    # What matters is the number of rows for each column, so a wide table is thinned in both.
    stride = math.ceil(len(columns) / MOST_COLUMNS)
    x, y = (cloud[: max(len(cloud) // stride, 50), columns[::stride]] for cloud in (x, y))
    spread = np.hypot(x.std(axis=0), y.std(axis=0))
    views = [(x[:, spread > 0] / spread[spread > 0], y[:, spread > 0] / spread[spread > 0])]
    if spread.max() >= 3 * spread.min():
        wide = spread > spread.max() / 1000
        views.append((x[:, wide] / spread.max(), y[:, wide] / spread.max()))
    return candidates[max(_cross_validated(*view, candidates) for view in views)]


def _cross_validated(x: Array, y: Array, candidates: list[ClosedForm]) -> int:
    """The candidate with the lowest held-out value, unless a plainer one is within its noise."""
    values: list[list[list[Array]]] = [[[], []] for _ in candidates]
    for folds in zip(*(np.array_split(np.arange(len(c)), FOLDS) for c in (x, y)), strict=True):
        p, q = (Moments.of(np.delete(c, fold, 0)) for c, fold in zip((x, y), folds, strict=True))
        for candidate, (of_x, of_y) in zip(candidates, values, strict=True):
            coordinates = candidate.coordinates(p, q)
            of_x.append(_potential(coordinates.source.encode(x[folds[0]]), coordinates.scale))
            of_y.append(_potential(coordinates.target.encode(y[folds[1]]), coordinates.scale))
    scores = [SemiDual(np.concatenate(of_x), np.concatenate(of_y)) for of_x, of_y in values]
    lowest = min(range(len(scores)), key=lambda index: scores[index].value)
    if candidates[0] == MEAN_SHIFT and scores[0].excess_over(scores[lowest]) <= 1.5:
        return 0
    return len(scores) - 1 if scores[-1].excess_over(scores[lowest]) <= 3 else lowest


def _potential(codes: Array, scale: float) -> Array:
    squares: Array = np.vecdot(codes, codes)
    return squares * (scale**2 / 2)
