"""Several solvers' errors, set against each other draw by draw."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from semidual.core.arrays import Array
from semidual.core.reports import Report
from semidual.core.studies.lines import TINY, Interval, margin, variances_of_means
from semidual.core.studies.measured import Measured, by_size
from semidual.core.studies.rate_report import ErrorSource

EXACT = 1e100  # An error is so many times another only if that one is zero.

type Yardstick = Mapping[tuple[int, int, int], float]  # The other solver's error on each draw.


class Standing(Report):
    """One solver at one size."""

    n: int
    m: int
    error: float
    seconds: float
    """The mean time to learn a map and move the test points."""
    seeds: int
    ratio: float | None
    """Its error over that of the solver it is compared `against`: the geometric mean over the
    draws that both finished. Below 1 is better."""
    ratio_ci: Interval | None
    """The 95% t interval of the paired log ratios. It needs two different draws."""


class Entrant(Report):
    name: str
    points: list[Standing]


class Comparison(Report):
    complete: bool
    error_source: ErrorSource
    against: str
    solvers: list[Entrant]
    summary: str


def compare(
    runs: Mapping[str, Sequence[Measured]], against: str, complete: bool, source: ErrorSource
) -> Comparison:
    """From each solver's finished runs."""
    yardstick = {run.draw: run.error for run in runs[against]}
    solvers = [Entrant(name=name, points=_standings(own, yardstick)) for name, own in runs.items()]
    sentences = [_finding(solver, against) for solver in solvers if solver.name != against]
    if sentences and source == "estimated":
        sentences.append(
            "With no ground truth, errors are measured against a reference map, which favours "
            "the solvers that resemble it."
        )
    summary = " ".join(sentences) or "There is only one solver. Enter several as `solvers`."
    return Comparison(
        complete=complete, error_source=source, against=against, solvers=solvers, summary=summary
    )


def _standings(runs: Sequence[Measured], yardstick: Yardstick) -> list[Standing]:
    cells = by_size(runs)
    logs = [_log_ratios(cell, yardstick) for cell in cells]
    variances, freedoms = variances_of_means(logs, [cell[0].all_rows for cell in cells])
    return list(map(_standing, cells, logs, variances, freedoms, strict=True))


def _log_ratios(cell: list[Measured], yardstick: Yardstick) -> Array:
    pairs = [(run.error, yardstick[run.draw]) for run in cell if run.draw in yardstick]
    return np.array([np.log10(own + TINY) - np.log10(other + TINY) for own, other in pairs])


def _standing(cell: list[Measured], logs: Array, variance: float, freedom: float) -> Standing:
    interval = None
    if freedom > 0:
        reach = margin(variance, freedom)
        interval = _power(logs.mean() - reach), _power(logs.mean() + reach)
    return Standing(
        n=cell[0].n,
        m=cell[0].m,
        error=fmean(run.error for run in cell),
        seconds=fmean(run.seconds for run in cell),
        seeds=len(cell),
        ratio=_power(logs.mean()) if len(logs) else None,
        ratio_ci=interval,
    )


def _power(exponent: float) -> float:
    """It stays finite, even against a solver with no error at all."""
    return float(10 ** np.clip(exponent, -300, 300))


def _finding(solver: Entrant, against: str) -> str:
    paired = [point for point in solver.points if point.ratio is not None]
    if not paired:
        return f"{solver.name} and {against} have no finished draw in common."
    last = paired[-1]
    size = f"N = {last.n:,}" if last.n == last.m else f"N = {last.n:,} and M = {last.m:,}"
    if (last.ratio or 0) > EXACT:
        return f"At {size}, {against} has no error at all, and {solver.name} has {last.error:.3g}."
    sentence = f"At {size}, {solver.name} has {last.ratio:.3g} times the error of {against}"
    if last.ratio_ci is None:
        return f"{sentence}, on a single draw."
    low, high = last.ratio_ci
    verdict = "better" if high < 1 else "worse" if low > 1 else "no clear difference"
    return f"{sentence} (95% interval {low:.3g} to {high:.3g}): {verdict}."
