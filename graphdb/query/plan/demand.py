"""What the rest of a query wants from a MATCH. Whatever it does not want need not be worked out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from graphdb.query.parsing import syntax
from graphdb.query.parsing.syntax import aggregates_in


class Demand(NamedTuple):
    later: set[str]  # the variables that later clauses mention
    whole: set[str]  # those mentioned there or in the MATCH itself, other than in length() or count()
    passes_all: bool  # whether a * passes every variable on
    reads_all: bool  # whether a * also returns them, or groups by them
    duplicates_matter: bool  # whether it makes a difference how often a row is found


def demand_after(clause: syntax.Match, rest: Sequence[syntax.Clause], *, existence: bool) -> Demand:
    """`existence` says that the clauses stand in an EXISTS."""
    projection = next((later for later in rest if isinstance(later, syntax.Projection)), None)
    reach = _in_reach(rest)
    mentions: Counter[str] = Counter()
    for node in syntax.walk((clause, reach)):
        if isinstance(node, syntax.Variable):
            mentions[node.name] += 1
        elif isinstance(node, syntax.Call) and node.name in ("length", "count") and not node.distinct:
            mentions.subtract(
                argument.name for argument in node.arguments if isinstance(argument, syntax.Variable)
            )
    passes_all = any(isinstance(node, syntax.Projection) and node.star for node in syntax.walk(reach))
    reads_all = any(isinstance(later, syntax.Projection) and _reads_all(later) for later in reach)
    whole = {name for name, count in mentions.items() if count > 0}
    return Demand(
        syntax.variables(reach), whole, passes_all, reads_all, _duplicates_matter(projection, existence)
    )


def _in_reach(rest: Sequence[syntax.Clause]) -> tuple[syntax.Clause, ...]:
    """The clauses that can see the variables of the MATCH."""
    for count, clause in enumerate(rest, start=1):
        if isinstance(clause, syntax.Projection) and not clause.star:
            return tuple(rest[:count])
    return tuple(rest)


def _reads_all(clause: syntax.Projection) -> bool:
    return clause.star and (clause.word == "RETURN" or clause.distinct or bool(aggregates_in(clause.items)))


def _duplicates_matter(projection: syntax.Projection | None, existence: bool) -> bool:
    if projection is None:
        return not existence
    if calls := aggregates_in(projection.items):
        calls += aggregates_in(projection.order)
        return not all(call.distinct or call.name in ("min", "max") for call in calls)
    any_row_will_do = existence and projection.word == "RETURN" and not projection.skip
    return not (projection.distinct or any_row_will_do)
