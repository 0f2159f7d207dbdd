"""One run: draw its samples, fit a map, and score it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.errors import Diverged
from semidual.core.estimators.baselines import BASELINES
from semidual.core.estimators.entropic import entropic
from semidual.core.estimators.neural import Neural
from semidual.core.fitting.composite import Composite
from semidual.core.fitting.fit import Fit, fit
from semidual.core.fitting.problem import Problem
from semidual.core.maps.map import Map
from semidual.core.measure.distances import mean_squared_error
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Sample, Sampler, Split
from semidual.core.problems.pairs import Pair
from semidual.core.reports import Measurements
from semidual.core.solver.trainer import Job
from semidual.core.spec.experiment import RunPlan, Spec
from semidual.core.studies.rademacher import complexities

PAIR_TEST_ROWS = 2000  # For a benchmark map's quality report.


@dataclass(frozen=True)
class Outcome:
    fit: Fit
    measurements: Measurements | None = None


def run_on_pair(spec: Spec, plan: RunPlan, pair: Pair, job: Job) -> Outcome:
    rng = stream(plan)

    def split(sampler: Sampler, rows: int | None) -> Split:
        seen = Sample.independent(sampler(rows, rng)) if rows else Sample.drawn(sampler, rng)
        return Split(seen, Measure.of(sampler(PAIR_TEST_ROWS, rng)), seen)

    source, target = split(pair.source, plan.n), split(pair.target, plan.m)
    problem = Problem(source, target, (Domain.of(source.whole), Domain.of(target.whole)))
    points, images = map(Measure.of, pair.test_set())
    # A study measures the game alone, as the paper does.
    estimator = Composite(Neural(spec.request(plan), plan.seed, job), alone=spec.kind != "fit")
    fitted = fit(problem, estimator, (points, images))
    return Outcome(fitted, _measure(spec, plan, problem, fitted.map, points, images.points))


def run_on_tables(
    spec: Spec, plan: RunPlan, problem: Problem, reference: Map | None, job: Job
) -> Outcome:
    """With a `reference`, train on a subsample and measure the distance to that map."""
    estimator = Composite(Neural(spec.request(plan), plan.seed, job))
    if not (reference and plan.n and plan.m):
        return Outcome(fit(problem, estimator))
    problem = problem.subsample(plan.n, plan.m, stream(plan))
    fitted, points = fit(problem, estimator), problem.source.test
    images = reference.in_cost_units(points.points)
    return Outcome(fitted, _measure(spec, plan, problem, fitted.map, points, images))


def stream(plan: RunPlan) -> np.random.Generator:
    """A run's random numbers. They are independent between cells, as the rate's interval needs."""
    return np.random.default_rng([plan.seed, plan.n or 0, plan.m or 0, 1])


def _measure(
    spec: Spec, plan: RunPlan, problem: Problem, learned: Map, points: Measure, images: Array
) -> Measurements:
    def error(transport: Callable[[Array], Array]) -> float:
        return mean_squared_error(points.pushed(transport), images)

    if not np.isfinite(ours := error(learned.in_cost_units)):
        raise Diverged("Training diverged: the map is not finite on the test points.")
    seen = problem.source.seen, problem.target.seen
    rivals = dict(BASELINES) if spec.kind == "estimation" else {}
    if spec.entropic:
        rivals["entropic"] = entropic
    return Measurements(
        error=ours,
        variance=float(Measure(images, points.weights).variances.sum()),
        baselines={name: error(estimator(*seen)) for name, estimator in rivals.items()},
        rademacher=complexities(*seen, plan.seed) if spec.rademacher else None,
    )
