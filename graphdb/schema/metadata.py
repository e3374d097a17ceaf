"""The declared tables as SQLAlchemy metadata."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from graphdb.schema.tables import STORED_TABLES, SqlType, Table

_TYPES: dict[SqlType, sa.types.TypeEngine[Any]] = {
    "BIGINT": sa.BigInteger(),
    "INTEGER": sa.Integer(),
    "DOUBLE": sa.Double(),
    "BOOLEAN": sa.Boolean(),
    "VARCHAR": sa.String(),
    "JSON": sa.JSON(),
    "TIMESTAMP": sa.DateTime(),
    "BIGINT[]": sa.ARRAY(sa.BigInteger()),
    "BLOB": sa.LargeBinary(),
}


def build_metadata(tables: Iterable[Table] = STORED_TABLES.values()) -> sa.MetaData:
    """The tables have no keys: in DuckDB an index nearly doubles the file, and deletes never shrink it."""
    metadata = sa.MetaData()
    for table in tables:
        columns = (
            sa.Column(column.name, _TYPES[column.type], nullable=not column.required, comment=column.comment)
            for column in table.columns
        )
        sa.Table(table.name, metadata, *columns, comment=table.comment)
    return metadata
