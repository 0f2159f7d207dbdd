"""A run may correct a batch, and a dataset may have labels."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("labels", sa.String(), nullable=True))
    op.add_column("datasets", sa.Column("label_names", sa.JSON(none_as_null=True)))
    with op.batch_alter_table("runs") as runs:
        runs.add_column(sa.Column("batch", sa.String(), nullable=True))
        runs.create_foreign_key(op.f("fk_runs_batch"), "datasets", ["batch"], ["id"])
        runs.create_index(op.f("ix_runs_batch"), ["batch"])
