"""Which graphs of a log share their symbols, and which input a name means.

The graphs of one compile share their symbols. Those of two compiles do not, even where they are spelled
alike, and `x` or `primals_3` after a graph break is another tensor than before it. So a bare name means the
input of the first function that has it, in each compile of that function, and `1/0:x` that of one compile.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from graphdb.ingest.readers.fx.code_form import parameters_of
from graphdb.ingest.readers.fx.context import Context, read_context, takes_tangents
from graphdb.ingest.readers.fx.inputs import DYNAMO_STORED_NAME
from graphdb.ingest.readers.fx.program import Compile
from graphdb.ingest.readers.fx.starts import FORWARD
from graphdb.ingest.readers.fx.types import parse_annotation
from graphdb.ingest.sizes.expressions import symbols_in
from graphdb.ingest.text.text import Text

_FORWARD = re.compile(FORWARD, re.MULTILINE)
_NUMBERED_TITLE = re.compile(r"(?:Joint|Forward|Backward) graph ([0-9]++)|(__compiled_fn_[0-9]++)")
_DYNAMO_INPUT = re.compile(r"[Ll]_(\w+)_")
_UNTITLED = "aot"  # AOTAutograd's graphs as a backend of the user's prints them


class _Key(NamedTuple):
    rank: str | None
    label: str

    @property
    def function(self) -> str:
        """A compile id is the function's number, and then the number of its compile."""
        return self.label.rpartition("/")[0] or self.label


def names_of(name: str) -> list[str]:
    """An input's names: dynamo's `L_x_` is the user's `x`, and `l_x_` within the graph."""
    local = _DYNAMO_INPUT.fullmatch(name)
    if local is None:
        return [name]
    own = local[1].removeprefix("kwargs_")
    return list(dict.fromkeys([own, name, name.lower()]))


def compile_of(text: Text, context: Context, inputs: Mapping[str, str | None]) -> Compile | None:
    """None for a graph that stands alone."""
    key = _key(context, inputs)
    if key is None:
        return None
    if text not in _LOGS:
        _LOGS[text] = _Log(text)
    return _LOGS[text].compile_of(key, inputs)


def _key(context: Context, inputs: Iterable[str]) -> _Key | None:
    rank = context.tags.get("rank")
    if "compile_id" in context.tags:
        return _Key(rank, context.tags["compile_id"])
    if title := _NUMBERED_TITLE.match(context.raw.get("title", "")):
        return _Key(rank, title[2] or f"aot{title[1]}")
    if any(name.startswith(("primals_", "tangents_")) for name in inputs):
        return _Key(rank, _UNTITLED)
    return None


def _dynamic_inputs(inputs: Mapping[str, str | None]) -> dict[str, str]:
    return {name: text for name, text in inputs.items() if text and parse_annotation(text)[1].dims}


def _symbols(annotations: Iterable[str]) -> list[str]:
    sizes = (size for text in annotations for size in parse_annotation(text)[1].dims or () if size)
    return list(dict.fromkeys(symbol for size in sizes for symbol in symbols_in(size)))


class _Log:
    """The inputs of all the graphs in a text, from their first lines alone."""

    def __init__(self, text: Text) -> None:
        self._forward_inputs: dict[_Key, dict[str, str]] = {}
        self._forward_graphs: Counter[_Key] = Counter()
        # By rank and name, the first function that has it.
        self._dynamic_names: dict[tuple[str | None, str], str] = {}
        self._all_names: dict[tuple[str | None, str], str] = {}
        self._symbols: dict[tuple[str | None, str], str] = {}
        for start in _FORWARD.finditer(text.content):
            inputs = parameters_of(start[0])
            if dynamic := _dynamic_inputs(inputs):
                context = read_context(text, start.start())
                key = _key(context, inputs)
                if key and (context.has_header or key.label == _UNTITLED):
                    self._add(key, inputs, dynamic)
        self._has_several = len({key.label for key in self._forward_inputs}) > 1

    def _add(self, key: _Key, inputs: Collection[str], dynamic: dict[str, str]) -> None:
        forward_inputs = self._forward_inputs.setdefault(key, {})
        if not takes_tangents(inputs):
            self._forward_graphs[key] += 1
            for name, annotation in dynamic.items():
                if not DYNAMO_STORED_NAME.fullmatch(name):
                    forward_inputs.setdefault(name, annotation)
        for owners, names in ((self._dynamic_names, dynamic), (self._all_names, inputs)):
            for name in names:
                for alias in names_of(name):
                    owners.setdefault((key.rank, alias), key.function)
        for symbol in _symbols(dynamic.values()):
            self._symbols.setdefault((key.rank, symbol), key.function)

    def compile_of(self, key: _Key, inputs: Mapping[str, str | None]) -> Compile | None:
        if key.label == _UNTITLED and self._forward_graphs[key] != 1:
            return None  # nothing tells which backward graph is whose
        forward_inputs = self._forward_inputs.get(key, {})
        names = [(key.rank, alias) for name in [*inputs, *forward_inputs] for alias in names_of(name)]
        owners = {name: self._dynamic_names.get(name) or self._all_names.get(name) for name in names}
        symbols = _symbols(_dynamic_inputs(inputs).values())
        return Compile(
            key.label if self._has_several else None,
            forward_inputs,
            [name for (_, name), owner in owners.items() if owner not in (None, key.function)],
            [name for name in symbols if self._symbols.get((key.rank, name), key.function) != key.function],
        )


# A reader is called once for each graph, and must not scan the whole log each time.
_LOGS: WeakKeyDictionary[Text, _Log] = WeakKeyDictionary()
