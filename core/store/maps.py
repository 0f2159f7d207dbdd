"""Finished maps. Only a run that succeeded has one."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from semidual.core.store import files
from semidual.core.store.database import find
from semidual.core.store.models import Run, StoredMap


def get(session: Session, id_: str) -> StoredMap:
    return find(session, StoredMap, id_, "map")


def file(session: Session, map_: StoredMap) -> bytes:
    return files.load(session, map_.run_id)


def run_of(session: Session, map_: StoredMap) -> Run:
    return find(session, Run, map_.run_id, "run")


def reference(session: Session, experiment_id: str) -> StoredMap | None:
    """The map that a study on datasets measures its runs against."""
    of_reference = (
        select(StoredMap).join(Run).filter_by(experiment_id=experiment_id, reference=True)
    )
    return session.scalar(of_reference)
