"""Several solvers' errors, set against each other draw by draw."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from semidual.core.reports import Report
from semidual.core.studies.lines import TINY, Interval, margin
from semidual.core.studies.measured import Measured, by_size
from semidual.core.studies.rate_report import ErrorSource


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
    """The 95% t interval of the paired log ratios. It needs two draws."""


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
    solvers = [
        Entrant(name=name, points=[_standing(cell, yardstick) for cell in by_size(own)])
        for name, own in runs.items()
    ]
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


def _standing(cell: list[Measured], yardstick: Mapping[tuple[int, int, int], float]) -> Standing:
    pairs = [(run.error, yardstick[run.draw]) for run in cell if run.draw in yardstick]
    logs = np.array([np.log10(own + TINY) - np.log10(other + TINY) for own, other in pairs])
    interval = None
    if len(logs) > 1:
        reach = margin(logs.var(ddof=1) / len(logs), len(logs) - 1)
        interval = _power(logs.mean() - reach), _power(logs.mean() + reach)
    return Standing(
        n=cell[0].n,
        m=cell[0].m,
        error=fmean(run.error for run in cell),
        seconds=fmean(run.seconds for run in cell),
        seeds=len(cell),
        ratio=_power(logs.mean()) if pairs else None,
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
    sentence = f"At N = {last.n:,}, {solver.name} has {last.ratio:.3g} times the error of {against}"
    if last.ratio_ci is None:
        return f"{sentence}, on a single draw."
    low, high = last.ratio_ci
    verdict = "better" if high < 1 else "worse" if low > 1 else "no clear difference"
    return f"{sentence} (95% interval {low:.3g} to {high:.3g}): {verdict}."
