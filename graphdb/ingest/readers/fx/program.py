"""A dump that is parsed but not yet built or bound. As JSON, it is the weightless form of its model."""

import json
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from graphdb.ingest.readers.fx.statements import Function, Statement
from graphdb.ir import Note

# By the name of an input: its kind in the graph signature, and the dotted name of what is stored.
InputKinds = dict[str, tuple[str, str | None]]


class Module(NamedTuple):
    """A module as `print(module)` shows it: `Conv2d(3, 4, kernel_size=(3, 3))`."""

    class_name: str
    settings: dict[str, Any]


class Guard(NamedTuple):
    """What must hold of the sizes for the program to run."""

    condition: str  # in symbols: `s0 % 2 == 0`
    description: str  # for a message


class Compile(NamedTuple):
    """What the rest of a log tells of the compile that a graph belongs to."""

    label: str | None  # stands before an input's name to mean this compile alone; None if it is the only one
    inputs: dict[str, str]  # the annotations of the dynamic inputs of its forward graphs
    foreign_names: list[str]  # of inputs that, without the label, mean another function's input
    foreign_symbols: list[str]  # that an earlier function has too


@dataclass
class Program:
    function: Function
    name: str | None = None
    line: int | None = None
    producer: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    raw: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    modules: dict[str, Module] = field(default_factory=dict)  # by dotted path
    input_kinds: InputKinds = field(default_factory=dict)
    tied: list[list[str]] | None = (
        None  # the dotted names of each shared tensor; None if the dump does not tell
    )
    guards: list[Guard] = field(default_factory=list)
    compile: Compile | None = None
    dynamo_names: dict[str, str] = field(default_factory=dict)  # of the inputs that AOTAutograd has numbered

    def to_json(self) -> bytes:
        return json.dumps(self, default=_fields, separators=(",", ":")).encode()

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        saved = json.loads(data)
        saved["function"] = _function(saved["function"])
        saved["notes"] = [Note(*note) for note in saved["notes"]]
        saved["modules"] = {path: Module(*module) for path, module in saved["modules"].items()}
        saved["guards"] = [Guard(*guard) for guard in saved["guards"]]
        saved["compile"] = saved["compile"] and Compile(*saved["compile"])
        return cls(**saved)


def _fields(part: Program | Function) -> dict[str, Any]:
    return {each.name: getattr(part, each.name) for each in fields(part)}


def _function(saved: dict[str, Any]) -> Function:
    saved["statements"] = [Statement(*statement) for statement in saved["statements"]]
    saved["children"] = {name: _function(child) for name, child in saved["children"].items()}
    return Function(**saved)
