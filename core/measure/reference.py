"""Which of several batches the others should be moved onto."""

from collections.abc import Sequence

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure
from semidual.core.measure.scale import natural_scale
from semidual.core.measure.strata import representatives

ANCHORS = 1000  # Rows that stand for a candidate.
QUERIES = 2000  # Rows of all batches together that look for a neighbour in it.


def choose_reference(batches: Sequence[Measure]) -> int:
    """The one in which the others' rows find the nearest neighbours.

    That favours a batch that is central, is not tiny, and has every population.
    """
    if len(batches) == 1:
        return 0
    each = max(QUERIES // len(batches), 1)
    queries = np.vstack([representatives(batch, each) for batch in batches])
    owners = np.arange(len(queries)) // each
    transform, cofactor = natural_scale(queries)

    def scaled(points: Array) -> Array:
        return np.arcsinh(points / cofactor) if transform == "asinh" else points

    origin = scaled(queries).mean(axis=0)

    def distance(position: int) -> float:
        batch = batches[position]
        anchors = scaled(representatives(batch, min(len(batch), ANCHORS))) - origin
        others = scaled(queries[owners != position]) - origin
        squares = (np.vecdot(anchors, anchors) - 2 * others @ anchors.T).min(axis=1)
        return float(np.sqrt((squares + np.vecdot(others, others)).clip(min=0)).mean())

    return min(range(len(batches)), key=distance)
