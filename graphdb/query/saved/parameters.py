"""The types that a saved query can declare for its parameters, and how a value is checked against each."""

from collections.abc import Callable, Mapping
from typing import Any

from graphdb.errors import QueryError, did_you_mean_path
from graphdb.store.result import Result

# Answers a query over the models in question.
Ask = Callable[[str, Mapping[str, Any]], Result]

_MOST_SUGGESTED_FROM = 50_000


def _text(value: Any, ask: Ask) -> str:
    return str(value)


def _list(value: Any, ask: Ask) -> Any:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _node(value: Any, ask: Ask) -> str:
    return _existing(str(value), "node named", "(n)", "n.name", ask)


def _scope(value: Any, ask: Ask) -> str:
    path = str(value).strip("/").replace(".", "/")
    return _existing(path, "module", "(s:Scope)", "replace(s.path, '.', '/')", ask)


def _existing(value: str, noun: str, pattern: str, spelling: str, ask: Ask) -> str:
    """`value`, if the `spelling` of some `pattern` equals it. A typo must not give an empty answer."""
    if ask(f"MATCH {pattern} WHERE {spelling} = $value RETURN 1 LIMIT 1", {"value": value}):
        return value
    known = f"MATCH {pattern} WHERE {spelling} IS NOT NULL RETURN DISTINCT {spelling} LIMIT $most"
    names = sorted((name for (name,) in ask(known, {"most": _MOST_SUGGESTED_FROM})), key=len)
    raise QueryError(f"There is no {noun} '{value}'.{did_you_mean_path(value, names)}")


PARAMETER_TYPES: dict[str, Callable[[Any, Ask], Any]] = {
    "text": _text,
    "list": _list,
    "node": _node,
    "scope": _scope,
}
# On a command line these are taken as typed, so that a name such as 0.10 does not become a number.
VERBATIM = {"text", "node", "scope"}
