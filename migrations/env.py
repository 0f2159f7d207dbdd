"""Alembic's entry point. `semidual.core.store.migrate` supplies the connection and the lock."""

from alembic import context

from semidual.core.store.models import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
