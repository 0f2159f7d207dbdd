"""Brings a database up to the current schema. Several processes may try at once."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from semidual.core.errors import Unavailable
from semidual.core.store.database import Database

LOCK = 0x5E31D0A1


def migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", "semidual:migrations")
    with database.writer.connect() as connection:
        connection.detach()  # It is not fit for the pool afterwards.
        if database.is_sqlite:
            # Altering a table rebuilds it, which would cascade into its children.
            connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
        with connection.begin():  # On SQLite, this is the lock.
            if not database.is_sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK})")
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise Unavailable(f"The database is from a newer Semidual: {error}.") from error
