"""Whitening: an exact change of coordinates in which the linear map is the identity.

With covariances Σp = LpLpᵀ and Σq = LqLqᵀ, and the decomposition LqᵀLp = USVᵀ, let

    x′ = S^(−½) Uᵀ Lqᵀ (x − μp) / s        y′ = S^(−½) Vᵀ Lpᵀ (y − μq) / s.

Then s²⟨x′, y′⟩ = ⟨x − μp, y − μq⟩, so the optimal map is unchanged, and both clouds have the
diagonal covariance S / s². Standardising each cloud by itself would solve another problem.
"""

from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Moments

RIDGE = 1e-10  # Of each column's own variance. It lets a repeated column be factorised.
THINNEST = 0.02  # Below this share of the widest spread, a network's noise would swamp an axis.
GRADED = 1e10  # Past this ratio of variances, the usual SVD turns narrow columns into noise.


@dataclass(frozen=True)
class Chart:
    """An affine change of coordinates for one cloud, and its way back."""

    mean: Array
    encoder: Array
    decoder: Array

    def encode(self, points: Array) -> Array:
        return np.asarray((points - self.mean) @ self.encoder)


@dataclass(frozen=True)
class Coordinates:
    """A chart for each cloud. Networks act on the first `active` axes, and leave the rest."""

    source: Chart
    target: Chart
    scale: float
    active: int

    @classmethod
    def as_given(cls, dim: int) -> "Coordinates":
        chart = Chart(np.zeros(dim), np.eye(dim), np.eye(dim))
        return cls(chart, chart, 1.0, dim)

    @classmethod
    def whitening(cls, p: Moments, q: Moments) -> "Coordinates":
        """The coordinates of this module's docstring.

        A column that is constant in either cloud has no bearing on the coupling. It gets an axis
        of its own at the end, where it is shifted or, if it must end up constant, collapsed.
        """
        spread = np.sqrt(p.covariance.diagonal()) * np.sqrt(q.covariance.diagonal())
        # Widest first: the factorisations then keep the narrow columns' digits.
        order = np.argsort(-spread, kind="stable")
        varying, constant = np.split(order, [np.count_nonzero(spread)])
        root_p, root_q = (_root(moments.shrunk(RIDGE), varying) for moments in (p, q))
        graded = spread.max() > GRADED * spread[varying].min(initial=np.inf)
        product = root_q.T @ root_p
        variances, vt = _jacobi_svd(product) if graded else np.linalg.svd(product)[1:]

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


def _jacobi_svd(matrix: Array) -> tuple[Array, Array]:
    """S and Vᵀ, with even the tiny singular values right (Drmač and Veselić, 2008)."""
    from scipy.linalg.lapack import dgejsv  # Only very mixed units need SciPy.

    # Rows and columns are both graded (joba), and no singular value is cut to zero (jobr, jobp).
    values, _, v, scales, *_ = dgejsv(matrix, joba=2, jobu=0, jobv=0, jobr=0, jobt=0, jobp=0)
    return values * (scales[0] / scales[1]), v.T
