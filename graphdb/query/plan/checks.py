"""Refuses tests that could never be true, since their empty answer would pass for a real one.

A test is `wanted` if it looks for what it names, as `=` does, and not if it rules that out, as `<>` does.
"""

import json
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from graphdb.errors import did_you_mean
from graphdb.query.catalog import Catalog
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan.labels import find_label, find_relationship
from graphdb.query.types import Type
from graphdb.query.words import LABELS, REL_TABLES, RELATIONSHIPS, WORDS
from graphdb.schema.formats import format_entry_points

# By the types of a property and of the value that it is compared with.
TYPE_ADVICE = {
    ("string", "integer"): " Put the number in quotes, or use toString().",
    ("string", "float"): " Put the number in quotes, or use toString().",
    ("string", "boolean"): " Put the word in quotes.",
    ("integer", "string"): " Leave out the quotes.",
    ("list", "integer"): " Pick an item with [0], or use any(x IN list WHERE ...).",
}


class Facts(Protocol):
    """What the checks need to know of a compiled expression. `sql/values.py` explains each."""

    @property
    def type(self) -> Type: ...
    @property
    def constant(self) -> bool | int | float | str | None: ...
    @property
    def items(self) -> "Sequence[Facts] | None": ...
    @property
    def column(self) -> tuple[str, str] | None: ...
    @property
    def words(self) -> frozenset[str]: ...


class Operand(NamedTuple):
    written: syntax.Expression
    facts: Facts


class Checks(NamedTuple):
    """`members` gives the tables that a variable can come from, or none if any test of that is fair."""

    catalog: Catalog
    members: Callable[[str], frozenset[str]]

    def comparison(self, operator: str, left: Operand, right: Operand, *, wanted: bool) -> None:
        if operator == "IN":
            self._call_result(right.written, "labels", _words(left, "="), wanted=wanted)
        if operator in ("=", "<>", "IN"):
            self._compared_words(left, operator, right, wanted=wanted)
        if operator in ("=", "<>"):
            self._compared_words(right, operator, left, wanted=wanted)
        sides = (left.written, right.written)
        parameter = next((side.name for side in sides if isinstance(side, syntax.Parameter)), "name")
        given = _Typed.of(right.facts)
        for candidate in given.list_items() if operator == "IN" else [given]:
            _check_types(_Typed.of(left.facts), candidate, parameter)

    def labels(self, subject: syntax.Expression, labels: syntax.Labels, *, wanted: bool) -> None:
        """Refuse a label that `subject` never has or, if it is not wanted, always has."""
        if isinstance(labels, syntax.LabelLogic):
            for operand in labels.operands:
                self.labels(subject, operand, wanted=not wanted if labels.operator == "NOT" else wanted)
            return
        if not (isinstance(subject, syntax.Variable) and (members := self.members(subject.name))):
            return
        name = subject.name
        if members <= REL_TABLES.keys():
            possible = {REL_TABLES[member].type for member in members}
            asked = find_relationship(labels)
            always_has_it = possible == {asked}
            cause = f"Here '{name}' is always {' or '.join(sorted(possible))}"
            advice = f"Write the types that it can have in its pattern, as in -[{name}:{asked}]->."
        else:
            label = find_label(labels)
            possible, asked = set(members), label.table
            always_has_it = possible == {asked} and label.column is None
            cause = f"Here '{name}' is always a {' or a '.join(sorted(possible))}"
            advice = (
                f"A variable stands for rows of one table. Name it in the pattern: ({name}:{asked.title()})."
            )
        if (wanted and asked not in possible) or (not wanted and always_has_it):
            raise Mistake(f"{cause}, so this is never true. {advice}", labels.at)

    def _compared_words(self, subject: Operand, operator: str, other: Operand, *, wanted: bool) -> None:
        """Refuse a word in `other` that `subject` never holds."""
        words, column = _words(other, operator), subject.facts.column
        if (
            column == ("model", "name") and wanted
        ):  # models come and go, so one that is ruled out need not exist
            passed_in = [syntax.Name(other.written.at, name) for name in strings(other.facts, operator) or ()]
            for word in words or passed_in:
                self.catalog.model_id(word.text, word.at)
        elif column == ("model", "format"):
            for word in words:
                held = self.catalog.formats()
                if word.text not in held:  # asking for the installed formats scans every package
                    _check_word("format", sorted({*held, *format_entry_points()}), word)
        elif column in WORDS:
            for word in words:
                _check_word(column[1], WORDS[column], word)
        self._call_result(subject.written, "type", words, wanted=wanted)

    def _call_result(
        self, call: syntax.Expression, function: str, words: list[syntax.Name], *, wanted: bool
    ) -> None:
        """Check the `words` that `type(r)` or `labels(n)` is compared with. Their letter case counts."""
        if not (isinstance(call, syntax.Call) and call.name == function):
            return
        known = list(RELATIONSHIPS) if function == "type" else [label.name for label in LABELS.values()]
        for word in words:
            if word.text not in known:
                advice = did_you_mean(word.text, known) or " `graphdb schema` lists what it can."
                raise Mistake(f"{function}() never gives '{word.text}'.{advice}", word.at)
            self.labels(call.arguments[0], word, wanted=wanted)


