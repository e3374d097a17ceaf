"""The rows that a query returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from graphdb.errors import Error
from graphdb.store.execution import Execution, Row, arrow_array

if TYPE_CHECKING:
    import duckdb
    import pandas
    import pyarrow


class Result:
    """Iterates as tuples of plain Python values, and is true if there are any.

    `columns` has the names of the columns, and `byte_columns` those among them that count bytes.
    `warnings` has a line for each thing that the answer could not see, and is empty if it is complete.

    A result can be read any number of times. One of fewer than 20,000 rows is held in memory and outlives
    its database. A larger one streams from the open database, and each further reading runs its query again.
    """

    def __init__(self, columns: Sequence[str], rows: Iterable[Row], byte_columns: Iterable[str] = ()) -> None:
        self.columns = list(columns)
        self.byte_columns = frozenset(byte_columns)
        self.warnings: list[str] = []
        self._rows = rows if isinstance(rows, Execution) else list(rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def __bool__(self) -> bool:
        return bool(self._rows)

    def __repr__(self) -> str:
        return f"<graphdb.Result with columns {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        from graphdb.store.notebook import result_html

        return result_html(self)

    def _head(self, count: int) -> tuple[list[Row], int | None]:
        if isinstance(self._rows, Execution):
            return self._rows.head(count)
        return self._rows[:count], len(self._rows)

    def arrow(self) -> pyarrow.Table:
        """The rows as an Arrow table. Maps, whole nodes and values of no fixed type are JSON text in it."""
        import pyarrow

        if isinstance(self._rows, Execution):
            return self._rows.arrow().rename_columns(self.columns)
        return pyarrow.table([arrow_array(values) for values in self._by_column()], names=self.columns)

    def df(self) -> pandas.DataFrame:
        """The rows as a pandas DataFrame. Integers stay integers where some are missing."""
        try:
            import pandas
        except ImportError:
            raise Error("df() needs pandas. Install it with: pip install pandas") from None

        def series(values: list[Any]) -> pandas.Series:
            kinds = set(map(type, values))
            return pandas.Series(values, dtype="Int64" if kinds == {int, type(None)} else None)

        frame = pandas.DataFrame(dict(enumerate(map(series, self._by_column()))))
        return frame.set_axis(self.columns, axis="columns")

    def _by_column(self) -> list[list[Any]]:
        rows = list(self)
        return [[row[place] for row in rows] for place in range(len(self.columns))]


def execute(
    cursor: duckdb.DuckDBPyConnection,
    sql: str,
    params: Mapping[str, Any] | Sequence[Any] | None = None,
    timeout: float | None = None,
    *,
    generated: bool = False,
) -> Result:
    """Run one statement on a cursor that the result then owns.

    `timeout` limits the seconds spent in DuckDB. The errors of `generated` SQL do not speak of SQL.
    """
    execution = Execution(cursor, sql, params, timeout, generated)
    return Result(execution.columns, execution)
