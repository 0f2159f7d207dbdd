"""A run's file: its checkpoint while it is unfinished, and its map once it has succeeded.

It is stored in parts, since Postgres cannot return a value above 537 MB, nor SQLite hold 1 GB.
"""

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from semidual.core.store.models import FilePart

PART_BYTES = 2**24


def save(session: Session, run_id: str, data: bytes) -> None:
    session.execute(delete(FilePart).filter_by(run_id=run_id))
    for position, start in enumerate(range(0, len(data), PART_BYTES)):
        part = data[start : start + PART_BYTES]
        session.execute(insert(FilePart).values(run_id=run_id, position=position, data=part))


def load(session: Session, run_id: str) -> bytes:
    """Empty if there is none."""
    of_run = select(FilePart.data).filter_by(run_id=run_id)
    parts, position = [], 0
    while (part := session.scalar(of_run.filter_by(position=position))) is not None:
        parts.append(part)
        position += 1
    return b"".join(parts)
