"""Classical quantile mapping, which moves each column by itself through √N matched quantiles.

It is the optimal map wherever the two clouds share a copula.
"""

import math

import numpy as np

from semidual.core.estimators.closed_form import capped
from semidual.core.maps.stages import Monotone
from semidual.core.maps.transport import Transport
from semidual.core.measure.measure import Measure


def quantile(source: Measure, target: Measure) -> Transport:
    source, target = capped(source), capped(target)
    return Transport(_matched(source, target), _matched(target, source))


def _matched(start: Measure, end: Measure) -> Monotone:
    """Tied quantiles go to the mean of theirs. The tails go on at the ratio of the spreads."""
    count = math.isqrt(round(min(start.effective_size, end.effective_size))) + 1
    inputs, outputs = (m.quantiles((np.arange(count) + 0.5) / count).T for m in (start, end))
    for j, column in enumerate(inputs):
        _, ties = np.unique(column, return_inverse=True)
        outputs[j] = (np.bincount(ties, outputs[j]) / np.bincount(ties))[ties]
    ratios = np.divide(end.variances, start.variances, np.ones(end.dim), where=start.variances > 0)
    return Monotone(inputs, outputs, np.sqrt(np.column_stack([ratios, ratios])))
