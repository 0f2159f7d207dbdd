"""What users do to experiments: submit, cancel, retry and delete."""

import math
from dataclasses import asdict
from typing import Any

from sqlalchemy import delete as sql_delete
from sqlalchemy import func, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from semidual.core.errors import Conflict, InvalidInput, NotFound, QueueFull
from semidual.core.limits import Limits
from semidual.core.solver.sizing import size
from semidual.core.spec.batches import Candidate, candidate_rows, check_rows, pick_reference
from semidual.core.spec.experiment import Spec
from semidual.core.spec.plugins import check_names
from semidual.core.spec.problems import Batches, Datasets
from semidual.core.spec.truth import pair_up
from semidual.core.store import datasets, workers
from semidual.core.store.database import Database, find
from semidual.core.store.models import ACTIVE, Dataset, Experiment, FilePart, Run
from semidual.core.tables.features import align


def submit(database: Database, spec: Spec, limits: Limits, key: str | None = None) -> str:
    """Store an experiment and queue its runs. A known `key` gives the first one's id instead."""
    if isinstance(spec.problem, Batches) and spec.problem.reference is None:
        problem = _with_reference(database, spec.problem, limits)
        spec = spec.model_copy(update={"problem": problem})
    if isinstance(spec.problem, Datasets) and spec.transform == "log1p":
        for side, id_ in spec.problem.ids.items():
            datasets.check_log1p(database, id_, side)
    try:
        with database.write() as session:
            return _submit(session, spec, limits, key)
    except IntegrityError:  # Another request with the same key committed first.
        with database.write() as session:
            return _submit(session, spec, limits, key)


def _with_reference(database: Database, problem: Batches, limits: Limits) -> Batches:
    count, candidates = len(problem.batches), []
    limits.check("max_runs", count - 1, "Batches")
    for id_ in problem.batches:
        with database.read() as session:
            dataset = _dataset(session, id_, "batches")
        rows = candidate_rows(dataset.rows, dataset.dim, count)
        candidates.append(Candidate(datasets.load_rows(database, dataset, rows), dataset.columns))
    return Batches(batches=problem.batches, reference=problem.batches[pick_reference(candidates)])


def _submit(session: Session, spec: Spec, limits: Limits, key: str | None) -> str:
    experiment, rows = Experiment(idempotency_key=key), (math.inf, math.inf)
    if isinstance(spec.problem, Datasets):
        source, target, *truth = (_held(session, id_, f) for f, id_ in spec.problem.ids.items())
        align(source.columns, target.columns, (source.dim, target.dim))
        if truth:
            points, mapped = truth
            pair_up(points, mapped, source.columns or target.columns, source.dim)
            experiment.points_id, experiment.mapped_id = points.id, mapped.id
        n, m = source.rows - source.copies, target.rows - target.copies
        spec, dim, rows = spec.for_rows(n, m), source.dim, (n, m)
        experiment.source_id, experiment.target_id = source.id, target.id
    elif isinstance(spec.problem, Batches):
        # What is wrong with a batch fails only its own run, and so is left to that run.
        reference = _held(session, spec.problem.reference or "", "reference")
        check_rows(reference.rows, "The reference")
        dim, experiment.target_id = reference.dim, reference.id
    else:
        dim = spec.problem.dim
    experiment.spec = spec.model_dump(mode="json")

    if key and (first := session.scalar(select(Experiment).filter_by(idempotency_key=key))):
        # Validating fills in the fields that have been added since it was stored.
        if Spec.model_validate(first.spec).model_dump(mode="json") != experiment.spec:
            raise Conflict("This Idempotency-Key was used for another spec. Send a new key.")
        return first.id

    check_names(spec, workers.plugins(session))
    plans = spec.plans(limits, dim)
    _check_queue(session, len(plans), limits)
    session.add(experiment)
    session.flush()
    runs = []
    for position, plan in enumerate(plans):
        steps = 1
        if plan.batch:
            _held(session, plan.batch, "batches")
        elif spec.solver_of(plan).plays_game:
            steps = size(spec.request(plan), dim, plan.n or rows[0], plan.m or rows[1]).steps
        runs.append(
            asdict(plan) | {"experiment_id": experiment.id, "position": position, "steps": steps}
        )
    session.execute(insert(Run), runs)
    return experiment.id


def get(session: Session, id_: str) -> Experiment:
    return find(session, Experiment, id_, "experiment")


def cancel(session: Session, id_: str) -> None:
    """Finished runs keep their results. A running one notices at its next heartbeat."""
    _lock(session, id_)
    active = (Run.experiment_id == id_, Run.status.in_(ACTIVE))
    session.execute(update(Run).where(*active).values(status="cancelled", lease=None))


def retry(session: Session, id_: str, limits: Limits) -> None:
    """Queue what failed or was cancelled. A cancelled run goes on from its checkpoint."""
    _lock(session, id_)
    failed = select(Run.id).where(Run.experiment_id == id_, Run.status == "failed")
    session.execute(sql_delete(FilePart).where(FilePart.run_id.in_(failed)))
    again = session.scalars(
        update(Run)
        .where(Run.experiment_id == id_, Run.status.in_(("failed", "cancelled")))
        .values(status="queued", attempts=0, failure=None)
        .returning(Run.id)
    ).all()
    if not again:
        raise Conflict("No run of this experiment failed or was cancelled, so none is retried.")
    _check_queue(session, 0, limits)


def delete(session: Session, id_: str) -> None:
    """Its runs, checkpoints and maps go with it."""
    session.delete(_lock(session, id_))


def _lock(session: Session, id_: str) -> Experiment:
    """Whoever locks several rows takes the experiment first, which rules out deadlocks."""
    return find(session, Experiment, id_, "experiment", with_for_update=True)


def _dataset(session: Session, id_: str, field: str, **options: Any) -> Dataset:
    try:
        return find(session, Dataset, id_, "dataset", **options)
    except NotFound as error:
        raise InvalidInput(f"problem.{field}: {error}") from error


def _held(session: Session, id_: str, field: str) -> Dataset:
    """A dataset that cannot be deleted before this transaction ends."""
    return _dataset(session, id_, field, with_for_update={"read": True})


def _check_queue(session: Session, adding: int, limits: Limits) -> None:
    queued = session.execute(select(func.count()).where(Run.status == "queued")).scalar_one()
    if queued + adding > limits.max_queued_runs:
        raise QueueFull(
            f"That would queue {queued + adding:,} runs, past the limit of "
            f"{limits.max_queued_runs:,}. Try again later, or raise SEMIDUAL_MAX_QUEUED_RUNS."
        )
