"""An exact change of coordinates in which the linear map is the identity.

With covariances Σp = LpLpᵀ and Σq = LqLqᵀ, and the decomposition LqᵀLp = USVᵀ, let

    x′ = S^(−½) Uᵀ Lqᵀ (x − μp) / s        y′ = S^(−½) Vᵀ Lpᵀ (y − μq) / s.

Then s²⟨x′, y′⟩ = ⟨x − μp, y − μq⟩, so the optimal map is unchanged, and both clouds have the
diagonal covariance S / s². Standardising each cloud by itself would solve another problem.
"""

from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array, blocks
from semidual.core.solver.jacobi import jacobi_svd

RIDGE = 1e-10  # Of each column's own variance. It lets a repeated column be factorised.
THINNEST = 0.02  # Below this share of the widest spread, a network's noise would swamp an axis.


@dataclass(frozen=True)
class Moments:
    mean: Array
    covariance: Array

    @classmethod
    def of(cls, points: Array) -> "Moments":
        # Measuring from a data point keeps a constant column's variance at exactly zero.
        origin = points[0]
        mean = origin + sum((part - origin).sum(axis=0) for part in blocks(points)) / len(points)
        scatter = sum((centred := part - mean).T @ centred for part in blocks(points))
        return cls(mean, np.asarray(scatter) / len(points))

    def shrunk(self, weight: float) -> "Moments":
        """With every correlation multiplied by 1 − weight."""
        diagonal = np.diag(self.covariance.diagonal())
        return Moments(self.mean, (1 - weight) * self.covariance + weight * diagonal)


@dataclass(frozen=True)
class Chart:
    """An affine change of coordinates for one cloud, and its way back."""

    mean: Array
    encoder: Array
    decoder: Array

    def encode(self, points: Array) -> Array:
        return (points - self.mean) @ self.encoder

    def decode(self, codes: Array) -> Array:
        return codes @ self.decoder + self.mean


@dataclass(frozen=True)
class Coordinates:
    """A chart for each cloud. Networks act on the first `active` axes, and leave the rest.

    Where narrow axes were magnified, they follow the first `wide` ones.
    """

    source: Chart
    target: Chart
    scale: float
    active: int
    wide: int = 0

    @classmethod
    def centred(cls, source_mean: Array, target_mean: Array) -> "Coordinates":
        identity = np.eye(len(source_mean))
        source, target = (Chart(mean, identity, identity) for mean in (source_mean, target_mean))
        return cls(source, target, 1.0, len(identity))

    @classmethod
    def balanced(cls, p: Moments, q: Moments) -> "Coordinates":
        """The coordinates of this module's docstring.

        A column that is constant in either cloud has no bearing on the coupling. It gets an axis
        of its own at the end, where it is shifted or, if it must end up constant, collapsed.
        """
        spread = np.sqrt(p.covariance.diagonal()) * np.sqrt(q.covariance.diagonal())
        # Widest first: the factorisations then keep the narrow columns' digits.
        order = np.argsort(-spread, kind="stable")
        varying, constant = np.split(order, [np.count_nonzero(spread)])
        root_p, root_q = (_root(moments.shrunk(RIDGE), varying) for moments in (p, q))
        graded = spread.max() > 1e10 * spread[varying].min(initial=np.inf)
        _, variances, vt = (jacobi_svd if graded else np.linalg.svd)(root_q.T @ root_p)

        active = int(np.sum(variances >= THINNEST**2 * variances.max(initial=0)))
        scale = float(np.sqrt(variances[:active].mean())) if active else 1.0
        axes_p = np.linalg.solve(root_p.T, vt.T) * np.sqrt(variances)  # Equals LqUS^(−½).
        axes_q = root_p @ vt.T / np.sqrt(variances)

        def chart(own: Moments, axes: Array, dual_axes: Array) -> Chart:
            encoder, decoder = np.zeros((2, len(order), len(order)))
            last = np.arange(len(varying), len(order))
            encoder[varying, : len(varying)] = axes / scale
            decoder[: len(varying), varying] = dual_axes.T * scale
            encoder[constant, last] = (own.covariance.diagonal()[constant] == 0) / scale
            decoder[last, constant] = scale
            return Chart(own.mean, encoder, decoder)

        return cls(chart(p, axes_p, axes_q), chart(q, axes_q, axes_p), scale, active)


def _root(moments: Moments, columns: np.ndarray) -> Array:
    return np.linalg.cholesky(moments.covariance[np.ix_(columns, columns)])
