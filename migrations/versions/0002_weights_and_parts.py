"""Datasets may have weights, workers name their device, and files are stored in parts."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("weights", sa.String(), nullable=True))
    op.add_column("datasets", sa.Column("copies", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("datasets", sa.Column("ignored_reasons", sa.JSON(none_as_null=True)))
    op.add_column("workers", sa.Column("device", sa.String(), nullable=True))

    op.create_table(
        "file_parts",
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_file_parts_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name=op.f("pk_file_parts")),
    )
    op.execute("INSERT INTO file_parts (run_id, position, data) SELECT run_id, 0, data FROM maps")
    with op.batch_alter_table("maps") as maps:
        maps.drop_column("data")
    op.drop_table("checkpoints")  # They are of another solver's rounds, so their runs start over.
