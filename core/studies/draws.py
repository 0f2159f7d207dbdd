"""What a run learns from, and what it is scored on. Every solver of a study gets the same."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semidual.core.arrays import Array
from semidual.core.fitting.problem import Problem
from semidual.core.maps.map import Map
from semidual.core.maps.transport import AS_GIVEN, Transport
from semidual.core.measure.copies import without_copies
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Sample, Sampler, Split
from semidual.core.problems.pairs import Pair
from semidual.core.spec.experiment import RunPlan, Spec
from semidual.core.spec.truth import Paired
from semidual.core.tables.features import check_transformable

PAIR_TEST_ROWS = 2000  # For a benchmark map's quality report.


@dataclass(frozen=True)
class Draw:
    """`problem` is for a fit, and `samples` are the same rows for any other solver.

    Those and the `test` set are in the units of the study's cost, to which `units` leads. A test
    set that `is_truth` also goes into the fit's diagnostics.
    """

    problem: Problem
    samples: tuple[Sample, Sample]
    test: Paired | None = None
    is_truth: bool = False
    units: Transport = AS_GIVEN
    all_rows: bool = False


def stream(plan: RunPlan) -> np.random.Generator:
    """A run's random numbers. They are independent between cells, as the rate's interval needs."""
    return np.random.default_rng([plan.seed, plan.n or 0, plan.m or 0, 1])


def draw_from_pair(plan: RunPlan, pair: Pair) -> Draw:
    rng = stream(plan)

    def split(sampler: Sampler, rows: int | None) -> Split:
        seen = Sample.independent(sampler(rows, rng)) if rows else Sample.drawn(sampler, rng)
        return Split(seen, Measure.of(sampler(PAIR_TEST_ROWS, rng)), seen)

    source, target = split(pair.source, plan.n), split(pair.target, plan.m)
    problem = Problem(source, target, (Domain.of(source.whole), Domain.of(target.whole)))
    points, images = pair.test_set()
    return Draw(problem, _seen(problem), Paired(Measure.of(points), images), is_truth=True)


@dataclass(frozen=True)
class Tables:
    """A user's two samples, and perhaps their ground truth, in the user's units."""

    spec: Spec
    source: Measure
    target: Measure
    columns: list[str] | None
    truth: Paired | None = None

    @cached_property
    def whole(self) -> Problem:
        return Problem.of_tables(self.source, self.target, self.columns, self.spec)

    def draw(self, plan: RunPlan, reference: Map | None = None) -> Draw:
        """With no truth, a subsample is scored against the `reference`, on the test rows."""
        if self.truth:
            return self._with_truth(plan, self.truth)
        whole = self.whole
        if not (reference and plan.n and plan.m):
            return Draw(whole, _seen(whole))
        problem, points = whole.subsample(plan.n, plan.m, stream(plan)), whole.source.test
        test = Paired(points, reference.in_cost_units(points.points))
        return Draw(problem, _seen(problem), test, units=whole.units)

    def _with_truth(self, plan: RunPlan, truth: Paired) -> Draw:
        """The problem that `semidual.fit` would make of the drawn rows, with the run's seed.

        Errors are in the units of all rows, so that those of different draws can be compared.
        """
        rng, units = stream(plan), self.whole.units
        for name, points in [("points", truth.points.points), ("mapped", truth.images)]:
            check_transformable(points, self.whole.transform, self.columns, f"truth.{name}")
        of_source, of_target = self._distinct
        x, y = of_source.some(plan.n, rng), of_target.some(plan.m, rng)
        all_rows = (len(x), len(y)) == (len(of_source.rows), len(of_target.rows))
        seeded = self.spec.model_copy(update={"seed": plan.seed})
        source, target = (Sample(units(rows.points), rows.weights) for rows in (x, y))
        test = Paired(truth.points.pushed(units), units(truth.images))
        problem = Problem.of_tables(x, y, self.columns, seeded)
        return Draw(problem, (source, target), test, is_truth=True, units=units, all_rows=all_rows)

    @cached_property
    def _distinct(self) -> list[_Distinct]:
        return [
            _Distinct(rows.points, *without_copies(rows)) for rows in (self.source, self.target)
        ]


@dataclass(frozen=True)
class _Distinct:
    """A table's independent `rows`. A row's copies count once, and add to its weight."""

    points: Array
    rows: np.ndarray
    weights: Array

    def some(self, count: int | None, rng: np.random.Generator) -> Measure:
        """In random order."""
        chosen = rng.permutation(len(self.rows))[:count]
        return Measure(self.points[self.rows[chosen]], self.weights[chosen])


def _seen(problem: Problem) -> tuple[Sample, Sample]:
    return problem.source.seen, problem.target.seen
