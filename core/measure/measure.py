"""A discrete measure: points, each with a weight."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semidual.core.arrays import Array, blocks


@dataclass(frozen=True)
class Moments:
    mean: Array
    covariance: Array

    def shrunk(self, shrinkage: float) -> "Moments":
        """With every correlation multiplied by 1 − shrinkage."""
        diagonal = np.diag(self.covariance.diagonal())
        return Moments(self.mean, (1 - shrinkage) * self.covariance + shrinkage * diagonal)


@dataclass(frozen=True, eq=False)
class Measure:
    """One row for each point. The weights are positive, and only their ratios matter."""

    points: Array
    weights: Array

    @staticmethod
    def of(points: Array, weights: Array | None = None) -> "Measure":
        return Measure(points, np.ones(len(points)) if weights is None else weights / weights.max())

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | np.ndarray) -> "Measure":
        return Measure(self.points[rows], self.weights[rows])

    def pushed(self, function: Callable[[Array], Array]) -> "Measure":
        """The push-forward: the same weights on other points."""
        return Measure(function(self.points), self.weights)

    def reweighted(self, factors: Array) -> "Measure":
        return Measure(self.points, self.weights * factors)

    @property
    def dim(self) -> int:
        return int(self.points.shape[1])

    @cached_property
    def probabilities(self) -> Array:
        return self.weights / float(self.weights.sum())

    @cached_property
    def effective_size(self) -> float:
        """Kish's (Σw)² / Σw²: how many rows of equal weight would be as much evidence."""
        weights = self.weights / self.weights.max()
        return float(weights.sum() ** 2 / np.square(weights).sum())

    @cached_property
    def mean(self) -> Array:
        # Measuring from a data point keeps a constant column's variance at exactly zero.
        origin: Array = self.points[0]
        return origin + sum(p @ (x - origin) for x, p in self._blocks())

    @cached_property
    def variances(self) -> Array:
        return np.asarray(sum(p @ np.square(x - self.mean) for x, p in self._blocks()))

    @cached_property
    def moments(self) -> Moments:
        roots = ((x - self.mean) * np.sqrt(p)[:, None] for x, p in self._blocks())
        return Moments(self.mean, np.asarray(sum(root.T @ root for root in roots)))

    def variance_of_mean(self, values: Array) -> float:
        """The sampling variance of the weighted mean of one value for each row."""
        deviations = values - self.probabilities @ values
        return float(np.square(self.probabilities * deviations).sum())

    def quantiles(self, levels: Array) -> Array:
        """Each column's quantile function, with one row for each level in [0, 1)."""
        if np.ptp(self.weights) == 0:  # A plain sort is several times faster.
            return np.sort(self.points.T)[:, (levels * len(self)).astype(int)].T
        return np.quantile(self.points, levels, 0, weights=self.weights, method="inverted_cdf")

    def _blocks(self) -> "zip[tuple[Array, Array]]":
        return zip(blocks(self.points), blocks(self.probabilities), strict=True)
