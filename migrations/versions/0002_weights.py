"""Datasets may have weights, and know how many of their rows are independent."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("weights", sa.String(), nullable=True))
    op.add_column("datasets", sa.Column("copies", sa.Integer(), nullable=False, server_default="0"))
