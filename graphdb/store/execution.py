"""Running one SQL statement: streaming its rows, stopping it, and putting its failures into words."""

from __future__ import annotations

import json
import math
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from graphdb.errors import QueryError

if TYPE_CHECKING:
    import pyarrow
    from duckdb.sqltypes import DuckDBPyType

Row = tuple[Any, ...]  # of a result
T = TypeVar("T")
Decoder = Callable[[Any], Any]

BATCH_ROWS = 20_000
POLL_SECONDS = 0.05

# What DuckDB's messages mean to someone who wrote no SQL.
CAUSES = {
    r"[Dd]ivision by zero": "An integer was divided by zero. Guard with CASE, or write x / nullIf(y, 0).",
    r"Overflow|out of range for the": "An integer grew beyond 64 bits. Use toFloat() on an operand.",
    r"LIMIT/OFFSET": "SKIP and LIMIT take an integer that is neither negative nor huge.",
    r"Lists larger than": "A list would be too long.",
    r"[Mm]ax expression depth": "The query is nested too deeply. Split it up with WITH.",
    r"perl operator|missing [\])]|repetition|escape sequence|character class|unexpected \)|trailing \\": (
        "A value after =~ is not a valid regular expression."
    ),
}


class Execution:
    """A statement with its first rows fetched. If those are all, it has closed its cursor."""

    def __init__(
        self,
        cursor: duckdb.DuckDBPyConnection,
        sql: str,
        params: Mapping[str, Any] | Sequence[Any] | None,
        timeout: float | None,
        generated: bool,
    ) -> None:
        self._cursor, self._sql, self._params = cursor, sql, params
        self._timeout, self._generated = timeout, generated
        self._readings = 0  # how often a large result has been read from its start
        self._seconds_used = 0.0
        try:
            self._start()
            description = cursor.description or []
            self._first_batch = self._fetch()
        except BaseException:
            cursor.close()
            raise
        self.columns = [column[0] for column in description]
        self._types = [column[1] for column in description]
        self._complete = len(self._first_batch) < BATCH_ROWS
        if self._complete:
            cursor.close()

    def __bool__(self) -> bool:
        return bool(self._first_batch)

    def __iter__(self) -> Iterator[Row]:
        return self._rows_of(self._batches())

    def head(self, count: int) -> tuple[list[Row], int | None]:
        """The first rows, and the number of all if that is known. It reads nothing from the stream."""
        rows = list(self._rows_of([self._first_batch[:count]]))
        return rows, len(self._first_batch) if self._complete else None

    def _rows_of(self, batches: Iterable[list[Row]]) -> Iterator[Row]:
        decoders = [(place, decoder) for place, t in enumerate(self._types) if (decoder := _decoder(t))]
        for batch in batches:
            if decoders:
                yield from (_decoded(row, decoders) for row in batch)
            else:
                yield from batch

    def arrow(self) -> pyarrow.Table:
        if self._complete:
            return _arrow_table(self._types, self._first_batch)
        self._readings += 1
        self._seconds_used = 0.0
        return self._call(lambda: self._cursor.sql(self._sql, params=self._params).to_arrow_table())

    def _batches(self) -> Iterator[list[Row]]:
        if self._complete:
            yield self._first_batch
            return
        self._readings += 1
        reading, batch = self._readings, self._first_batch
        if reading > 1:
            self._start()
            batch = self._fetch()
        while batch:
            yield batch
            if reading != self._readings:
                raise QueryError("A large result cannot be read twice at once. Keep its rows with list().")
            batch = self._fetch()

    def _start(self) -> None:
        self._seconds_used = 0.0
        self._call(lambda: self._cursor.execute(self._sql, self._params))

    def _fetch(self) -> list[Row]:
        return self._call(lambda: self._cursor.fetchmany(BATCH_ROWS))

    def _call(self, work: Callable[[], T]) -> T:
        started = time.monotonic()
        left = math.inf if self._timeout is None else self._timeout - self._seconds_used
        try:
            return stoppably(self._cursor, work, Deadline(left))
        except duckdb.Error as error:
            raise QueryError(self._cause(error)) from error
        except (OverflowError, ValueError) as error:  # from DuckDB's conversion, as of a huge interval
            raise QueryError(f"A value does not fit Python's types: {error}. Cast it to VARCHAR.") from error
        finally:
            self._seconds_used += time.monotonic() - started

    def _cause(self, error: duckdb.Error) -> str:
        message = str(error)
        if isinstance(error, duckdb.InterruptException) or "INTERRUPT Error" in message:
            limit = "" if self._timeout is None else f" at its timeout of {self._timeout:g} s"
            return f"The query was stopped{limit}."
        if isinstance(error, duckdb.ConnectionException) or "No open result set" in message:
            return (
                "The database was closed or changed before this large result was read. Keep it with list()."
            )
        if isinstance(error, duckdb.OutOfMemoryException):
            return (
                "The query ran out of memory. Narrow it to fewer models, list fewer and shorter paths, "
                "or allow more with --memory-limit."
            )
        if not self._generated:
            return message
        if own_error := re.search(r"graphdb: (.*)", message):  # raised by error() in the compiled SQL
            return own_error[1]
        first_line = message.partition("\n")[0]
        known = (cause for pattern, cause in CAUSES.items() if re.search(pattern, first_line))
        return next(known, f"The database could not run this query: {first_line}")


