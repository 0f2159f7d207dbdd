"""From a problem to a finished map with its report. Workers and `semidual.fit` both call this."""

from dataclasses import dataclass

import numpy as np
import torch

from semidual.core.errors import Diverged
from semidual.core.estimators.affine import LINEAR, MEAN_SHIFT
from semidual.core.estimators.neural import Neural
from semidual.core.evaluation.gaps import diagnose
from semidual.core.evaluation.quality import assess
from semidual.core.fitting.problem import Problem
from semidual.core.fitting.record import estimator_name, record
from semidual.core.maps.map import Map
from semidual.core.measure.distances import mean_squared_error
from semidual.core.measure.measure import Measure
from semidual.core.reports import MapInfo
from semidual.core.solver.trainer import CurvePoint

MOVED_ROWS = 20_000  # On which the mean squared distance moved is measured.


@dataclass(frozen=True)
class Fit:
    map: Map
    curve: list[CurvePoint]


@torch.inference_mode(False)  # This also turns gradients on, whatever the caller has set.
def fit(problem: Problem, neural: Neural, truth: tuple[Measure, Measure] | None = None) -> Fit:
    """Train, then measure. `truth` is a coupled test set, and reaches only the diagnostics."""
    source, target = problem.source, problem.target
    seen, test = (source.seen, target.seen), (source.test, target.test)
    training = neural.train(*seen)

    baselines = {"mean_shift": MEAN_SHIFT(*seen), "linear": LINEAR(*seen)}
    with np.errstate(all="ignore"):
        quality = assess(training.transport(*seen), baselines, source, target)
    if not np.isfinite(quality.distance_after + quality.round_trip_error):
        raise Diverged("Training diverged: the map is not finite. Lower the learning rates.")
    diagnostics = None
    if training.game:
        diagnostics = diagnose(training.game, *(truth or test), coupled=truth is not None)

    # Once it has been measured, a closed-form map may as well learn from the test rows too.
    whole = source.whole, target.whole
    transport, rows = training.transport(*whole), source.whole[:MOVED_ROWS]
    info = MapInfo(
        dim=rows.dim,
        columns=problem.columns,
        estimator=estimator_name(training),
        cost=problem.cost,
        keep_shares=problem.keep_shares,
        w2_squared=mean_squared_error(rows.pushed(transport), rows.points),
        quality=quality,
        diagnostics=diagnostics,
        training=record(training, neural.seed, *(seen if training.game else whole)),
    )
    extremes = (np.array([s.points.min(axis=0), s.points.max(axis=0)]) for s in whole)
    ranges = np.array([problem.units(pair, "inverse") for pair in extremes])
    return Fit(Map(transport.within(problem.units), problem.units, ranges, info), training.curve)
