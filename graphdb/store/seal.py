"""The seal of an exported snapshot, which tells whether its models, tables or views have since changed.

Snapshots of earlier releases carry it too, so the text that is hashed here must never change.
"""

import hashlib
from typing import Any

import duckdb

_OBJECTS = """
    WITH objects AS (
        SELECT database_name, schema_name, table_name || '.' || column_name AS name FROM duckdb_columns()
        UNION ALL SELECT database_name, schema_name, sequence_name FROM duckdb_sequences()
        UNION ALL SELECT database_name, schema_name, function_name FROM duckdb_functions() WHERE NOT internal
    )
    SELECT schema_name, name FROM objects WHERE database_name = current_database() ORDER BY ALL"""


def fingerprint_of(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def seal(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("CREATE OR REPLACE TABLE snapshot_seal (seal VARCHAR NOT NULL)")
    connection.execute("INSERT INTO snapshot_seal VALUES (?)", [_digest(connection)])


def is_sealed(connection: duckdb.DuckDBPyConnection) -> bool:
    try:
        return connection.execute("SELECT seal FROM snapshot_seal").fetchall() == [(_digest(connection),)]
    except (duckdb.CatalogException, duckdb.BinderException):
        return False


def _digest(connection: duckdb.DuckDBPyConnection) -> str:
    rows = connection.execute("FROM model ORDER BY model_id").fetchall()
    models = (
        f"Model(model_id={row[0]}, name={row[1]!a}, fingerprint={fingerprint_of(row)!a})" for row in rows
    )
    objects = connection.execute(_OBJECTS).fetchall()
    return hashlib.sha256(f"[[{', '.join(models)}], {objects!a}]".encode()).hexdigest()
