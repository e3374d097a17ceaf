"""The figures that a user's SQL statement reads, found in DuckDB's syntax tree of it.

The search goes from the outermost SELECT inwards, through subqueries, WITH and users' views. It takes along
which columns are used and which filters apply, until it comes to one of our tables or views.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import duckdb

from graphdb.completeness.figures import GAPS, RANK, Gap, axis_gap
from graphdb.completeness.filters import alias_of, on_joined, output_name, pushed_down, tests_only_keys
from graphdb.completeness.probes import Frame, probe_sql
from graphdb.completeness.tree import (
    Tree,
    children,
    column_path,
    conjuncts,
    constant,
    is_subquery,
    operands,
    parse,
    walk,
)
from graphdb.completeness.warnings import Reading, warnings_for
from graphdb.schema.ddl import RELATIONS
from graphdb.store.memo import Lookups

Values = Mapping[str, Any] | Sequence[Any] | None

# A statement that takes more visits, by naming one WITH query again and again, is judged by its words.
_MOST_VISITS = 2000
_USERS_VIEW = "SELECT sql FROM duckdb_views() WHERE NOT internal AND lower(view_name) = ?"


class Use(NamedTuple):
    """A column that an expression reads. An empty `name` is every column, less those that are `excluded`."""

    qualifier: str
    name: str
    part: Gap | None = None  # if only the rank or one axis of a shape is read
    excluded: frozenset[str] = frozenset()

    def covers(self, column: str) -> bool:
        return self.name == column if self.name else column not in self.excluded


EVERYTHING = [Use("", "")]


def sql_warnings(lookups: Lookups, text: str, values: Values, timeout: float | None) -> list[str]:
    named = values if isinstance(values, Mapping) else dict(enumerate(values or (), start=1))
    search = _Search(lookups, {str(name).lower(): value for name, value in named.items()})
    try:
        query = parse(lookups, text)
        readings = list(search.query(query, EVERYTHING, [], [])) if query else _by_words(text)
    except (RecursionError, KeyError):  # a tree that is too large, or of a form that we do not know
        readings = _by_words(text)
    return warnings_for(lookups, readings, timeout)


def _by_words(text: str) -> list[Reading]:
    """Without a tree, each figure that the statement names counts, in all models."""
    words = [word.strip('"').lower() for _, word in _tokens(text)]
    if words[0] == "explain":
        return []
    gaps = ((column, gap) for table in GAPS if table in words for column, gap in GAPS[table].items())
    return [Reading(column, gap.figure, None, lambda _: None) for column, gap in gaps if column in words]


def _tokens(text: str) -> list[tuple[int, str]]:
    """Each token with the offset of its end, in bytes."""
    encoded, starts = text.encode(), [start for start, _ in duckdb.tokenize(text)]
    ends = [*starts[1:], len(encoded)]
    return [(end, encoded[start:end].decode().strip()) for start, end in zip(starts, ends, strict=True)]


class _Search:
    """Each method takes which of a query's columns are `used`, the `filters` on them, and its `frames`."""

    def __init__(self, lookups: Lookups, values: Mapping[str, Any]) -> None:
        self._lookups, self._values = lookups, values
        self._visits = 0

    def query(
        self, node: Tree, used: list[Use], filters: list[Tree], frames: list[Frame]
    ) -> Iterator[Reading]:
        self._visits += 1
        if self._visits > _MOST_VISITS:
            raise RecursionError
        if ctes := node.get("cte_map", {}).get("map"):
            frames = [*frames, Frame(ctes=ctes)]
        if node["type"] == "SELECT_NODE":
            yield from self._select(node, used, filters, frames)
            return
        # The parts of a UNION may name their columns differently, so all count.
        for part in node.get("children") or [node[side] for side in ("left", "right") if side in node]:
            yield from self.query(part, EVERYTHING, [], frames)

    def _select(
        self, node: Tree, used: list[Use], filters: list[Tree], frames: list[Frame]
    ) -> Iterator[Reading]:
        tables, join_parts = _from_parts(node["from_table"])
        if node["from_table"].get("groups"):  # a PIVOT, whose * has its groups and aggregates alone
            used = []
        keys = ("where_clause", "group_expressions", "having", "qualify", "modifiers")
        clauses = [*(node[key] for key in keys if key in node), *join_parts]
        items = [item for item in node["select_list"] if item["class"] != "STAR"]
        stars = [item for item in node["select_list"] if item["class"] == "STAR"]
        wanted = [*used, *_uses(clauses), *_uses([item for item in items if not column_path(item)])]
        if node["modifiers"] or node.get("group_expressions"):  # these may name a column by its position
            wanted += [Use("", output_name(item)) for item in items]
        items = [item for item in items if any(use.covers(output_name(item)) for use in wanted)]
        expressions = [*clauses, *items, *(star.get("replace_list", []) for star in stars)]
        uses = [*_uses(expressions), *(use for star in stars for use in _through_star(star, used))]
        conditions = conjuncts(node.get("where_clause")) + pushed_down(node, filters)
        conditions += [test for test in conjuncts(node.get("having")) if tests_only_keys(node, test)]
        frame = Frame(from_table=node["from_table"], conditions=conditions)
        beside = {alias_of(table): table if _is_ours(table, frames) else None for table in tables}
        for table in tables:
            alias = alias_of(table)
            own = [use._replace(qualifier="") for use in uses if use.qualifier in ("", alias)]
            if any(use.name == alias and alias not in GAPS for use in own if alias):
                own += EVERYTHING  # the whole row, as a struct
            is_joined = len(tables) > 1 and beside[alias] is None
            on_it = on_joined(self._lookups, frame, alias, beside) if is_joined else conditions
            yield from self._table(table, own, on_it, frame, frames)
        for subquery in filter(is_subquery, walk(expressions, into_subqueries=False)):
            columns = [] if subquery["subquery_type"] == "EXISTS" else EVERYTHING
            yield from self.query(subquery["subquery"]["node"], columns, [], [*frames, frame])

    def _table(
        self, table: Tree, used: list[Use], filters: list[Tree], frame: Frame, frames: list[Frame]
    ) -> Iterator[Reading]:
        if table.get("column_name_alias"):
            used, filters = EVERYTHING, []
        name = table.get("table_name", "").lower()
        if table["type"] == "SUBQUERY":
            yield from self.query(table["subquery"]["node"], used, filters, frames)
        elif table["type"] == "SHOW_REF":
            if table["show_type"] == "SUMMARY" and "query" in table:
                yield from self.query(table["query"], EVERYTHING, [], frames)
        elif not table.get("schema_name") and (found := _find_cte(name, frames)):
            cte, visible = found
            if cte.get("aliases"):
                used, filters = EVERYTHING, []
            yield from self.query(cte["query"]["node"], used, filters, visible)
        elif name in GAPS:
            yield from self._figures(name, alias_of(table), used, [*frames, frame])
        elif name and name not in RELATIONS and (view := self._users_view(name)):
            yield from self.query(view, used, filters, [])

    def _figures(self, table: str, alias: str, used: list[Use], frames: list[Frame]) -> Iterator[Reading]:
        gaps = GAPS[table]
        asked_for = {gaps[name].figure for name in _tested_for_null(frames[-1], alias) if name in gaps}
        for column, whole in gaps.items():
            if whole.figure in asked_for:
                continue
            if whole.figure.only_if_named and not any(use.name == column for use in used):
                continue
            parts = {use.part if table == "tensor" else None for use in used if use.covers(column)}
            for gap in (part or whole for part in parts):
                probe = partial(probe_sql, self._lookups, frames, alias, gap, self._values)
                yield Reading(column, gap.figure, None, probe)

    def _users_view(self, name: str) -> Tree | None:
        for (definition,) in self._lookups.rows(_USERS_VIEW, [name]):
            start = next(end for end, word in _tokens(definition) if word.upper() == "AS")
            return parse(self._lookups, definition.encode()[start:].decode())
        return None


