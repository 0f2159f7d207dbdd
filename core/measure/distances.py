"""How far apart two measures are, and how good a potential is between them."""

from dataclasses import dataclass, replace

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure


@dataclass(frozen=True)
class SemiDual:
    """A potential at some source rows, and its conjugate at some target rows.

    The sum of the two means is least for the optimal potential, and exceeds that by about half
    the map's squared error. So potentials can be ranked on the same held-out rows.
    """

    source: Array
    target: Array
    rows: tuple[Measure, Measure]

    @property
    def value(self) -> float:
        x, y = self.rows
        return float(x.probabilities @ self.source + y.probabilities @ self.target)

    def plus(self, penalty: float) -> "SemiDual":
        return replace(self, source=self.source + penalty)

    def excess_over(self, other: "SemiDual") -> float:
        """How much worse this is than `other`, in standard errors of the paired difference."""
        x, y = self.rows
        variance = x.variance_of_mean(self.source - other.source)
        variance += y.variance_of_mean(self.target - other.target)
        return (self.value - other.value) / float(np.sqrt(variance) or 1e-300)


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


def mean_squared_error(measure: Measure, truth: Array) -> float:
    """Between a measure's points and their counterparts, row by row."""
    return float(measure.probabilities @ np.square(measure.points - truth).sum(axis=1))
