"""A run's life: queued → running → succeeded, failed or queued again.

A run executes at least once, and exactly one result is committed. Each claim writes a new lease,
and each later write is refused unless the run still holds that lease.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, case, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from semidual.core.spec.experiment import RunPlan
from semidual.core.store import files
from semidual.core.store.models import ACTIVE, Experiment, Now, Run, StoredMap, new_id

LOST_WORKER = (
    "Its worker died or froze on every attempt, most likely killed for lack of memory, or by a "
    "plug-in if it runs one."
)


class LeaseLost(Exception):
    """The run was cancelled, deleted or given to another worker."""


@dataclass(frozen=True)
class Claim:
    run_id: str
    experiment_id: str
    lease: str
    spec: dict[str, Any]
    plan: RunPlan
    seconds: float


@dataclass(frozen=True)
class Result:
    """A solver that is only scored leaves no map, and so has no `info`."""

    info: dict[str, Any] | None
    data: bytes
    curve: list[dict[str, Any]]
    measurements: dict[str, Any]


def _claimable() -> ColumnElement[bool]:
    """Queued, and not waiting for its experiment's reference run."""
    other = aliased(Run)
    waiting = exists().where(
        other.status.in_(ACTIVE),
        other.experiment_id == Run.experiment_id,
        other.position == 0,
        other.reference,
    )
    return (Run.status == "queued") & (Run.reference | ~waiting)


def count_claimable(session: Session, most: int) -> int:
    return len(session.scalars(select(Run.id).where(_claimable()).limit(most)).all())


def claim(session: Session) -> Claim | None:
    """The next run of the experiment served least recently, so short jobs never wait long."""
    experiment = session.scalar(
        select(Experiment)
        .where(Experiment.id.in_(select(Run.experiment_id).where(_claimable())))
        .order_by(Experiment.served_at, Experiment.created_at)
        .limit(1)
        .with_for_update(skip_locked=True)
    )
    if experiment is None:
        return None
    first = select(Run.id).where(Run.experiment_id == experiment.id, _claimable())
    lease = new_id()
    run = session.scalar(
        update(Run)
        .where(Run.id == session.scalar(first.order_by(Run.position).limit(1)))
        .values(status="running", attempts=Run.attempts + 1, lease=lease, heartbeat_at=Now())
        .returning(Run)
    )
    if run is None:
        return None
    session.execute(update(Experiment).filter_by(id=experiment.id).values(served_at=Now()))
    return Claim(run.id, experiment.id, lease, experiment.spec, RunPlan.of(run), run.seconds)


def heartbeat(
    session: Session, claim: Claim, progress: float, seconds: float, compiling: bool = False
) -> None:
    news = {"progress": progress, "seconds": seconds, "compiling": compiling}
    _guarded(session, claim, heartbeat_at=Now(), **news)


def save_checkpoint(session: Session, claim: Claim, data: bytes) -> None:
    _guarded(session, claim, heartbeat_at=Now())
    files.save(session, claim.run_id, data)


def load_checkpoint(session: Session, claim: Claim) -> bytes | None:
    return files.load(session, claim.run_id) or None


def succeed(session: Session, claim: Claim, result: Result, seconds: float) -> None:
    map_id = new_id() if result.info else None
    _guarded(
        session,
        claim,
        status="succeeded",
        lease=None,
        progress=1,
        seconds=seconds,
        map_id=map_id,
        estimator=result.info["estimator"] if result.info else None,
        measurements=result.measurements,
    )
    files.save(session, claim.run_id, result.data)
    if result.info:
        session.add(StoredMap(id=map_id, run_id=claim.run_id, info=result.info, curve=result.curve))


def fail(session: Session, claim: Claim, reason: str, max_attempts: int = 1) -> None:
    """A run with attempts left is queued again instead."""
    _guarded(session, claim, **_after_failure(reason, max_attempts))


def release(session: Session, claim: Claim) -> None:
    """Hand the run back, without using up an attempt."""
    _guarded(session, claim, status="queued", lease=None, attempts=Run.attempts - 1)


def expire_leases(session: Session, lease_seconds: float, max_attempts: int) -> Sequence[Any]:
    """Take runs back from workers that have gone quiet, and return their ids and experiments."""
    quiet = (Run.status == "running", Run.heartbeat_at < Now() - lease_seconds)
    unlocked = select(Run.id).where(*quiet).with_for_update(skip_locked=True)
    statement = update(Run).where(Run.id.in_(session.scalars(unlocked).all()))
    values = _after_failure(LOST_WORKER, max_attempts)
    return session.execute(statement.values(values).returning(Run.id, Run.experiment_id)).all()


def counts(session: Session) -> dict[str, int]:
    """How many runs are queued, and how many are running."""
    active = select(Run.status, func.count()).where(Run.status.in_(ACTIVE)).group_by(Run.status)
    return dict.fromkeys(ACTIVE, 0) | dict(session.execute(active).all())


def _after_failure(reason: str, max_attempts: int) -> dict[str, Any]:
    final = Run.attempts >= max_attempts
    return {
        "status": case((final, "failed"), else_="queued"),
        "failure": case((final, reason.replace("\0", ""))),
        "lease": None,
    }


def _guarded(session: Session, claim: Claim, **values: Any) -> None:
    held = update(Run).filter_by(id=claim.run_id, lease=claim.lease, status="running")
    if session.scalar(held.values(values).returning(Run.id)) is None:
        raise LeaseLost
