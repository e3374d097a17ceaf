"""What one vocabulary file says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphdb.analysis.vocabulary.entry import Choice, Conventions, Entry, Trait

SEPARATOR = re.compile(r"::|\.")

# PyTorch prints one op as `mylib::foo`, `mylib.foo.default` or `torch.ops.mylib.foo.default`.
_IMPLIED = re.compile(r"^torch\.ops\.|\.default$")


class Signature(NamedTuple):
    operands: tuple[str, ...]  # names, by port
    defaults: Mapping[str, Any]


@dataclass(slots=True)
class Description:
    """What a file says of one op. Without a kind, it adds to what another file says."""

    name: str  # as the file first spells it
    place: tuple[str, ...]  # the table and key under which it does
    kind: str | None = None
    traits: frozenset[Trait] = frozenset()
    signature: Signature | None = None
    choice: Choice | None = None
    layout: str | None = None
    activation: str | None = None

    def added_to(self, entry: Entry) -> Entry:
        operands, defaults = self.signature or (entry.operands, entry.defaults)
        return entry._replace(
            traits=entry.traits | self.traits,
            operands=operands,
            defaults=defaults,
            choice=self.choice or entry.choice,
            layout=self.layout or entry.layout,
            activation=self.activation or entry.activation,
        )


class Naming(NamedTuple):
    """How a dump's word for an op is taken apart: the [names] table."""

    namespaces: frozenset[str]  # leading parts of a name that are dropped
    domains: tuple[str, ...]  # how the domains start whose ops the file lists; other domains are foreign
    borrows: Mapping[str, str]  # the dialect that a namespace leads to; "*" for names that this one lacks
    guesses: tuple[str, ...]  # dialects that are asked for the kind alone
    decoration: re.Pattern[str] | None  # what to take off a name before looking it up
    in_place: re.Pattern[str] | None  # names that write their first operand; the last group is the plain op
    variant: re.Pattern[str] | None  # what to take off a folded name that is not listed
    gradient: re.Pattern[str] | None  # the same, for the gradient of a listed op
    module: re.Pattern[str] | None  # how the names of modules start, whose calls do not show their settings


@dataclass(frozen=True, eq=False)
class Dialect:
    ops: Mapping[str, Description]  # by `key_of`
    naming: Naming
    conventions: Conventions
    incidental: frozenset[str]  # settings that name or place a node, and do not change what it computes

    def entry(self, key: str) -> Entry | None:
        """The entry of an op to which this very file gives a kind."""
        described = self.ops.get(key)
        if described is None or described.kind is None:
            return None
        return described.added_to(Entry(described.kind, conventions=self.conventions))


def fold(name: str) -> str:
    """The form in which names are compared, so that max_pool2d, MaxPool2d and MaxPool2D are one."""
    return name.replace("_", "").lower()


def key_of(name: str) -> str:
    """A whole name, folded. It keeps a final underscore, which tells an in-place op from its twin."""
    name = _IMPLIED.sub("", name).replace("::", ".")
    return fold(name) + ("_" if name.endswith("_") else "")
