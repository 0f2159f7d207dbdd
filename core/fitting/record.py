"""What a map remembers of its training."""

from dataclasses import asdict

from semidual.core.estimators.neural import Training
from semidual.core.fitting.composition import Composition
from semidual.core.measure.split import Sample
from semidual.core.reports import RoundRecord, TrainingRecord
from semidual.core.solver.search import Played
from semidual.core.solver.validation import Score


def record(
    training: Training, composition: Composition, seed: int, source: Sample, target: Sample
) -> TrainingRecord:
    solution, fresh = training.solution, source.sampler is not None
    found = TrainingRecord(
        rows=None if fresh else (len(source), len(target)),
        effective_rows=None if fresh else (source.effective_size, target.effective_size),
        seed=seed,
        settings=asdict(training.settings),
        reason=solution.ending.value if solution else "No column varies in both samples.",
        game_share=training.share,
        bend=composition.bend,
        rounds=[_round(played, solution.baseline) for played in solution.log] if solution else [],
    )
    if solution and solution.players:
        found["potential_on"], found["steps"] = solution.potential_on, solution.steps
    return found


def _round(played: Played, baseline: Score) -> RoundRecord:
    found = RoundRecord(
        potential_on=played.potential_on,
        sparsity=played.hyperparameters.sparsity,
        potential_lr=played.hyperparameters.potential_lr,
        steps=played.steps,
        rows="everything" if played.last else "training",
    )
    if not played.accepted:
        found["diverged"] = True
    elif not played.last:  # The last round trains on the rows that would score it.
        score = played.score
        found["semi_dual"] = score.semi_dual.value - baseline.semi_dual.value
        found["inner_gap"], found["round_trip"] = score.inner_gap / score.variance, score.round_trip
    return found
