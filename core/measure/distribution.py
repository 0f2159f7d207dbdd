"""One column of a measure, in ascending order."""

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure


class Distribution:
    """Each of the `values` has one of the `shares`. `levels` are their running sums, from zero."""

    def __init__(self, measure: Measure, j: int) -> None:
        order = measure.points[:, j].argsort()
        self.values, self.shares = measure.points[order, j], measure.probabilities[order]
        self.levels = np.append(0, self.shares.cumsum())

    def below(self, values: Array) -> Array:
        """The share of the rows up to and including each value."""
        return np.asarray(self.levels[np.searchsorted(self.values, values, "right")])
