"""Brings in the points that a map strands between the target's modes.

A network is continuous, so where the true map tears a cloud, it lays a thin bridge instead. The
target is covered with balls, by k-means. If far more moved rows than target rows fall between them,
such points are sent to the nearest.
"""

import math

import numpy as np

from semidual.core.arrays import Array
from semidual.core.maps.stages import Gather
from semidual.core.measure.measure import Measure
from semidual.core.measure.strata import representatives

MOST_ROWS = 4000
MOST_BALLS = 48  # Below that, there are √N.
FEWEST_MEMBERS = 5
LLOYD_STEPS = 10
# The moved rows' stranded share must pass the target's own by this factor, and this much on top.
STRANDED_FACTOR, STRANDED_SHARE = 2, 0.03


def gathering(moved: Measure, target: Measure) -> Gather | None:
    """For samples in random order."""
    half = len(target[:MOST_ROWS]) // 2
    members, own = target[:half], target[half:MOST_ROWS]
    points = representatives(members, half)
    centres = representatives(members, min(math.isqrt(half), MOST_BALLS))
    for _ in range(LLOYD_STEPS):
        balls = _nearest(points, centres)[:, None] == np.arange(len(centres))
        balls = balls[:, balls.sum(axis=0) >= min(FEWEST_MEMBERS, balls.sum(axis=0).max())]
        centres = balls.T @ points / balls.sum(axis=0)[:, None]
    lengths = [
        np.linalg.norm(points[ball] - c, axis=1) for ball, c in zip(balls.T, centres, strict=True)
    ]
    gather = Gather(centres, *(np.array([f(row) for row in lengths]) for f in (np.max, np.median)))

    def stranded(measure: Measure) -> float:
        return float(measure.probabilities @ (gather.move(measure.points) != measure.points).any(1))

    chance = STRANDED_FACTOR * (stranded(own) + FEWEST_MEMBERS / own.effective_size)
    return gather if stranded(moved[:MOST_ROWS]) > chance + STRANDED_SHARE else None


def _nearest(points: Array, centres: Array) -> np.ndarray:
    points, centres = points - centres[0], centres - centres[0]
    return np.asarray((np.vecdot(centres, centres) - 2 * points @ centres.T).argmin(axis=1))
