"""Coordinates for columns whose units are so small that the cost hardly sees them.

The optimal map still bends such columns: it moves the wide ones first, and then the narrow ones
given those. But the game would learn only the first part, since its noise swamps the second. So a
second game is played with the narrow axes magnified, and only those axes are taken from it. They
stay narrower than the rest, which keeps that order of precedence.
"""

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.coordinates import Chart, Coordinates
from semidual.core.measure.measure import Measure

# Spreads, as shares of the widest axis's.
NARROW, MAGNIFIED = 0.1, 0.4
NEGLIGIBLE = 0.01  # Of a column's variance. A repeated column leaves an axis with less.


def magnified(coordinates: Coordinates, x: Measure, y: Measure) -> tuple[Coordinates, slice] | None:
    """The coordinates and their narrow axes, if some column lies mostly along those."""
    charts = (coordinates.source, coordinates.target)
    variances = [c.pushed(chart.encode).variances for chart, c in zip(charts, (x, y), strict=True)]
    # Each axis's share of each column's variance, in whichever cloud that is less.
    shares = np.minimum(*map(_shares, charts, variances))
    spreads = np.sqrt(np.sqrt(variances[0]) * np.sqrt(variances[1]))
    wide = spreads >= NARROW * spreads.max()
    narrow = ~wide & (shares.max(axis=1) > NEGLIGIBLE)
    if shares[narrow].sum(axis=0).max() < 0.5:
        return None

    gains = np.divide(MAGNIFIED * spreads.max(), spreads, np.ones(len(spreads)), where=narrow)
    order = np.concatenate([np.flatnonzero(axes) for axes in (wide, narrow, ~wide & ~narrow)])
    active = int(np.sum(wide | narrow))
    size = np.sqrt(np.mean((gains * spreads)[order[:active]] ** 2))
    gains /= size
    source, target = (
        Chart(c.mean, (c.encoder * gains)[:, order], (c.decoder / gains[:, None])[order])
        for c in charts
    )
    return Coordinates(source, target, coordinates.scale * size, active), slice(wide.sum(), active)


def _shares(chart: Chart, variances: Array) -> Array:
    parts = chart.decoder**2 * variances[:, None]
    shares: Array = parts / parts.sum(axis=0).clip(min=1e-300)
    return shares
