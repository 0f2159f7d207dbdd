"""Whether a table holds raw intensities, which cytometrists compare as asinh(x / cofactor)."""

import numpy as np

from semidual.core.arrays import Array
from semidual.core.choices import Transform

ROWS = 5000
COFACTORS = np.array([5, 150, 6000])  # The custom in mass, conventional flow and spectral flow.
RANGE = 2000  # Cofactors that a detector's range spans: 262,144 / 150 in conventional flow.
ENDS = (0.002, 0.998)
NEGATIVE_REACH = 0.25  # Of the positive reach. Principal components go further, however skewed.
LEAST_GAIN = 0.15  # Nats for each column. Raw `plates` gain over 1, and `labs` nothing.


def natural_scale(points: Array) -> tuple[Transform, float]:
    """The transform, and the cofactor that it would have."""
    points = points[:: len(points) // ROWS + 1]
    points = points[:, np.ptp(points, axis=0) > 0]
    if not points.size:
        return "none", float(COFACTORS[0])
    low, high = np.quantile(points, ENDS, axis=0)
    # Below zero there is only noise, and that is what the transform should leave linear.
    noise = -np.median(points[points < 0]) if np.median(low) < 0 else 0
    width = max(noise, high.max() / RANGE, 1)
    cofactor = float(COFACTORS[np.abs(np.log(COFACTORS / width)).argmin()])
    one_sided = np.mean(-low < NEGATIVE_REACH * high) > 0.5
    raw = one_sided and _gain(points / cofactor) > LEAST_GAIN
    return "asinh" if raw else "none", cofactor


def _gain(points: Array) -> float:
    """In log likelihood, if the columns are Gaussian after asinh rather than before it."""
    before, after = points.std(axis=0), np.arcsinh(points).std(axis=0)
    narrowing = np.divide(before, after, np.ones_like(before), where=after > 0)
    return float(np.log(narrowing).mean() - np.log(np.hypot(1, points)).mean())
