"""Saved queries: the files in library/, and users' own files of the same form.

The comment at the top of a file gives a summary on its first line, and declares each parameter
on a line such as `// $steps = 20: what it means`. One without `= value` has no default. A type in
parentheses may follow the name.

What several queries share stands in library/parts/. A line `// include NAME` is replaced by that part, and
`// warnings NAME` names a part whose rows are warnings about the answer.
"""

import json
import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from graphdb.display import printable
from graphdb.errors import QueryError, did_you_mean
from graphdb.query.run import parameter_names
from graphdb.query.saved.parameters import PARAMETER_TYPES, VERBATIM, Ask
from graphdb.query.textfile import read_text
from graphdb.store.result import Result

LIBRARY = Path(__file__).with_name("library")

_DECLARATION = re.compile(r"\$(?P<name>\w+)\s*(?:\((?P<type>\w+)\)\s*)?(?:(?P<default>=)\s*|(?=:)|$)")
_INCLUDE = re.compile(r"^// include ([a-z-]+)\n", re.MULTILINE)
_WARNINGS = re.compile(r"^// warnings ([a-z-]+)$", re.MULTILINE)


class SavedQuery(NamedTuple):
    name: str
    text: str
    summary: str
    meanings: dict[str, str]  # of the declared parameters
    defaults: dict[str, Any]
    types: dict[str, str]

    @property
    def verbatim(self) -> set[str]:
        """The parameters that a command line gives as plain text."""
        return {name for name, type_ in self.types.items() if type_ in VERBATIM}

    def checked(self, given: Mapping[str, Any], ask: Ask) -> dict[str, Any]:
        """The arguments, each checked against its type."""
        arguments = self.arguments(given)
        for name, type_ in self.types.items():
            if arguments.get(name) is not None:
                arguments[name] = PARAMETER_TYPES[type_](arguments[name], ask)
        return arguments

    def warnings(self, ask: Ask) -> list[str]:
        parts = filter(None, map(_part, _WARNINGS.findall(self.text)))
        return [printable(line) for part in parts for (line,) in ask(part, {})]

    def arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults with `given` over them. A mistyped name must not leave a default in force."""
        used = parameter_names(self.text)
        for name in given:
            if name not in used:
                advice = did_you_mean(name, used) or f" It has: {', '.join(used) or 'none'}."
                raise QueryError(f"{self.name} has no parameter '{name}'.{advice}")
        arguments = {name: value for name, value in (self.defaults | dict(given)).items() if name in used}
        for name in used:
            if name not in arguments:
                meaning = f": {self.meanings[name]}" if self.meanings.get(name) else ""
                raise QueryError(f"{self.name} needs the parameter '{name}' (--param {name}=...){meaning}.")
        return arguments


def library_names() -> list[str]:
    return sorted(path.stem for path in LIBRARY.glob("*.query"))


def find_query(name: str) -> SavedQuery:
    """The library's query of this name, or else the one in the file at this path."""
    if name in library_names():
        return _parse(name, _with_parts(read_text(LIBRARY / f"{name}.query")))
    path = Path(name)
    if path.suffix or path.is_file() or len(path.parts) > 1:
        return _parse(name, read_text(path))
    advice = did_you_mean(name, library_names()) or " `graphdb run` lists them."
    raise QueryError(f"There is no saved query named '{name}'.{advice}")


def list_queries(*, full: bool = False) -> Result:
    queries = [find_query(name) for name in library_names()]
    columns = ("name", "parameters", "summary")
    if full:
        rows = [(q.name, _signature(q), q.summary, q.text, _fields(q)) for q in queries]
        return Result((*columns, "text", "fields"), rows)
    return Result(columns, [(q.name, _signature(q), q.summary) for q in queries])


def _fields(query: SavedQuery) -> list[dict[str, Any]]:
    """A default may be null, so a parameter that has none lacks the key."""
    return [
        {"name": name, "meaning": meaning, "is_text": name in query.verbatim}
        | ({"default": query.defaults[name]} if name in query.defaults else {})
        for name, meaning in query.meanings.items()
    ]


def _part(name: str) -> str | None:
    path = LIBRARY / "parts" / f"{name}.query"
    return _with_parts(read_text(path)) if path.is_file() else None


def _with_parts(text: str) -> str:
    return _INCLUDE.sub(lambda line: _part(line[1]) or line[0], text)


def _signature(query: SavedQuery) -> str:
    defaults = {name: f"={json.dumps(value)}" for name, value in query.defaults.items()}
    return " ".join(name + defaults.get(name, "") for name in query.meanings)


def _parse(name: str, text: str) -> SavedQuery:
    head = takewhile(lambda line: not line or line.startswith("//"), map(str.strip, text.split("\n")))
    comments = [line.removeprefix("//").strip() for line in head]
    query = SavedQuery(name, text, next(filter(None, comments), ""), {}, {}, {})
    for number, comment in enumerate(comments, start=1):
        if declared := _DECLARATION.match(comment):
            parameter, end = declared["name"], declared.end()
            if type_ := declared["type"]:
                if type_ not in PARAMETER_TYPES:
                    known = ", ".join(PARAMETER_TYPES)
                    raise QueryError(f"{name}:{number}: '{type_}' is none of the types {known}")
                query.types[parameter] = type_
            if declared["default"]:
                try:
                    query.defaults[parameter], end = json.JSONDecoder().raw_decode(comment, end)
                except (ValueError, RecursionError):
                    cause = f'the default of ${parameter} must be JSON, such as 20, "text" or [1, 2]'
                    raise QueryError(f"{name}:{number}: {cause}") from None
            query.meanings[parameter] = comment[end:].lstrip(": ")
    return query
