"""One batch of a correction: learn its map, and only then look at its labels."""

from semidual.core.evaluation.labels import LabelScores, score_labels
from semidual.core.fitting.correction import correct
from semidual.core.fitting.fit import Fit
from semidual.core.measure.measure import Measure
from semidual.core.solver.trainer import Job
from semidual.core.spec.batches import check_rows
from semidual.core.spec.experiment import Spec
from semidual.core.spec.selection import Labels


def run_on_batch(
    spec: Spec,
    batch: Measure,
    reference: Measure,
    columns: list[str] | None,
    labels: tuple[Labels | None, Labels | None],
    job: Job,
) -> tuple[Fit, LabelScores | None]:
    check_rows(len(batch), "The batch")
    fitted = correct(batch, reference, columns, spec, job)
    of_batch, of_reference = labels
    if of_batch is None or of_reference is None:
        return fitted, None
    return fitted, score_labels(fitted.map, batch, reference, (of_batch.texts, of_reference.texts))
