"""From distances to a reference map R to estimates of the errors against the unknown truth T*:

    |T − T*|² = d + r + 2ρ√(dr),    with d = |T − R|² and r = |R − T*|²

Only d is measured. The estimate takes ρ = 0, and its range lets ρ and the test rows vary.
`benchmarks/calibration.py` sets both against the truth.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from semidual.core.studies.lines import TINY, margin
from semidual.core.studies.measured import Measured, by_size
from semidual.core.studies.rate_report import THEORY, Reference

# ρ is positive where the maps share a bias, and negative where the reference's rows were unlucky.
CORRELATIONS = -2 / 3, 1 / 2


def with_own_error(reference: Reference, runs: Sequence[Measured]) -> Reference:
    """r is the distance at the largest size, carried to the reference's at the theory's rate.

    The distances' own slope would be too steep, as they shrink to nothing at the reference's size.
    """
    largest = max(by_size(runs), key=lambda cell: _evidence(cell[0]))
    growth = _evidence(reference) / _evidence(largest[0])
    error = fmean(run.error for run in largest) * growth**THEORY
    return reference.model_copy(update={"error": error})


def corrected(runs: Sequence[Measured], reference: Reference | None) -> list[Measured]:
    """With d + r in place of the distances to a `reference`."""
    if reference is None:
        return list(runs)
    return [
        replace(
            run,
            error=run.error + reference.error,
            baselines={name: error + reference.error for name, error in run.baselines.items()},
        )
        for run in runs
    ]


def error_range(cell: Sequence[Measured], reference: Reference) -> tuple[float, float | None]:
    """Where the mean true error of these `corrected` runs lies."""
    error, r = fmean(run.error for run in cell), reference.error
    d = max(error - r, 0)
    low, high = (error + 2 * rho * math.sqrt(d * r) for rho in CORRELATIONS)
    noise = fmean(run.standard_error for run in cell) / (d + TINY)
    factor = math.exp(margin(noise**2, math.inf))
    return low / factor, None if reference.blind else high * factor


def _evidence(sizes: Measured | Reference) -> float:
    """The scarcer sample counts for more."""
    return 1 / (1 / sizes.n + 1 / sizes.m)
