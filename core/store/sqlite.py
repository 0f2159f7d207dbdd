"""What SQLite needs for writers to take turns, deletes to free disk, and a full disk to clear."""

import contextlib
import errno
import os
import shutil
import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

# Every write first goes to the journal. Room is kept for it, so that a small write needs no more.
JOURNAL_BYTES, JOURNAL_SHARE = 2**18, 1 / 200  # The share is of the database, for a large delete.
MOST_JOURNAL_BYTES = 2**28
PAGE_BYTES = 4096
FEWEST_PAGES, MOST_PAGES = 16, 8192  # That one transaction gives back to the disk.
INCREMENTAL = 2
WAIT_FOR_READERS_MS = 1000


def _wal_is_safe(version: tuple[int, int, int]) -> bool:
    """Older versions can corrupt a WAL database that several connections write at once."""
    backports = {(3, 44): 6, (3, 50): 7}
    return version >= (3, 51, 3) or version[2] >= backports.get(version[:2], 1000)


USES_WAL = _wal_is_safe(sqlite3.sqlite_version_info)


def configure(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # `begin` starts transactions instead.
    connection.execute("PRAGMA foreign_keys = ON")
    # Without this, a delete would journal all that it frees.
    connection.execute("PRAGMA secure_delete = FAST")
    connection.execute(f"PRAGMA journal_mode = {'WAL' if USES_WAL else 'PERSIST'}")
    connection.execute(f"PRAGMA journal_size_limit = {MOST_JOURNAL_BYTES}")
    connection.execute(f"PRAGMA wal_autocheckpoint = {JOURNAL_BYTES // PAGE_BYTES // 4}")


def begin(connection: Connection) -> None:
    """Writers take the lock at once: one that has already read would fail rather than wait."""
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def allow_shrinking(connection: sqlite3.Connection) -> None:
    """This rewrites the database once. Without the room for that, the next start tries again."""
    if connection.execute("PRAGMA auto_vacuum").fetchone()[0] != INCREMENTAL:
        with contextlib.suppress(sqlite3.OperationalError):
            connection.executescript(f"PRAGMA auto_vacuum = {INCREMENTAL}; VACUUM")


def shrink(connection: sqlite3.Connection, path: Path) -> None:
    """Give free pages back, as many at a time as there is room to journal."""
    before = None
    while (free := connection.execute("PRAGMA freelist_count").fetchone()[0]) not in (0, before):
        room = shutil.disk_usage(path).free // (4 * PAGE_BYTES)
        pages, before = min(max(room, FEWEST_PAGES), MOST_PAGES), free
        connection.executescript(f"PRAGMA incremental_vacuum({pages}); PRAGMA wal_checkpoint")


def reserve_journal(connection: sqlite3.Connection, path: Path) -> None:
    """Make the journal as long as it should be, and no longer, while nobody else is writing."""
    size = JOURNAL_BYTES + int(JOURNAL_SHARE * path.stat().st_size)
    journal_path = Path(f"{path}-{'wal' if USES_WAL else 'journal'}")
    if USES_WAL and journal_path.exists() and journal_path.stat().st_size > 2 * size:
        _empty_wal(connection)
    connection.execute("BEGIN IMMEDIATE")
    try:
        with journal_path.open("ab", buffering=0) as journal:
            if (missing := size - os.fstat(journal.fileno()).st_size) > 0:
                journal.write(bytes(missing))
            elif not USES_WAL:  # A WAL may hold commits, and an idle journal holds nothing.
                journal.truncate(size)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
    finally:
        connection.execute("ROLLBACK")


def _empty_wal(connection: sqlite3.Connection) -> None:
    """A large write leaves it long, even one that failed. Writers wait while this does."""
    (patience,) = connection.execute("PRAGMA busy_timeout").fetchone()
    connection.execute(f"PRAGMA busy_timeout = {WAIT_FOR_READERS_MS}")
    with contextlib.suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    connection.execute(f"PRAGMA busy_timeout = {patience}")
