"""Affine maps: a shift, or the optimal map between Gaussians, whose correlations may be shrunk."""

import math
from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.maps.transport import Transport, shift, through
from semidual.core.measure.coordinates import Coordinates
from semidual.core.measure.distances import SemiDual
from semidual.core.measure.measure import Measure, Moments

FOLDS = 5
MOST_ROWS, MOST_COLUMNS, FEWEST_ROWS = 20_000, 512, 50  # That cross-validation looks at.
UNEVEN, NEGLIGIBLE = 3, 1000  # Ratios of the widest column's spread to another's.
# Standard errors by which the plain shift, or else the plain linear map, may trail the best.
SHIFT_MARGIN, LINEAR_MARGIN = 1.5, 3


@dataclass(frozen=True)
class Affine:
    """`shrinkage` multiplies every correlation by one minus itself. None leaves only a shift."""

    shrinkage: float | None

    def __call__(self, source: Measure, target: Measure) -> Transport:
        if self.shrinkage is None:
            return shift(target.mean - source.mean)
        return through(self.whitening(source.moments, target.moments))

    def whitening(self, p: Moments, q: Moments) -> Coordinates:
        """Coordinates in which this map is the identity."""
        if self.shrinkage is None:
            pooled = (p.covariance + q.covariance) / 2
            return Coordinates.whitening(Moments(p.mean, pooled), Moments(q.mean, pooled))
        return Coordinates.whitening(p.shrunk(self.shrinkage), q.shrunk(self.shrinkage))


MEAN_SHIFT, LINEAR = Affine(None), Affine(0)
SIMPLEST_FIRST = [MEAN_SHIFT, *map(Affine, (1, 0.6, 0.3, 0.1, 0.02)), LINEAR]


def best_affine(source: Measure, target: Measure) -> Affine:
    """Choose by cross-validation, on rows in random order.

    The semi-dual value hardly sees a narrow column, so the choice is made again with every
    column on one scale, and the more flexible answer stands.
    """
    pair = source[:MOST_ROWS], target[:MOST_ROWS]
    in_source, in_target = (measure.variances > 0 for measure in pair)
    # No shift turns a constant column into a varying one, or the reverse.
    candidates = SIMPLEST_FIRST[1:] if np.any(in_source != in_target) else SIMPLEST_FIRST
    columns = np.flatnonzero(in_source & in_target)
    # What matters is the number of rows for each column, so a wide table is thinned in both.
    stride = max(math.ceil(len(columns) / MOST_COLUMNS), 1)
    x, y = (measure[: max(len(measure) // stride, FEWEST_ROWS)] for measure in pair)
    spreads = np.sqrt(x.variances + y.variances)
    columns = np.intersect1d(columns[::stride], np.flatnonzero(spreads))
    if not len(columns):
        return candidates[0]

    def choice(kept: np.ndarray, units: Array | float) -> int:
        scaled = (measure.pushed(lambda points: points[:, kept] / units) for measure in (x, y))
        return _cross_validated(candidates, *scaled)

    spreads = spreads[columns]
    chosen, widest = choice(columns, spreads), spreads.max()
    if widest >= UNEVEN * spreads.min():
        chosen = max(chosen, choice(columns[spreads > widest / NEGLIGIBLE], widest))
    return candidates[chosen]


def _cross_validated(candidates: list[Affine], x: Measure, y: Measure) -> int:
    """The candidate with the lowest held-out value, unless a plainer one is within its noise."""
    at_x, at_y = np.empty((len(candidates), len(x))), np.empty((len(candidates), len(y)))
    for fold in range(FOLDS):
        of_x, of_y = (np.arange(len(measure)) % FOLDS == fold for measure in (x, y))
        p, q = x[~of_x].moments, y[~of_y].moments
        for k, candidate in enumerate(candidates):
            at_x[k, of_x], at_y[k, of_y] = _potentials(candidate, p, q, x[of_x], y[of_y])
    scores = [SemiDual(a, b, (x, y)) for a, b in zip(at_x, at_y, strict=True)]
    lowest = min(range(len(scores)), key=lambda k: scores[k].value)
    if candidates[0] == MEAN_SHIFT and scores[0].excess_over(scores[lowest]) <= SHIFT_MARGIN:
        return 0
    return len(scores) - 1 if scores[-1].excess_over(scores[lowest]) <= LINEAR_MARGIN else lowest


def _potentials(
    affine: Affine, p: Moments, q: Moments, x: Measure, y: Measure
) -> tuple[Array, Array]:
    """The map's potential at x and its conjugate at y, which are |·|² / 2 in its coordinates."""
    codes, scale = (x.points - p.mean, y.points - q.mean), 1.0
    if affine != MEAN_SHIFT:
        whitening = affine.whitening(p, q)
        codes = whitening.source.encode(x.points), whitening.target.encode(y.points)
        scale = whitening.scale
    at_x, at_y = (np.vecdot(rows, rows) * scale**2 / 2 for rows in codes)
    return at_x, at_y
