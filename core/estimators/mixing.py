"""A linear step that matches correlations, as far as the rows are evidence for it.

In the eigenbasis of the pooled covariance, with eigenvalues w, the optimal map is near I + B:

    Bᵢⱼ = (Σq − Σp)ᵢⱼ / (wᵢ + wⱼ).

The noise in its D² entries is most of a linear map's error. So each is shrunk by t / (t + v), where
v is its sampling variance, and t is a prior variance that all entries decide together.
"""

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure

SQUASH = 4  # Rows are drawn in beyond this × the median squared length, so that no few decide.
PRIOR_VARIANCES = np.geomspace(1e-5, 1, 11)
# Nats by which some prior variance must beat none: in all, and more for each column.
EVIDENCE, COLUMN_EVIDENCE = 2, 0.15
STEPS = 6
RIDGE = 1e-6  # Of the mean eigenvalue, for repeated columns and tables with few rows.


def mixing(source: Measure, target: Measure) -> Array | None:
    """M, such that the source's rows times M have about the target's covariance.

    It is None where they have that already. Every column must vary in both samples.
    """
    units = np.sqrt((source.variances + target.variances) / 2)
    x, y = (Measure((m.points - m.mean) / units, m.weights) for m in (source, target))
    squares = y.pushed(lambda points: np.vecdot(points, points)[:, None])
    reach = SQUASH * max(squares.quantiles(np.array([0.5])).item(), 0.1 * squares.mean.item())

    def squashed(points: Array) -> Array:
        return np.asarray(points / np.sqrt(1 + np.vecdot(points, points) / reach)[:, None])

    y = y.pushed(squashed)
    b, noise, axes, sums = _linearised(x.pushed(squashed), y)
    if (kept := _shrinkage(b, noise, sums)) is None:
        return None
    identity = np.eye(len(b))
    matrix, so_far = identity, 0 * b
    for _ in range(STEPS):  # B is only the first order, so a large change takes several steps.
        step = kept * (so_far + b) - so_far
        so_far += step
        matrix = matrix @ axes @ (identity + step + step @ step / 2) @ axes.T  # Always invertible.
        rest, _, own_axes, _ = _linearised(Measure(squashed(x.points @ matrix), x.weights), y)
        b = axes.T @ own_axes @ rest @ own_axes.T @ axes
    return np.asarray(matrix / units[:, None] * units)


def _linearised(x: Measure, y: Measure) -> tuple[Array, Array, Array, Array]:
    """B, the sampling variance of its entries, the eigenvectors, and wᵢ + wⱼ."""
    eigenvalues, axes = np.linalg.eigh((x.moments.covariance + y.moments.covariance) / 2)
    scale = np.sqrt(eigenvalues.mean())
    eigenvalues = eigenvalues.clip(0) / scale**2 + RIDGE
    (of_x, noise_x), (of_y, noise_y) = (_covariance(m, axes / scale) for m in (x, y))
    sums = eigenvalues[:, None] + eigenvalues
    return (of_y - of_x) / sums, (noise_x + noise_y) / sums**2 + RIDGE**2, axes, sums


def _shrinkage(b: Array, noise: Array, sums: Array) -> Array | None:
    """The share of each entry that is kept, or None if B is all noise."""
    # Priors in which narrow axes turn as much as wide ones, or more, or less.
    doubled = 1 + np.eye(len(b))  # The diagonal has twice the variance, and stands only once.
    shapes = [doubled * shape / shape.mean() for shape in (sums**0, sums, 1 / (sums + 0.1))]
    priors = [(variance, shape) for shape in shapes for variance in PRIOR_VARIANCES]

    def evidence(prior: Array | float) -> float:
        return float(-np.sum(doubled * (b**2 / (prior + noise) + np.log(prior + noise))) / 4)

    scores = np.array([evidence(variance * shape) for variance, shape in priors])
    if scores.max() < evidence(0) + EVIDENCE + COLUMN_EVIDENCE * len(b):
        return None
    odds = np.exp(scores - scores.max())
    kept = sum(p / (1 + noise / (t * shape)) for p, (t, shape) in zip(odds, priors, strict=True))
    return np.asarray(kept / odds.sum())


def _covariance(measure: Measure, axes: Array) -> tuple[Array, Array]:
    """Along these axes, and the sampling variance of each entry."""
    points = (measure.points - measure.mean) @ axes
    weighted = points * measure.probabilities[:, None]
    covariance, fourth = weighted.T @ points, (weighted * points).T @ np.square(points)
    return covariance, (fourth - covariance**2).clip(0) / measure.effective_size
