"""The recursive SQL of a repeated hop: which ends it joins, its paths, or its shortest paths.

    MATCH (a:Input)-[*]->(b) RETURN b.name

becomes

    WITH RECURSIVE starts_1 AS MATERIALIZED (
      SELECT DISTINCT a_1.node_id AS origin, ... WHERE a_1.kind = 'Input'
    ),
    adjacency_1 AS MATERIALIZED (... FROM flow ...),
    reached_1(origin, node) AS (
      SELECT w.origin, e.dst
      FROM (SELECT origin, origin AS node FROM starts_1) AS w JOIN adjacency_1 AS e ON e.src = w.node
      UNION
      SELECT w.origin, e.dst
      FROM reached_1 AS w JOIN adjacency_1 AS e ON e.src = w.node
    )
    SELECT ...

Each public method defines a table and gives its name. In that table, `origin` is where the walk began and
`node` is where it got to. In a recursion, `w` is the walk so far and `e` the relationship that extends it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from graphdb.query import types
from graphdb.query.catalog import Models
from graphdb.query.mistake import Mistake
from graphdb.query.plan.graph import Hop
from graphdb.query.plan.parameters import Bounds
from graphdb.query.sql.env import Env
from graphdb.query.sql.fragment import Part, Sql, join, sql, subquery
from graphdb.query.sql.patterns.adjacency import adjacency
from graphdb.query.sql.rows import RowRef
from graphdb.query.sql.select import Select
from graphdb.query.sql.values import Value, convert, node_value

# To reach a lower bound without using a relationship twice, the first hops must be remembered. That
# multiplies the work with every hop, so beyond this bound hops are only counted.
REMEMBERED_HOPS = 8
# Up to this bound, visiting a node once at each depth is cheaper than keeping only its least depth.
SHORT_WALK = 8
# Starts that are this large a fraction of all nodes are taken to occur in most models.
COMMON_STARTS = 0.001
NO_IDS = "CAST([] AS BIGINT[])"

BYTES_PER_HOP = 16  # of a listed path: the ids of a node and a relationship
MEMORY_AND_DISK = "2 * parse_formatted_bytes(current_setting('memory_limit'))"
TOO_MANY_PATHS = (
    "There are more paths than memory can hold. Lower the upper bound, use shortestPath, "
    "name no path to get each pair of ends once, or allow more with --memory-limit."
)


class Column(NamedTuple):
    """A column of a recursion: its SQL at the origin, and after one more hop."""

    initial: str
    following: str


class Walk:
    """A walk along `hop`, from its right end if `backward`. Call `start` first."""

    def __init__(self, env: Env, hop: Hop, repeat: Bounds, *, backward: bool) -> None:
        self._env, self._statement = env, env.statement
        self._hop, self._repeat, self._backward = hop, repeat, backward
        self._near, self._far = ("e.dst", "e.src") if backward else ("e.src", "e.dst")
        self._starts = ""
        self._adjacency: Sql | str = ""
        self._avoids = False
        self._is_short = repeat.most is not None and repeat.most <= SHORT_WALK
        crossed = (table for traversal in hop.traversals for table in traversal.tables)
        self.node_type = types.node_of(hop.left.table, hop.right.table, *crossed)
        self.relationship_type = hop.type

    def id_of(self, row: RowRef) -> Sql:
        """The id of a row as the walk's tables hold it."""
        return convert(node_value(row), self.node_type)

    def start(self, rows: Select, origin: RowRef, models: Models, avoid: Value | None = None) -> None:
        """Start at each `origin` of `rows`, and never take the relationships in the list `avoid`."""
        rows.distinct = True
        rows.columns = [(self.id_of(origin), "origin"), (origin.column("model_id"), "model_id")]
        if avoid:
            rows.columns.append((avoid.sql, "avoid"))
            self._avoids, self.relationship_type = True, avoid.type.of
        if self._repeat.most_starts:  # in an order, so that a second run has the same ones
            rows.order_by, rows.limit = [sql("ALL")], sql("LIMIT {}", self._repeat.most_starts)
        self._starts = self._statement.define("starts", rows.render, materialized=True)
        column_types = (self.node_type, self.node_type, self.relationship_type)
        # Copying out the relationships of the models that have a start pays, unless nearly all have one.
        in_most_models = models is None and len(rows.from_items) == 1 and rows.selectivity() > COMMON_STARTS
        if self._is_short and in_most_models and not rows.limit:
            self._adjacency = subquery(adjacency(self._env, self._hop, column_types, models))
            return
        is_one_model = models is not None and len(models) == 1
        body = adjacency(self._env, self._hop, column_types, models, None if is_one_model else self._starts)
        self._adjacency = self._statement.define("adjacency", body, materialized=True)

    def reachable(self, *, by_origin: bool) -> str:
        """Each pair of ends once. Without `by_origin`, each node that any origin reaches, which is linear."""
        # The conditions of a group on its two nodes may allow a hop one way and forbid it the other.
        if self._repeat.least == 1 and self._hop.is_undirected and not self._hop.inner_ends:
            return self._undirected_pairs(by_origin=by_origin)
        return self._pairs(self._repeat.least, by_origin=by_origin)

    def arrivals(self) -> str:
        """Each pair of ends that are one hop or more apart, with the `last` relationships that lead there."""
        reached = self._recursion("reached", self._end_columns(by_origin=True), [], "UNION")
        query = "SELECT w.origin, {} AS node, list(e.rel) AS last\n{}\nGROUP BY 1, 2"
        return self._statement.define("arrivals", sql(query, self._far, self._one_hop_from(reached)))

    def paths(self) -> str:
        """Every path, with its `nodes` and `rels` from left to right."""
        if self._repeat.most is None:
            advice = (
                "Give it one, as in *1..6, use shortestPath, or name nothing to get each pair of ends once."
            )
            raise Mistake(f"Paths can be listed only up to an upper bound. {advice}", self._repeat.at)
        columns = self._end_columns(by_origin=True)
        columns["nodes"] = Column("[origin]", _extend("w.nodes", self._far, at_front=self._backward))
        columns["rels"] = Column(NO_IDS, _extend("w.rels", "e.rel", at_front=self._backward))
        columns["depth"] = Column("0", "w.depth + 1")
        tests = [f"w.depth < {self._repeat.most}", "NOT list_contains(w.rels, e.rel)"]
        if not self._is_short:
            self._refuse_too_many_paths()
        return self._recursion("paths", columns, tests, "UNION ALL")

    def distances(self) -> str:
        """Each pair of ends once, with the `depth` of the shortest path between them."""
        return self._with_depth(self._end_columns(by_origin=True), [], skip_origin=False, nearest=True)

    def shortest_paths(self, goals: Select, goal: RowRef, *, every: bool) -> str:
        """One shortest path to each `goal` of `goals`, or `every` one, traced back through the distances."""
        distances = self.distances()
        last_hops = self._last_hops(distances, every=every)
        goals.columns = [(self.id_of(goal), "")]
        nodes = _extend("w.nodes", "e.previous", at_front=not self._backward)
        rels = _extend("w.rels", "e.rel", at_front=not self._backward)
        name = self._statement.name("traced")
        lines: list[Part] = [
            f"SELECT origin, node, depth, node, [node], {NO_IDS} FROM {distances}",
            sql("WHERE node IN {}", goals.as_subquery()),
            "UNION ALL",
            f"SELECT w.origin, w.node, w.depth, e.previous, {nodes}, {rels}",
            f"FROM {name} AS w JOIN {last_hops} AS e ON e.origin = w.origin AND e.node = w.here",
        ]
        columns = ("origin", "node", "depth", "here", "nodes", "rels")
        self._statement.define_recursive(name, columns, join("\n", lines))
        return self._statement.define("shortest", sql("SELECT * FROM {} WHERE here = origin", name))

    def _refuse_too_many_paths(self) -> None:
        """Count the paths of each length before any is listed, and stop if those of one cannot be held.

        Only paths along which the ids rise are counted, since they use no relationship twice.
        """
        name, statement = self._statement.name("path_counts"), self._statement
        rises = "e.src < e.dst" if self._hop.traversals[0].forward else "e.src > e.dst"
        needed = f"sum(sum(w.paths)) OVER () * (w.depth + 1) * {BYTES_PER_HOP}"
        lines: list[Part] = [
            f"SELECT origin, 0, 1::DOUBLE FROM {self._starts}",
            "UNION ALL",
            f"SELECT {self._far}, w.depth + 1, sum(w.paths)",
            self._one_hop_from(name, [rises, f"w.depth < {self._repeat.most}"]),
            f"GROUP BY {self._far}, w.depth",
            f"QUALIFY CASE WHEN {needed} <= {MEMORY_AND_DISK} THEN true",
            f"  ELSE error('graphdb: {TOO_MANY_PATHS}') END",
        ]
        statement.define_recursive(name, ("node", "depth", "paths"), join("\n", lines))
        checked = f"SELECT * FROM {self._starts} WHERE (SELECT count(*) FROM {name}) > 0"
        self._starts = statement.define("starts", sql(checked))

    def _last_hops(self, distances: str, *, every: bool) -> str:
        """For each node, the relationships by which a shortest path arrives at it, or the first of them."""
        lines: list[Part] = [
            f"SELECT d.origin, d.node, {self._near} AS previous, e.rel",
            f"FROM {distances} AS d",
            sql("JOIN {} AS e ON {} = d.node", self._adjacency, self._far),
            f"JOIN {distances} AS p ON p.origin = d.origin AND p.node = {self._near}",
            "WHERE p.depth + 1 = d.depth",
        ]
        if not every:
            lines.append("QUALIFY row_number() OVER (PARTITION BY d.origin, d.node ORDER BY e.rel) = 1")
        return self._statement.define("last_hops", join("\n", lines), materialized=True)

    def _pairs(self, least: int, *, by_origin: bool) -> str:
        """The pairs of ends that a path of at least `least` hops joins."""
        columns, tests = self._end_columns(by_origin=by_origin), self._avoiding()
        pair = ", ".join(columns)
        if least > 1:
            columns["hops"] = Column("0", f"least(w.hops + 1, {least})")
        if remembered := self._hops_to_remember(least):
            columns["used"] = Column(NO_IDS, f"list_slice(list_append(w.used, e.rel), 1, {remembered})")
            tests.append("NOT list_contains(w.used, e.rel)")
        if self._repeat.most is None:
            name = self._recursion("reached", columns, tests, "UNION", skip_origin=least > 0)
        else:
            name = self._with_depth(columns, tests, skip_origin=least > 0, nearest=not self._is_short)
        if least <= 1 and not remembered and not self._is_short:
            return name  # it has each pair only once
        far_enough = f" WHERE hops = {least}" if least > 1 else ""
        return self._statement.define("pairs", sql("SELECT DISTINCT {} FROM {}{}", pair, name, far_enough))

    def _hops_to_remember(self, least: int) -> int:
        """After so many first hops, the shortest way on repeats no relationship by itself."""
        if least <= REMEMBERED_HOPS:
            return least if self._hop.is_undirected else max(least - 1, 0)
        if self._hop.is_undirected:
            raise Mistake(
                f"Without a direction, the lower bound is at most {REMEMBERED_HOPS}.", self._repeat.at
            )
        return 0

    def _undirected_pairs(self, *, by_origin: bool) -> str:
        """Without a direction, a walk reaches every other node, but its own origin only round a cycle."""
        pair = ", ".join(self._end_columns(by_origin=by_origin))
        others = f"SELECT {pair} FROM {self._pairs(0, by_origin=True)} WHERE node <> origin"
        origins = f"SELECT {pair} FROM {self._origins_on_cycles()}"
        return self._statement.define("pairs", join("\nUNION\n", [others, origins]))

    def _origins_on_cycles(self) -> str:
        """The origins that lie on a cycle within the bound, each as its own `node`.

        Every node is marked with the first hop of a shortest way to it. A relationship between two different
        marks closes a cycle, so the search need go only half as far as the bound.
        """
        most, columns = self._repeat.most, self._end_columns(by_origin=True)
        key, start = ", ".join(columns), ", ".join(name for name in columns if name != "node")
        first = "coalesce(w.mark.first, e.rel)"
        columns["mark"] = Column(
            "{depth: 0, first: NULL::BIGINT}", f"{{depth: w.mark.depth + 1, first: {first}}}"
        )
        bound = [] if most is None else [f"w.mark.depth < {most // 2}"]
        marked = self._recursion(
            "marked", columns, self._avoiding() + bound, "UNION", key=f"{key}, min(mark)"
        )
        within = "" if most is None else f" AND sum(w.mark.depth) < {most}"
        # Each relationship is met once from either end, and a loop only once.
        lines: list[Part] = [
            f"SELECT {start}, origin AS node",
            self._one_hop_from(marked, self._avoiding()),
            f"GROUP BY {start}, e.rel",
            f"HAVING min({first}) <> max({first}){within} OR bool_or(e.src = origin AND e.dst = origin)",
        ]
        return self._statement.define("rounds", join("\n", lines))

    def _avoiding(self) -> list[str]:
        return ["NOT list_contains(w.avoid, e.rel)"] if self._avoids else []

    def _end_columns(self, *, by_origin: bool) -> dict[str, Column]:
        columns = {}
        if by_origin:
            columns["origin"] = Column("origin", "w.origin")
        if self._avoids:
            columns["avoid"] = Column("avoid", "w.avoid")
        columns["node"] = Column("origin", self._far)
        return columns

    def _with_depth(
        self, columns: dict[str, Column], tests: Sequence[str], *, skip_origin: bool, nearest: bool
    ) -> str:
        """Each row with each `depth` at which it is reached, or only with the `nearest`."""
        bound = [] if self._repeat.most is None else [f"w.depth < {self._repeat.most}"]
        key = f"{', '.join(columns)}, min(depth)" if nearest else ""
        deeper = {**columns, "depth": Column("0", "w.depth + 1")}
        return self._recursion("reached", deeper, [*tests, *bound], "UNION", skip_origin=skip_origin, key=key)

    def _recursion(
        self,
        hint: str,
        columns: dict[str, Column],
        tests: Sequence[str],
        union: str,
        *,
        skip_origin: bool = False,
        key: str = "",
    ) -> str:
        """With `skip_origin`, the first rows are one hop from the origin. `key` is that of USING KEY."""
        name = self._statement.name(hint)
        initial = ", ".join(
            column if each.initial == column else f"{each.initial} AS {column}"
            for column, each in columns.items()
        )
        following = ", ".join(each.following for each in columns.values())

        def extended(rows: str) -> Sql:
            return sql("SELECT {}\n{}", following, self._one_hop_from(rows, tests))

        origins = f"SELECT {initial} FROM {self._starts}"
        first_rows = extended(f"({origins})") if skip_origin else origins
        self._statement.define_recursive(name, columns, join("\n", [first_rows, union, extended(name)]), key)
        return name

    def _one_hop_from(self, rows: str, tests: Sequence[str] = ()) -> Sql:
        """FROM and WHERE for each of `rows` with each relationship that extends it."""
        where = f"\nWHERE {' AND '.join(tests)}" if tests else ""
        return sql("FROM {} AS w JOIN {} AS e ON {} = w.node{}", rows, self._adjacency, self._near, where)


def _extend(items: str, item: str, *, at_front: bool) -> str:
    return f"list_prepend({item}, {items})" if at_front else f"list_append({items}, {item})"
