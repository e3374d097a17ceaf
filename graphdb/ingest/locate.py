"""Finding the model that a user means: in a dump file, or by its name in the database."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from graphdb.display import counted
from graphdb.errors import Error
from graphdb.ir import Binding
from graphdb.store.selection import model_id, select_models
from graphdb.store.store import Store

_NUMBERED = re.compile(r"(.+)#([0-9]{1,9})", re.DOTALL)
_LOOKS_LIKE_PATH = re.compile(r"^[.~]*[/\\]|\.[a-z][a-z0-9]{1,5}(#[0-9]+)?$")
_DUMPS_LISTED = 10


class Located(NamedTuple):
    store: Store  # a temporary one for a file, and for a model at other sizes
    name: str


def locate(store: Store, model: str) -> Located:
    """The dump in the file `model`, or the second in `file` for `file#2`; else a model, by name or glob."""
    if file := _as_file(model):
        return _read(*file, Binding())
    with store.cursor() as cursor:
        try:
            ids = select_models(cursor, [model])
        except Error as error:
            raise _not_found(store, model, error) from None
        named = "SELECT name FROM model WHERE model_id IN (SELECT unnest(?)) ORDER BY name"
        names = [name for (name,) in cursor.execute(named, [ids]).fetchall()]
    if len(names) > 1:
        listed = "".join(f"\n  {name}" for name in names[:_DUMPS_LISTED])
        more = "\n  ..." if len(names) > _DUMPS_LISTED else ""
        raise Error(f"'{model}' matches {len(names):,} models. Choose one:{listed}{more}")
    return Located(store, names[0])


def locate_all(store: Store, models: Sequence[str], binding: Binding) -> list[Located]:
    if len(models) == 1 and (file := _as_file(models[0])):
        return [_read(*file, binding)]  # which spares reading it without sizes first
    return at_sizes([locate(store, model) for model in models], binding)


def locate_profiled(
    store: Store, model: str, profile: str | None, binding: Binding
) -> tuple[Located, str | None]:
    """A dump with that profile attached; or a stored model, and the name of one of its profiles."""
    if file := _as_file(model):
        return _read(*file, binding, None if profile is None else Path(profile).absolute()), None
    if binding:
        raise Error("The times of a stored model hold only at the sizes at which they were measured.")
    return locate(store, model), profile


def at_sizes(models: Sequence[Located], binding: Binding) -> list[Located]:
    """Each name of `binding` must occur in at least one of the models."""
    if not binding:
        return list(models)
    from graphdb.ingest.rebind import check_names, rebound

    chosen = []
    for store, name in models:
        with store.cursor() as cursor:
            chosen.append((store, [model_id(cursor, name)]))
    check_names(chosen, binding)
    return [Located(rebound(*each, binding), model.name) for each, model in zip(chosen, models, strict=True)]


def _as_file(model: str) -> tuple[str, int | None] | None:
    if _is_file(model):
        return model, None
    numbered = _NUMBERED.fullmatch(model)
    return (numbered[1], int(numbered[2])) if numbered and _is_file(numbered[1]) else None


def _is_file(text: str) -> bool:
    # Unlike Path.exists, this takes a name that is too long for a path.
    return text == "-" or (os.path.exists(text) and not Path(text).is_dir())  # noqa: PTH110


def _not_found(store: Store, text: str, unknown_name: Error) -> Error:
    no_database = store.path is not None and not store.path.exists()
    if os.path.isdir(text) and no_database:  # noqa: PTH112
        return Error(f"{text} is a folder. Give one dump file, or the name of a model.")
    if no_database:
        return Error(
            f"There is no file '{text}', and there is no database at {store.path} in which to look for that "
            "name. Make one with: graphdb ingest PATH"
        )
    if _LOOKS_LIKE_PATH.search(text):
        return Error(str(unknown_name).replace("no model named", "no file or model named", 1))
    return unknown_name


def _read(path: str, number: int | None, binding: Binding, profile: Path | None = None) -> Located:
    from graphdb.ingest.options import IngestOptions
    from graphdb.ingest.run import ingest

    temporary = Store(None)
    summary = ingest(
        temporary, [path], IngestOptions(jobs=1, binding=binding, profile=profile, needs_digest=False)
    )
    if summary.failures:
        raise summary.failures[0]
    with temporary.cursor() as cursor:
        models = cursor.execute("SELECT name, format, tags FROM model ORDER BY model_id").fetchall()
    return Located(temporary, _choose(path, models, number))


def _choose(path: str, models: list[tuple[str, str, str]], number: int | None) -> str:
    """Each model comes as its name, format and tags."""
    if number is None and len(models) == 1:
        return models[0][0]
    if number is not None and 1 <= number <= len(models):
        return models[number - 1][0]
    lines = [f"{path} holds {counted(len(models), 'dump')}. Choose one:"]
    for place, (name, format_name, tags) in enumerate(models[:_DUMPS_LISTED], 1):
        tagged = (f"{key}={value}" for key, value in json.loads(tags).items())
        lines.append(f"  {path}#{place}  {name}  {' '.join([format_name, *tagged])}")
    if len(models) > _DUMPS_LISTED:
        lines.append(f"  and so on, to {path}#{len(models)}")
    raise Error("\n".join(lines))
