"""The archives of `torch.export.save`. Only JSON members are read: others are pickles, or gigabytes long."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from graphdb.errors import DumpError
from graphdb.ingest.readers.scanning import excerpt

if TYPE_CHECKING:
    from graphdb.ingest.readers.fx.program import Program

_OLD_PROGRAM = "serialized_exported_program.json"  # until PyTorch 2.7
_PROGRAM = re.compile(r"((?:[^/]++/)?)models/([^/]+)\.json")
_FORMAT_MARK = re.compile(r"(?:[^/]++/)?archive_format")
_COMPILED = re.compile(r"(?:[^/]++/)?data/aotinductor/")
_NEWEST_SCHEMA = 8  # the major version, which changes when old readers would go wrong


def is_archive(names: Collection[str]) -> bool:
    return any(
        name == _OLD_PROGRAM or _FORMAT_MARK.fullmatch(name) or _COMPILED.match(name) for name in names
    )


def read_programs(names: Collection[str], read: Callable[[str], bytes]) -> list[Program]:
    if _OLD_PROGRAM in names:
        return [_read_program(_OLD_PROGRAM, [], read)]
    members = [member for member in map(_PROGRAM.fullmatch, sorted(names)) if member]
    if not members and any(map(_COMPILED.match, names)):
        raise DumpError(
            "this AOTInductor package holds compiled code and no graph. "
            "Save the program that it was compiled from: torch.export.save(program, 'model.pt2')"
        )
    if not members:
        raise DumpError("this .pt2 archive holds no exported program")
    programs, known = [], set(names)
    for member in members:
        root, name = member.groups()
        configs = [f"{root}data/{sort}/{name}_{sort}_config.json" for sort in ("weights", "constants")]
        program = _read_program(member[0], [config for config in configs if config in known], read)
        if len(members) > 1:
            program.tags["program"] = name
        programs.append(program)
    return programs


def _read_program(member: str, configs: list[str], read: Callable[[str], bytes]) -> Program:
    from graphdb.ingest.readers.fx.pt2.program import program_of

    saved = _read_json(member, read)
    stored = [_read_json(config, read) for config in configs]
    version = saved.get("schema_version")
    major = version.get("major") if isinstance(version, dict) else version
    if isinstance(major, int) and major > _NEWEST_SCHEMA:
        raise DumpError(
            f"{excerpt(member)} has schema version {major}, and graphdb reads up to {_NEWEST_SCHEMA}"
        )
    try:
        return program_of(saved, stored)
    except KeyError as error:
        raise _damaged(member, f"{excerpt(str(error))} is missing") from error
    except (AttributeError, IndexError, TypeError, ValueError, RecursionError) as error:
        raise _damaged(member, "a part of it has the wrong type") from error


def _read_json(member: str, read: Callable[[str], bytes]) -> dict[str, Any]:
    data = read(member)
    try:
        parsed = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _damaged(member, f"it is no JSON ({excerpt(str(error))})") from error
    if not isinstance(parsed, dict):
        raise _damaged(member, "it is no JSON object")
    return parsed


def _damaged(member: str, cause: str) -> DumpError:
    return DumpError(f"the archive's {excerpt(member)} is damaged: {cause}")
