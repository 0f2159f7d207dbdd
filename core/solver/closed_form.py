"""The best affine map: a shift, or a linear map whose correlations may be shrunk."""

from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.recipe import Estimator
from semidual.core.solver.coordinates import Coordinates, Moments
from semidual.core.solver.scores import SemiDual

FOLDS = 5
MOST_ROWS = 20_000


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
    spread = np.hypot(*(np.sqrt(Moments.of(cloud).covariance.diagonal()) for cloud in (x, y)))
    varying = (np.ptp(x, axis=0) > 0) & (np.ptp(y, axis=0) > 0)
    if np.any((np.ptp(x, axis=0) > 0) != (np.ptp(y, axis=0) > 0)):
        candidates = SIMPLEST_FIRST[1:]  # No shift turns a constant column into a varying one.
    else:
        candidates = SIMPLEST_FIRST
    if not varying.any():
        return candidates[0]
    x, y, spread = x[:, varying], y[:, varying], spread[varying]
    units = [spread] if spread.max() < 3 * spread.min() else [spread, spread.max()]
    return candidates[max(_cross_validated(x / unit, y / unit, candidates) for unit in units)]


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
