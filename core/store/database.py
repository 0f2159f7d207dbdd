"""Connections and transactions, for SQLite and Postgres alike."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.orm import Session

from semidual.core.errors import NotFound
from semidual.core.store.models import Base

DISK_FULL = "The disk is full, so nothing was stored. Free some space, then try again."

Row = TypeVar("Row", bound=Base)


class Database:
    def __init__(self, url: str) -> None:
        address = make_url(url)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        pool: dict[str, Any] = {"pool_size": 10, "max_overflow": 30, "hide_parameters": True}
        if self.is_sqlite:
            self.engine = create_engine(address, connect_args={"timeout": 60}, **pool)
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            # The timeout frees the locks of a process that froze inside a transaction.
            options = "-c idle_in_transaction_session_timeout=30s"
            self.engine = create_engine(
                address.set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 5, "options": options},
                pool_pre_ping=True,
                **pool,
            )
        self.writer: Engine = self.engine.execution_options(writes=True)

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed on leaving."""
        with Session(self.writer, expire_on_commit=False) as session, session.begin():
            yield session


def find(session: Session, table: type[Row], id_: str, what: str, **options: Any) -> Row:
    row = None if "\0" in id_ else session.get(table, id_, **options)
    if row is None:
        raise NotFound(f"There is no {what} with the id {id_[:50]!r}. It may have been deleted.")
    return row


def is_disk_full(error: Exception) -> bool:
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == "53100"
        or getattr(cause, "errno", None) == errno.ENOSPC
    )


def _wal_is_safe(version: tuple[int, int, int]) -> bool:
    """Older versions can corrupt a WAL database that several connections write at once."""
    backports = {(3, 44): 6, (3, 50): 7}
    return version >= (3, 51, 3) or version[2] >= backports.get(version[:2], 1000)


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # `_begin_sqlite` starts transactions instead.
    connection.execute("PRAGMA foreign_keys = ON")
    if _wal_is_safe(sqlite3.sqlite_version_info):
        connection.execute("PRAGMA journal_mode = WAL")


def _begin_sqlite(connection: Connection) -> None:
    """Writers take the lock at once: one that has already read would fail rather than wait."""
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
