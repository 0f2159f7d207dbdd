"""A soft partition of two samples into neighbourhoods, by k-means from a random start."""

from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure

ROWS = 1000  # Of each sample, that the centres are fitted to.
LLOYD_STEPS = 8
FEWEST_MEMBERS = 4
LEAST_RADIUS = 0.02  # Of the margin, for tables whose rows are mostly equal.


@dataclass(frozen=True)
class Neighbourhoods:
    """A typical row's squared distance is `radius` to its centre, and `margin` more to the next."""

    centres: Array
    radius: float
    margin: float

    @staticmethod
    def of(x: Measure, y: Measure, count: int, rng: np.random.Generator) -> "Neighbourhoods":
        rows = np.vstack([m.points[rng.choice(len(m), ROWS, p=m.probabilities)] for m in (x, y)])
        centres = k_means(rows, rows[rng.choice(len(rows), count, replace=False)])
        ranked = np.sort(_distances(rows, centres), axis=1)
        radius = np.median(ranked[:, 0] + np.vecdot(rows, rows))
        margin = float(np.mean(ranked[:, 1] - ranked[:, 0])) if len(centres) > 1 else 1
        return Neighbourhoods(centres, max(radius, LEAST_RADIUS * margin), margin)

    def logits(self, softness: float) -> tuple[Array, Array]:
        """The slopes and offsets of −|x − centre|² / (softness × margin), less what all share."""
        width = softness * self.margin
        return 2 * self.centres.T / width, -np.vecdot(self.centres, self.centres) / width

    def shares(self, points: Array, softness: float) -> Array:
        """How much each point belongs to each neighbourhood."""
        slopes, offsets = self.logits(softness)
        logits = points @ slopes + offsets
        shares: Array = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-50))
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def distances(self, points: Array) -> Array:
        """Squared, to the nearest centre."""
        return np.asarray(_distances(points, self.centres).min(axis=1) + np.vecdot(points, points))


def k_means(rows: Array, centres: Array) -> Array:
    """Centres with too few members are dropped."""
    for _ in range(LLOYD_STEPS):
        members = nearest(rows, centres)[:, None] == np.arange(len(centres))
        counts = members.sum(axis=0)
        kept = counts >= min(FEWEST_MEMBERS, counts.max())
        centres = members[:, kept].T @ rows / counts[kept, None]
    return centres


def nearest(points: Array, centres: Array) -> np.ndarray:
    return np.asarray(_distances(points, centres).argmin(axis=1))


def _distances(points: Array, centres: Array) -> Array:
    """Squared, and less the point's own squared length."""
    return np.asarray(np.vecdot(centres, centres) - 2 * points @ centres.T)
