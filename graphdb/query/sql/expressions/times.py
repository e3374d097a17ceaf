"""A time is text in one form of ISO 8601, so that the order of the text is that of time."""

from datetime import UTC, datetime

from graphdb.query.mistake import Mistake
from graphdb.query.sql.expressions.constants import constant, list_value
from graphdb.query.sql.statement import Statement
from graphdb.query.sql.values import Value


def as_compared_with(statement: Statement, value: Value, other: Value) -> Value:
    """`value`, with its strings rewritten in the stored form if `other` is a time."""
    if other.column != ("model", "ingested_at"):
        return value
    if value.items is not None:
        return list_value([as_compared_with(statement, item, other) for item in value.items])
    return constant(statement, _in_our_form(value.constant)) if isinstance(value.constant, str) else value


def _in_our_form(text: str) -> str:
    try:
        time = datetime.fromisoformat(text)
        time = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, OverflowError):
        raise Mistake(f"'{text}' is not a time. Write '2026-01-31' or '2026-01-31T09:30:00'.") from None
    # DuckDB writes a fraction of a second without the zeros at its end.
    return time.isoformat().rstrip("0") if time.microsecond else time.isoformat()