def _from_parts(table: Tree) -> tuple[list[Tree], list[Any]]:
    """The tables of a FROM, and its expressions."""
    if table["type"] == "JOIN":
        (left, on_left), (right, on_right) = _from_parts(table["left"]), _from_parts(table["right"])
        return left + right, [*on_left, *on_right, table.get("condition", [])]
    if table["type"] == "PIVOT":
        tables, expressions = _from_parts(table["source"])
        return tables, [*expressions, table.get("aggregates", []), table.get("pivots", [])]
    return [table], [table.get("function", [])]


def _is_ours(table: Tree, frames: list[Frame]) -> bool:
    """Whether it is a table or view of graphdb's, under the names of its own columns."""
    name = table.get("table_name", "").lower()
    is_plain = table.get("schema_name", "") in ("", "main") and not table.get("column_name_alias")
    return is_plain and name in RELATIONS and not _find_cte(name, frames)


def _find_cte(name: str, frames: list[Frame]) -> tuple[Tree, list[Frame]] | None:
    """The WITH query of this name, and the frames that its own body can see."""
    for depth, frame in reversed(list(enumerate(frames))):
        for index, entry in enumerate(frame.ctes):
            if entry["key"].lower() == name:
                return entry["value"], [*frames[:depth], Frame(ctes=frame.ctes[:index])]
    return None


