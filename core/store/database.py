"""Connections and transactions, for SQLite and Postgres alike."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from semidual.core.errors import NotFound
from semidual.core.store import sqlite, workers
from semidual.core.store.models import Base

DISK_FULL = (
    "The disk is full, so nothing was stored. Delete a dataset or an experiment, then try again."
)


class Database:
    def __init__(self, url: str) -> None:
        address = make_url(url)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        pool: dict[str, Any] = {"pool_size": 10, "max_overflow": 30, "hide_parameters": True}
        if self.is_sqlite:
            self.engine = create_engine(address, connect_args={"timeout": 60}, **pool)
            event.listen(self.engine, "connect", sqlite.configure)
            event.listen(self.engine, "begin", sqlite.begin)
        else:
            # The timeout frees the locks of a process that froze inside a transaction.
            options = "-c idle_in_transaction_session_timeout=30s"
            self.engine = create_engine(
                address.set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 5, "options": options},
                pool_pre_ping=True,
                **pool,
            )
        # A reader sees one moment throughout, as it does on SQLite, whatever is deleted meanwhile.
        snapshot: dict[str, Any] = {} if self.is_sqlite else {"isolation_level": "REPEATABLE READ"}
        self.reader: Engine = self.engine.execution_options(**snapshot)
        self.writer: Engine = self.engine.execution_options(writes=True)

    def read(self) -> Session:
        return Session(self.reader)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed on leaving."""
        try:
            with Session(self.writer, expire_on_commit=False) as session, session.begin():
                yield session
        except DBAPIError as error:
            if is_disk_full(error):  # Its own journal may be what has filled the disk.
                with suppress(sqlite3.Error):
                    self.tidy()
            raise

    def check_writable(self) -> None:
        """Raises unless it is. A full disk passes, since deleting is the way out of that."""
        try:
            with self.write() as session:
                workers.sign_in(session, "check", "none")
                workers.sign_out(session, "check")
            self.tidy()
        except (DBAPIError, sqlite3.Error) as error:
            if not is_disk_full(error):
                raise

    def tidy(self) -> None:
        """Give the room of deleted rows back to the disk, and keep some for the next delete.

        Postgres looks after itself.
        """
        if self.is_sqlite:
            with closing(self.engine.raw_connection()) as pooled:
                connection, path = pooled.driver_connection, Path(self.engine.url.database or "")
                assert connection
                sqlite.allow_shrinking(connection)
                sqlite.shrink(connection, path)
                sqlite.reserve_journal(connection, path)


def find[Row: Base](session: Session, table: type[Row], id_: str, what: str, **options: Any) -> Row:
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
