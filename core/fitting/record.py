"""What a map remembers of its training."""

from dataclasses import asdict

from semidual.core.choices import EstimatorName
from semidual.core.estimators.affine import MEAN_SHIFT
from semidual.core.estimators.neural import Training
from semidual.core.measure.split import Sample
from semidual.core.reports import RoundRecord, TrainingRecord
from semidual.core.solver.search import Played
from semidual.core.solver.validation import Score


def estimator_name(training: Training) -> EstimatorName:
    """Networks that touch only narrow columns leave the error as it is, so they do not count."""
    if training.game:
        return "neural"
    return "mean_shift" if training.affine == MEAN_SHIFT else "linear"


def record(training: Training, seed: int, source: Sample, target: Sample) -> TrainingRecord:
    solution, fresh = training.solution, source.sampler is not None
    found = TrainingRecord(
        rows=None if fresh else (len(source), len(target)),
        effective_rows=None if fresh else (source.effective_size, target.effective_size),
        seed=seed,
        settings=asdict(training.settings),
        reason=solution.ending.value if solution else "No column varies in both samples.",
        rounds=[_round(played, solution.baseline) for played in solution.log] if solution else [],
    )
    if solution and solution.players:
        found["potential_on"], found["steps"] = solution.potential_on, solution.steps
    elif training.narrow:
        found["reason"] = "Only the narrow columns needed networks."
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
        found["distance"] = score.distance / (baseline.distance or 1)
        found["inner_gap"], found["round_trip"] = score.inner_gap, score.round_trip
    return found
