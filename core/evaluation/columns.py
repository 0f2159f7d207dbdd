"""Whether one column has the same distribution in two samples, on that column's own scale.

It `differs` if a Kolmogorov–Smirnov test says so. It `matches` if, besides, an upper confidence
bound on the earth mover's distance W₁ is below the margin. A shift by δ has W₁ = δ.
"""

import math
from typing import NamedTuple

import numpy as np

from semidual.core.choices import Status
from semidual.core.measure.distribution import Distribution
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure

MARGIN = 0.4  # Standard deviations of the target.
CONFIDENCE = 2.1  # Standard errors in the bound. They leave under 2% of false matches.
FALSE_ALARMS = 0.02  # Over all columns.
SLACK = 0.06  # Mean absolute deviations. A shift this small is no difference, however many rows.
IMPOSSIBLE_ROWS = 8  # With fewer, it may be chance that the target has no such value.
ROUNDING = 1e-9  # Of a value.


class Finding(NamedTuple):
    """`distance` is W₁, in standard deviations."""

    status: Status
    distance: float


def compare_columns(rows: Measure, target: Measure, domain: Domain) -> list[Finding]:
    """`domain` is the target's."""
    size = 1 / (1 / rows.effective_size + 1 / target.effective_size)
    critical = math.sqrt(math.log(2 * rows.dim / FALSE_ALARMS) / (2 * size))
    errors = np.sqrt(
        rows.variances / rows.effective_size + target.variances / target.effective_size
    )
    spreads = np.sqrt(np.where(target.variances > 0, target.variances, rows.variances))

    findings = []
    for j in range(rows.dim):
        x, y = Distribution(rows, j), Distribution(target, j)
        grid = np.sort(np.concatenate([x.values, y.values]))
        rounding = ROUNDING * abs(target.mean[j])
        distance = float(np.abs(x.below(grid) - y.below(grid))[:-1] @ np.diff(grid))
        slack = (
            SLACK * target.probabilities @ np.abs(target.points[:, j] - target.mean[j]) + rounding
        )
        gap = max(
            np.max(a.below(a.values) - b.below(a.values + slack)) for a, b in [(x, y), (y, x)]
        )
        values = rows.points[:, j]
        beyond = (values < domain.low[j] - rounding) | (values > domain.high[j] + rounding)

        status: Status = "undecided"
        if gap > critical or size * (rows.probabilities @ beyond) > IMPOSSIBLE_ROWS:
            status = "differs"
        elif (
            not beyond.any() and distance + CONFIDENCE * errors[j] <= MARGIN * spreads[j] + rounding
        ):
            status = "matches"
        findings.append(Finding(status, distance / (spreads[j] or 1)))
    return findings
