"""Which filters of a user's SQL statement also hold within a WITH query, a subquery or a view that it reads.

A filter that is left out can only make for a warning too many, so each rule here errs that way.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from graphdb.completeness.probes import Frame, not_on_figures
from graphdb.completeness.tree import Tree, all_of, column_path, conjuncts, is_subquery, parse, walk
from graphdb.schema.ddl import RELATIONS, quoted
from graphdb.store.memo import Lookups


def alias_of(table: Tree) -> str:
    return str(table.get("alias") or table.get("table_name", "")).lower()


def output_name(item: Tree) -> str:
    return str(item.get("alias") or (column_path(item) or [""])[-1]).lower()


def on_joined(lookups: Lookups, frame: Frame, alias: str, tables: Mapping[str, Tree | None]) -> list[Tree]:
    """The filters on one of several tables. `tables` has them all by alias, with None for those not ours.

    In `FROM costs JOIN model USING (model_id) WHERE name = 'a'`, that of `costs` is
    `model_id IN (SELECT model_id FROM model WHERE name = 'a')`.
    """
    ours = {name: table for name, table in tables.items() if table}
    columns = {
        name: {each.name for each in RELATIONS[table["table_name"].lower()].columns}
        for name, table in ours.items()
    }

    def owner(path: list[str]) -> str | None:
        if len(path) > 1:
            return path[-2]
        is_only_unknown = len(ours) == len(tables) - 1
        return next((name for name in ours if path[0] in columns[name]), alias if is_only_unknown else None)

    def reads_only(name: str, test: Tree) -> bool:
        paths = [path for node in walk(test) if (path := column_path(node))]
        if any(map(is_subquery, walk(test))):  # in which a bare name could be anyone's
            return {"".join(path[-2:-1]) for path in paths} == {name}
        return set(map(owner, paths)) == {name}

    filters = [test for test in frame.conditions if reads_only(alias, test)]
    joins = _joins_that_narrow(frame.from_table, alias)
    if joins is None:
        return filters
    tests = [*frame.conditions, *(test for join in joins for test in conjuncts(join.get("condition")))]
    for name, table in ours.items():
        own_tests = not_on_figures([test for test in tests if reads_only(name, test)])
        keys = [
            *_equated(tests, alias, name),
            *((key, key) for key in _using(joins, alias) if key in columns[name]),
        ]
        for key, other_key in keys if own_tests else ():
            template = parse(lookups, f"SELECT {quoted(key)} IN (SELECT {quoted(name, other_key)})")
            assert template
            [is_in] = template["select_list"]
            is_in["subquery"]["node"] |= {"from_table": table, "where_clause": all_of(own_tests)}
            filters.append(is_in)
    return filters


def _joins_that_narrow(table: Tree | None, alias: str) -> list[Tree] | None:
    """The joins of a FROM, if a row of `alias` counts only where it meets the conditions of them all."""
    joins: list[Tree] = []
    while table and table["type"] == "JOIN":
        is_optional = not joins and table["join_type"] == "LEFT" and alias_of(table["right"]) == alias
        is_inner = table["join_type"] in ("INNER", "SEMI") and table["ref_type"] in ("REGULAR", "CROSS")
        if table["right"]["type"] == "JOIN" or not (
            is_inner or (is_optional and table["ref_type"] == "REGULAR")
        ):
            return None
        joins.append(table)
        table = table["left"]
    return joins


def _equated(tests: list[Tree], alias: str, other: str) -> Iterator[tuple[str, str]]:
    """The columns of two tables that are tested for equality."""
    for test in tests:
        if test["type"] == "COMPARE_EQUAL":
            paths = (column_path(test["left"]), column_path(test["right"]))
            sides = {path[-2]: path[-1] for path in paths if len(path) > 1}
            if sides.keys() == {alias, other}:
                yield sides[alias], sides[other]


def _using(joins: list[Tree], alias: str) -> list[str]:
    """The columns of USING, if it joins the table to just one other."""
    is_one_join = len(joins) == 1 and alias in (alias_of(joins[0]["left"]), alias_of(joins[0]["right"]))
    return [name.lower() for name in joins[0].get("using_columns", [])] if is_one_join else []


def _columns(test: Tree) -> list[list[str]]:
    return [path for node in walk(test, into_subqueries=False) if (path := column_path(node))]


def tests_only_keys(select: Tree, test: Tree) -> bool:
    """Whether a part of HAVING could stand in WHERE: it compares a column with constants."""
    calls = (node for node in walk(test) if node.get("class") == "FUNCTION" and not node["is_operator"])
    aliases = {item.get("alias", "").lower() for item in select["select_list"]}
    names = {path[-1] for node in walk(test) if (path := column_path(node))}
    return next(calls, None) is None and not names & aliases


def pushed_down(select: Tree, filters: list[Tree]) -> list[Tree]:
    """The `filters` on a SELECT's result that it could apply itself, in terms of its own tables."""
    if any("LIMIT" in modifier["type"] for modifier in select["modifiers"]):
        return []
    items = {output_name(item): item for item in select["select_list"] if item["class"] != "STAR"}

    def rewritten(tree: Any) -> Any:
        if path := column_path(tree):
            return {**items.get(path[-1], {**tree, "column_names": path[-1:]}), "alias": ""}
        if isinstance(tree, list):
            return [rewritten(item) for item in tree]
        if isinstance(tree, dict):
            return {key: value if key == "subquery" else rewritten(value) for key, value in tree.items()}
        return tree

    def names_plain_columns(test: Tree) -> bool:
        return all(column_path(items[path[-1]]) for path in _columns(test) if path[-1] in items)

    pushed = [rewritten(test) for test in filters if names_plain_columns(test)]
    for node in walk([select["select_list"], select.get("qualify", [])]):
        if node.get("class") == "WINDOW":  # only a filter on its partitions leaves its values as they are
            keys = [column_path(key) for key in node.get("partitions", [])]
            pushed = [test for test in pushed if all(path in keys for path in _columns(test))]
    return pushed
