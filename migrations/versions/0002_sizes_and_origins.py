"""Totals of stored and input bytes, weightless forms, and more of how each model was read."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("model", sa.Column("weight_bytes", sa.BigInteger))
    op.add_column("model", sa.Column("input_bytes", sa.BigInteger))
    op.add_column("graphdb_origin", sa.Column("analysis_version", sa.Integer))
    op.add_column("graphdb_origin", sa.Column("formats", sa.String))
    op.add_column("graphdb_origin", sa.Column("siblings", sa.JSON))
    op.add_column("graphdb_origin", sa.Column("vocabulary", sa.String))
    op.add_column("graphdb_origin", sa.Column("binding", sa.JSON))
    op.add_column("graphdb_origin", sa.Column("bindable", sa.JSON))
    op.create_table(
        "graphdb_weightless",
        sa.Column("model_id", sa.BigInteger, nullable=False),
        sa.Column("form", sa.LargeBinary, nullable=False),
    )
