"""The rows between two clauses."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphdb.query.sql.env import Env
from graphdb.query.sql.fragment import (
    Sql,
    condition,
    join,
    sql,
)
from graphdb.query.sql.select import FromItem, Select
from graphdb.query.sql.values import Value, boolean, with_row

# A guess at the fraction of rows that a LIMIT leaves.
AFTER_LIMIT = 0.0001


class OrderKey(NamedTuple):
    """One key of an order. By default, null is the largest value."""

    sql: Sql
    descending: bool = False
    nulls_first: bool = False

    def render(self) -> Sql:
        """DuckDB puts nulls last unless it is told otherwise."""
        return sql(
            "{}{}{}", self.sql, " DESC" if self.descending else "", " NULLS FIRST" if self.nulls_first else ""
        )


class Stage:
    """The open SELECT, the variables that it gives, and the order that its rows are in.

    SQL promises no order between SELECTs, so the keys of `order` travel as columns. `ordered` says that the
    query asked for that order. Otherwise it only lets collect() put an unwound list together again.
    """

    def __init__(self, start: Env) -> None:
        self.env = start
        self.order: list[OrderKey] = []
        self.ordered = False
        self.single_row = True
        self._start = start
        self._may_vary = False  # whether a second run of the open SELECT could give other rows

    @property
    def select(self) -> Select:
        return self.env.select

    def rebind(self, variables: Mapping[str, Value]) -> None:
        """Leave only `variables` in scope, beside those of the query around a subquery."""
        dropped = dict.fromkeys(self.env.variables, "is out of scope: only what WITH lists is passed on.")
        hidden = {**self.env.hidden, **dropped}
        self.env = self.env.restart(self.select, {**self._start.variables, **variables}, hidden)

    def introduce(self, variables: Mapping[str, Value]) -> None:
        """Add the variables of a pattern that has just been joined."""
        self.env = self.env.with_variables(variables)
        self.defer_failing_conditions()

    def defer_failing_conditions(self) -> None:
        """Put off the conditions that can fail until the rows have passed all others.

        DuckDB would run them as it scans, and divide by zero in a row that the pattern does not even match.
        """
        select = self.select
        fragile = [each.sql for each in select.conditions if each.sql.can_fail]
        if fragile and select.from_items:
            select.conditions = [each for each in select.conditions if not each.sql.can_fail]
            (keep,) = self.close([("keep", boolean(condition("{}", join(" AND ", fragile))))])
            select.limit = sql("OFFSET 0")  # no filter is pushed through this
            self.select.where(keep.sql)

    def own_variables(self) -> dict[str, Value]:
        """The variables, less those of the query around a subquery."""
        outer = self._start.variables
        return {name: value for name, value in self.env.variables.items() if outer.get(name) is not value}

    def close(
        self, values: Sequence[tuple[str, Value]] = (), *, grouped: bool = False, may_vary: bool = False
    ) -> list[Value]:
        """Close the SELECT, and open one that reads its rows. Returns `values` as the new one sees them.

        Each value comes with a hint for its column's name. Unless the rows are `grouped`, the variables and
        the order are passed on too. `may_vary` says that a second run could give other rows.
        """
        closed, statement = self.select, self.select.statement
        opened = Select(statement, closed.outer)
        kept = {} if grouped else self.own_variables()
        volatile = any(value.sql.is_volatile for _, value in values) or closed.render().is_volatile
        may_vary = may_vary or volatile or bool(closed.limit)
        if closed.outer is None:
            # A walk reads these rows a second time for its starts, and must get the same ones.
            alias = statement.define("stage", closed.render, materialized=may_vary)
        else:
            self._may_vary |= may_vary
            alias = statement.name("stage")
        selectivity = AFTER_LIMIT if closed.limit else closed.selectivity()
        opened.from_items.append(FromItem(closed if closed.outer else alias, alias, selectivity=selectivity))

        def carry(name: str, value: Value) -> Value:
            if value.is_constant and not grouped:
                return value
            exported = value.held_in(closed.export_as(alias, value.sql, name))
            if value.row is None or grouped:
                return with_row(exported, opened, name, value.row)
            return exported._replace(row=value.row.seen_from(opened, closed, alias, exported.sql))

        carried = [carry(name, value) for name, value in values]
        variables = {**self._start.variables, **{name: carry(name, value) for name, value in kept.items()}}
        order = [] if grouped else self.order
        self.order = [key._replace(sql=closed.export_as(alias, key.sql, "sort")) for key in order]
        self.env = self.env.restart(opened, variables, self.env.hidden)
        return carried

    def export_to(self, outer: Select, alias: str, name: str, value: Value, *, nullable: bool) -> Value:
        """A value of this stage as `outer` sees it, where the SELECT is joined as `alias`."""
        exported = value.held_in(self.select.export_as(alias, value.sql, name))
        if value.row is None:
            return with_row(exported._replace(as_rows=None) if nullable else exported, outer, name)
        row = value.row.seen_from(outer, self.select, alias, exported.sql)
        row.nullable = row.nullable or nullable
        return exported._replace(row=row)

    def as_rows(self, value: Value, *, skips_null: bool) -> Sql | None:
        """A subquery of `value` in all rows so far, if it gives the same wherever and whenever it runs."""
        if self.select.limit or self._may_vary:
            return None
        rows = Select(self.select.statement)
        rows.from_items, rows.conditions = list(self.select.from_items), list(self.select.conditions)
        rows.columns = [(value.sql, "")]
        if skips_null:
            rows.where(sql("{} IS NOT NULL", value.sql))
        written = rows.as_subquery()
        return None if written.aliases or written.is_volatile or written.can_fail else written

    def row_number(self, partition: Sequence[Sql] = ()) -> Sql:
        """Numbers the rows in their order, afresh for each value of `partition`."""
        window = []
        if partition:
            window.append(sql("PARTITION BY {}", join(", ", partition)))
        if self.order:
            window.append(sql("ORDER BY {}", join(", ", (key.render() for key in self.order))))
        return sql("row_number() OVER ({})", join(" ", window))
