"""From a problem to a finished map with its report. Workers and `semidual.fit` both call this."""

import torch

from semidual.core.estimators.closed_form import capped
from semidual.core.evaluation.gaps import diagnose
from semidual.core.fitting.assembly import Fit, assembled, judged
from semidual.core.fitting.composite import Composite
from semidual.core.fitting.correction import keeping_shares
from semidual.core.fitting.problem import Problem
from semidual.core.fitting.record import record
from semidual.core.measure.measure import Measure

__all__ = ["Fit", "fit"]


@torch.inference_mode(False)  # This also turns gradients on, whatever the caller has set.
def fit(
    problem: Problem, estimator: Composite, truth: tuple[Measure, Measure] | None = None
) -> Fit:
    """Train, then measure. `truth` is a coupled test set, and reaches only the diagnostics."""
    if problem.keep_shares:
        return keeping_shares(problem, estimator.neural.seed, estimator.neural.job)
    source, target = problem.source, problem.target
    seen, whole = (source.seen, target.seen), (source.whole, target.whole)
    training = estimator.train(*seen)
    composition = estimator.compose(training, *seen, problem.cost_domains)
    quality, diagnostics = judged(problem, composition.transport, composition.forward.tied), None
    if training.game:
        test = truth or (source.test, target.test)
        diagnostics = diagnose(training.game, *test, coupled=truth is not None)

    # Once they have been measured, the closed-form parts may as well learn from the test rows.
    more = any(len(capped(rows)) > len(part) for rows, part in zip(whole, seen, strict=True))
    if more and (composition.closed or composition.forward.stages or composition.inverse.stages):
        composition = estimator.compose(training, *whole, problem.cost_domains)
    used = seen if training.game else whole
    learned = assembled(
        problem,
        composition.transport,
        bounded=not estimator.plain,
        estimator=composition.estimator,
        is_gradient=composition.is_gradient,
        quality=quality,
        diagnostics=diagnostics,
        training=record(training, composition, estimator.neural.seed, *used),
    )
    return Fit(learned, training.curve)
