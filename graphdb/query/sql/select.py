"""One SELECT under construction."""

import math
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from graphdb.query.sql.fragment import TRUE, Sql, column, join, sql, subquery
from graphdb.query.sql.statement import Statement

# Columns that are longer than this together get a line each.
_LINE_WIDTH = 90


class FromItem(NamedTuple):
    """A table, by its name or as a subquery. `selectivity` guesses by what factor it changes the rows."""

    table: "str | Sql | Select"
    alias: str
    on: Sequence[Sql] = ()
    join: str = "JOIN"
    column_names: str = ""
    selectivity: float = 1.0

    def render(self) -> Sql:
        if self.table == self.alias:
            return sql("{}", self.alias)
        table = self.table.as_subquery() if isinstance(self.table, Select) else self.table
        return sql("{} AS {}{}", table, self.alias, self.column_names)

    def linked_aliases(self) -> frozenset[str]:
        """Its own alias, and those that its table and its ON clause read."""
        return self.render().aliases.union([self.alias], *(test.aliases for test in self.on))


class Correlation(NamedTuple):
    """An id of a subquery, and the id of a SELECT around it that it must equal."""

    inner: Sql
    outer: Sql


class Condition(NamedTuple):
    """A part of WHERE. `selectivity` guesses which fraction of the rows it keeps."""

    sql: Sql
    selectivity: float = 1.0
    correlation: Correlation | None = None

    @property
    def is_repeatable(self) -> bool:
        """Whether it is safe to test again, on more rows."""
        return not (self.sql.is_volatile or self.sql.can_fail)


class Select:
    """It stays open until the statement is rendered, so that a table is joined only once something reads it.

    `outer` is the SELECT that this one is a subquery of.
    """

    def __init__(self, statement: Statement, outer: "Select | None" = None) -> None:
        self.statement = statement
        self.outer = outer
        self.columns: list[tuple[Sql, str]] = []  # each with its name, which may be empty
        self.from_items: list[FromItem] = []
        self.conditions: list[Condition] = []
        self.distinct = False
        self.group_by: list[Sql] = []
        self.order_by: list[Sql] = []
        self.limit: Sql | None = None  # LIMIT and OFFSET
        self._taken_out: list[Condition] = []  # by `decorrelate`
        # The conditions of the SELECTs around this one, as they were when it began.
        self._around: list[Condition] = outer.conditions + outer._around if outer else []

    def where(self, test: Sql, selectivity: float = 1.0) -> None:
        test = test.bare or test
        is_new = test.is_volatile or test.figures or all(test != known.sql for known in self.conditions)
        if is_new and test != TRUE:
            self.conditions.append(Condition(test, selectivity))

    def equate(self, new: Sql, known: Sql) -> None:
        """Join an expression on the newest FROM item to one from before it."""
        test, newest = sql("{} = {}", new, known), self.from_items[-1]
        if known.aliases & self.outer_aliases() and not known.aliases & self.aliases():
            self.conditions.append(Condition(test, correlation=Correlation(new, known)))
        elif newest.join == "JOIN" and newest.alias in new.aliases:
            self.from_items[-1] = newest._replace(on=(*newest.on, test))
        else:
            self.where(test)

    def export(self, value: Sql, hint: str) -> str:
        """The name of the column that holds `value`, which is added if need be."""
        for index, (known, name) in enumerate(self.columns):
            if known == value and not value.is_volatile:
                self.columns[index] = (replace(known, figures=known.figures | value.figures), name)
                return name
        self.columns.append((value, self.statement.name(hint)))
        return self.columns[-1][1]

    def export_as(self, alias: str, value: Sql, hint: str) -> Sql:
        """Export `value`, and give it as it is read from outside, where this SELECT is called `alias`."""
        return column(alias, self.export(value, hint))

    def aliases(self) -> set[str]:
        return {item.alias for item in self.from_items}

    def outer_aliases(self) -> set[str]:
        return self.outer.aliases() | self.outer.outer_aliases() if self.outer else set()

    def superset(
        self, wanted: Set[str], apart_from: Set[str] = frozenset(), *, at_the_end: bool = False
    ) -> "Select":
        """An uncorrelated SELECT that has at least the rows which the `wanted` FROM items have here.

        It takes over the items and conditions that are connected to them, here and in the SELECTs around.
        Items that are joined to `apart_from`, and not to those wanted, are left out with their conditions.
        `at_the_end` of compiling, a subquery has lost its correlation, and later conditions around it may
        depend on its result. So it is taken as it stood.
        """
        items, conditions = self._with_outer()
        if at_the_end:
            conditions = self._around + self.conditions + self._taken_out
        aliases = frozenset(item.alias for item in items)
        joins = [item.linked_aliases() & aliases for item in items]
        joins += [condition.sql.aliases & aliases for condition in conditions if condition.correlation]
        joined = _connected(aliases & wanted, joins)
        left_out = _connected(aliases & apart_from, joins) - joined
        usable = [c for c in conditions if c.is_repeatable and not c.sql.aliases & left_out]
        kept = _connected(joined, joins + [condition.sql.aliases & aliases for condition in usable])
        rows = Select(self.statement)
        rows.from_items = [item for item in items if item.alias in kept]
        rows.conditions = [condition for condition in usable if condition.sql.aliases & aliases <= kept]
        return rows

    def decorrelate(self) -> list[Condition] | None:
        """Take out and return the conditions on the rows outside, so that this subquery can run just once.

        If it would still read those rows, or its FROM items would no longer be joined to each other, nothing
        is changed and the result is None.
        """
        outside, before = self.outer_aliases(), self.conditions
        taken = [c for c in before if c.correlation or _reads_only(c.sql, outside)]
        self.conditions = [condition for condition in before if condition not in taken]
        is_independent = self.from_items and not self.limit and not self.render().aliases & outside
        if is_independent and self.are_joined(self.aliases()):
            self._taken_out = taken
            return taken
        self.conditions = before
        return None

    def are_joined(self, aliases: Set[str]) -> bool:
        """Whether these FROM items are all joined to each other, directly or by way of others."""
        joins = [item.linked_aliases() for item in self.from_items]
        return _connected(set(sorted(aliases)[:1]), joins) >= aliases

    def selectivity(self) -> float:
        """A guess at which fraction of its tables this SELECT returns."""
        factors = [item.selectivity for item in self.from_items]
        return math.prod(factors + [condition.selectivity for condition in self.conditions])

    def render(self) -> Sql:
        columns = [sql("{} AS {}", value, name) if name else value for value, name in self.columns]
        separator = ", " if sum(len(value.text) for value in columns) < _LINE_WIDTH else ",\n  "
        from_lines, unplaced = _from_clause(self.from_items)
        tests = [test.indented() for test in (*unplaced, *(c.sql for c in self.conditions))]
        lines = [
            sql(
                "SELECT DISTINCT {}" if self.distinct else "SELECT {}", join(separator, columns or [sql("1")])
            ),
            *from_lines,
        ]
        if tests:
            lines.append(sql("WHERE {}", join("\n  AND ", tests)))
        if self.group_by:
            lines.append(sql("GROUP BY {}", join(", ", self.group_by)))
        if self.order_by:
            lines.append(sql("ORDER BY {}", join(", ", self.order_by)))
        if self.limit:
            lines.append(self.limit)
        whole = join("\n", lines)
        return replace(whole, aliases=whole.aliases - self.aliases())

    def as_subquery(self) -> Sql:
        return subquery(self.render())

    def _with_outer(self) -> tuple[list[FromItem], list[Condition]]:
        items, conditions = self.outer._with_outer() if self.outer else ([], [])
        return items + self.from_items, conditions + self.conditions