def _uses(tree: Any, *, in_subquery: bool = False) -> Iterator[Use]:
    """The columns whose values matter. Asking whether one is known, or counting those that are, is exact."""
    if path := column_path(tree):
        if len(path) > 1:
            yield Use(path[-2], path[-1])
        elif not in_subquery:  # there, a bare name is taken for one of its own columns
            yield Use("", path[0])
        return
    if isinstance(tree, dict):
        in_subquery = in_subquery or tree.get("type") == "SELECT_NODE"
        if tree.get("class") in ("STAR", "POSITIONAL_REFERENCE") and not in_subquery:
            yield from _through_star(tree, EVERYTHING)
        arguments = operands(tree) if "class" in tree else []
        if arguments and (path := column_path(arguments[0])):
            if tree["type"] in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL") or _is_plain_count(tree):
                return
            if path[-1] == "shape" and (part := _part_of_shape(tree)):
                yield from (use._replace(part=part) for use in _uses(arguments[0], in_subquery=in_subquery))
                return
    for child in children(tree):
        yield from _uses(child, in_subquery=in_subquery)


def _is_plain_count(call: Tree) -> bool:
    return call.get("function_name") == "count" and not call["distinct"] and "filter" not in call


def _part_of_shape(call: Tree) -> Gap | None:
    if call.get("function_name") in ("len", "length", "array_length"):
        return RANK
    index = constant(operands(call)[1]) if call["type"] == "ARRAY_EXTRACT" else None
    return axis_gap(index) if isinstance(index, int) else None


def _through_star(star: Tree, used: list[Use]) -> list[Use]:
    """What is read of the tables behind a `*` or COLUMNS(), if so much is `used` of it."""
    qualifier = star.get("relation_name", "").lower()
    excluded = {name.lower() for name in star.get("exclude_list", []) if isinstance(name, str)}
    excluded |= {name["column"].lower() for name in star.get("qualified_exclude_list", [])}
    if pattern := constant(star.get("expr", {})):
        excluded |= {
            column for gaps in GAPS.values() for column in gaps if not _may_match(str(pattern), column)
        }
    if star.get("rename_list"):
        used = EVERYTHING
    passed = (use for use in used if use.name not in excluded)
    return [use._replace(qualifier=qualifier, excluded=use.excluded | excluded) for use in passed]


def _may_match(pattern: str, column: str) -> bool:
    try:
        return re.search(pattern, column) is not None
    except re.error:  # DuckDB's syntax is wider than Python's
        return True


def _tested_for_null(frame: Frame, alias: str) -> Iterator[str]:
    """The columns whose unknown rows the statement asks for, with `WHERE column IS NULL`."""
    for test in frame.conditions:
        path = column_path(operands(test)[0]) if test["type"] == "OPERATOR_IS_NULL" else []
        if path and path[-2:-1] in ([], [alias]):
            yield path[-1]
