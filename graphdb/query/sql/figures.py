"""The sizes and costs that a query reads, and the probes that find the rows in which they are unknown."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from graphdb.completeness.figures import GAPS, Figure, Gap
from graphdb.completeness.warnings import Probe, Reading
from graphdb.query.sql.fragment import Sql, sql
from graphdb.query.sql.rows import RowRef
from graphdb.query.sql.values import Value
from graphdb.store.memo import among


class FigureRead(NamedTuple):
    """The fact that a fragment reads a figure of `row`. Without `gap`, it only asks whether that is known."""

    row: RowRef
    column: str
    gap: Gap | None
    asks_for_unknown: bool = False  # as `WHERE t.bytes IS NULL` does, whose answer is the unknown rows

    @property
    def figure(self) -> Figure:
        return GAPS[self.row.table][self.column].figure


def read_column(row: RowRef, column: str, *, is_named: bool) -> Sql:
    """A column that is not named is read as part of the whole row."""
    gap, stored = GAPS.get(row.table, {}).get(column), row.column(column)
    if gap is None or (gap.figure.only_if_named and not is_named):
        return stored
    return replace(stored, figures=frozenset([FigureRead(row, column, gap)]))


def needing_only(value: Value, gap: Gap | None) -> Value:
    """If `value` is a figure as it is stored, note that only a part of it must be known, or nothing."""
    if value.column is None or not value.sql.figures:
        return value
    reads = frozenset(read._replace(gap=gap) for read in _reads(value.sql))
    return value._replace(sql=replace(value.sql, figures=reads))


def stand_in_for(test: Sql, *, asks_for_unknown: bool) -> Sql:
    """What a probe has in place of a filter on figures. It keeps every row, and the facts."""
    reads = test.figures
    if asks_for_unknown:
        reads = frozenset(read._replace(asks_for_unknown=True) for read in _reads(test))
    return replace(sql("1 = 1"), figures=reads)


def readings(statement: Sql) -> list[Reading]:
    """What a whole statement reads. Their probes are right only if it was compiled for probing."""
    reads = _reads(statement)
    asked_for = {(read.row, read.figure) for read in reads if read.asks_for_unknown}
    return [
        Reading(read.column, read.figure, read.row.models, partial(_probe, read.row, read.gap))
        for read in reads
        if read.gap and (read.row, read.figure) not in asked_for
    ]


def _reads(fragment: Sql) -> list[FigureRead]:
    return [read for read in fragment.figures if isinstance(read, FigureRead)]


def _probe(row: RowRef, gap: Gap, models: frozenset[int]) -> Probe:
    columns = [row.column(name) for name in gap.columns]
    model_id = row.column("model_id")
    rows = row.select.superset(
        model_id.aliases.union(*(column.aliases for column in columns)), at_the_end=True
    )
    positions = {name: f"{{{index}}}" for index, name in enumerate(gap.columns)}
    rows.where(sql(f"({gap.test.format_map(positions)})", *columns))
    rows.where(sql(among(models, "{}"), model_id))
    rows.distinct, rows.columns = True, [(model_id, "")]
    probe = row.select.statement.render(rows.render())
    return Probe(probe.text, probe.parameters())
