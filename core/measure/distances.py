"""How far apart two measures are, and how good a potential is between them."""

from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure

PERMUTATIONS, PERMUTATION_DIRECTIONS = 8, 64


@dataclass(frozen=True)
class SemiDual:
    """A potential at some source rows, and its conjugate at some target rows.

    The sum of the two means is least for the optimal potential, and exceeds that by about half
    the map's squared error. So potentials can be ranked on the same held-out rows.
    """

    source: Array
    target: Array
    source_probabilities: Array
    target_probabilities: Array

    @property
    def value(self) -> float:
        return float(
            self.source_probabilities @ self.source + self.target_probabilities @ self.target
        )

    def plus(self, penalty: float) -> "SemiDual":
        return replace(self, source=self.source + penalty)

    def excess_over(self, other: "SemiDual") -> float:
        """How much worse this is than `other`, in standard errors of the paired difference."""
        variance = _variance_of_mean(self.source - other.source, self.source_probabilities)
        variance += _variance_of_mean(self.target - other.target, self.target_probabilities)
        return (self.value - other.value) / float(np.sqrt(variance) or 1e-300)


def _variance_of_mean(values: Array, probabilities: Array) -> float:
    return float(np.square(probabilities * (values - probabilities @ values)).sum())


def sliced_w2_squared(a: Measure, b: Measure, directions: int = 256) -> float:
    """The mean of W₂² over fixed random one-dimensional projections."""
    axes = np.random.default_rng(0).standard_normal((directions, a.dim))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    # With equal weights, both quantile functions are constant between these levels.
    levels = np.union1d(*(np.arange(len(measure) + 1) / len(measure) for measure in (a, b)))
    middles, origin = (levels[1:] + levels[:-1]) / 2, b.points[0]
    first, second = (
        measure.pushed(lambda points: (axes @ (points - origin).T).T).quantiles(middles)
        for measure in (a, b)
    )
    return float(np.mean(np.diff(levels) @ np.square(first - second)))


def mismatch(a: Measure, b: Measure) -> float:
    """The distance between two measures, over that between random halves of their union.

    For samples of one distribution it is about one, or a half once their moments are matched.
    """
    weights = np.concatenate([len(measure) * measure.probabilities for measure in (a, b)])
    union, rng = Measure(np.vstack([a.points, b.points]), weights), np.random.default_rng(0)
    shuffles = (union[rng.permutation(len(union))] for _ in range(PERMUTATIONS))
    chance = fmean(
        sliced_w2_squared(rows[: len(a)], rows[len(a) :], PERMUTATION_DIRECTIONS)
        for rows in shuffles
    )
    return sliced_w2_squared(a, b, PERMUTATION_DIRECTIONS) / (chance or 1)


def mean_squared_error(measure: Measure, truth: Array) -> float:
    """Between a measure's points and their counterparts, row by row."""
    return float(measure.probabilities @ np.square(measure.points - truth).sum(axis=1))
