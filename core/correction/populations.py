"""Groups the rows that have no counterpart into populations, and says what sets each apart."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from semidual.core.arrays import Array
from semidual.core.choices import Side
from semidual.core.correction.neighbourhoods import k_means, nearest
from semidual.core.correction.odds import FAINT
from semidual.core.measure.measure import Measure
from semidual.core.reports import Population

LEAST_SHARE, FEWEST_ROWS = 0.01, 10  # Fewer are strays.
PIECES, ROWS_EACH = 12, 30
# Between two pieces' centres, in the sum of their standard deviations along that line. The halves
# of a Gaussian give 1.3, and those of a uniform cloud 1.7.
VALLEY = 2
MOST_MARKS = 3
LEAST_MARK = 0.5  # Of the most telling column's difference.


def unmatched(
    sample: Measure, factors: Array, side: Side, names: Sequence[str]
) -> list[Population]:
    """The largest first. The rows are in random order, and `factors` balance their weights."""
    lonely = np.flatnonzero(factors < FAINT)
    if len(lonely) < FEWEST_ROWS:
        return []
    groups, rest = _groups(sample.points[lonely]), sample.reweighted(factors)
    shares = defaultdict[str, float](float)  # Groups that read alike count as one.
    for rows in (lonely[groups == group] for group in np.unique(groups)):
        if len(rows) >= FEWEST_ROWS:
            shares[_described(sample[rows], rest, names)] += sample.probabilities[rows].sum()
    return [
        Population(side=side, share=share, description=description)
        for description, share in sorted(shares.items(), key=lambda pair: -pair[1])
        if share >= LEAST_SHARE
    ]


def _groups(points: Array) -> np.ndarray:
    """Cuts the points into pieces, and joins those that have no valley between them."""
    points = points - points.mean(axis=0)
    centres = k_means(points, points[: min(PIECES, len(points) // ROWS_EACH + 1)])
    pieces, members = np.unique(nearest(points, centres), return_inverse=True)
    lines = centres[pieces] - centres[pieces, None]
    spreads = np.array(
        [(points[members == k] @ line.T).std(axis=0) for k, line in enumerate(lines)]
    )
    joined = np.vecdot(lines, lines) <= VALLEY * (spreads + spreads.T)
    return np.asarray(connected_components(joined)[1][members])


def _described(population: Measure, rest: Measure, names: Sequence[str]) -> str:
    spreads = np.sqrt(population.variances + rest.variances)
    marks = (population.mean - rest.mean) / np.where(spreads > 0, spreads, np.inf)
    telling = np.argsort(-np.abs(marks))[:MOST_MARKS]
    return ", ".join(
        f"{'high' if marks[j] > 0 else 'low'} {names[j]}"
        for j in telling
        if abs(marks[j]) >= LEAST_MARK * abs(marks[telling[0]])
    )
