"""Where experiments stand, worked out from their runs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, func, select
from sqlalchemy.orm import Session

from semidual.core.store import workers
from semidual.core.store.models import ACTIVE, Dataset, Experiment, Run, Status, StoredMap


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    fraction: float
    seconds_left: float | None
    compiling: bool


@dataclass(frozen=True)
class Summary:
    id: str
    name: str | None
    kind: str
    created_at: float
    status: Status
    progress: Progress
    waiting: str | None
    failure: str | None
    map_id: str | None
    spec: dict[str, Any]


def page(session: Session, limit: int, offset: int) -> tuple[list[Summary], int]:
    newest = select(Experiment).order_by(Experiment.created_at.desc(), Experiment.id)
    total = session.execute(select(func.count(Experiment.id))).scalar_one()
    return summarise(session, session.scalars(newest.limit(limit).offset(offset)).all()), total


def of_ids(session: Session, ids: Sequence[str]) -> list[Summary]:
    """Those that still exist."""
    return summarise(
        session, session.scalars(select(Experiment).where(Experiment.id.in_(ids))).all()
    )


def runs(session: Session, experiment_id: str) -> Sequence[Row[Any]]:
    """Plain rows, which load several times faster than mapped objects."""
    of_experiment = select(Run.__table__).where(Run.experiment_id == experiment_id)
    return session.execute(of_experiment.order_by(Run.position)).all()


def batches(session: Session, experiment_id: str) -> Sequence[Row[Any]]:
    """A correction's runs, each with its batch's name and its map's report."""
    return session.execute(
        select(Run.__table__, Dataset.name, StoredMap.info["correction"].label("correction"))
        .join(Dataset, Dataset.id == Run.batch)
        .outerjoin(StoredMap, StoredMap.run_id == Run.id)
        .where(Run.experiment_id == experiment_id)
        .order_by(Run.position)
    ).all()


def run_seconds(session: Session) -> tuple[int, float]:
    """How many runs have succeeded, and their total time."""
    totals = select(func.count(), func.coalesce(func.sum(Run.seconds), 0))
    count, seconds = session.execute(totals.where(Run.status == "succeeded")).one()
    return count, seconds


def summarise(session: Session, experiments: Sequence[Experiment]) -> list[Summary]:
    # The best map is the reference, or else the first of the largest size or the widest networks.
    size = func.coalesce(1.0 * Run.n * Run.m, 1e3 * Run.potential_width + Run.map_width, 1e18)
    groups = session.execute(
        select(
            Run.experiment_id,
            Run.status,
            func.count().label("runs"),
            func.sum(Run.steps).label("steps"),
            func.sum(Run.steps * Run.progress).label("steps_done"),
            func.sum(Run.seconds).label("seconds"),
            func.count().filter(Run.compiling.is_(True)).label("compiling"),
            func.min(Run.failure).label("failure"),
        )
        .where(Run.experiment_id.in_([experiment.id for experiment in experiments]))
        .group_by(Run.experiment_id, Run.status)
    )
    by_experiment = defaultdict(list)
    for group in groups:
        by_experiment[group.experiment_id].append(group)
    best = select(Run.map_id).where(Run.experiment_id == Experiment.id)
    best = best.order_by(size.desc(), Run.map_id.is_(None), Run.position).limit(1)
    with_maps = select(Experiment.id, best.scalar_subquery()).where(
        Experiment.id.in_(by_experiment)
    )
    map_ids = dict(session.execute(with_maps).all())
    alive = workers.alive(session)
    return [
        _summary(experiment, by_experiment[experiment.id], map_ids.get(experiment.id), alive)
        for experiment in experiments
    ]


def _summary(experiment: Experiment, groups: list[Any], map_id: str | None, alive: int) -> Summary:
    runs = Counter({group.status: group.runs for group in groups})
    active = runs["queued"] + runs["running"]
    status: Status
    if active:
        status = "queued" if runs["queued"] == runs.total() else "running"
    else:
        status = "cancelled" if runs["cancelled"] else "failed" if runs["failed"] else "succeeded"

    steps, steps_done = sum(g.steps for g in groups), sum(g.steps_done for g in groups)
    steps_left = sum(g.steps - g.steps_done for g in groups if g.status in ACTIVE)
    compiling = any(g.compiling for g in groups if g.status == "running")
    seconds_left = None
    if active and steps_done and alive and not compiling:
        pace = sum(g.seconds for g in groups) / steps_done
        seconds_left = steps_left * pace / min(alive, active)

    failure = next((g.failure for g in groups if g.status == "failed"), None)
    if failure and runs.total() > 1:
        failure = f"{runs['failed']} of {runs.total()} runs failed. {failure}"
    if experiment.spec["kind"] == "correction" and runs.total() > 1:
        map_id = None  # No batch's map stands for the others'.
    no_worker = "No worker is alive. Start one with `semidual worker`."
    return Summary(
        id=experiment.id,
        name=experiment.spec["name"],
        kind=experiment.spec["kind"],
        created_at=experiment.created_at,
        status=status,
        progress=Progress(
            runs.total() - active, runs.total(), steps_done / (steps or 1), seconds_left, compiling
        ),
        waiting=no_worker if active and not alive else None,
        failure=failure,
        map_id=map_id,
        spec=experiment.spec,
    )
