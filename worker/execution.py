"""Takes one claimed run to its recorded end."""

import torch
from sqlalchemy.exc import SQLAlchemyError

from semidual.core.errors import Conflict, SemidualError
from semidual.core.fitting.problem import Problem
from semidual.core.maps.map import Map
from semidual.core.solver.trainer import Job
from semidual.core.spec.experiment import Benchmark, Spec
from semidual.core.store import datasets, maps, queue
from semidual.core.store.database import DISK_FULL, is_disk_full
from semidual.core.studies.benchmarks import load_pair
from semidual.core.studies.runs import Outcome, run_on_pair, run_on_tables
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
            outcome = _compute(lease, device)
        result = queue.Result(
            outcome.fit.map.info.model_dump(mode="json"),
            outcome.fit.map.to_bytes(),
            [dict(point) for point in outcome.fit.curve],
            dict(outcome.measurements or {}),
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


def _compute(lease: Lease, device: torch.device) -> Outcome:
    spec, plan = Spec.model_validate(lease.claim.spec), lease.claim.plan
    with lease.database.read() as session:
        checkpoint = queue.load_checkpoint(session, lease.claim)
    if checkpoint:
        lease.log.info("Resuming from a checkpoint.")
    job = Job(device, lease.monitor, checkpoint)
    if isinstance(spec.problem, Benchmark):
        pair = load_pair(spec.problem.benchmark, spec.problem.dim, lease.settings.benchmark_dir)
        return run_on_pair(spec, plan, pair, job)
    ids = spec.problem.source, spec.problem.target
    problem = Problem.of_tables(*datasets.load_pair(lease.database, *ids), spec)
    return run_on_tables(spec, plan, problem, _reference(lease) if plan.n else None, job)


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
