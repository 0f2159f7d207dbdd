"""One run: have a solver learn a map from a draw, and score it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypedDict

import numpy as np

from semidual.core.arrays import Array
from semidual.core.errors import Diverged
from semidual.core.estimators.baselines import BASELINES
from semidual.core.estimators.closed_form import closed_form
from semidual.core.estimators.entropic import entropic
from semidual.core.estimators.neural import Neural
from semidual.core.estimators.protocol import Estimator
from semidual.core.fitting.composite import Composite
from semidual.core.fitting.fit import Fit, fit
from semidual.core.maps.transport import Transport
from semidual.core.measure.distances import mean_squared_error
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Sample
from semidual.core.problems.pairs import Pair
from semidual.core.solver.trainer import Job
from semidual.core.spec.experiment import RunPlan, Spec
from semidual.core.spec.plugins import SOLVERS
from semidual.core.spec.problems import Benchmark
from semidual.core.studies import plugins
from semidual.core.studies.draws import Draw, draw_from_pair
from semidual.core.studies.rademacher import complexities

ESTIMATORS: dict[str, Estimator] = BASELINES | {"closed_form": closed_form, "entropic": entropic}

Move = Callable[[Array], Array]


class Scores(TypedDict):
    """What a study keeps of one run. Errors are mean squared distances to the true images."""

    error: float
    variance: float
    baselines: dict[str, float]
    rademacher: dict[str, float] | None
    seconds: float
    """To learn the map and move the test points."""
    standard_error: float
    """Of the error, as a mean over the test points."""
    all_rows: bool
    """Whether it learned from all of a user's rows, as every other seed then did."""


@dataclass(frozen=True)
class Outcome:
    """Only the solvers that play the game leave a `fit`. The others are only scored."""

    fit: Fit | None
    measurements: Scores | None = None


def run_on_pair(spec: Spec, plan: RunPlan, pair: Pair, job: Job) -> Outcome:
    return run(spec, plan, draw_from_pair(plan, pair), job)


def run(
    spec: Spec, plan: RunPlan, draw: Draw, job: Job, function: plugins.SolverFunction | None = None
) -> Outcome:
    """A `function` takes the place of the solver that the plan names."""
    rival = _rival(spec, plan, function)  # A plug-in's import is not timed.
    started = time.perf_counter()
    fitted, move = (None, rival(*draw.samples)) if rival else _fit(spec, plan, draw, job)
    if (test := draw.test) is None:
        return Outcome(fitted)

    def error_of(transport: Move) -> float:
        return mean_squared_error(test.points.pushed(transport), test.images)

    moved, seconds = test.points.pushed(move), time.perf_counter() - started
    error = mean_squared_error(moved, test.images)
    if not np.isfinite(error):
        raise Diverged("Training diverged: the map is not finite on the test points.")
    names = [*BASELINES] if spec.kind == "estimation" else []
    if spec.entropic:
        names.append("entropic")
    squares = np.square(moved.points - test.images).sum(axis=1)
    scores = Scores(
        error=error,
        standard_error=math.sqrt(moved.variance_of_mean(squares)),
        seconds=seconds,
        all_rows=draw.all_rows,
        variance=float(Measure(test.images, test.points.weights).variances.sum()),
        baselines={name: error_of(ESTIMATORS[name](*draw.samples)) for name in names},
        rademacher=complexities(*draw.samples, plan.seed) if spec.rademacher else None,
    )
    return Outcome(fitted, scores)


def _rival(
    spec: Spec, plan: RunPlan, function: plugins.SolverFunction | None
) -> Callable[[Sample, Sample], Move] | None:
    """The run's solver, unless it plays the game."""
    solver = spec.solver_of(plan)
    if solver.estimator is None or solver.plays_game:
        return None
    if solver.estimator in ESTIMATORS:
        return ESTIMATORS[solver.estimator]
    function = function or plugins.load(SOLVERS, solver.estimator)
    return partial(plugins.solve, function, plan.solver or solver.estimator, seed=plan.seed)


def _fit(spec: Spec, plan: RunPlan, draw: Draw, job: Job) -> tuple[Fit, Move]:
    """Also gives the map in the units of the study's cost."""
    # By default, a study on a benchmark measures the game alone, as the paper does.
    as_in_paper = isinstance(spec.problem, Benchmark) and spec.kind != "fit"
    name = spec.solver_of(plan).estimator or ("neural" if as_in_paper else "composite")
    # A T that is too narrow collapses and lets φ run away. A study of widths measures just that.
    neural = Neural(spec.request(plan), plan.seed, job, both_ways=spec.kind != "approximation")
    estimator = Composite(neural, alone=name == "neural")

    def in_own_units(points: Array) -> Array:
        return draw.problem.units(draw.units(points, "inverse"))

    truth = None
    if draw.test and draw.is_truth:
        points = draw.test.points.pushed(in_own_units)
        truth = points, Measure(in_own_units(draw.test.images), points.weights)
    fitted = fit(draw.problem, estimator, truth)
    return fitted, fitted.map.stages.within(Transport(draw.units.inverse, draw.units.forward))
