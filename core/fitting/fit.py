"""From a problem to a finished map with its report. Workers and `semidual.fit` both call this."""

from dataclasses import dataclass

import numpy as np
import torch

from semidual.core.errors import Diverged
from semidual.core.estimators.baselines import BASELINES
from semidual.core.estimators.closed_form import capped
from semidual.core.evaluation.gaps import diagnose
from semidual.core.evaluation.quality import assess
from semidual.core.evaluation.verdict import verdict
from semidual.core.fitting.composite import Composite
from semidual.core.fitting.composition import Composition
from semidual.core.fitting.problem import Problem
from semidual.core.fitting.record import record
from semidual.core.maps.map import Map
from semidual.core.maps.transport import within_domains
from semidual.core.measure.distances import mean_squared_error
from semidual.core.measure.measure import Measure
from semidual.core.reports import MapInfo, Quality
from semidual.core.solver.trainer import CurvePoint
from semidual.core.tables.features import labels

REPORTED_BASELINES = ("mean_shift", "linear", "quantile")
MOVED_ROWS = 20_000  # On which the mean squared distance moved is measured.


@dataclass(frozen=True)
class Fit:
    map: Map
    curve: list[CurvePoint]


@torch.inference_mode(False)  # This also turns gradients on, whatever the caller has set.
def fit(
    problem: Problem, estimator: Composite, truth: tuple[Measure, Measure] | None = None
) -> Fit:
    """Train, then measure. `truth` is a coupled test set, and reaches only the diagnostics."""
    source, target = problem.source, problem.target
    seen, whole = (source.seen, target.seen), (source.whole, target.whole)
    training = estimator.train(*seen)
    composition = estimator.compose(training, *seen, problem.cost_domains)
    quality, diagnostics = _quality(problem, composition), None
    if training.game:
        test = truth or (source.test, target.test)
        diagnostics = diagnose(training.game, *test, coupled=truth is not None)

    # Once they have been measured, the closed-form parts may as well learn from the test rows.
    more = any(len(capped(rows)) > len(part) for rows, part in zip(whole, seen, strict=True))
    if more and (composition.closed or composition.forward.stages or composition.inverse.stages):
        composition = estimator.compose(training, *whole, problem.cost_domains)
    rows = source.whole[:MOVED_ROWS]
    info = MapInfo(
        dim=rows.dim,
        columns=problem.columns,
        estimator=composition.estimator,
        is_gradient=composition.is_gradient,
        cost=problem.cost,
        transform=problem.transform,
        keep_shares=problem.keep_shares,
        w2_squared=mean_squared_error(rows.pushed(composition.transport), rows.points),
        quality=quality,
        diagnostics=diagnostics,
        training=record(
            training, composition, estimator.neural.seed, *(seen if training.game else whole)
        ),
    )
    stages = composition.transport.within(problem.units)
    if not estimator.plain:
        stages = within_domains(stages, *problem.domains)
    extremes = (np.array([s.points.min(axis=0), s.points.max(axis=0)]) for s in whole)
    ranges = np.array([problem.units(pair, "inverse") for pair in extremes])
    return Fit(Map(stages, problem.units, ranges, info), training.curve)


def _quality(problem: Problem, composition: Composition) -> Quality:
    source, target, transport = problem.source, problem.target, composition.transport
    both_ways = transport(source.test.points), transport(target.test.points, "inverse")
    if not all(np.isfinite(moved).all() for moved in both_ways):
        raise Diverged("Training diverged: the map is not finite. Lower the learning rates.")
    names = labels(problem.columns, source.test.dim)
    baselines = {name: BASELINES[name](source.seen, target.seen) for name in REPORTED_BASELINES}
    quality = assess(transport, baselines, source, target, problem.cost_domains, names)
    for j, column in enumerate(quality.columns or []):
        column.tied = j in composition.forward.tied
    quality.outliers = problem.outliers
    quality.verdict = verdict(quality)
    return quality
