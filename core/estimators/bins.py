"""Columns, cut into bins at fixed levels u, and how much chance moves those bins.

Sample quantiles err like a Brownian bridge. With s = dQ/du the spacing, and n rows,

    Cov(meanₖ, meanₗ) = sₖsₗ (min(uₖ, uₗ) − uₖuₗ) / n.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.distribution import Distribution
from semidual.core.measure.measure import Measure

FEWEST_BINS, MOST_BINS = 6, 48  # Between these, there are √(2N).
TAIL_FOCUS = 0.9  # How far the edges go from even towards Chebyshev's, which crowd the tails.


@dataclass(frozen=True)
class Grid:
    """The levels at which columns are cut."""

    edges: Array

    @staticmethod
    def for_rows(rows: float) -> "Grid":
        count = min(max(math.isqrt(round(2 * rows)), FEWEST_BINS), MOST_BINS)
        even = np.linspace(0, 1, count + 1)
        return Grid(TAIL_FOCUS * (1 - np.cos(np.pi * even)) / 2 + (1 - TAIL_FOCUS) * even)

    @cached_property
    def levels(self) -> Array:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.edges)

    @cached_property
    def scores(self) -> Array:
        """The bins' means for a standard Gaussian."""
        normal = NormalDist()
        densities = [0, *(normal.pdf(normal.inv_cdf(u)) for u in self.edges[1:-1]), 0]
        return np.asarray(-np.diff(densities) / self.widths)

    def mean(self, values: np.ndarray) -> Array:
        """Of each row, as a column vector."""
        return np.asarray(values @ self.widths[:, None])

    def spread(self, values: Array) -> Array:
        """The mean absolute deviation of each row, as a column vector."""
        return self.mean(np.abs(values - self.mean(values)))

    def bridge(self, spacings: Array, rows: float) -> Array:
        """The covariance of each column's bin means."""
        u = self.levels
        bridge = np.minimum.outer(u, u) - np.outer(u, u)
        # A mean varies less than a quantile. But s is measured too, from its bin's few rows.
        bridge += np.diag(u * (1 - u) / (self.widths * rows) - self.widths / 6)
        return np.asarray(spacings[:, :, None] * spacings[:, None] * bridge / rows)


@dataclass(frozen=True)
class Bins:
    """A row for each column: the mean of its quantile function in each bin, and its spacing."""

    grid: Grid
    means: Array
    spacings: Array
    rows: float

    @staticmethod
    def of(measure: Measure, grid: Grid) -> "Bins":
        means, spacings = np.empty((2, measure.dim, len(grid.widths)))
        for j in range(measure.dim):
            column = Distribution(measure, j)
            values, shares, levels = column.values, column.shares, column.levels
            origin = values[len(values) // 2]
            integrals = np.append(0, (shares * (values - origin)).cumsum())
            means[j] = origin + np.diff(np.interp(grid.edges, levels, integrals)) / grid.widths
            spacings[j] = (
                np.diff(np.interp(grid.edges, levels[1:] - shares / 2, values)) / grid.widths
            )
        # A spacing that is small by chance would be trusted too much, so its neighbours lift it.
        gaussian = np.exp(np.square(grid.scores) / 2)
        padded = np.pad(spacings / gaussian, [(0, 0), (1, 1)], "edge")
        smoothed = gaussian * (padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]) / 4
        spacings = np.maximum(spacings, smoothed)
        return Bins(grid, np.maximum.accumulate(means, axis=1), spacings, measure.effective_size)

    def __getitem__(self, columns: slice | np.ndarray) -> "Bins":
        return Bins(self.grid, self.means[columns], self.spacings[columns], self.rows)

    def unlike_gaussian(self) -> Array:
        """The share of each column's variance that a Gaussian's quantiles do not explain."""
        centred, scores = self.means - self.grid.mean(self.means), self.grid.scores
        explained = self.grid.mean(centred * scores) ** 2 / self.grid.mean(scores**2)
        return np.asarray(1 - explained / self.grid.mean(centred**2))[:, 0]
