"""Reading an op's settings by name, wherever its format keeps them: attribute, inline literal or constant."""

from typing import Any

from graphdb.analysis.objects import Analysis, Op
from graphdb.analysis.vocabulary import SameAs
from graphdb.ir import LARGEST_BIGINT

_ABSENT = object()  # not passed, so the default holds
_COMPUTED = object()  # passed, but known only when the model runs


def setting(analysis: Analysis, op: Op, name: str) -> Any:
    """The value of a setting, or its default if the dump leaves it out. None if it cannot be told."""
    value = _passed(analysis, op, name)
    if value is _COMPUTED:
        return None
    if value is not _ABSENT and value is not None and value != []:
        return value
    default = op.entry.defaults.get(name) if analysis.model.prints_settings else None
    return setting(analysis, op, default.setting) if isinstance(default, SameAs) else default


def is_passed(analysis: Analysis, op: Op, name: str) -> bool:
    return _passed(analysis, op, name) is not _ABSENT


def integers(value: Any) -> list[int] | None:
    """A setting as a list, if it is one integer or several."""
    items = list(value) if isinstance(value, (list, tuple)) else [value]
    for item in items:
        if type(item) is not int or abs(item) > LARGEST_BIGINT:
            return None
    return items or None


def _passed(analysis: Analysis, op: Op, name: str) -> Any:
    node, entry = op.node, op.entry
    if node.settings and name in node.settings:
        return _COMPUTED if node.settings[name] is None else node.settings[name]
    spellings = (name, *entry.conventions.spellings.get(name, ()))
    for named in (node.raw, node.literals):
        if named:
            for spelling in spellings:
                if spelling in named:
                    return _literal(named[spelling])
    port = entry.operands.index(name) if name in entry.operands else None
    if port is not None and node.literals and port in node.literals:
        return _literal(node.literals[port])
    for use in node.inputs:
        is_at_port = not use.keyword and port is not None and use.port == port
        if is_at_port or use.keyword in spellings:
            known = use.position is None and use.value in analysis.constants
            return analysis.constants[use.value] if known else _COMPUTED
    return _ABSENT


def _literal(literal: Any) -> Any:
    """A list written inline holds None where it has a value, as in `view(x, [size, -1])`."""
    return _COMPUTED if isinstance(literal, list) and None in literal else literal
