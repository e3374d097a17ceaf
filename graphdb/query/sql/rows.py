"""The table rows behind variables. A table is joined only when one of its columns is read."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from graphdb.query.catalog import Models, both
from graphdb.query.sql.fragment import FALSE, Sql, column, condition, join, sql
from graphdb.query.sql.select import FromItem, Select
from graphdb.query.sql.statement import Statement
from graphdb.schema.tables import FLOW_ENDS, TABLES

# A WITHIN relationship has no row of its own. Its id is its inner end's id * DEPTHS + the levels between.
DEPTHS = 1 << 20

# What a flow has at hand of the rows that it points to: by its id column, their columns and its own.
# A node has no column is_op, and a tensor none that starts with src. They come only from here.
_CARRIED = {
    ("flow", "src_id"): {"kind": "src_kind", "is_op": "src_is_op"},
    ("flow", "dst_id"): {"kind": "dst_kind", "is_op": "dst_is_op"},
    ("flow", "tensor_id"): {"node_id": "src_id", "src_kind": "src_kind", "src_is_op": "src_is_op"},
    ("tensor", "node_id"): {"kind": "src_kind", "is_op": "src_is_op"},
}


class RowRef:
    """One row of `table`, known by its `id` in `select`. It belongs to one of `models`.

    `hint` is what to call the table in the SQL, should it be joined.
    """

    def __init__(self, select: Select, table: str, id_: Sql, hint: str, models: Models = None) -> None:
        self.select = select
        self.table = table
        self.id = id_
        self.hint = hint
        self.models = both(models, select.statement.models)
        self.nullable = False
        self.kinds: frozenset[str] | None = None  # of a node: those that its labels allow, or None for any
        self._known_columns = {f"{table}_id": id_}  # those that need no join
        self._read: Callable[[str], Sql] | None = None
        self._owners: dict[str, RowRef] = {}

    @classmethod
    def scan(cls, select: Select, table: str, hint: str, models: Models = None) -> "RowRef":
        """Add `table` to FROM, joined to nothing so far."""
        alias = select.statement.name(hint)
        row = cls(select, table, column(alias, f"{table}_id"), hint, models)
        select.from_items.append(FromItem(_table(select.statement, table, row.models), alias))
        if row.models is not None:
            select.where(in_models(column(alias, "model_id"), row.models))
        row._read = partial(column, alias)
        if table == "flow" and select.statement.catalog.has_flow_ends(row.models):
            row._known_columns |= {name: column(alias, name) for name in ("src_id", *FLOW_ENDS)}
        return row

    def at_hand(self, name: str) -> Sql | None:
        """A column that is known by way of another row, and so needs no join."""
        return self._known_columns.get(name)

    def column(self, name: str) -> Sql:
        if name in self._known_columns:
            return self._known_columns[name]
        if self._read is None:
            self._read = self._join()
        return self._read(name)

    def neighbour(self, table: str, id_column: str, hint: str) -> "RowRef":
        """The row of the same model that a column of this one points to."""
        if id_column == f"{self.table}_id":
            return self
        row = RowRef(self.select, table, self.column(id_column), hint, self.models)
        for theirs, ours in _CARRIED.get((self.table, id_column), {}).items():
            if known := self.at_hand(ours):
                row._known_columns[theirs] = known
        return row.with_model_id(self.column("model_id"))

    def owner(self, table: str) -> "RowRef":
        """The model or scope that this row lies in."""
        if table not in self._owners:
            self._owners[table] = self.neighbour(table, f"{table}_id", table)
            self._owners[table].nullable = self.nullable or not is_required(self.table, f"{table}_id")
        return self._owners[table]

    def with_model_id(self, model_id: Sql) -> "RowRef":
        """Tell the row a column that holds its model's id, which spares a join."""
        self._known_columns.setdefault("model_id", model_id)
        return self

    def seen_from(self, select: Select, inner: Select, alias: str, id_: Sql) -> "RowRef":
        """This row of `inner` as `select` sees it under `alias`. `inner` exports what is read."""
        row = RowRef(select, self.table, id_, self.hint, self.models)
        row.nullable, row.kinds = self.nullable, self.kinds
        row._read = lambda name: inner.export_as(alias, self.column(name), name)
        return row

    def _join(self) -> Callable[[str], Sql]:
        statement = self.select.statement
        alias = statement.name(self.hint)
        on = [sql("{} = {}", column(alias, f"{self.table}_id"), self.id)]
        if self.models is not None:
            on.append(in_models(column(alias, "model_id"), self.models))
        table = _table(statement, self.table, self.models)
        self.select.from_items.append(FromItem(table, alias, on, "LEFT JOIN" if self.nullable else "JOIN"))
        return partial(column, alias)


def in_models(model_id: Sql, models: frozenset[int]) -> Sql:
    """The condition that lets DuckDB skip the row groups of all other models."""
    if not models:
        return FALSE
    ids = ", ".join(str(int(id_)) for id_ in sorted(models))
    return sql("{} = {}" if len(models) == 1 else "{} IN ({})", model_id, ids)


def of_kinds(kind: Sql, kinds: Collection[str]) -> Sql:
    names = ", ".join(f"'{name}'" for name in sorted(kinds))
    return condition("{} = {}" if len(kinds) == 1 else "{} IN ({})", kind, names)


def is_required(table: str, name: str) -> bool:
    """Whether a column is never NULL, which holds for all those of WITHIN."""
    return table not in TABLES or all(each.required for each in TABLES[table].columns if each.name == name)


def _table(statement: Statement, table: str, models: Models) -> str | Sql:
    """The name of a stored table, or the subquery that derives `node_within` or `scope_within`."""
    if table in TABLES:
        return table
    around = statement.name("scopes_around")
    narrowed = "" if models is None else sql(" WHERE {}", in_models(sql("model_id"), models))
    each_scope = sql("SELECT model_id, scope_id, scope_id, parent_id, 0 FROM scope{}", narrowed)
    its_parent = sql(
        "SELECT a.model_id, a.scope_id, s.scope_id, s.parent_id, a.hops + 1\n"
        "FROM {} AS a JOIN (SELECT * FROM scope{}) AS s ON s.scope_id = a.next_id",
        around,
        narrowed,
    )
    columns = ("model_id", "scope_id", "around_id", "next_id", "hops")
    statement.define_recursive(around, columns, join("\nUNION ALL\n", [each_scope, its_parent]))
    if table == "node_within":
        inner_id, rows = "node_id", sql("node JOIN {} USING (model_id, scope_id){}", around, narrowed)
    else:
        inner_id, rows = "scope_id", sql("{} WHERE hops > 0", around)
    ends = f"{inner_id} AS src_id, around_id AS dst_id"
    derived = sql(
        "(SELECT {} * {} + hops AS {}_id, model_id, {} FROM {})", inner_id, DEPTHS, table, ends, rows
    )
    return replace(derived, has_subquery=True)
