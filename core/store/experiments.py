"""What users do to experiments: submit, cancel, retry and delete."""

import math
from dataclasses import asdict

from sqlalchemy import delete as sql_delete
from sqlalchemy import func, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from semidual.core.errors import Conflict, InvalidInput, NotFound, QueueFull
from semidual.core.limits import Limits
from semidual.core.solver.sizing import size
from semidual.core.spec.experiment import Datasets, Spec
from semidual.core.store import datasets
from semidual.core.store.database import Database, find
from semidual.core.store.models import ACTIVE, Dataset, Experiment, FilePart, Run
from semidual.core.tables.features import align


def submit(database: Database, spec: Spec, limits: Limits, key: str | None = None) -> str:
    """Store an experiment and queue its runs. A known `key` gives the first one's id instead."""
    if spec.transform == "log1p":
        for side, id_ in spec.problem:
            datasets.check_log1p(database, id_, side)
    try:
        with database.write() as session:
            return _submit(session, spec, limits, key)
    except IntegrityError:  # Another request with the same key committed first.
        with database.write() as session:
            return _submit(session, spec, limits, key)


def _submit(session: Session, spec: Spec, limits: Limits, key: str | None) -> str:
    experiment, rows = Experiment(idempotency_key=key), (math.inf, math.inf)
    if isinstance(spec.problem, Datasets):
        source, target = (_dataset(session, spec.problem, side) for side in ("source", "target"))
        align(source.columns, target.columns, (source.dim, target.dim))
        n, m = source.rows - source.copies, target.rows - target.copies
        spec, dim, rows = spec.for_rows(n, m), source.dim, (n, m)
        experiment.source_id, experiment.target_id = source.id, target.id
    else:
        dim = spec.problem.dim
    experiment.spec = spec.model_dump(mode="json")

    if key and (first := session.scalar(select(Experiment).filter_by(idempotency_key=key))):
        # Validating fills in the fields that have been added since it was stored.
        if Spec.model_validate(first.spec).model_dump(mode="json") != experiment.spec:
            raise Conflict("This Idempotency-Key was used for another spec. Send a new key.")
        return first.id

    plans = spec.plans(limits, dim)
    _check_queue(session, len(plans), limits)
    session.add(experiment)
    session.flush()
    runs = []
    for position, plan in enumerate(plans):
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


def _dataset(session: Session, problem: Datasets, side: str) -> Dataset:
    try:
        return find(
            session, Dataset, getattr(problem, side), "dataset", with_for_update={"read": True}
        )
    except NotFound as error:
        raise InvalidInput(f"problem.{side}: {error}") from error


def _check_queue(session: Session, adding: int, limits: Limits) -> None:
    queued = session.execute(select(func.count()).where(Run.status == "queued")).scalar_one()
    if queued + adding > limits.max_queued_runs:
        raise QueueFull(
            f"That would queue {queued + adding:,} runs, past the limit of "
            f"{limits.max_queued_runs:,}. Try again later, or raise SEMIDUAL_MAX_QUEUED_RUNS."
        )
