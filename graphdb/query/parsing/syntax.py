"""The syntax tree. In every node, `at` is the offset in the query text that an error points to."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias


class Literal(NamedTuple):
    at: int
    value: bool | int | float | str | None


class Parameter(NamedTuple):
    at: int
    name: str


class Variable(NamedTuple):
    at: int
    name: str


class Name(NamedTuple):
    """A word that refers to no variable: a label, a key, a function, or a variable being introduced."""

    at: int
    text: str


class Property(NamedTuple):
    at: int
    subject: "Expression"
    key: str


class Index(NamedTuple):
    at: int
    subject: "Expression"
    position: "Expression"


class Slice(NamedTuple):
    at: int
    subject: "Expression"
    start: "Expression | None"
    stop: "Expression | None"


class ListLiteral(NamedTuple):
    at: int
    items: "tuple[Expression, ...]"


class MapLiteral(NamedTuple):
    """A map, or with a `subject` the projection `subject {.key}`, which is null where the subject is.

    `star` says that the projection has `.*`.
    """

    at: int
    entries: "tuple[tuple[Name, Expression], ...]"
    subject: Variable | None = None
    star: bool = False


class Unary(NamedTuple):
    at: int
    operator: str
    operand: "Expression"


class Binary(NamedTuple):
    at: int
    operator: str
    left: "Expression"
    right: "Expression"


class Logic(NamedTuple):
    at: int
    operator: str
    operands: "tuple[Expression, ...]"


class LabelLogic(NamedTuple):
    at: int
    operator: str
    operands: "tuple[Labels, ...]"


class HasLabels(NamedTuple):
    at: int
    subject: "Expression"
    labels: "Labels"


class Call(NamedTuple):
    """A call of the function `name`, in lower case. `count(*)` is named `count(*)`."""

    at: int
    name: str
    arguments: "tuple[Expression, ...]"
    distinct: bool = False


class Case(NamedTuple):
    at: int
    branches: "tuple[tuple[Expression, Expression], ...]"
    otherwise: "Expression | None"


class Comprehension(NamedTuple):
    at: int
    variable: str
    source: "Expression"
    where: "Expression | None"
    result: "Expression | None"


class Quantifier(NamedTuple):
    at: int
    word: str
    variable: str
    source: "Expression"
    where: "Expression"


class Reduce(NamedTuple):
    at: int
    accumulator: str
    initial: "Expression"
    variable: str
    source: "Expression"
    body: "Expression"


class Subquery(NamedTuple):
    """`word` is EXISTS, COUNT or COLLECT. A `bare` one is a pattern that stands as a predicate."""

    at: int
    word: str
    clauses: "tuple[Clause, ...]"
    bare: bool = False


class NodePattern(NamedTuple):
    at: int
    variable: Variable | None = None
    labels: "Labels | None" = None
    properties: MapLiteral | None = None
    where: "Expression | None" = None


class Repeat(NamedTuple):
    at: int
    least: int | Parameter
    most: int | Parameter | None


class RelationshipPattern(NamedTuple):
    """One hop. A repeated group is one too, with the group's own nodes as `ends`."""

    at: int
    direction: str
    variable: Variable | None = None
    types: tuple[Name, ...] = ()
    repeat: Repeat | None = None
    properties: MapLiteral | None = None
    where: "Expression | None" = None
    ends: tuple[NodePattern, NodePattern] | None = None


class Pattern(NamedTuple):
    """A chain, in which relationship i joins nodes i and i + 1. `shortest` is None, 'one' or 'all'.

    WHERE steers the search of `shortestPath()`. After ANY SHORTEST, it only `filters_afterwards`.
    """

    at: int
    nodes: tuple[NodePattern, ...]
    relationships: tuple[RelationshipPattern, ...]
    path: Name | None = None
    shortest: str | None = None
    filters_afterwards: bool = False


class Match(NamedTuple):
    at: int
    patterns: tuple[Pattern, ...]
    where: "Expression | None"
    optional: bool = False


class Unwind(NamedTuple):
    at: int
    source: "Expression"
    variable: Name


class CallSubquery(NamedTuple):
    """`CALL (imports) { clauses }`. For `CALL (*)`, `imports` is None."""

    at: int
    imports: tuple[Variable, ...] | None
    clauses: "tuple[Clause, ...]"
    optional: bool = False


class Item(NamedTuple):
    at: int
    expression: "Expression"
    name: str
    aliased: bool


class SortKey(NamedTuple):
    at: int
    expression: "Expression"
    descending: bool
    nulls_first: bool


class Projection(NamedTuple):
    """`word` is WITH or RETURN."""

    at: int
    word: str
    items: tuple[Item, ...]
    star: bool = False
    distinct: bool = False
    order: tuple[SortKey, ...] = ()
    skip: "Expression | None" = None
    limit: "Expression | None" = None
    where: "Expression | None" = None


class Query(NamedTuple):
    """One sequence of clauses, or several joined by UNION."""

    at: int
    parts: "tuple[tuple[Clause, ...], ...]"
    union_all: bool


Labels: TypeAlias = Name | LabelLogic
Clause: TypeAlias = Match | Unwind | CallSubquery | Projection
Expression: TypeAlias = (
    Literal
    | Parameter
    | Variable
    | Property
    | Index
    | Slice
    | ListLiteral
    | MapLiteral
    | Unary
    | Binary
    | Logic
    | HasLabels
    | Call
    | Case
    | Comprehension
    | Quantifier
    | Reduce
    | Subquery
)


# The functions that group rows, in lower case.
AGGREGATE_NAMES = {
    *("count(*)", "count", "sum", "avg", "min", "max", "collect"),
    *("stdev", "stdevp", "percentilecont", "percentiledisc", "median"),
}


def is_return(clause: Clause) -> bool:
    return isinstance(clause, Projection) and clause.word == "RETURN"


def children(tree: Any) -> list[Any]:
    """The nodes and tuples of nodes directly below `tree`."""
    return [child for child in tree if isinstance(child, tuple)] if tree else []


def walk(tree: Any) -> Iterator[Any]:
    """Every node in `tree`, which is a node, a sequence of nodes or None, in the order of the text."""
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(children(node))


def variables(tree: Any) -> set[str]:
    """The names of the variables that `tree` mentions."""
    return {node.name for node in walk(tree) if isinstance(node, Variable)}


def has_subquery(tree: Any) -> bool:
    return any(isinstance(node, Subquery) for node in walk(tree))


def aggregates_in(tree: Any) -> list[Call]:
    """The outermost calls of aggregates in `tree`, less those that belong to a subquery."""
    if isinstance(tree, Call) and tree.name in AGGREGATE_NAMES:
        return [tree]
    if isinstance(tree, Subquery):
        return []
    return [call for child in children(tree) for call in aggregates_in(child)]


def fingerprint(tree: Any) -> str:
    """Equal for two trees that say the same, wherever they stand."""
    if not isinstance(tree, tuple):
        return repr(tree)
    fields = tree if type(tree) is tuple else tree[1:]  # a node's first field is its offset
    return f"{type(tree).__name__}({','.join(map(fingerprint, fields))})"


def conjuncts(condition: Expression | None) -> list[Expression]:
    """The parts of `condition` that must all hold."""
    if isinstance(condition, Logic) and condition.operator == "AND":
        return [part for operand in condition.operands for part in conjuncts(operand)]
    return [] if condition is None else [condition]
