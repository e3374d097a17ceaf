"""Totals of bytes, fingerprints, the ends of flows, profiles, weightless forms, and how a model was read."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("model", sa.Column("weight_bytes", sa.BigInteger))
    op.add_column("model", sa.Column("input_bytes", sa.BigInteger))
    op.add_column("model", sa.Column("time_us", sa.Double))
    op.add_column("model", sa.Column("unmatched_time_us", sa.Double))
    op.add_column("scope", sa.Column("fingerprint", sa.String))
    op.add_column("scope", sa.Column("near_copy_of", sa.BigInteger))
    op.add_column("scope", sa.Column("difference", sa.String))
    op.add_column("node", sa.Column("time_us", sa.Double))
    op.add_column("flow", sa.Column("src_kind", sa.String))
    op.add_column("flow", sa.Column("dst_kind", sa.String))
    op.add_column("flow", sa.Column("src_is_op", sa.Boolean))
    op.add_column("flow", sa.Column("dst_is_op", sa.Boolean))
    op.execute("""UPDATE flow SET src_kind = src.kind, src_is_op = src.step IS NOT NULL,
                                  dst_kind = dst.kind, dst_is_op = dst.step IS NOT NULL
                  FROM node AS src, node AS dst WHERE src.node_id = src_id AND dst.node_id = dst_id""")
    op.add_column("graphdb_origin", sa.Column("analysis_version", sa.Integer))
    op.add_column("graphdb_origin", sa.Column("formats", sa.String))
    op.add_column("graphdb_origin", sa.Column("siblings", sa.JSON))
    op.add_column("graphdb_origin", sa.Column("vocabulary", sa.String))
    op.add_column("graphdb_origin", sa.Column("binding", sa.JSON))
    op.add_column("graphdb_origin", sa.Column("bindable", sa.JSON))
    op.add_column("graphdb_origin", sa.Column("device", sa.String))
    op.create_table(
        "graphdb_weightless",
        sa.Column("model_id", sa.BigInteger, nullable=False),
        sa.Column("form", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "profile",
        sa.Column("profile_id", sa.BigInteger, nullable=False),
        sa.Column("model_id", sa.BigInteger, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("profiler", sa.String, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("runs", sa.Integer),
        sa.Column("time_us", sa.Double, nullable=False),
        sa.Column("unmatched_time_us", sa.Double, nullable=False),
        sa.Column("latest", sa.Boolean, nullable=False),
    )
    op.create_table(
        "measurement",
        sa.Column("model_id", sa.BigInteger, nullable=False),
        sa.Column("profile_id", sa.BigInteger, nullable=False),
        sa.Column("name", sa.String),
        sa.Column("op", sa.String),
        sa.Column("time_us", sa.Double, nullable=False),
        sa.Column("node_id", sa.BigInteger),
    )
    op.create_table(
        "graphdb_profile",
        sa.Column("model_id", sa.BigInteger, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("form", sa.LargeBinary, nullable=False),
    )
