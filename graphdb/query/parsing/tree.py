"""Turns lark's tree into the syntax tree. Each method is named after a rule of the grammar."""

from itertools import islice
from typing import Any

from lark import Token, Transformer, v_args
from lark.tree import Meta

from graphdb.errors import did_you_mean
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import chains, literals
from graphdb.query.parsing import syntax as s

SHORTEST = {"shortestpath": "one", "allshortestpaths": "all"}


def _at(token: Token) -> int:
    return token.start_pos or 0


def _variable(name: s.Name | None) -> s.Variable | None:
    return None if name is None else s.Variable(*name)


def _check_repeatable(*operands: s.Expression | None) -> None:
    """These operands are compared more than once, and must be the same each time."""
    for operand in operands:
        for node in islice(s.walk(operand), 1000):
            if isinstance(node, s.Call) and node.name == "rand":
                raise Mistake(
                    "rand() would be drawn more than once here. Give it a name in WITH first.", node.at
                )


def _require_names(clause: s.Projection, where: str) -> None:
    for item in clause.items:
        if not item.aliased and not isinstance(item.expression, s.Variable):
            raise Mistake(f"An expression in {where} needs a name: {item.name} AS name.", item.at)


def _imported_by_with(clause: s.Clause) -> tuple[s.Variable, ...] | None:
    """What a CALL without parentheses takes from outside: the variables of a WITH that opens it."""
    if not isinstance(clause, s.Projection) or clause.word != "WITH":
        return ()
    return (
        None if clause.star else tuple(node for node in s.walk(clause.items) if isinstance(node, s.Variable))
    )


def _returning(expression: s.Expression) -> s.Projection:
    return s.Projection(expression.at, "RETURN", (s.Item(expression.at, expression, "value", True),))


