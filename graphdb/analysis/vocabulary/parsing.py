"""From the text of a vocabulary file to a `Dialect`, with each mistake reported at its line."""

import json
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from graphdb.analysis.vocabulary.dialect import Description, Dialect, Naming, Signature, key_of
from graphdb.analysis.vocabulary.entry import Choice, Conventions, SameAs, Trait
from graphdb.errors import Error, did_you_mean
from graphdb.ir import Layout
from graphdb.schema.kinds import FAMILIES, FAMILY_OF

# The way to a piece of a file: its table, its key, and perhaps a word of the value.
Place = tuple[str, ...]

_TABLES = (
    *("kinds", "traits", "signatures", "layouts", "fused", "choices"),
    *("names", "spellings", "activations", "attributes", "members", "words"),
)
_PATTERNS = ("decoration", "in_place", "variant", "gradient", "module")
_NAMES_KEYS = ("namespaces", "domains", "borrows", "guesses", *_PATTERNS)
_CHOICE_KEYS = ("ops", "by", "kinds")

_TOML_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
_OPERAND = re.compile(r"(\w+)(?:=(.+))?")


class DialectParser:
    def __init__(self, text: str, file_name: str, lenders: Collection[str]) -> None:
        self._text = text
        self._file_name = file_name
        self._lenders = lenders  # the dialects that the file may borrow from
        self._ops: dict[str, Description] = {}

    def parse(self) -> Dialect:
        """Raises Error for the first mistake."""
        tables = self._load_toml()
        for name in tables:
            self._require_known(name, _TABLES, "table", ())
        kinds, traits, signatures, layouts, fused, names, words = (
            self._table(tables.get(name, {}), (name,))
            for name in ("kinds", "traits", "signatures", "layouts", "fused", "names", "words")
        )
        self._read_kinds(kinds)
        self._read_traits(traits)
        self._read_signatures(signatures)
        self._read_layouts(layouts)
        self._read_fused(fused)
        self._read_choices(tables.get("choices", []))
        for key in words:
            self._require_known(key, ("devices", "incidental"), "key", ("words",))
        devices = self._words(words.get("devices", ""), ("words", "devices"))
        incidental = self._words(words.get("incidental", ""), ("words", "incidental"))
        return Dialect(
            self._ops, self._naming(names), self._conventions(tables, devices), frozenset(incidental)
        )

    def mistake(self, place: Place, cause: str) -> Error:
        """tomllib keeps no positions, so the line is found by looking for each part of `place` in turn."""
        text, start, end = _COMMENT.sub("", self._text), 0, 0
        for depth, word in enumerate(place):
            bounded = rf"(?<![\w.:-]){re.escape(word)}(?![\w:-])"
            as_key = re.compile(rf"""^[ \t\["']*{bounded}["' \t]*[]=.]""", re.MULTILINE)
            found = as_key.search(text, end) if depth < 2 else None
            if found := found or re.compile(bounded).search(text, end):
                start, end = found.span()
        line = text.count("\n", 0, start) + 1
        return Error(f"{self._file_name}:{line}: {cause}")

    def _load_toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self._text)
        except RecursionError:
            raise self.mistake((), "This is not valid TOML: it is nested too deeply.") from None
        except ValueError as error:
            position = _TOML_POSITION.search(str(error))
            line = position[1] if position and position[1] else self._text.rstrip().count("\n") + 1
            cause = _TOML_POSITION.sub("", str(error))
            raise Error(f"{self._file_name}:{line}: This is not valid TOML: {cause}.") from None

    # Tables

    def _read_kinds(self, kinds: dict[str, Any]) -> None:
        for kind, names in kinds.items():
            self._require_known(kind, FAMILY_OF, "kind", ("kinds",))
            for name, op in self._described(names, ("kinds", kind)):
                if op.kind not in (None, kind):
                    cause = f"'{name}' is listed under two kinds, {op.kind} and {kind}."
                    raise self.mistake(("kinds", kind, name), cause)
                op.kind = kind

    def _read_traits(self, traits: dict[str, Any]) -> None:
        for trait, names in traits.items():
            self._require_known(trait, [known.value for known in Trait], "trait", ("traits",))
            for _, op in self._described(names, ("traits", trait)):
                op.traits |= {Trait(trait)}

    def _read_signatures(self, signatures: dict[str, Any]) -> None:
        for names, operands in signatures.items():
            place = ("signatures", names)
            try:
                signature = parse_signature(self._words(operands, place))
            except ValueError as error:
                raise self.mistake(place, str(error)) from None
            for name, op in self._described(names, place):
                if op.signature not in (None, signature):
                    raise self.mistake(place, f"'{name}' has two signatures.")
                op.signature = signature

    def _read_layouts(self, layouts: dict[str, Any]) -> None:
        for layout, names in layouts.items():
            if Layout.parse(layout) is None:
                raise self.mistake(
                    ("layouts", layout), f"'{layout}' is no layout. Write one as b*f_o*i->b*f."
                )
            for _, op in self._described(names, ("layouts", layout)):
                op.layout = layout

    def _read_fused(self, fused: dict[str, Any]) -> None:
        for kind, names in fused.items():
            self._require_known(kind, FAMILIES["Activation"].kinds, "activation", ("fused",))
            for _, op in self._described(names, ("fused", kind)):
                op.activation = kind

    def _read_choices(self, rows: object) -> None:
        if not isinstance(rows, list):
            raise self.mistake(("choices",), "Each choice is a table under [[choices]], with two brackets.")
        for number, row in enumerate(rows, start=1):
            place = ("choices",) * number
            for key in self._table(row, place):
                self._require_known(key, _CHOICE_KEYS, "key", place)
            if missing := [key for key in _CHOICE_KEYS if key not in row]:
                raise self.mistake(place, f"This choice lacks '{missing[0]}'.")
            kinds = self._kinds_by_word(row["kinds"], (*place, "kinds"))
            by = self._string(row["by"], (*place, "by"))
            for _, op in self._described(row["ops"], (*place, "ops")):
                op.choice = Choice(by, {value.lower(): kind for value, kind in kinds.items()})

    def _naming(self, names: dict[str, Any]) -> Naming:
        for key in names:
            self._require_known(key, _NAMES_KEYS, "key", ("names",))
        namespaces, domains, guesses = (
            self._words(names.get(key, ""), ("names", key)) for key in ("namespaces", "domains", "guesses")
        )
        borrows = self._table(names.get("borrows", {}), ("names", "borrows"))
        for lender in (*borrows.values(), *guesses):
            place = ("names", "guesses" if lender in guesses else "borrows")
            self._require_known(self._string(lender, place), self._lenders, "dialect", place)
        patterns = [self._pattern(names[key], ("names", key)) if key in names else None for key in _PATTERNS]
        return Naming(frozenset(namespaces), domains, borrows, guesses, *patterns)

    def _conventions(self, tables: dict[str, Any], devices: tuple[str, ...]) -> Conventions:
        spellings = {
            ours: self._words(theirs, ("spellings", ours))
            for ours, theirs in self._table(tables.get("spellings", {}), ("spellings",)).items()
        }
        attributes = self._kinds_by_word(tables.get("attributes", {}), ("attributes",))
        members = self._table(tables.get("members", {}), ("members",))
        for name, index in members.items():
            if type(index) is not int or index < 0:
                raise self.mistake(("members", name), f"'{name}' must be a place in a tuple, from 0.")
        activations = self._kinds_by_word(tables.get("activations", {}), ("activations",))
        activations = {word.lower(): kind for word, kind in activations.items()}
        kind_ops = frozenset(op.name for op in self._ops.values() if op.name in FAMILY_OF)
        return Conventions(spellings, attributes, members, devices, activations, kind_ops)

    # Values

    def _described(self, names: object, place: Place) -> Iterator[tuple[str, Description]]:
        """Each op that is named. `convNd` stands for conv1d, conv2d and conv3d too."""
        for name in self._words(names, place):
            ranks = ("Nd", "1d", "2d", "3d") if "Nd" in name and name[0].islower() else ("Nd",)
            for rank in ranks:
                key = key_of(name.replace("Nd", rank))
                if key not in self._ops:
                    self._ops[key] = Description(name, place)
                yield name, self._ops[key]

    def _kinds_by_word(self, value: object, place: Place) -> dict[str, str]:
        kinds = self._table(value, place)
        for word, kind in kinds.items():
            self._require_known(self._string(kind, (*place, word)), FAMILY_OF, "kind", place)
        return kinds

    def _words(self, value: object, place: Place) -> tuple[str, ...]:
        items: list[Any] = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise self.mistake(place, f"'{place[-1]}' must be a string of names, or a list of strings.")
        words = tuple(word for item in items for word in item.split())
        for word in words:
            if "," in word and "=" not in word:
                raise self.mistake((*place, word), f"'{word}' has a comma. Put spaces between names.")
        return words

    def _table(self, value: object, place: Place) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.mistake(place, f"'{place[-1]}' must be a table.")
        return value

    def _string(self, value: object, place: Place) -> str:
        if not isinstance(value, str):
            raise self.mistake(place, f"'{place[-1]}' must be a string.")
        return value

    def _pattern(self, value: object, place: Place) -> re.Pattern[str]:
        try:
            return re.compile(self._string(value, place))
        except (re.error, OverflowError, RecursionError) as error:
            raise self.mistake(place, f"'{place[-1]}' is no regular expression: {error}.") from None

    def _require_known(self, word: str, known: Collection[str], sort: str, within: Place) -> None:
        if word not in known:
            listing = (
                " The schema reference lists them." if sort == "kind" else f" Known: {', '.join(known)}."
            )
            raise self.mistake(
                (*within, word), f"There is no {sort} '{word}'.{did_you_mean(word, known) or listing}"
            )


def parse_signature(words: Collection[str]) -> Signature:
    """`input weight stride=1 * groups=1`: operands by port, then after `*` those that are only ever named."""
    operands: list[str] = []
    defaults: dict[str, Any] = {}
    only_named = False
    for word in words:
        if word == "*" and not only_named:
            only_named = True
            continue
        if not (operand := _OPERAND.fullmatch(word)):
            raise ValueError(
                f"'{word}' is no operand. Write a signature as: input weight stride=1 * groups=1"
            )
        name, default = operand.groups()
        if not only_named:
            operands.append(name)
        if default is not None:
            defaults[name] = _default(word, default)
    for name, default in defaults.items():
        if isinstance(default, SameAs) and isinstance(defaults.get(default.setting), SameAs):
            raise ValueError(f"The default of '{name}' is '{default.setting}', whose default is no value.")
    return Signature(tuple(operands), defaults)


def _default(word: str, text: str) -> Any:
    if text.isidentifier() and text not in ("true", "false"):
        return SameAs(text)
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    raise ValueError(
        f"The default in '{word}' must be a number, true, false, a list, a quoted string or another setting."
    )
