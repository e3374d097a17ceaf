"""Keeps the repeats that list no paths from using a relationship twice.

A walk finds every pair of ends that some path joins, whatever other walks take. Where that can be too many,
a second pass keeps the combinations of ends for which there are paths with nothing in common.

    MATCH (a:Relu)-[*1..2]->(b), (a)-[*]->(b) RETURN b.name

becomes

    WITH RECURSIVE ...
    candidates_1 AS MATERIALIZED (SELECT DISTINCT a_1.node_id AS part_1, b_1.node_id AS part_2, ...),
    ...
    paths_1(origin, node, nodes, rels, depth) AS (... WHERE w.depth < 2 ...),
    ...
    reached_3(origin, avoid, node) AS (... WHERE NOT list_contains(w.avoid, e.rel)),
    apart_1 AS MATERIALIZED (
      SELECT {f0: candidates_1.part_1, f1: candidates_1.part_2} AS ends
      ... reached_3.avoid = (paths_1.rels) ...
    )
    SELECT b_1.name ... AND {f0: a_1.node_id, f1: b_1.node_id} IN (SELECT ends FROM apart_1)
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from graphdb.query.catalog import both
from graphdb.query.mistake import Mistake
from graphdb.query.plan import uniqueness
from graphdb.query.plan.graph import Hop
from graphdb.query.sql.fragment import TRUE, Sql, any_of, fail, join, numbered_struct, sql, subquery
from graphdb.query.sql.patterns.joins import Joins
from graphdb.query.sql.patterns.relationships import disjoint
from graphdb.query.sql.patterns.repeats import Repeats
from graphdb.query.sql.patterns.walks import REMEMBERED_HOPS
from graphdb.query.sql.rows import RowRef, in_models
from graphdb.query.sql.select import FromItem, Select
from graphdb.query.sql.values import Value, node_value

TWO_UNBOUNDED = (
    "Two repeats without an upper bound could use the same relationship{}, which one MATCH forbids. Give "
    "one of them a bound, as in *1..6, or write two MATCH clauses, which may share relationships."
)
LONG_UNBOUNDED = (
    f"A repeat with a lower bound above {REMEMBERED_HOPS} could use a relationship twice by going round a "
    "cycle. Give it an upper bound too."
)


class Overlap(NamedTuple):
    """A walk, and a hop that could match one of its relationships. That can be the walk itself."""

    walk: Hop
    other: Hop

    @property
    def is_undecidable(self) -> bool:
        """Without an upper bound there is no end of paths to try, and no quick method is known."""
        return _most_hops(self.walk) == _most_hops(self.other) == math.inf

    @property
    def meets_at_an_end(self) -> bool:
        return any(uniqueness.meets_only_on_arrival(self.walk, self.other, end) for end in self.walk.ends)


class Overlaps:
    """`walks` are the repeats that list no paths. Each row holds the relationships of the `listed` hops."""

    def __init__(self, joins: Joins, repeats: Repeats, walks: Sequence[Hop], listed: Sequence[Hop]) -> None:
        self._joins, self._repeats = joins, repeats
        self._walks, self._listed = sorted(walks, key=_most_hops, reverse=True), listed
        self._all = [
            Overlap(walk, other)
            for index, walk in enumerate(self._walks)
            for other in (*self._walks[index:], *listed)
            if self._is_possible(walk, other)
        ]
        # The overlaps that can occur in any model, and those of them that are between two walks.
        self._anywhere = [overlap for overlap in self._all if not self._needs_cycle(overlap)]
        self._among_walks = [overlap for overlap in self._anywhere if overlap.other in walks]
        # For each overlap that a cycle brings about or makes worse, the nodes on cycles by their model.
        worse_on_cycles = [o for o in self._all if o not in self._anywhere or o.meets_at_an_end]
        self._cycles = {o: cycles for o in worse_on_cycles if (cycles := self._nodes_on_cycles(o))}

    def conflicts(self, walk: Hop) -> list[Hop]:
        """The listed hops whose relationships a walk must avoid even where there is no cycle."""
        return [other for other in self._listed if (walk, other) in self._anywhere]

    def involve(self, walk: Hop) -> bool:
        """Whether it matters which paths a walk takes."""
        overlaps = self._all if self._cycles else self._anywhere
        return any(walk in overlap for overlap in overlaps)

    def rule_out(self) -> None:
        """Drop the rows that cannot do without an overlap. All hops must have been joined."""
        select = self._joins.select
        for overlap in self._among_walks:
            if overlap.is_undecidable:
                cause = LONG_UNBOUNDED if overlap.walk is overlap.other else TWO_UNBOUNDED.format("")
                raise Mistake(cause, overlap.other.written.at)
        if self._among_walks:
            walks = {walk for overlap in self._among_walks for walk in overlap}
            select.where(self._can_avoid([o for o in self._anywhere if o.walk in walks], TRUE))
        if self._cycles:
            cyclic = any_of(dict.fromkeys(map(self._in_cyclic_model, self._cycles)))
            if decidable := [overlap for overlap in self._all if not overlap.is_undecidable]:
                select.where(sql("(NOT {} OR {})", cyclic, self._can_avoid(decidable, cyclic)))
        for overlap in self._cycles:
            if overlap.is_undecidable:
                select.where(self._refusal(overlap))

    def _is_possible(self, walk: Hop, other: Hop) -> bool:
        if walk is other:
            return walk.repeat is not None and walk.repeat.least > REMEMBERED_HOPS
        in_common = both(self._joins.models[walk.left], self._joins.models[other.left])
        return in_common != frozenset() and uniqueness.may_coincide(walk, other)

    def _needs_cycle(self, overlap: Overlap) -> bool:
        if overlap.walk is overlap.other:
            return bool(uniqueness.one_way_types(*overlap))
        return uniqueness.junction(*overlap, self._joins.plan.hops) is not None

    def _nodes_on_cycles(self, overlap: Overlap) -> dict[int, list[int]]:
        statement, along = self._joins.select.statement, uniqueness.one_way_types(*overlap)
        tables = [table for type_, table in (("FEEDS", "flow"), ("EDGE", "edge")) if type_ in along]
        models = both(self._joins.models[overlap.walk.left], statement.models)
        return statement.catalog.nodes_on_cycles(tables, models) if tables else {}

    def _in_cyclic_model(self, overlap: Overlap) -> Sql:
        model_id = self._joins.rows[overlap.walk.left].column("model_id")
        return in_models(model_id, frozenset(self._cycles[overlap]))

    def _refusal(self, overlap: Overlap) -> Sql:
        """A condition that stops the query, but only at a row that is in doubt."""
        doubts, cause = [self._in_cyclic_model(overlap)], LONG_UNBOUNDED
        if overlap.walk is not overlap.other:
            junction = uniqueness.junction(*overlap, self._joins.plan.hops)
            assert junction
            nodes = [node for cycle in self._cycles[overlap].values() for node in cycle]
            node_id = self._joins.rows[junction].column("node_id")
            doubts.append(sql("list_contains({}, {})", self._joins.select.statement.bind(nodes), node_id))
            cause = TWO_UNBOUNDED.format(" where they meet on a cycle")
        return sql("CASE WHEN {} THEN {} ELSE true END", join(" AND ", doubts), fail(cause))

    def _can_avoid(self, overlaps: Sequence[Overlap], among: Sql) -> Sql:
        """The condition that there are paths without `overlaps`, for a row that meets the test `among`.

        Of two walks, the shorter lists its paths, and the longer then goes round each of them.
        """
        hops = list(dict.fromkeys(hop for overlap in overlaps for hop in overlap))
        joins, key = self._candidates(hops, among)
        repeats, found = Repeats(joins), joins.relationships
        unlisted: list[Hop] = []
        for walk in (walk for walk in self._walks if walk in hops):
            if any((other, walk) in overlaps for other in (walk, *unlisted)):
                repeats.join_paths(walk, self._repeats.near_ends[walk])
            else:
                unlisted.append(walk)
        for walk, other in overlaps:
            if walk is not other and walk in found and other in found:
                joins.select.where(disjoint(found[walk], found[other]))
        for walk in unlisted:
            conflicts = [hop for hop in found if (walk, hop) in overlaps or (hop, walk) in overlaps]
            repeats.join_avoiding(walk, self._repeats.near_ends[walk], conflicts)
        joins.select.columns = [(numbered_struct(key.values()), "ends")]
        table = joins.select.statement.define("apart", joins.select.render, materialized=True)
        return sql("{} IN {}", numbered_struct(key), subquery(sql("SELECT ends FROM {}", table)))

    def _candidates(self, hops: Sequence[Hop], among: Sql) -> tuple[Joins, dict[Sql, Sql]]:
        """A new SELECT with a row for each combination of the walks' ends and the other hops' relationships.

        With it comes the key of a combination. That maps the SQL of each end and relationship in the
        SELECT of the MATCH to its column in the new SELECT.
        """
        statement, env = self._joins.select.statement, self._joins.env()
        ends = {end: self._joins.rows[end] for hop in hops if hop in self._walks for end in hop.ends}
        listed = {hop: self._joins.relationships[hop] for hop in hops if hop in self._listed}
        parts = [*(row.id for row in ends.values()), *(value.sql for value in listed.values())]
        model_ids = {end: row.column("model_id") for end, row in ends.items()}
        rows = self._joins.select.superset(
            among.aliases.union(*(p.aliases for p in (*parts, *model_ids.values())))
        )
        rows.distinct = True
        rows.where(among)
        table = statement.define("candidates", rows.render, materialized=True)
        key = {part: rows.export_as(table, part, "part") for part in parts}
        select = Select(statement)
        select.from_items.append(FromItem(table, table))
        variables = env.constants()
        for end, row in ends.items():
            copy = RowRef(select, end.table, key[row.id], end.hint, self._joins.models[end])
            variables[end.name] = node_value(
                copy.with_model_id(rows.export_as(table, model_ids[end], "model"))
            )
        joins = Joins(env.restart(select, variables), self._joins.plan)
        joins.relationships = {hop: Value(key[value.sql], value.type) for hop, value in listed.items()}
        return joins, key


def _most_hops(hop: Hop) -> float:
    if hop.repeat is None:
        return 1
    return math.inf if hop.repeat.most is None else hop.repeat.most
