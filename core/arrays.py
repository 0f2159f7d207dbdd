"""The array type of every interface: rows are points, in double precision."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def blocks(points: Array, rows: int = 8192) -> list[Array]:
    """Views of consecutive rows, so that temporaries stay small however many there are."""
    return [points[start : start + rows] for start in range(0, len(points), rows)]


def mean_squared_distance(a: Array, b: Array) -> float:
    return float(np.square(a - b).sum(axis=1).mean())
