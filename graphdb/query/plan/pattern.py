"""The plan of a MATCH: a small graph of vertices and hops, and a list of conditions.

    MATCH (c:Conv)-->(t:Tensor {port: 0})

has the vertices `c` and `t`, one hop that inference narrows to PRODUCES, and the conditions `c:Conv`,
`t:Tensor` and `t.port = 0`.
"""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan.graph import UNNAMED, Hop, Vertex
from graphdb.query.plan.inference import infer_tables
from graphdb.query.plan.parameters import bounds_of
from graphdb.query.plan.sampling import Sample
from graphdb.query.types import Type
from graphdb.query.words import ELEMENT_TABLES, LABELS, RELATIONSHIPS

MAX_NODES = 60


class Chain(NamedTuple):
    """One of the patterns between the commas of a MATCH."""

    written: syntax.Pattern
    first: Vertex
    hops: list[Hop]

    @property
    def path_name(self) -> str | None:
        return self.written.path.text if self.written.path else None


class MatchPlan:
    """Every name is checked and every table inferred. `bound` has the types of the earlier variables."""

    def __init__(
        self,
        clause: syntax.Match,
        bound: Mapping[str, Type],
        parameters: Mapping[str, Any],
        sample: Sample | None,
    ) -> None:
        if sum(len(pattern.nodes) for pattern in clause.patterns) > MAX_NODES:
            cause = f"One MATCH holds at most {MAX_NODES} nodes. For a long chain, repeat a hop with *."
            raise Mistake(cause, clause.at)
        self._bound, self._parameters, self._sample = bound, parameters, sample
        self._spare_names = (name for n in count() if (name := f"{UNNAMED}{n}") not in bound)
        self._other_names: set[str] = set()  # of paths, hops and the nodes inside groups
        self.vertices: dict[str, Vertex] = {}
        self.conditions: list[syntax.Expression] = []
        self.chains = [self._chain(pattern) for pattern in clause.patterns]
        self.hops = [hop for chain in self.chains for hop in chain.hops]
        self.conditions += syntax.conjuncts(clause.where)
        bound_nodes = {name for name, type_ in bound.items() if type_.is_element}
        infer_tables(list(self.vertices.values()), self.hops, self.conditions, bound_nodes)

    def _chain(self, pattern: syntax.Pattern) -> Chain:
        if pattern.path:
            self._claim(pattern.path.text, pattern.path.at)
        vertices = [self._vertex(node) for node in pattern.nodes]
        hops = [
            self._hop(written, vertices[index], vertices[index + 1])
            for index, written in enumerate(pattern.relationships)
        ]
        if pattern.shortest and (repeat := hops[0].repeat) and repeat.least > 1:
            raise Mistake("The lower bound of a shortest path is 0 or 1.", repeat.at)
        return Chain(pattern, vertices[0], hops)

    def _vertex(self, node: syntax.NodePattern) -> Vertex:
        name = self._name(node.variable)
        if name in self._other_names:
            raise _in_use(name, node.at)
        if name not in self.vertices:
            tables = self._bound_members(name, "node", node.at) or ELEMENT_TABLES
            label = LABELS.get(name.lower())
            if label and label.name == name and not (node.labels or name in self._bound):
                cause = f"This names a variable, and would match any node. The label is (:{name})."
                raise Mistake(cause, node.at)
            self.vertices[name] = Vertex(name, node.at, tables)
        self.conditions += _describe(self.vertices[name], node)
        return self.vertices[name]

    def _hop(self, written: syntax.RelationshipPattern, left: Vertex, right: Vertex) -> Hop:
        repeat = bounds_of(self._parameters, written.repeat) if written.repeat else None
        if repeat and self._sample and repeat.at < self._sample.end:
            repeat = repeat.within(self._sample)
        hop = Hop(self._name(written.variable), written, left, right, repeat)
        if hop.name in RELATIONSHIPS and not written.types:
            raise Mistake(f"This names a variable, not a type. The type is [:{hop.name}].", written.at)
        self._claim(hop.name, written.at, may_be_bound=not repeat)
        self._bound_members(hop.name, "relationship", written.at)
        conditions = hop.conditions if repeat else self.conditions
        conditions += _equalities(hop.name, written.properties) + syntax.conjuncts(written.where)
        for node in written.ends or ():
            end = Vertex(self._name(node.variable), node.at)
            self._claim(end.name, node.at)
            hop.conditions += _describe(end, node)
            hop.inner_ends += (end,)
        return hop

    def _name(self, variable: syntax.Variable | None) -> str:
        return variable.name if variable else next(self._spare_names)

    def _claim(self, name: str, at: int, *, may_be_bound: bool = False) -> None:
        if name in self.vertices or name in self._other_names or (name in self._bound and not may_be_bound):
            raise _in_use(name, at)
        self._other_names.add(name)

    def _bound_members(self, name: str, kind: str, at: int) -> frozenset[str]:
        """The tables that an earlier variable of this name can come from. It must be of this `kind`."""
        type_ = self._bound.get(name)
        if type_ is None:
            return frozenset()
        if type_.kind not in (kind, "null"):
            raise Mistake(f"'{name}' is {type_}, so it cannot stand for a {kind} in a pattern.", at)
        return type_.members


def _in_use(name: str, at: int) -> Mistake:
    return Mistake(f"The variable '{name}' is already in use. Choose another name here.", at)


def _describe(vertex: Vertex, node: syntax.NodePattern) -> list[syntax.Expression]:
    """Narrow `vertex` to its labels, and give the conditions that its pattern sets."""
    conditions = _equalities(vertex.name, node.properties) + syntax.conjuncts(node.where)
    if node.labels is None:
        return conditions
    vertex.narrow_to(node.labels)
    return [syntax.HasLabels(node.labels.at, syntax.Variable(node.at, vertex.name), node.labels), *conditions]


def _equalities(name: str, properties: syntax.MapLiteral | None) -> list[syntax.Expression]:
    """`{key: value}` as `name.key = value`, and `{attrs: {key: value}}` as `name.attrs.key = value`."""

    def tests(subject: syntax.Expression, entries: syntax.MapLiteral) -> Iterator[syntax.Binary]:
        for key, value in entries.entries:
            read = syntax.Property(key.at, subject, key.text)
            if isinstance(value, syntax.MapLiteral) and value.entries and not value.subject:
                yield from tests(read, value)
            else:
                yield syntax.Binary(key.at, "=", read, value)

    return list(tests(syntax.Variable(properties.at, name), properties)) if properties else []