def _reads_only(test: Sql, aliases: Set[str]) -> bool:
    """Whether a test reads only `aliases`, and has no subquery, which a LEFT JOIN's ON refuses."""
    return bool(test.aliases) and test.aliases <= aliases and not test.has_subquery


def _from_clause(items: Sequence[FromItem]) -> tuple[list[Sql], list[Sql]]:
    """The lines of FROM, and the join conditions that are left for WHERE.

    Each item comes after one that it is joined to, where there is one. DuckDB does not reorder joins
    around a recursion, and would really build the cross product of its two ends.
    """
    aliases = {item.alias for item in items}
    pending = {item.alias: (item, item.render()) for item in items}
    # The conditions of inner joins are free to move. Each is listed with the items that it reads.
    movable = {test: test.aliases & aliases for item in items if item.join == "JOIN" for test in item.on}
    # The items that each one must come after.
    needs = {
        alias: (table.aliases if item.join == "JOIN" else item.linked_aliases()) & (aliases - {alias})
        for alias, (item, table) in pending.items()
    }
    lines: list[Sql] = []
    placed: set[str] = set()

    def joins_placed(alias: str) -> bool:
        return bool(needs[alias]) or any({alias} < read <= placed | {alias} for read in movable.values())

    while pending:
        ready = [alias for alias in pending if needs[alias] <= placed]
        item, table = pending.pop(next(filter(joins_placed, ready), ready[0]))
        placed.add(item.alias)
        if item.join != "JOIN":
            if not lines:
                lines.append(sql("FROM (SELECT 1)"))
            lines.append(sql("{} {} ON {}", item.join, table, join(" AND ", item.on or [TRUE])))
        elif not lines:
            lines.append(sql("FROM {}", table))
        elif on := [test for test, read in movable.items() if read <= placed]:
            movable = {test: read for test, read in movable.items() if test not in on}
            lines.append(sql("JOIN {} ON {}", table, join(" AND ", on)))
        else:
            lines.append(sql("CROSS JOIN {}", table))
    return lines, list(movable)


def _connected(start: Set[str], groups: Sequence[Set[str]]) -> set[str]:
    """The aliases that can be reached from `start` by moving within any of `groups`."""
    reached = set(start)
    while more := {alias for group in groups if group & reached for alias in group} - reached:
        reached |= more
    return reached
