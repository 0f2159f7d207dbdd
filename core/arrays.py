"""The array type of every interface: rows are points, in double precision."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def blocks[Rows: np.ndarray](points: Rows, rows: int = 8192) -> list[Rows]:
    """Views of consecutive rows, so that temporaries stay small however many there are."""
    return [cast(Rows, points[start : start + rows]) for start in range(0, len(points), rows)]
