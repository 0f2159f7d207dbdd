"""Straight lines through log error against log size, with honest intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from semidual.core.arrays import Array

CONFIDENCE = 0.95
TINY = 1e-300
Interval = tuple[float, float]


def margin(variance: float, freedom: float) -> float:
    """Half of the t interval around an estimate with this variance."""
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variance))


def variances_of_means(cells: Sequence[Array], all_rows: Sequence[bool]) -> tuple[Array, Array]:
    """For the mean of each size's values over seeds: its variance, and the degrees of freedom.

    Where a size takes all of the rows, every seed gets the same draw, whose luck does not show
    between them. The variance at the other sizes stands in for it. No freedom means no estimate.
    """
    seeds, same = np.array([len(cell) for cell in cells]), np.array(all_rows, bool)
    spreads = np.array([cell.var(ddof=1) if len(cell) > 1 else 0.0 for cell in cells])
    variances, freedoms = spreads / np.maximum(seeds, 1), np.maximum(seeds - 1.0, 0)
    pooled = freedoms[~same].sum()
    variances[same] += spreads[~same] @ freedoms[~same] / max(pooled, 1)
    freedoms[same & (seeds > 0)] = pooled
    return variances, freedoms


@dataclass(frozen=True)
class Line:
    """The least-squares line through (log₁₀ size, log₁₀ of the mean error over seeds).

    Anything read off the line is a weighted sum of its points. So its variance follows from each
    point's variance between seeds, and its degrees of freedom from Welch and Satterthwaite.
    Resampling so few seeds would give intervals that are too narrow.
    """

    x: Array
    y: Array
    variances: Array
    freedoms: Array
    edges: Array | None = None  # Each point's least and greatest y, where y is only estimated.

    @classmethod
    def through(
        cls, sizes: Sequence[int], errors: Sequence[Sequence[float]], all_rows: Sequence[bool] = ()
    ) -> Line:
        logs = [np.log10(np.add(cell, TINY)) for cell in errors]
        means = np.log10([np.mean(cell) + TINY for cell in errors])
        return cls(
            np.log10(sizes), means, *variances_of_means(logs, all_rows or [False] * len(logs))
        )

    def __getitem__(self, part: slice) -> Line:
        return Line(self.x[part], self.y[part], self.variances[part], self.freedoms[part])

    @property
    def slope_weights(self) -> Array:
        centred: Array = self.x - self.x.mean()
        return centred / float(centred @ centred)

    @property
    def slope(self) -> float:
        return float(self.slope_weights @ self.y)

    @property
    def intercept(self) -> float:
        return float(self.y.mean() - self.slope * self.x.mean())

    @property
    def residuals(self) -> Array:
        return self.y - self.intercept - self.slope * self.x

    @property
    def r_squared(self) -> float:
        return float(1 - np.mean(self.residuals**2) / (self.y.var() or 1))

    @property
    def slope_interval(self) -> Interval | None:
        return self.interval(self.slope_weights)

    def interval_at(self, x: float) -> Interval | None:
        """For the line's height at x."""
        return self.interval(1 / len(self.x) + (x - self.x.mean()) * self.slope_weights)

    def interval(self, weights: Array) -> Interval | None:
        """For weights · y. Without repeated seeds, the scatter about the line stands in."""
        if self.freedoms.min() > 0:
            parts = weights**2 * self.variances + TINY**0.25
            variance, freedom = parts.sum(), parts.sum() ** 2 / np.sum(parts**2 / self.freedoms)
        elif (freedom := len(self.x) - 2) > 0:
            variance = weights @ weights * (self.residuals @ self.residuals) / freedom
        else:
            return None
        centres = weights @ (
            self.y if self.edges is None else np.column_stack([self.y, self.edges])
        )
        reach = margin(variance, freedom)
        return float(centres.min() - reach), float(centres.max() + reach)

    def has_floor(self) -> bool:
        """Whether the last points are nearly flat, and significantly flatter than the first."""
        count = len(self.x)
        for start in range(count - 2, 0, -1):
            head, tail = self[: start + 1], self[start:]
            change = np.zeros(count)
            change[start:] += tail.slope_weights
            change[: start + 1] -= head.slope_weights
            interval = self.interval(change) if self.freedoms.min() > 0 else None
            flatter = interval[0] > 0 if interval else change @ self.y > 0.4
            if flatter and tail.slope > -0.2 and head.slope < -0.2:
                return True
        return False
