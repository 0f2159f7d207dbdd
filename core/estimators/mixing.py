"""A linear step that matches correlations, as far as the rows are evidence for it.

In the eigenbasis of the pooled covariance, with eigenvalues w, the optimal linear map is near I + B,

    Bᵢⱼ = (Σq − Σp)ᵢⱼ / (wᵢ + wⱼ).

The noise in its D² entries is most of a linear map's error. So each is shrunk by t / (t + v), where
v is its sampling variance, and t is a prior variance that all entries decide together.
"""

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure

SQUASH = 2  # Rows are drawn in beyond this × the median squared length, so that no few decide.
PRIOR_VARIANCES = np.geomspace(1e-5, 1, 11)
EVIDENCE = 3  # Nats by which some prior variance must beat none.
MOST_STEPS = 8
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

    total, y = None, y.pushed(squashed)
    for _ in range(MOST_STEPS):  # B is only the first order, so a large change takes several.
        if (step := _step(x.pushed(squashed), y)) is None:
            break
        x, total = Measure(x.points @ step, x.weights), step if total is None else total @ step
    return None if total is None else total / units[:, None] * units


def _step(x: Measure, y: Measure) -> Array | None:
    eigenvalues, axes = np.linalg.eigh((x.moments.covariance + y.moments.covariance) / 2)
    eigenvalues = eigenvalues.clip(0) / eigenvalues.mean() + RIDGE
    scale = np.sqrt((x.variances + y.variances).mean() / 2)
    (of_x, noise_x), (of_y, noise_y) = (_covariance(m, axes / scale) for m in (x, y))
    sums = eigenvalues[:, None] + eigenvalues
    b, noise = (of_y - of_x) / sums, (noise_x + noise_y) / sums**2 + RIDGE**2

    # Priors in which narrow axes turn as much as wide ones, or more, or less.
    doubled = 1 + np.eye(len(b))  # The diagonal has twice the variance, and stands only once.
    shapes = [doubled * shape / shape.mean() for shape in (sums**0, sums, 1 / (sums + 0.1))]
    priors = [(variance, shape) for shape in shapes for variance in PRIOR_VARIANCES]

    def evidence(prior: Array | float) -> float:
        return float(-np.sum(doubled * (b**2 / (prior + noise) + np.log(prior + noise))) / 4)

    scores = np.array([evidence(variance * shape) for variance, shape in priors])
    if scores.max() < evidence(0) + EVIDENCE:
        return None
    odds = np.exp(scores - scores.max())
    b *= sum(p / (1 + noise / (t * shape)) for p, (t, shape) in zip(odds, priors, strict=True))
    b /= odds.sum()
    return np.asarray(axes @ (np.eye(len(b)) + b + b @ b / 2) @ axes.T)  # Always invertible.


def _covariance(measure: Measure, axes: Array) -> tuple[Array, Array]:
    """Along these axes, and the sampling variance of each entry."""
    points = (measure.points - measure.mean) @ axes
    weighted = points * measure.probabilities[:, None]
    covariance, fourth = weighted.T @ points, (weighted * points).T @ np.square(points)
    return covariance, (fourth - covariance**2).clip(0) / measure.effective_size