@v_args(wrapper=lambda method, _rule, children, meta: method(meta, *children))
class TreeBuilder(Transformer[Token, s.Query]):
    def __init__(self, text: str, *, needs_return: bool) -> None:
        super().__init__(visit_tokens=False)
        self._text, self._needs_return = text, needs_return

    # Clauses

    def start(self, meta: Meta, *parts: Any) -> s.Query:
        queries, unions = parts[::2], parts[1::2]
        for union in unions:
            if union.text != unions[0].text:
                raise Mistake("UNION and UNION ALL cannot be mixed in one query.", union.at)
        for clauses in queries:
            if not s.is_return(clauses[-1]) and (self._needs_return or unions):
                at = meta.end_pos if clauses is queries[-1] else clauses[-1].at
                raise Mistake("A query ends with RETURN, which says what to show.", at)
        return s.Query(meta.start_pos, queries, any(union.text == "UNION ALL" for union in unions))

    def union(self, meta: Meta, every: Token | None) -> s.Name:
        return s.Name(meta.start_pos, "UNION ALL" if every else "UNION")

    def clauses(self, _: Meta, *clauses: s.Clause) -> tuple[s.Clause, ...]:
        for clause in clauses[:-1]:
            if s.is_return(clause):
                raise Mistake("RETURN ends a query. To pass rows on, use WITH.", clause.at)
        return clauses

    def match(self, meta: Meta, optional: Token | None, patterns: Any, where: Any) -> s.Match:
        return s.Match(meta.start_pos, patterns, where, optional is not None)

    def unwind(self, meta: Meta, source: s.Expression, name: s.Name) -> s.Unwind:
        return s.Unwind(meta.start_pos, source, name)

    def call_clause(self, meta: Meta, optional: Token | None, listed: Any, clauses: Any) -> s.CallSubquery:
        if not s.is_return(clauses[-1]):
            raise Mistake(
                "A CALL subquery ends with RETURN, which says what it adds to the row.", clauses[-1].at
            )
        _require_names(clauses[-1], "the RETURN of a CALL")
        imports: tuple[s.Variable, ...] | None = None
        if listed is None:
            imports = _imported_by_with(clauses[0])
        elif listed != ("*",):
            imports = tuple(s.Variable(*name) for name in listed)
        return s.CallSubquery(meta.start_pos, imports, clauses, optional is not None)

    def with_clause(self, meta: Meta, *parts: Any) -> s.Projection:
        clause = self.return_clause(meta, *parts[:-1])
        _require_names(clause, "WITH")
        return clause._replace(word="WITH", where=parts[-1])

    def return_clause(self, meta: Meta, *parts: Any) -> s.Projection:
        distinct, items, order, skip, limit = parts
        star = isinstance(items[0], Token)
        if star:
            items = items[1:]
        return s.Projection(meta.start_pos, "RETURN", items, star, bool(distinct), order or (), skip, limit)

    def item(self, meta: Meta, expression: s.Expression, alias: s.Name | None) -> s.Item:
        if alias is not None:
            return s.Item(meta.start_pos, expression, alias.text, True)
        text = self._text[meta.start_pos : meta.end_pos]
        name = expression.name if isinstance(expression, s.Variable) else text
        return s.Item(meta.start_pos, expression, name, False)

    def sort_key(
        self, meta: Meta, expression: s.Expression, direction: Token | None, nulls: Token | None
    ) -> s.SortKey:
        if isinstance(expression, s.Literal):
            raise Mistake(
                "A constant puts nothing in order. Give the column's name, not its number.", expression.at
            )
        descending = (direction or "").upper().startswith("DESC")
        return s.SortKey(
            meta.start_pos, expression, descending, nulls.type == "FIRST" if nulls else descending
        )

    def items(self, _: Meta, *parts: Any) -> tuple[Any, ...]:
        return parts

    order = patterns = types = chain = whens = entry = items

    # Patterns

    def pattern(self, meta: Meta, path: s.Name | None, pieces: Any) -> s.Pattern:
        return chains.pattern(meta.start_pos, pieces)._replace(path=path)

    def bare_pattern(self, meta: Meta, *pieces: Any) -> s.Pattern:
        return chains.pattern(meta.start_pos, pieces)

    def shortest(self, meta: Meta, path: s.Name | None, function: s.Name, pieces: Any) -> s.Pattern:
        if function.text.lower() not in SHORTEST:
            advice = did_you_mean(function.text, ["shortestPath", "allShortestPaths"])
            raise Mistake(
                f"Expected a pattern such as (a)-->(b), not '{function.text}'.{advice}", function.at
            )
        return chains.shortest(self.pattern(meta, path, pieces), SHORTEST[function.text.lower()])

    def selected(self, meta: Meta, path: s.Name | None, word: s.Name, pieces: Any) -> s.Pattern:
        which = {"any": "one", "all": "all"}.get(word.text.lower())
        if which is None:
            raise Mistake("Write ANY SHORTEST or ALL SHORTEST.", word.at)
        return chains.shortest(self.pattern(meta, path, pieces), which)._replace(filters_afterwards=True)

    def node(self, meta: Meta, name: s.Name | None, *rest: Any) -> s.NodePattern:
        return s.NodePattern(meta.start_pos, _variable(name), *rest)

    def group(self, meta: Meta, pieces: Any, where: Any, repeat: s.Repeat | None) -> s.RelationshipPattern:
        return chains.group(chains.pattern(meta.start_pos, pieces), where, repeat)

    def relationship(
        self, meta: Meta, left: Any, detail: Any, right: Any, repeat: Any
    ) -> s.RelationshipPattern:
        direction = "either"
        if left and not right:
            direction = "left"
        elif right and not left:
            direction = "right"
        hop = s.RelationshipPattern(meta.start_pos, direction, *(detail or ()))
        if repeat and hop.repeat:
            raise Mistake("This relationship is already repeated by its *.", repeat.at)
        return hop._replace(repeat=repeat or hop.repeat)

    def detail(self, _: Meta, name: s.Name | None, types: Any, *rest: Any) -> tuple[Any, ...]:
        return (_variable(name), types or (), *rest)

    def hops(self, meta: Meta, least: Any, separator: Token | None, most: Any) -> s.Repeat:
        """`*m..n` or `{m,n}`. Without m, the first starts at 1 and the second at 0."""
        default = 0 if separator == "," else 1
        return s.Repeat(meta.start_pos, default if least is None else least, most if separator else least)

    def bound(self, _: Meta, token: Token) -> int:
        return chains.bound(token)

    def repeat(self, meta: Meta, sign: Token) -> s.Repeat:
        return s.Repeat(meta.start_pos, 1 if sign == "+" else 0, None)

    def label_name(self, _: Meta, name: s.Name) -> s.Name:
        return name

    def all_labels(self, meta: Meta, *labels: s.Labels) -> s.Labels:
        return labels[0] if len(labels) == 1 else s.LabelLogic(meta.start_pos, "AND", labels)

    def any_label(self, meta: Meta, *labels: s.Labels) -> s.Labels:
        return s.LabelLogic(meta.start_pos, "OR", labels)

    def not_label(self, meta: Meta, label: s.Labels) -> s.Labels:
        return s.LabelLogic(meta.start_pos, "NOT", (label,))

    # Operators

    def logic(self, _: Meta, *parts: Any) -> s.Logic:
        return s.Logic(_at(parts[1]), parts[1].upper(), parts[::2])

    def unary(self, _: Meta, operator: Token, operand: s.Expression) -> s.Expression:
        # The sign is part of a number, or the smallest integer could not be written.
        value = operand.value if isinstance(operand, s.Literal) else None
        if operator == "-" and isinstance(value, int | float) and not isinstance(value, bool):
            return s.Literal(_at(operator), -value)
        return s.Unary(_at(operator), operator.upper(), operand)

    def binary(self, _: Meta, left: s.Expression, operator: Token, right: s.Expression) -> s.Binary:
        return s.Binary(_at(operator), operator.upper().replace("!=", "<>"), left, right)

    def not_in(self, _: Meta, item: s.Expression, word: Token, candidates: s.Expression) -> s.Unary:
        return s.Unary(_at(word), "NOT", s.Binary(_at(word), "IN", item, candidates))

    def compare(self, meta: Meta, *parts: Any) -> s.Expression:
        """`a < b <= c` is `a < b AND b <= c`. Operands and operators take turns in `parts`."""
        inner_operands = parts[2:-1:2]
        _check_repeatable(*inner_operands)
        pairs = tuple(self.binary(meta, *parts[index : index + 3]) for index in range(0, len(parts) - 1, 2))
        return pairs[0] if len(pairs) == 1 else s.Logic(pairs[0].at, "AND", pairs)

    def is_null(self, meta: Meta, operand: s.Expression, negated: Token | None) -> s.Unary:
        return s.Unary(meta.start_pos, "IS NOT NULL" if negated else "IS NULL", operand)

    def has_labels(self, meta: Meta, subject: s.Expression, labels: s.Labels) -> s.HasLabels:
        return s.HasLabels(meta.start_pos, subject, labels)

    def property(self, _: Meta, subject: s.Expression, key: s.Name) -> s.Property:
        return s.Property(key.at, subject, key.text)

    def index(self, _: Meta, subject: s.Expression, position: s.Expression) -> s.Index:
        return s.Index(position.at, subject, position)

    def slice(self, meta: Meta, *parts: Any) -> s.Slice:
        return s.Slice(meta.start_pos, *parts)

    # Atoms

    def name(self, _: Meta, token: Token) -> s.Name:
        if token == "``":
            raise Mistake("A name cannot be empty.", _at(token))
        return s.Name(_at(token), literals.name(token))

    def number(self, _: Meta, token: Token) -> s.Literal:
        return s.Literal(_at(token), literals.number(token))

    def string(self, _: Meta, token: Token) -> s.Literal:
        return s.Literal(_at(token), literals.string(token))

    def word_literal(self, _: Meta, token: Token) -> s.Literal:
        return s.Literal(_at(token), {"TRUE": True, "FALSE": False, "NULL": None}[token.type])

    def parameter(self, _: Meta, token: Token) -> s.Parameter:
        return s.Parameter(_at(token), literals.name(token[1:]))

    def variable(self, _: Meta, name: s.Name) -> s.Variable:
        return s.Variable(*name)

    def list_literal(self, meta: Meta, *items: s.Expression) -> s.ListLiteral:
        return s.ListLiteral(meta.start_pos, items)

    def map(self, meta: Meta, *entries: Any) -> s.MapLiteral:
        return s.MapLiteral(meta.start_pos, entries)

    def map_projection(self, meta: Meta, name: s.Name, *selectors: Any) -> s.MapLiteral:
        subject, named = s.Variable(*name), [selector for selector in selectors if selector != "*"]
        entries = tuple((key, value or s.Property(key.at, subject, key.text)) for key, value in named)
        return s.MapLiteral(meta.start_pos, entries, subject, star=len(named) < len(selectors))

    def own_property(self, _: Meta, name: s.Name) -> tuple[s.Name, None]:
        return name, None

    def own_variable(self, _: Meta, name: s.Name) -> tuple[s.Name, s.Variable]:
        return name, s.Variable(*name)

    def call(self, _: Meta, name: s.Name, distinct: Token | None, *arguments: s.Expression) -> s.Expression:
        function = name.text.lower()
        only = arguments[0] if len(arguments) == 1 else None
        if function in SHORTEST:
            raise Mistake(f"{name.text} belongs in MATCH: MATCH p = {name.text}((a)-[*]->(b)).", name.at)
        if isinstance(only, s.Subquery) and only.bare and function in ("exists", "size"):
            return only if function == "exists" else only._replace(word="COUNT")
        if only is not None and function == "exists":
            return s.Unary(name.at, "IS NOT NULL", only)
        return s.Call(name.at, function, arguments, distinct is not None)

    def star_call(self, _: Meta, name: s.Name) -> s.Call:
        if name.text.lower() != "count":
            raise Mistake("Only count takes *.", name.at)
        return s.Call(name.at, "count(*)", ())

    def case(self, meta: Meta, subject: s.Expression | None, whens: Any, otherwise: Any) -> s.Case:
        _check_repeatable(subject)
        tests = [test if subject is None else s.Binary(test.at, "=", subject, test) for test in whens[::2]]
        return s.Case(meta.start_pos, tuple(zip(tests, whens[1::2], strict=True)), otherwise)

    def comprehension(self, meta: Meta, name: s.Name, *rest: Any) -> s.Comprehension:
        return s.Comprehension(meta.start_pos, name.text, *rest)

    def quantifier(self, meta: Meta, word: Token, name: s.Name, *rest: Any) -> s.Quantifier:
        return s.Quantifier(meta.start_pos, word.lower(), name.text, *rest)

    def reduce(self, meta: Meta, total: s.Name, initial: s.Expression, name: s.Name, *rest: Any) -> s.Reduce:
        return s.Reduce(meta.start_pos, total.text, initial, name.text, *rest)

    def pattern_predicate(self, meta: Meta, pattern: s.Pattern) -> s.Subquery:
        return s.Subquery(meta.start_pos, "EXISTS", (s.Match(pattern.at, (pattern,), None),), bare=True)

    def pattern_comprehension(self, meta: Meta, pattern: s.Pattern, where: Any, result: Any) -> s.Subquery:
        return s.Subquery(
            meta.start_pos, "COLLECT", (s.Match(pattern.at, (pattern,), where), _returning(result))
        )

    def subquery(self, meta: Meta, word: Token, clauses: Any) -> s.Subquery:
        return s.Subquery(meta.start_pos, word.upper(), clauses)

    def pattern_subquery(self, meta: Meta, word: Token, patterns: Any, where: Any) -> s.Subquery:
        return s.Subquery(meta.start_pos, word.upper(), (s.Match(meta.start_pos, patterns, where),))
