"""Choosing models by name, glob or tag."""

import json
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

import duckdb

from graphdb.errors import Error, did_you_mean

MODEL_NAMED = "SELECT model_id FROM model WHERE name = ?"


def model_id(cursor: duckdb.DuckDBPyConnection, name: str) -> int:
    """The id of the model with exactly this name."""
    if not (found := _with_exact_name(cursor, name)):
        raise Error(no_such_model(name, _ids_by_name(cursor)))
    return found.pop()


def select_models(
    cursor: duckdb.DuckDBPyConnection, globs: Sequence[str] = (), tags: Mapping[str, str] | None = None
) -> list[int] | None:
    """The ids of the models that match any glob and have every tag, or None if nothing narrows them.

    A glob or tag that matches no model is an error: an empty answer would pass for a true one.
    """
    choices = []
    if len(globs) == 1 and (exact := _with_exact_name(cursor, globs[0])):  # no need to fetch every name
        choices.append(exact)
    elif globs:
        names = _ids_by_name(cursor)
        choices.append(set().union(*(_matching(names, glob) for glob in globs)))
    if tags:
        rows = cursor.execute("SELECT model_id, tags FROM model").fetchall()
        tags_of = {id_: json.loads(text) for id_, text in rows}
        choices += [_tagged(tags_of, key, value) for key, value in tags.items()]
    if not choices:
        return None
    if not (chosen := set.intersection(*choices)):
        raise Error("No model has all of the given names and tags.")
    return sorted(chosen)


def _with_exact_name(cursor: duckdb.DuckDBPyConnection, name: str) -> set[int]:
    try:
        name.encode()
    except UnicodeEncodeError:  # bytes from the command line that are no text, which DuckDB cannot take
        return set()
    return {id_ for (id_,) in cursor.execute(MODEL_NAMED, [name]).fetchall()}


def _ids_by_name(cursor: duckdb.DuckDBPyConnection) -> dict[str, int]:
    return dict(cursor.execute("SELECT name, model_id FROM model ORDER BY model_id").fetchall())


def _matching(names: Mapping[str, int], glob: str) -> set[int]:
    if glob in names:
        return {names[glob]}
    if matched := {id_ for name, id_ in names.items() if fnmatchcase(name, glob)}:
        return matched
    raise Error(no_such_model(glob, names))


def no_such_model(name: str, names: Collection[str]) -> str:
    advice = " `graphdb models` lists them." if names else " The database is empty."
    return f"There is no model named '{name}'.{did_you_mean(name, names) or advice}"


def _tagged(tags_of: Mapping[int, Mapping[str, str]], key: str, value: str) -> set[int]:
    if matched := {id_ for id_, tags in tags_of.items() if tags.get(key) == value}:
        return matched
    known = {f"{k}={v}" for tags in tags_of.values() for k, v in tags.items()}
    raise Error(f"No model has the tag {key}={value}.{did_you_mean(f'{key}={value}', known)}")
