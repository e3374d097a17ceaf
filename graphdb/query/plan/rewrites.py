"""Other ways to put a question, turned into the one that compiles best. The rows stay the same.

    MATCH (a:Conv) WITH a MATCH (a)-->(b)          MATCH (a:Conv), (a)-->(b)
    MATCH (a:Conv), (b:Add) WHERE (a)-[*]->(b)     MATCH (a:Conv), (b:Add), (a)-[*]->(b) WITH DISTINCT a, b
    WHERE COUNT { (a)-->() } > 0                   WHERE EXISTS { (a)-->() }

The first two start from a MATCH of lone nodes that opens a query. On its own it would scan `node`, while
in one pattern a flow has the kinds at hand, and a walk can stop at a LIMIT.
"""

from collections.abc import Sequence

from graphdb.query.parsing import syntax
from graphdb.query.plan.labels import possible_tables
from graphdb.query.plan.pattern import MAX_NODES

# A comparison of a count with a number, and whether it holds exactly if there are rows or if there are none.
_SAYS_THERE_ARE_ROWS = {
    **dict.fromkeys(((">", 0), (">=", 1), ("<>", 0)), True),
    **dict.fromkeys((("=", 0), ("<", 1)), False),
}


def simplified(query: syntax.Query) -> syntax.Query:
    return query._replace(
        parts=tuple(_opening([_with_exists(each) for each in part]) for part in query.parts)
    )


def _with_exists(clause: syntax.Clause) -> syntax.Clause:
    if not isinstance(clause, syntax.Match | syntax.Projection) or clause.where is None:
        return clause
    return clause._replace(where=_all_of([_as_exists(test) for test in syntax.conjuncts(clause.where)]))


def _as_exists(test: syntax.Expression) -> syntax.Expression:
    match test:
        case syntax.Binary(at, operator, syntax.Subquery(word="COUNT") as rows, syntax.Literal(_, number)):
            if type(number) is int and (operator, number) in _SAYS_THERE_ARE_ROWS:
                exists = rows._replace(word="EXISTS")
                return exists if _SAYS_THERE_ARE_ROWS[operator, number] else syntax.Unary(at, "NOT", exists)
    return test


def _opening(clauses: Sequence[syntax.Clause]) -> tuple[syntax.Clause, ...]:
    first, *rest = clauses
    while isinstance(first, syntax.Match) and (names := _lone_nodes(first)):
        if joined := _joined_by_where(first, names):
            return (*joined, *rest)
        merged = _merged(first, names, rest[0]) if rest else None
        if merged is None:
            break
        first, rest = merged, rest[1:]
    return (first, *rest)


def _lone_nodes(clause: syntax.Match) -> dict[str, syntax.Variable]:
    """The variables of a MATCH that has only named nodes, each with labels that settle its table."""
    found = {}
    for pattern in clause.patterns:
        node = pattern.nodes[0]
        if clause.optional or pattern.relationships or pattern.path or not (node.variable and node.labels):
            return {}
        if len(possible_tables(node.labels)) != 1:
            return {}
        found[node.variable.name] = node.variable
    return {} if _is_random(clause) else found


def _merged(
    first: syntax.Match, names: dict[str, syntax.Variable], following: syntax.Clause
) -> syntax.Match | None:
    """`first` with the clause after it, if that is a MATCH or a WITH that only passes all its nodes on."""
    if isinstance(following, syntax.Match):
        return _one_match(first, following, syntax.conjuncts(first.where), names)
    if not isinstance(following, syntax.Projection) or following.word != "WITH" or _is_random(following):
        return None
    passed = {item.name for item in following.items if not item.aliased}
    passes_all = len(passed) == len(following.items) and passed <= names.keys()
    passes_all &= following.star or passed == names.keys()
    if not passes_all or following.order or following.skip or following.limit:
        return None
    return first._replace(where=_all_of(syntax.conjuncts(first.where) + syntax.conjuncts(following.where)))


def _joined_by_where(
    clause: syntax.Match, names: dict[str, syntax.Variable]
) -> tuple[syntax.Match, syntax.Projection] | None:
    """If a pattern in WHERE links all the nodes: one MATCH of it all, and each set of nodes once."""
    tests = syntax.conjuncts(clause.where)
    for test in tests:
        match test:
            case syntax.Subquery(_, "EXISTS", (syntax.Match() as inner,)):
                placed = syntax.variables(tuple(pattern.nodes for pattern in inner.patterns))
                is_a_mistake = test.bare and not syntax.variables(inner) <= names.keys()
                plain = [other for other in tests if not syntax.has_subquery(other)]
                whole = _one_match(clause, inner, plain, names)
                if whole and len(names) > 1 and placed >= names.keys() and not is_a_mistake:
                    items = tuple(syntax.Item(node.at, node, name, False) for name, node in names.items())
                    later = _all_of(
                        [each for each in tests if syntax.has_subquery(each) and each is not test]
                    )
                    return whole, syntax.Projection(test.at, "WITH", items, distinct=True, where=later)
    return None


def _one_match(
    first: syntax.Match,
    second: syntax.Match,
    tests: list[syntax.Expression],
    names: dict[str, syntax.Variable],
) -> syntax.Match | None:
    """Both as one, with the `tests` of the first. None if the second would change what those mean."""
    patterns = first.patterns + second.patterns
    new_names = syntax.variables(second) | {each.path.text for each in second.patterns if each.path}
    if (new_names - names.keys()) & syntax.variables((first.patterns, *tests)):
        return None
    if second.optional or _is_random(second) or sum(len(pattern.nodes) for pattern in patterns) > MAX_NODES:
        return None
    return syntax.Match(first.at, patterns, _all_of(tests + syntax.conjuncts(second.where)))


def _is_random(clause: syntax.Clause) -> bool:
    return any(isinstance(node, syntax.Call) and node.name == "rand" for node in syntax.walk(clause))


def _all_of(tests: Sequence[syntax.Expression]) -> syntax.Expression | None:
    return syntax.Logic(tests[0].at, "AND", tuple(tests)) if tests else None
