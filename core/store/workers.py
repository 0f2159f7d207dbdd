"""Which workers are alive. A busy Celery worker cannot answer a ping, so each one signs in here."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from semidual.core.store.models import Now, Worker

SIGN_IN_SECONDS = 3
ALIVE_SECONDS = 12


def sign_in(session: Session, id_: str) -> None:
    sign_out(session, id_)
    session.add(Worker(id=id_, seen_at=Now()))


def sign_out(session: Session, id_: str) -> None:
    session.execute(delete(Worker).where((Worker.id == id_) | (Worker.seen_at < Now() - 3600)))


def alive(session: Session) -> int:
    recent = select(func.count()).where(Worker.seen_at > Now() - ALIVE_SECONDS)
    return session.execute(recent).scalar_one()
