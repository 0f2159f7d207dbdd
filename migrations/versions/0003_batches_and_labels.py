"""Corrections with their batches and labels; studies with a truth, solvers and plug-ins."""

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
        runs.add_column(sa.Column("solver", sa.String(), nullable=True))
        runs.add_column(sa.Column("compiling", sa.Boolean(), nullable=True))
    with op.batch_alter_table("experiments") as experiments:
        for column in ("points_id", "mapped_id"):
            experiments.add_column(sa.Column(column, sa.String(), nullable=True))
            key, index = op.f(f"fk_experiments_{column}"), op.f(f"ix_experiments_{column}")
            experiments.create_foreign_key(key, "datasets", [column], ["id"])
            experiments.create_index(index, [column])
    op.add_column("workers", sa.Column("plugins", sa.JSON(none_as_null=True)))
