"""Joins the repeated hops of a pattern. Each is walked from its near end, the one that promises fewer rows.

    MATCH (a)-[*]->(b:Output) RETURN a.name

becomes

    WITH RECURSIVE starts_1 AS MATERIALIZED (
      SELECT DISTINCT b_1.node_id AS origin, ... WHERE b_1.kind = 'Output'
    ),
    ...
    SELECT a_1.name AS "a.name"
    FROM node AS a_1
    JOIN reached_1 ON reached_1.node = a_1.node_id
    JOIN node AS b_1 ON reached_1.origin = b_1.node_id
    WHERE b_1.kind = 'Output'
"""

from collections.abc import Sequence

from graphdb.query import types
from graphdb.query.parsing import syntax
from graphdb.query.plan.graph import Hop, Vertex
from graphdb.query.plan.uniqueness import meets_only_on_arrival
from graphdb.query.sql.expressions.compiler import restrict
from graphdb.query.sql.fragment import Sql, column, sql
from graphdb.query.sql.patterns.joins import Joins
from graphdb.query.sql.patterns.relationships import one_list
from graphdb.query.sql.patterns.walks import COMMON_STARTS, Walk
from graphdb.query.sql.rows import RowRef
from graphdb.query.sql.select import FromItem, Select
from graphdb.query.sql.values import Value, node_value

# How many times as many rows a walk is guessed to end with as it starts with.
FAN_OUT = 30.0


