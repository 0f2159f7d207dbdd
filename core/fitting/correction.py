"""Moves a batch onto a reference, while each population keeps its share. It plays no game."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import torch

from semidual.core.arrays import Array
from semidual.core.choices import EstimatorName
from semidual.core.correction.alignment import Alignment, align
from semidual.core.correction.matching import Matching, match
from semidual.core.correction.populations import unmatched
from semidual.core.devices import one_thread
from semidual.core.estimators.priors import Shape
from semidual.core.evaluation.verdict import correction_report
from semidual.core.fitting.assembly import Fit, assembled, judged
from semidual.core.fitting.composition import bend
from semidual.core.fitting.finish import Finish, finish
from semidual.core.fitting.problem import Problem
from semidual.core.maps.stages import Chain
from semidual.core.maps.transport import Transport
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Sample, Split
from semidual.core.reports import TrainingRecord
from semidual.core.solver.trainer import Job
from semidual.core.spec.experiment import Spec
from semidual.core.tables.features import labels

MOST_ROWS = 30_000  # Of each sample, that the map learns from.
USUAL_PAUSES = 32  # In a whole fit. Progress is reckoned from them.


def correct(
    batch: Measure, reference: Measure, columns: list[str] | None, spec: Spec, job: Job
) -> Fit:
    problem = Problem.of_tables(batch, reference, columns, spec)
    return keeping_shares(replace(problem, keep_shares=True), spec.seed, job)


@torch.inference_mode(False)
@one_thread
def keeping_shares(problem: Problem, seed: int, job: Job) -> Fit:
    rng, pause = np.random.default_rng(seed), _pausing(job)
    source, target = problem.source, problem.target
    matching = match(source.seen, target.seen, rng, pause)
    learner = _Learner(problem, matching, rng, pause)
    x, y = source.seen[:MOST_ROWS], target.seen[:MOST_ROWS]
    learned = learner(x, y)
    balanced = replace(
        problem,
        source=_balanced(source, matching.of_batch),
        target=_balanced(target, matching.of_reference),
    )
    quality = judged(balanced, learned.transport, learned.forward.tied)

    # Once it has been measured, the map may as well learn from the test rows.
    if min(len(x), len(y)) < MOST_ROWS:
        x, y = source.whole[:MOST_ROWS], target.whole[:MOST_ROWS]
        learned = learner(x, y)
    names = labels(problem.columns, x.dim)
    alone = unmatched(x, matching.of_batch(x.points), "source", names)
    alone += unmatched(y, matching.of_reference(y.points), "target", names)
    training = TrainingRecord(
        rows=(len(x), len(y)),
        effective_rows=(x.effective_size, y.effective_size),
        seed=seed,
        reason="A map that keeps shares is made of curves and local steps, with no game.",
        game_share=0,
        bend=bend(x, learned.transport),
        rounds=[],
    )
    finished = assembled(
        problem,
        learned.transport,
        bounded=True,
        estimator=learned.estimator,
        is_gradient=not (learned.alignment.local_steps or learned.forward.mixes),
        quality=quality,
        correction=correction_report(quality, alone),
        diagnostics=None,
        training=training,
    )
    return Fit(finished, [])


@dataclass(frozen=True)
class _Learned:
    alignment: Alignment
    forward: Finish
    inverse: Finish

    @property
    def transport(self) -> Transport:
        middle = self.alignment.transport
        forward = Chain([middle.forward, *self.forward.stages])
        return Transport(forward, Chain([middle.inverse, *self.inverse.stages]))

    @property
    def estimator(self) -> EstimatorName:
        shape = max(self.alignment.shape, self.forward.shape)
        if self.alignment.local_steps:
            return "local"
        if shape == Shape.BEND:
            return "quantile"
        return "linear" if shape == Shape.GAIN else "mean_shift"


@dataclass(frozen=True)
class _Learner:
    problem: Problem
    matching: Matching
    rng: np.random.Generator
    pause: Callable[[], None]

    def __call__(self, x: Measure, y: Measure) -> _Learned:
        matching, domains = self.matching, self.problem.cost_domains
        alignment = align(x, y, matching, domains[0].low, self.rng, self.pause)
        x = x.reweighted(matching.of_batch(x.points))
        y = y.reweighted(matching.of_reference(y.points))
        forward, inverse = alignment.transport.forward, alignment.transport.inverse
        return _Learned(
            alignment,
            finish(x, x.pushed(forward.move), y, domains, partial=True),
            finish(y, y.pushed(inverse.move), x, domains[::-1], partial=True),
        )


def _balanced(split: Split, factors: Callable[[Array], Array]) -> Split:
    """With the rows that were learned from and the test rows, weighted to the common shares."""

    def weighted(part: Measure) -> Sample:
        return Sample(part.points, part.weights * factors(part.points))

    seen, whole = split.seen[:MOST_ROWS], split.whole[:MOST_ROWS]
    return Split(weighted(seen), weighted(split.test), weighted(whole))


def _pausing(job: Job) -> Callable[[], None]:
    """A fit takes seconds, so its checkpoint is empty, and an interrupted one starts over."""
    pauses = count()

    def pause() -> None:
        if job.monitor:
            job.monitor(min(next(pauses) / USUAL_PAUSES, 1), bytes)

    return pause
