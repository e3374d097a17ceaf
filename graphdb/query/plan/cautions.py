"""Finds tests and patterns that can never hold, though the language gives them a meaning.

Each function gives the text of a warning, or None. `checks.py` has the faults that are errors.
"""

from collections.abc import Iterator, Sequence

from graphdb.errors import did_you_mean
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan.checks import Facts, Operand
from graphdb.query.plan.graph import LEFT, RIGHT, Hop
from graphdb.query.plan.pattern import MatchPlan
from graphdb.query.words import TRUE_OR_ABSENT, WORDS
from graphdb.schema.kinds import FAMILY_OF

NEVER = "This is never true"
_STRING_TESTS = {"STARTS": str.startswith, "ENDS": str.endswith, "CONTAINS": str.__contains__}
_CASE_CHANGES = {"tolower": str.lower, "lower": str.lower, "toupper": str.upper, "upper": str.upper}
# Hops beyond this many only repeat the tables that fewer reach.
_HOPS_TRIED = 24


def in_test(operator: str, left: Operand, right: Operand, *, wanted: bool) -> str | None:
    """A comparison, IN or a test of strings. It is `wanted` unless it rules out what it names."""
    if _is_null(left.written) or _is_null(right.written):
        return f"{NEVER}: nothing compares with null. Write IS NULL or IS NOT NULL."
    if not (_varies(left.facts) or _varies(right.facts)):
        return None
    if operator in (*_STRING_TESTS, "=~"):
        return _in_string_test(operator, left, right)
    if operator == "IN":
        return _in_membership(left, right, wanted=wanted)
    return _in_comparison(operator, left, right, wanted) or _in_comparison(operator, right, left, wanted)


def in_negation(operand: Facts) -> str | None:
    if operand.column in TRUE_OR_ABSENT:
        return f"{NEVER}: {operand.column[1]} is true or null. Write IS NULL."
    return None


def _in_comparison(operator: str, subject: Operand, other: Operand, wanted: bool) -> str | None:
    a, b = subject.facts.type, other.facts.type
    if a.kind != b.kind and not (a.is_number and b.is_number) and not {a.kind, b.kind} & {"any", "null"}:
        return f"This compares {a} with {b}, which are never equal and have no order."
    if operator not in ("=", "<>"):
        return None
    if (
        subject.facts.column in TRUE_OR_ABSENT
        and other.facts.constant is not wanted
        and not _varies(other.facts)
    ):
        return in_negation(subject.facts)
    if not wanted:
        return None
    if any(_is_null(item) for item in getattr(other.written, "items", ())):
        return f"{NEVER}: a list that holds null equals no list. Test its items, as in x[0] IS NULL."
    if a.strict and not b.strict:
        return "This compares all the attributes at once. To test one, write x.attrs.key = value."
    if subject.facts.words and other.facts.items is not None and isinstance(subject.written, syntax.Call):
        is_node = "Node" in subject.facts.words
        if is_node and all(item.constant not in (None, "Node") for item in other.facts.items):
            return f"{NEVER}: labels() lists every label of a node. Write n:Label, or n.kind = 'Kind'."
    return _unknown_word(subject, other.facts)


def _in_membership(item: Operand, candidates: Operand, *, wanted: bool) -> str | None:
    if isinstance(candidates.written, syntax.ListLiteral) and any(map(_is_null, candidates.written.items)):
        if wanted:
            return "IN never finds null. Add OR x IS NULL."
        return f"{NEVER}: whether a value is not in a list that holds null is unknown."
    if not wanted:
        return None
    written = candidates.facts.items if isinstance(candidates.written, syntax.ListLiteral) else None
    found = [_unknown_word(item, candidate) for candidate in written or ()]
    return next(filter(None, found), None) or _unknown_word(candidates, item.facts)