class Repeats:
    """`lengths` has the length of each hop whose paths are listed, and `nodes` their nodes.

    `near_ends` has the end that each hop was walked from.
    """

    def __init__(self, joins: Joins) -> None:
        self._joins = joins
        self._select = joins.select
        self.lengths: dict[Hop, Sql] = {}
        self.nodes: dict[Hop, Value] = {}
        self.near_ends: dict[Hop, Vertex] = {}

    def selectivity(self, hop: Hop) -> float:
        """A guess at which fraction of all rows a walk along `hop` starts from."""
        return min(self._rows_at(hop, end).selectivity() for end in hop.ends if end in self._joins.rows)

    def join_paths(self, hop: Hop, near: Vertex | None = None) -> None:
        near = near or self._rarer_end(hop)
        walk = self._start(hop, near)
        self._keep_lists(hop, walk, self._join(hop, walk, near, walk.paths()))

    def join_shortest(self, hop: Hop, *, every: bool, traced: bool) -> None:
        """Unless `traced`, only the length is worked out."""
        near = self._rarer_end(hop)
        walk, far = self._start(hop, near), hop.other_end(near)
        if traced or every:
            table = walk.shortest_paths(self._rows_at(hop, far), self._joins.rows[far], every=every)
            self._keep_lists(hop, walk, self._join(hop, walk, near, table))
        else:
            self._keep_length(hop, self._join(hop, walk, near, walk.distances()))

    def join_ends(self, hop: Hop, conflicts: Sequence[Hop]) -> None:
        """Join each pair of ends that some path connects without the relationships of `conflicts`."""
        near = self._rarer_end(hop)
        far = hop.other_end(near)
        if not conflicts:
            self._join_reachable(hop, near)
            return
        avoid = self._relationships_of(conflicts, hop)
        if self._is_known_at(hop, near, avoid):
            self._join_reachable(hop, near, avoid)
        elif avoid.type.of == hop.type and all(meets_only_on_arrival(hop, other, far) for other in conflicts):
            walk = self._start(hop, near)
            table = self._join(hop, walk, near, walk.arrivals())
            self._select.where(sql("NOT list_has_all({}, {})", avoid.sql, column(table, "last")))
        elif self._is_known_at(hop, far, avoid):
            self._join_reachable(hop, far, avoid)
        else:
            # Only a first walk tells which relationships each start must avoid.
            self._join_reachable(hop, near)
            self._join_reachable(hop, near, avoid)

    def join_avoiding(self, hop: Hop, near: Vertex, conflicts: Sequence[Hop]) -> None:
        """As `join_ends`, for rows that already have both ends. It is right in models with cycles too."""
        self._join_reachable(hop, near, self._relationships_of(conflicts, hop))

    def join_from_any(self, hop: Hop, end: Vertex, conditions: Sequence[syntax.Expression]) -> None:
        """Keep the rows whose other end is reached from any `end` that meets `conditions`."""
        env, models = self._joins.env(), self._joins.models[end]
        starts = Select(env.statement)
        origin = RowRef.scan(starts, end.table, end.hint, models)
        for condition in conditions:
            restrict(env.restart(starts, {**env.variables, end.name: node_value(origin)}), condition)
        far = hop.other_end(end)
        self._keep_to_models_of(hop, far, starts, origin)
        walk = self._walk(hop, end)
        walk.start(starts, origin, models)
        table = walk.reachable(by_origin=False)
        self._select.from_items.append(FromItem(table, table))
        self._select.equate(column(table, "node"), walk.id_of(self._joins.rows[far]))

    def _relationships_of(self, conflicts: Sequence[Hop], hop: Hop) -> Value:
        return one_list([self._joins.relationships[other] for other in conflicts], hop.type)

    def _join_reachable(self, hop: Hop, near: Vertex, avoid: Value | None = None) -> None:
        walk = self._start(hop, near, avoid)
        table = self._join(hop, walk, near, walk.reachable(by_origin=True))
        if avoid:
            self._select.equate(column(table, "avoid"), avoid.sql)

    def _rows_at(self, hop: Hop, end: Vertex, also: Value | None = None) -> Select:
        """The rows so far, as far as they bear on one end of a hop and on the value `also`."""
        row, other = self._joins.rows[end], self._joins.rows.get(hop.other_end(end))
        wanted = row.id.aliases | row.column("model_id").aliases
        if also:
            wanted |= also.sql.aliases
        return self._select.superset(wanted, other.id.aliases if other else frozenset())

    def _rarer_end(self, hop: Hop) -> Vertex:
        return min(hop.ends, key=lambda end: self._rows_at(hop, end).selectivity())

    def _is_known_at(self, hop: Hop, end: Vertex, value: Value) -> bool:
        """Whether the rows at one end suffice to work out `value`."""
        return value.sql.aliases & self._select.aliases() <= self._rows_at(hop, end).aliases()

    def _keep_to_models_of(self, hop: Hop, far: Vertex, starts: Select, origin: RowRef) -> None:
        """Start no walk in a model that has no row at the `far` end."""
        rows = self._rows_at(hop, far)
        if self._joins.models[far] is None and (rows.conditions or len(rows.from_items) > 1):
            rows.columns = [(self._joins.rows[far].column("model_id"), "")]
            starts.where(sql("{} IN {}", origin.column("model_id"), rows.as_subquery()), COMMON_STARTS)

    def _walk(self, hop: Hop, near: Vertex) -> Walk:
        assert hop.repeat
        return Walk(self._joins.env(), hop, hop.repeat, backward=near is not hop.left)

    def _start(self, hop: Hop, near: Vertex, avoid: Value | None = None) -> Walk:
        walk, origin = self._walk(hop, near), self._joins.rows[near]
        starts = self._rows_at(hop, near, avoid)
        far = hop.other_end(near)
        # What is asked of the far end's model, such as a tag, holds for the near end's too.
        asks_model = any(item.table == "model" for item in self._rows_at(hop, far).from_items)
        if asks_model or near is not self._rarer_end(hop):
            self._keep_to_models_of(hop, far, starts, origin)
        walk.start(starts, origin, self._joins.models[near], avoid)
        return walk

    def _join(self, hop: Hop, walk: Walk, near: Vertex, table: str) -> str:
        """Join a table that a walk has made to both ends of its hop, and return its name."""
        self.near_ends.setdefault(hop, near)
        self._select.from_items.append(FromItem(table, table, selectivity=FAN_OUT))
        for name, end in (("origin", near), ("node", hop.other_end(near))):
            self._select.equate(column(table, name), walk.id_of(self._joins.rows[end]))
        return table

    def _keep_length(self, hop: Hop, table: str) -> None:
        self.lengths[hop] = column(table, "depth")
        if hop.repeat and hop.repeat.least:
            self._select.where(sql("{} >= {}", self.lengths[hop], hop.repeat.least))

    def _keep_lists(self, hop: Hop, walk: Walk, table: str) -> None:
        self._keep_length(hop, table)
        self.nodes[hop] = Value(column(table, "nodes"), types.list_of(walk.node_type))
        self._joins.relationships[hop] = Value(column(table, "rels"), types.list_of(walk.relationship_type))
