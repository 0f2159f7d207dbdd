"""What every kind of fit ends with: the map is judged, and put into the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semidual.core.errors import Diverged
from semidual.core.estimators.baselines import BASELINES
from semidual.core.evaluation.quality import assess
from semidual.core.evaluation.verdict import verdict
from semidual.core.fitting.problem import Problem
from semidual.core.maps.map import Map
from semidual.core.maps.transport import Transport, within_domains
from semidual.core.measure.distances import mean_squared_error
from semidual.core.reports import MapInfo, Quality
from semidual.core.solver.journal import CurvePoint
from semidual.core.tables.features import labels

REPORTED_BASELINES = ("mean_shift", "linear", "quantile")
MOVED_ROWS = 20_000  # On which the mean squared distance moved is measured.


@dataclass(frozen=True)
class Fit:
    map: Map
    curve: list[CurvePoint]


def judged(problem: Problem, transport: Transport, tied: Sequence[int]) -> Quality:
    """The transport has learned from the seen rows alone, and cannot part the `tied` columns."""
    source, target = problem.source, problem.target
    both_ways = transport(source.test.points), transport(target.test.points, "inverse")
    if not all(np.isfinite(moved).all() for moved in both_ways):
        raise Diverged("Training diverged: the map is not finite. Lower the learning rates.")
    names = labels(problem.columns, source.test.dim)
    baselines = {name: BASELINES[name](source.seen, target.seen) for name in REPORTED_BASELINES}
    quality = assess(transport, baselines, source, target, problem.cost_domains, names)
    for j, column in enumerate(quality.columns or []):
        column.tied = j in tied
    quality.outliers = problem.outliers
    quality.verdict = verdict(quality)
    return quality


def assembled(problem: Problem, transport: Transport, bounded: bool, **findings: Any) -> Map:
    """`findings` are the fields of its `MapInfo` that the problem does not give."""
    whole = problem.source.whole, problem.target.whole
    rows = whole[0][:MOVED_ROWS]
    info = MapInfo(
        dim=rows.dim,
        columns=problem.columns,
        cost=problem.cost,
        transform=problem.transform,
        cofactor=problem.cofactor,
        keep_shares=problem.keep_shares,
        w2_squared=mean_squared_error(rows.pushed(transport), rows.points),
        **findings,
    )
    stages = transport.within(problem.units)
    if bounded:
        stages = within_domains(stages, *problem.domains)
    extremes = (np.array([s.points.min(axis=0), s.points.max(axis=0)]) for s in whole)
    ranges = np.array([problem.units(pair, "inverse") for pair in extremes])
    return Map(stages, problem.units, ranges, info)