def _in_string_test(operator: str, text: Operand, part: Operand) -> str | None:
    for operand in (text, part):
        if operand.facts.type.kind not in ("string", "any", "null"):
            return f"{NEVER}: it is a test of strings, and this is {operand.facts.type}. Use toString()."
    wanted, column = part.facts.constant, text.facts.column
    if operator not in _STRING_TESTS or not isinstance(wanted, str):
        return None
    words = text.facts.words or (WORDS.get(column) if column else None)
    if words and not any(_STRING_TESTS[operator](word, wanted) for word in words):
        return f"{NEVER} for any value that this can have. Letter case counts."
    return _wrong_case(text.written, wanted)


def _unknown_word(subject: Operand, other: Facts) -> str | None:
    word, words = other.constant, subject.facts.words
    if not isinstance(word, str):
        return None
    if words and word not in words:
        advice = f" It is {' or '.join(sorted(words))}." if len(words) < 4 else did_you_mean(word, words)
        return f"This is never '{word}'.{advice}"
    return _wrong_case(subject.written, word)


def _wrong_case(subject: syntax.Expression, word: str) -> str | None:
    if isinstance(subject, syntax.Call) and subject.name in _CASE_CHANGES:
        changed = _CASE_CHANGES[subject.name](word)
        return None if changed == word else f"{NEVER}: the letter case differs. Write '{changed}'."
    return None


def _is_null(node: syntax.Expression) -> bool:
    return isinstance(node, syntax.Literal) and node.value is None


def _varies(facts: Facts) -> bool:
    if facts.items is not None:
        return any(map(_varies, facts.items))
    return facts.constant is None and facts.type.kind != "null"


def in_pattern(plan: MatchPlan) -> Iterator[Mistake]:
    for hop in plan.hops:
        if cause := _impossible_length(hop):
            yield Mistake(f"This never matches: {cause}", hop.written.at)
    values: dict[tuple[str, str], object] = {}
    for at, name, key, value in _equalities(plan.conditions):
        if values.setdefault((name, key), value) != value:
            yield Mistake(f"This never matches: {key} cannot have two values. For either, use IN.", at)
    for name, vertex in plan.vertices.items():
        kind, family = values.get((name, "kind")), values.get((name, "family"))
        kinds = [each for each in vertex.kinds if kind in (None, each) and family in (None, FAMILY_OF[each])]
        if vertex.table == "node" and not kinds:
            yield Mistake("This never matches: a node has one kind. For either, write :A|B.", vertex.at)


def _equalities(conditions: Sequence[syntax.Expression]) -> Iterator[tuple[int, str, str, object]]:
    """Each `variable.key = literal`, as its offset, variable, key and value."""
    for test in conditions:
        match test:
            case syntax.Binary(
                at, "=", syntax.Property(_, syntax.Variable(_, name), key), syntax.Literal(_, value)
            ):
                if value is not None:
                    yield at, name, key, value


def _impossible_length(hop: Hop) -> str | None:
    """Why no number of hops within a repeat's bounds leads from the table at one end to that at the other."""
    if hop.repeat is None:
        return None
    least, most = hop.repeat.least, hop.repeat.most
    first = (
        least if least < _HOPS_TRIED else _HOPS_TRIED + least % 12
    )  # every period of the tables divides 12
    last = first + (_HOPS_TRIED if most is None else min(most - least, _HOPS_TRIED))
    tables, fitting = {hop.left.table}, []
    for hops in range(last + _HOPS_TRIED):
        if hop.right.table in tables:
            fitting.append(hops)
        tables = {each.tables[RIGHT] for each in hop.traversals if each.tables[LEFT] in tables}
    if any(first <= hops <= last for hops in fitting):
        return None
    ends = f"from a {hop.left.table} to a {hop.right.table}"
    lengths = [str(hops) for hops in fitting if hops]
    if not lengths:
        return f"these relationships do not lead {ends}."
    return f"the number of hops {ends} is {', '.join(lengths[:3])}{' and so on' if lengths[3:] else ''}."
