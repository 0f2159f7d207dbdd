"""Which workers are alive. A busy Celery worker cannot answer a ping, so each one signs in here."""

from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from semidual.core.spec.plugins import Plugin, installed
from semidual.core.store.models import Now, Worker

SIGN_IN_SECONDS = 3
ALIVE_SECONDS = 12


def sign_in(session: Session, id_: str, device: str, plugins: Sequence[Plugin] = ()) -> None:
    sign_out(session, id_)
    session.add(Worker(id=id_, seen_at=Now(), device=device, plugins=list(map(asdict, plugins))))


def sign_out(session: Session, id_: str) -> None:
    session.execute(delete(Worker).where((Worker.id == id_) | (Worker.seen_at < Now() - 3600)))


def devices(session: Session) -> list[str]:
    """One for each worker that is alive."""
    recent = select(Worker.device).where(Worker.seen_at > Now() - ALIVE_SECONDS)
    return sorted(device or "unknown" for device in session.scalars(recent))


def plugins(session: Session) -> list[Plugin]:
    """Those of the live workers. While there is none, this process's own stand in."""
    recent = select(Worker.plugins).where(Worker.seen_at > Now() - ALIVE_SECONDS)
    if not (of_each := session.scalars(recent).all()):
        return installed()
    return sorted({Plugin(**plugin) for own in of_each for plugin in own or []})


def alive(session: Session) -> int:
    return len(devices(session))