class Deadline:
    """The end of so many `seconds` from now, or sooner of so many `cpu_seconds` of this process's work.

    Unlike the first, the second does not depend on what else the machine is doing.
    """

    def __init__(self, seconds: float | None = None, cpu_seconds: float = math.inf) -> None:
        self._time = math.inf if seconds is None else time.monotonic() + seconds
        self._cpu_time = time.process_time() + cpu_seconds

    def seconds_left(self) -> float:
        return min(self._time - time.monotonic(), self._cpu_time - time.process_time())


NO_DEADLINE = Deadline()


def stoppably(
    cursor: duckdb.DuckDBPyConnection, work: Callable[[], T], deadline: Deadline = NO_DEADLINE
) -> T:
    """Do `work` on the cursor, and interrupt it at the deadline or on Ctrl-C.

    It gets a thread of its own because DuckDB, once busy on the main thread, may never look at signals.
    """
    outcome: list[T] = []
    failures: list[BaseException] = []
    done = threading.Event()

    def run() -> None:
        try:
            outcome.append(work())
        except BaseException as error:
            failures.append(error)
        done.set()

    threading.Thread(target=run, daemon=True).start()
    try:
        while (left := deadline.seconds_left()) > 0 and not done.wait(min(left, POLL_SECONDS)):
            pass
    finally:
        # Again and again, since DuckDB forgets an interrupt that comes before the statement has begun.
        while not done.is_set():
            with suppress(duckdb.Error):
                cursor.interrupt()
            done.wait(POLL_SECONDS)
    if failures:
        raise failures[0]
    return outcome[0]


def _decoder(type_: DuckDBPyType) -> Decoder | None:
    """What turns the JSON text inside a value of this type into Python values, or None if it has none."""
    if "JSON" not in str(type_):
        return None
    if type_.id == "map" and _children(dict(_children(type_))["key"]):
        return None  # its keys fit no dict, so it comes as a list of keys and a list of values
    inner = {name: _decoder(child) for name, child in _children(type_)}

    def part(name: str, value: Any) -> Any:
        decoder = inner.get(name)
        return value if decoder is None or value is None else decoder(value)

    def decode_fields(fields: Any) -> Any:
        if not isinstance(fields, dict):  # a struct without names comes as a tuple
            return fields
        if type_.id == "map":
            return {key: part("value", value) for key, value in fields.items()}
        return {key: part(key, value) for key, value in fields.items()}

    if type_.id in ("list", "array"):
        return lambda items: [part("child", item) for item in items]
    if type_.id in ("struct", "map"):
        return decode_fields
    return _decode_json if str(type_) == "JSON" else None


def _decode_json(text: str) -> Any:
    """DuckDB's JSON may have what Python's does not, such as the last comma of `[1,]`. That stays text."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _children(type_: DuckDBPyType) -> list[tuple[str, DuckDBPyType]]:
    children = type_.children if type_.id in ("list", "array", "struct", "map") else []
    return [(name, child) for name, child in children if isinstance(child, type(type_))]


def _decoded(row: Row, decoders: Sequence[tuple[int, Decoder]]) -> Row:
    values = list(row)
    for place, decoder in decoders:
        if values[place] is not None:
            values[place] = decoder(values[place])
    return tuple(values)


def _arrow_table(types: Sequence[DuckDBPyType], rows: Sequence[Row]) -> pyarrow.Table:
    """Rows that have left DuckDB, in the Arrow types that it would have given them."""
    import pyarrow

    nulls = ", ".join(f"CAST(NULL AS {type_})".replace('"NULL"', "INTEGER") for type_ in types)
    with duckdb.connect() as scratch:
        schema = scratch.sql(f"SELECT {nulls}").to_arrow_table().schema
    arrays = [arrow_array([row[place] for row in rows], field.type) for place, field in enumerate(schema)]
    return pyarrow.table(arrays, names=schema.names)


def arrow_array(values: Sequence[Any], type_: pyarrow.DataType | None = None) -> pyarrow.Array:
    """The values as an Arrow array, or as text if they fit no Arrow type."""
    import pyarrow

    try:
        return pyarrow.array(values, type_)
    except (pyarrow.ArrowException, OverflowError):
        return pyarrow.array([None if value is None else str(value) for value in values])
