"""Joins the vertices of a pattern along the hops that are not repeated.

    MATCH (c:Conv)-->(n)-[:PRODUCES]->(t) RETURN t.name

becomes

    SELECT t_1.name AS "t.name"
    FROM flow AS flow_1
    JOIN tensor AS t_1 ON t_1.node_id = flow_1.dst_id
    WHERE flow_1.src_kind = 'Conv'

Nothing is read of `n`, and a flow knows the kind of `c`, so `node` is not joined. PRODUCES is a column of
`tensor`, and needs no table.
"""

from graphdb.query import types
from graphdb.query.catalog import Models, both
from graphdb.query.parsing import syntax
from graphdb.query.plan.graph import Hop, Vertex
from graphdb.query.plan.labels import possible_kinds
from graphdb.query.plan.pattern import MatchPlan
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.compiler import named_models
from graphdb.query.sql.fragment import column, sql, subquery
from graphdb.query.sql.patterns.adjacency import adjacency, end_row, relationship_value
from graphdb.query.sql.rows import RowRef, of_kinds
from graphdb.query.sql.select import FromItem
from graphdb.query.sql.values import Value, id_in, node_value, null, with_row
from graphdb.query.words import is_model_name
from graphdb.schema.kinds import FAMILY_OF


class Joins:
    """What is matched so far: a row for each vertex, and for each hop its relationship or list of them."""

    def __init__(self, env: Env, plan: MatchPlan) -> None:
        self.plan = plan
        self.select = env.select
        self.rows: dict[Vertex, RowRef] = {}
        self.relationships: dict[Hop, Value] = {}
        self._outside = env
        for name, vertex in plan.vertices.items():
            if name in env.variables:
                self._adopt(vertex, env.variables[name])
        self.models = self._models()
        self._kinds = self._possible_kinds()

    def variables(self) -> dict[str, Value]:
        """The variables that are new, with the unnamed ones."""
        found = {vertex.name: node_value(row) for vertex, row in self.rows.items()}
        found |= {hop.name: value for hop, value in self.relationships.items() if not hop.repeat}
        return {name: value for name, value in found.items() if name not in self._outside.variables}

    def env(self) -> Env:
        return self._outside.with_variables(self.variables())

    def join_single_hops(self) -> None:
        """Each hop that can is joined at an end that is already there.

        Flows come first, since they know the kinds of their nodes.
        """
        pending = [hop for hop in self.plan.hops if not hop.repeat]
        pending.sort(key=lambda hop: any(each.rel.table != "flow" for each in hop.traversals))
        while pending:
            attached = (hop for hop in pending if hop.left in self.rows or hop.right in self.rows)
            hop = next(attached, pending[0])
            pending.remove(hop)
            if len(hop.traversals) == 1:
                self.relationships[hop] = self._join_table(hop)
            else:
                self.relationships[hop] = self._join_adjacency(hop)

    def scan(self, vertex: Vertex) -> None:
        if vertex not in self.rows:
            self._bind(vertex, RowRef.scan(self.select, vertex.table, vertex.hint, self.models[vertex]))

    def _adopt(self, vertex: Vertex, value: Value) -> None:
        """Let a vertex stand for a variable from an earlier clause."""
        row = value.row
        if row is None:
            id_ = id_in(value, vertex.table) if value.type.is_element else null(types.INTEGER).sql
            row = RowRef(self.select, vertex.table, id_, vertex.hint)
            row.nullable = True
        if row.nullable:
            self.select.where(sql("{} IS NOT NULL", row.id))
        self.rows[vertex] = row

    def _models(self) -> dict[Vertex, Models]:
        """No relationship leaves its model, so what narrows one vertex narrows all that are joined to it."""
        models: dict[Vertex, Models] = dict.fromkeys(self.plan.vertices.values())
        models |= {vertex: row.models for vertex, row in self.rows.items()}
        for condition in self.plan.conditions:
            if not (isinstance(condition, syntax.Binary) and condition.operator in ("=", "IN")):
                continue
            if vertex := self._model_name_of(condition.left):
                named = named_models(self._outside, condition.operator, condition.right, wanted=True)
                models[vertex] = both(models[vertex], named)
        for _ in self.plan.hops:  # each round carries the models at least one hop further
            for hop in self.plan.hops:
                models[hop.left] = models[hop.right] = both(models[hop.left], models[hop.right])
        return models

    def _possible_kinds(self) -> dict[Vertex, frozenset[str]]:
        """Of the vertices whose labels, here or in an earlier clause, rule some kinds out."""
        kinds = {vertex: row.kinds for vertex, row in self.rows.items() if row.kinds}
        for condition in self.plan.conditions:
            if isinstance(condition, syntax.HasLabels) and isinstance(condition.subject, syntax.Variable):
                vertex, allowed = (
                    self.plan.vertices.get(condition.subject.name),
                    possible_kinds(condition.labels),
                )
                if vertex and len(allowed) < len(FAMILY_OF):
                    kinds[vertex] = frozenset(allowed.intersection(kinds.get(vertex, allowed)))
        return kinds

    def _model_name_of(self, node: syntax.Expression) -> Vertex | None:
        """The vertex `x`, if `node` is `x.model` or a model's `x.name`."""
        if not (isinstance(node, syntax.Property) and isinstance(node.subject, syntax.Variable)):
            return None
        vertex = self.plan.vertices.get(node.subject.name)
        return vertex if vertex and is_model_name(vertex.table, node.key) else None

    def _join_table(self, hop: Hop) -> Value:
        (traversal,) = hop.traversals
        table = traversal.rel.table
        # PRODUCES and its kin are columns of the row at one of their ends, which is then their holder.
        ends = zip(hop.ends, traversal.columns, strict=True)
        holder = next((end for end, id_column in ends if id_column == f"{table}_id"), None)
        row = self.rows.get(holder) if holder else None
        if row is None or row.select is not self.select:
            row = RowRef.scan(self.select, table, holder.hint if holder else table, self.models[hop.left])
        for side, end in enumerate(hop.ends):
            self._bind(end, end_row(traversal, row, side, end.hint))
        return relationship_value(traversal, row)

    def _join_adjacency(self, hop: Hop) -> Value:
        alias, models = self.select.statement.name("hop"), self.models[hop.left]
        column_types = (types.node_of(hop.left.table), types.node_of(hop.right.table), hop.type)
        table = subquery(adjacency(self._outside, hop, column_types, models))
        self.select.from_items.append(FromItem(table, alias))
        for end, name in ((hop.left, "src"), (hop.right, "dst")):
            row = RowRef(self.select, end.table, column(alias, name), end.hint, models)
            self._bind(end, row.with_model_id(column(alias, "model_id")))
        return with_row(Value(column(alias, "rel"), hop.type), self.select, "rel")

    def _bind(self, vertex: Vertex, row: RowRef) -> None:
        """Give a vertex its row or, if it has one, make the two the same."""
        known, kinds = self.rows.setdefault(vertex, row), self._kinds.get(vertex)
        if known.id == row.id:
            if vertex.name not in self._outside.variables:
                known.kinds = kinds
            return
        self.select.equate(row.id, known.id)
        if kinds and (kind := row.at_hand("kind")):  # this follows from the join, and leaves it fewer rows
            self.select.where(of_kinds(kind, kinds))
