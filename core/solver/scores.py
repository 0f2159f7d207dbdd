"""How good a map is, judged from samples alone."""

from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array


@dataclass(frozen=True)
class SemiDual:
    """A potential at some source rows, and its conjugate at some target rows.

    The sum of the two means is least for the optimal potential, and exceeds that by about half
    the map's squared error. So potentials can be ranked on the same held-out rows.
    """

    source: Array
    target: Array

    @property
    def value(self) -> float:
        return float(self.source.mean() + self.target.mean())

    def plus(self, penalty: float) -> "SemiDual":
        return SemiDual(self.source + penalty, self.target)

    def excess_over(self, other: "SemiDual") -> float:
        """How much worse this is than `other`, in standard errors of the paired difference."""
        differences = (self.source - other.source, self.target - other.target)
        error = np.sqrt(sum(d.var() / len(d) for d in differences))
        return (self.value - other.value) / float(error or 1e-300)


def sliced_w2_squared(a: Array, b: Array, directions: int = 256) -> float:
    """The mean of W₂² over fixed random one-dimensional projections of two clouds."""
    axes = np.random.default_rng(0).standard_normal((directions, a.shape[1]))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    # Both quantile functions are constant between these levels, so the integral is exact.
    levels = np.union1d(*(np.arange(len(cloud) + 1) / len(cloud) for cloud in (a, b)))
    middles, origin = (levels[1:] + levels[:-1]) / 2, b[0]
    first, second = (
        np.sort(axes @ (cloud - origin).T)[:, (middles * len(cloud)).astype(int)]
        for cloud in (a, b)
    )
    return float(np.mean(np.square(first - second) @ np.diff(levels)))
