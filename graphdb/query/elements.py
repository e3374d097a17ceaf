"""The nodes and tensors that a query finds, for a caller that wants their ids rather than a table."""

from itertools import count
from typing import Any, NamedTuple

from graphdb.query.parsing import syntax
from graphdb.query.plan.graph import UNNAMED
from graphdb.query.sql.values import untag
from graphdb.query.types import Type


class Elements(NamedTuple):
    """The ids of the nodes and tensors in one row."""

    nodes: set[int]
    tensors: set[int]

    def add(self, value: Any, type_: Type) -> None:
        """Add the ids in a value, at any depth of lists, maps and paths."""
        if value is None or not type_.holds_elements:
            return
        if type_.is_element:
            table, id_ = untag(value, type_)
            if table == "node":
                self.nodes.add(id_)
            elif table == "tensor":
                self.tensors.add(id_)
        elif type_.kind == "list":
            for item in value:
                self.add(item, type_.of)
        else:
            for key, field in type_.fields or ():
                self.add(value.get(key), field)


def returning_everything(query: syntax.Query) -> syntax.Query:
    """If `query` has no RETURN, the query that returns its variables and the unnamed nodes of its MATCHes."""
    clauses = query.parts[-1]
    if syntax.is_return(clauses[-1]):
        return query
    numbers = count()

    def named(node: syntax.NodePattern) -> syntax.NodePattern:
        unnamed = syntax.Variable(node.at, f"{UNNAMED}returned {next(numbers)}")
        return node._replace(variable=node.variable or unnamed)

    def with_names(clause: syntax.Clause) -> syntax.Clause:
        if not isinstance(clause, syntax.Match):
            return clause
        patterns = (pattern._replace(nodes=tuple(map(named, pattern.nodes))) for pattern in clause.patterns)
        return clause._replace(patterns=tuple(patterns))

    everything = syntax.Projection(clauses[-1].at, "RETURN", (), star=True)
    return query._replace(parts=((*map(with_names, clauses), everything),))
