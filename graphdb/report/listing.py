"""The list of a database's models."""

from collections.abc import Sequence

import duckdb

from graphdb.store.result import Result, execute


def list_models(cursor: duckdb.DuckDBPyConnection, model_ids: Sequence[int] | None) -> Result:
    """The models in `model_ids`, or all, with their totals. The result takes the cursor over."""
    chosen = "" if model_ids is None else f"WHERE model_id IN ({', '.join(map(str, model_ids))})"
    result = execute(
        cursor,
        f"""SELECT name, format, steps, parameters, macs, uncosted_ops, peak_bytes, unsized_tensors,
        tags, source FROM model {chosen} ORDER BY name""",
    )
    result.byte_columns = frozenset({"peak_bytes"})
    return result
