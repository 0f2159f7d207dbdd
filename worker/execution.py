"""Takes one claimed run to its recorded end."""

from typing import Any

import torch
from sqlalchemy.exc import SQLAlchemyError

from semidual.core.errors import Conflict, SemidualError
from semidual.core.fitting.fit import Fit
from semidual.core.fitting.problem import Problem
from semidual.core.maps.map import Map
from semidual.core.solver.trainer import Job
from semidual.core.spec.batches import line_up
from semidual.core.spec.experiment import Batches, Benchmark, Spec
from semidual.core.store import datasets, maps, queue
from semidual.core.store.database import DISK_FULL, Database, is_disk_full
from semidual.core.studies.benchmarks import load_pair
from semidual.core.studies.correction import run_on_batch
from semidual.core.studies.runs import run_on_pair, run_on_tables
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
            fitted, measurements = _compute(lease, device)
        result = queue.Result(
            fitted.map.info.model_dump(mode="json"),
            fitted.map.to_bytes(),
            [dict(point) for point in fitted.curve],
            measurements,
        )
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


def _compute(lease: Lease, device: torch.device) -> tuple[Fit, dict[str, Any]]:
    spec, plan = Spec.model_validate(lease.claim.spec), lease.claim.plan
    with lease.database.read() as session:
        checkpoint = queue.load_checkpoint(session, lease.claim)
    if checkpoint:
        lease.log.info("Resuming from a checkpoint.")
    job = Job(device, lease.monitor, checkpoint)
    if isinstance(spec.problem, Batches):
        return _correct(lease.database, spec, plan.batch, spec.problem.reference, job)
    if isinstance(spec.problem, Benchmark):
        pair = load_pair(spec.problem.benchmark, spec.problem.dim, lease.settings.benchmark_dir)
        outcome = run_on_pair(spec, plan, pair, job)
    else:
        ids = spec.problem.source, spec.problem.target
        problem = Problem.of_tables(*datasets.load_pair(lease.database, *ids), spec)
        outcome = run_on_tables(spec, plan, problem, _reference(lease) if plan.n else None, job)
    return outcome.fit, dict(outcome.measurements or {})


def _correct(
    database: Database, spec: Spec, batch: str | None, reference: str | None, job: Job
) -> tuple[Fit, dict[str, Any]]:
    assert batch, "Every run of a correction names its batch."
    assert reference, "It was picked on submission."
    samples = datasets.load_pair(database, batch, reference, line_up=line_up)
    labels = datasets.load_labels(database, batch), datasets.load_labels(database, reference)
    fitted, scores = run_on_batch(spec, *samples, labels, job)
    return fitted, {"labels": scores.model_dump() if scores else None}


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
