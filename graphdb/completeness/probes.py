"""The probe of a user's SQL statement: its own FROM and WHERE, asked for the models that have a gap."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphdb.completeness.figures import GAPS, Gap
from graphdb.completeness.tree import Tree, all_of, column_path, conjuncts, parse, render, walk
from graphdb.completeness.warnings import Probe
from graphdb.schema.ddl import quoted
from graphdb.store.memo import Lookups, among

_FIGURES = {column for gaps in GAPS.values() for column in gaps}
_AROUND = "SELECT DISTINCT graphdb_model_id FROM (SELECT 1), (SELECT 1) AS graphdb_probe"


class Frame(NamedTuple):
    """One of the things that stand around a table: a WITH, or a SELECT with the parts of its WHERE."""

    ctes: Sequence[Tree] = ()
    from_table: Tree | None = None
    conditions: Sequence[Tree] = ()


def probe_sql(
    lookups: Lookups,
    frames: list[Frame],
    alias: str,
    gap: Gap,
    values: Mapping[str, Any],
    models: frozenset[int],
) -> Probe | None:
    """The last of `frames` is the SELECT that has the table `alias`. Those before it are joined laterally."""
    *outer, own = frames
    model_id = quoted(alias, "model_id")
    test = gap.test.format_map({name: quoted(alias, name) for name in gap.columns})
    probe = parse(
        lookups,
        f"SELECT DISTINCT {model_id} AS graphdb_model_id WHERE ({test}) AND {among(models, model_id)}",
    )
    if probe is None or own.from_table is None or any(map(_may_lose_rows, frames)):
        return None
    probe["from_table"] = _without_figures(own.from_table)
    probe["where_clause"] = all_of([probe["where_clause"], *not_on_figures(own.conditions)])
    for frame in reversed(outer):
        around = parse(lookups, _AROUND)
        assert around
        around["from_table"]["right"]["subquery"]["node"] = probe
        if frame.from_table and frame.from_table["type"] != "EMPTY":
            around["from_table"]["left"] = _without_figures(frame.from_table)
        around["where_clause"] = all_of(not_on_figures(frame.conditions))
        around["cte_map"] = {"map": list(frame.ctes)}
        probe = around
    names = {node["identifier"].lower() for node in walk(probe) if node.get("class") == "PARAMETER"}
    text = render(lookups, probe)
    return Probe(text, {name: values.get(name) for name in names}) if text else None


def _without_figures(table: Tree) -> Tree:
    if table["type"] != "JOIN":
        return table
    join = {**table, "left": _without_figures(table["left"]), "right": _without_figures(table["right"])}
    if "condition" in join:
        join["condition"] = all_of(not_on_figures(conjuncts(join["condition"])))
    return join


def not_on_figures(conditions: Sequence[Tree]) -> list[Tree]:
    """A filter on a figure would drop the very rows that the probe looks for."""
    return [test for test in conditions if not _reads_a_figure(test)]


def _reads_a_figure(tree: Tree) -> bool:
    return any(node.get("columns") is True or _FIGURES & set(column_path(node)[-1:]) for node in walk(tree))


def _may_lose_rows(frame: Frame) -> bool:
    """Whether a probe could still miss rows: it unnests a figure, or keeps rows that join nothing."""
    asks_for_null = any(node.get("type") == "OPERATOR_IS_NULL" for node in walk(list(frame.conditions)))
    for node in walk(frame.from_table or []):
        if node.get("type") == "TABLE_FUNCTION" and _reads_a_figure(node):
            return True
        is_anti_join = node.get("join_type") == "ANTI" or (asks_for_null and node.get("join_type") != "INNER")
        if node.get("type") == "JOIN" and is_anti_join and _reads_a_figure(node.get("condition", {})):
            return True
    return False