def strings(value: Facts, operator: str) -> list[str] | None:
    """The constant strings on the right of `=`, `<>` or IN, or None if anything else stands there."""
    items = (value.items or ()) if operator == "IN" else (value,)
    found = [item.constant for item in items if isinstance(item.constant, str)]
    return found if found and len(found) == len(items) else None


def _words(operand: Operand, operator: str) -> list[syntax.Name]:
    """The strings of an operand that must be words of ours, each with its offset in the query.

    A list that is passed as a parameter, such as the ops of a back end, may well hold other words.
    """
    written, facts = operand
    if isinstance(written, syntax.ListLiteral) and operator == "IN":
        pairs = zip(written.items, facts.items or (), strict=False)
        return [syntax.Name(part.at, item.constant) for part, item in pairs if isinstance(item.constant, str)]
    return [syntax.Name(written.at, facts.constant)] if isinstance(facts.constant, str) else []


def _check_word(column: str, words: Collection[str], word: syntax.Name) -> None:
    if word.text in words:
        return
    label = LABELS.get(word.text.lower())
    if label and {label.column, column} == {"kind", "family"}:
        advice = f" It is a {label.column}."
    else:
        listed = " `graphdb schema` lists them." if column == "kind" else f" It is one of {', '.join(words)}."
        advice = did_you_mean(word.text, words) or listed
    raise Mistake(f"There is no {column} '{word.text}'.{advice}", word.at)


class _Typed(NamedTuple):
    """An operand, or any item of an operand that is a list."""

    type: Type
    facts: Facts

    @classmethod
    def of(cls, facts: Facts) -> "_Typed":
        return cls(facts.type, facts)

    def list_items(self) -> "list[_Typed]":
        if self.facts.items is not None:
            return [_Typed.of(item) for item in self.facts.items]
        return [_Typed(self.type.of, self.facts)] if self.type.kind == "list" else []


def _check_types(a: _Typed, b: _Typed, parameter: str) -> None:
    """Refuse to compare a property with a value of another type. `parameter` is a name for the advice."""
    for stored, given in ((a, b), (b, a)):
        kinds = (stored.type.kind, given.type.kind)
        if stored.facts.column is None or "any" in kinds or "null" in kinds:
            continue
        if kinds == ("list", "list"):
            for item in given.list_items():
                _check_types(_Typed(stored.type.of, stored.facts), item, parameter)
        elif stored.type.kind != given.type.kind and not (stored.type.is_number and given.type.is_number):
            advice = TYPE_ADVICE.get(kinds, "")
            if stored.type.kind == "string" and given.facts.constant is not None:
                text = json.dumps(given.facts.constant)
                advice += f" On a command line, text is passed as --param {parameter}='\"{text}\"'."
            raise Mistake(f"This compares {stored.type} with {given.type}, which is never true.{advice}")
