"""Takes one claimed run to its recorded end."""

from collections.abc import Mapping
from typing import Any

import torch
from sqlalchemy.exc import SQLAlchemyError

from semidual.core.errors import Conflict, SemidualError
from semidual.core.fitting.fit import Fit
from semidual.core.maps.map import Map
from semidual.core.solver.trainer import Job
from semidual.core.spec.batches import line_up
from semidual.core.spec.experiment import Spec
from semidual.core.spec.problems import Batches, Benchmark, Datasets
from semidual.core.store import datasets, maps, queue
from semidual.core.store.database import DISK_FULL, Database, is_disk_full
from semidual.core.studies.benchmarks import load_pair
from semidual.core.studies.correction import run_on_batch
from semidual.core.studies.draws import Draw, Tables, draw_from_pair
from semidual.core.studies.runs import run
from semidual.worker.lease import Lease, Stopping


def execute(lease: Lease, device: torch.device) -> None:
    lease.log.info("Run started on %s.", device)
    try:
        _record(lease, device)
    except queue.LeaseLost:
        lease.log.info("Run dropped: it was cancelled, deleted or taken over.")


def _record(lease: Lease, device: torch.device) -> None:
    try:
        with lease.interruptible():
            result = _compute(lease, device)
        lease.write_patiently(queue.succeed, result, lease.seconds)
        lease.log.info("Run succeeded in %.1f s.", lease.seconds)
    except queue.LeaseLost:
        raise
    except Stopping:
        lease.write(queue.release)
        lease.log.info("Run released at %.0f%%.", 100 * lease.progress)
    except SemidualError as error:  # It would fail the same way again.
        lease.log.warning("Run failed: %s", error)
        lease.write_patiently(queue.fail, str(error))
    except Exception as error:
        lease.log.exception("Run crashed.")
        lease.write_patiently(queue.fail, _reason(error), lease.settings.max_attempts)


def _compute(lease: Lease, device: torch.device) -> queue.Result:
    spec, plan = Spec.model_validate(lease.claim.spec), lease.claim.plan
    with lease.database.read() as session:
        checkpoint = queue.load_checkpoint(session, lease.claim)
    if checkpoint:
        lease.log.info("Resuming from a checkpoint.")
    job = Job(device, lease.monitor, checkpoint, lease.on_compiling)
    if isinstance(spec.problem, Batches):
        return _correct(lease.database, spec, plan.batch, spec.problem.reference, job)
    outcome = run(spec, plan, _draw(lease, spec, spec.problem), job)
    if outcome.measurements and checkpoint:
        outcome.measurements["seconds"] += lease.claim.seconds
    return _result(outcome.fit, outcome.measurements or {})


def _draw(lease: Lease, spec: Spec, problem: Benchmark | Datasets) -> Draw:
    database, plan = lease.database, lease.claim.plan
    if isinstance(problem, Benchmark):
        pair = load_pair(problem.benchmark, problem.dim, lease.settings.benchmark_dir)
        return draw_from_pair(plan, pair)
    source, target, columns = datasets.load_pair(database, problem.source, problem.target)
    truth = None
    if problem.truth:
        truth = datasets.load_truth(database, problem.truth, columns, source.dim)
    reference = _reference(lease) if spec.has_reference and not plan.reference else None
    return Tables(spec, source, target, columns, truth).draw(plan, reference)


def _correct(
    database: Database, spec: Spec, batch: str | None, reference: str | None, job: Job
) -> queue.Result:
    assert batch, "Every run of a correction names its batch."
    assert reference, "It was picked on submission."
    samples = datasets.load_pair(database, batch, reference, line_up=line_up)
    labels = datasets.load_labels(database, batch), datasets.load_labels(database, reference)
    fitted, scores = run_on_batch(spec, *samples, labels, job)
    return _result(fitted, {"labels": scores.model_dump() if scores else None})


def _result(fitted: Fit | None, measurements: Mapping[str, Any]) -> queue.Result:
    if fitted is None:
        return queue.Result(None, b"", [], dict(measurements))
    info, curve = fitted.map.info.model_dump(mode="json"), [dict(point) for point in fitted.curve]
    return queue.Result(info, fitted.map.to_bytes(), curve, dict(measurements))


def _reference(lease: Lease) -> Map:
    with lease.database.read() as session:
        stored = maps.reference(session, lease.claim.experiment_id)
        if stored is None:
            raise Conflict("The reference run failed, so there is no map to measure against.")
        return Map.from_bytes(maps.file(session, stored))


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error):
        return "It ran out of memory. Use fewer rows, a smaller batch or narrower networks."
    if isinstance(error, SQLAlchemyError):
        return DISK_FULL if is_disk_full(error) else "The database could not be reached."
    return f"It crashed with {type(error).__name__}: {str(error)[:500]}"
