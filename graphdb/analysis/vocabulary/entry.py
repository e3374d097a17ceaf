"""What the vocabulary knows of one op."""

from collections.abc import Mapping
from enum import StrEnum, auto
from itertools import repeat
from math import isclose
from typing import Any, NamedTuple


class Trait(StrEnum):
    """A behaviour that the kind does not tell. Each is a key of a dialect's [traits] table."""

    VIEW = auto()  # the results share the memory of the first operand
    VIEW_IF_STRIDES_ALLOW = auto()  # a view where the new shape can be strided over the old, else a copy
    SELF_IF_CONTIGUOUS = auto()  # returns its operand if that is contiguous, else a copy
    SELF_IF_SAME_TYPE = auto()  # returns its operand if dtype and device stay the same
    SELF_UNLESS_TRAINING = auto()  # returns its operand if `training` is false
    IN_PLACE = auto()  # writes its first operand and returns it
    VIEW_OF_EACH = auto()  # each result shares the memory of the operand at its place
    MAY_BE_VIEW = auto()  # returns a view of its only operand in cases that a dump does not show
    NAMED_OUTPUTS = auto()  # writes its results into the tensors that are passed by keyword
    KEEPS_STRIDES = auto()  # a new result has its axes in memory in the order that its operands have
    KEEPS_CHANNELS_LAST = auto()  # a new result has its channels last in memory if an operand has
    CONTIGUOUS_RESULT = auto()  # a new result is contiguous, whatever its operands are
    OWN_STRIDES = auto()  # the strides of a result follow no rule that we have
    SEVERAL_RESULTS = auto()  # may return a tuple or list, which an untyped dump does not show
    WORKS_ON_LISTS = auto()  # given lists, makes a list of the same items
    KEYED = auto()  # packs keys and values, not items in order
    GROWS_LIST = auto()  # puts its other operands into its first
    SEEDS_GRADIENT = auto()  # applied to a loss, starts the backward pass
    ALSO_FORWARD = auto()  # a gradient kernel that the forward pass uses too
    GROUPS_IN_WEIGHT = auto()  # the weight's first axis counts the groups
    GROUPS_MAY_BE_IN_WEIGHT = auto()  # it does so if the weight has one axis more than the result
    PACKS_WEIGHT = auto()  # an element of the weight holds several numbers
    HOLDS_WEIGHTS = auto()  # calls a module whose weights the dump does not show
    UNCOSTED = auto()  # multiplies and accumulates, but not by the formula of its kind
    NO_MACS = auto()  # does not multiply and accumulate, though ops of its kind may
    PACKS_QKV = auto()  # an attention whose key, or key and value, may be packed into another operand
    PROJECTS_INPUT = auto()  # an attention that makes its query, key and value from one input and a weight


class Choice(NamedTuple):
    """The kind depends on `by`: a setting, "phase", or "tensors" for the number of tensor operands."""

    by: str
    kinds: Mapping[str, str]


class SameAs(NamedTuple):
    """A default that is the value of another setting, as a pool's stride is its kernel."""

    setting: str


class Conventions(NamedTuple):
    """The words that hold for all ops of one dialect."""

    spellings: Mapping[str, tuple[str, ...]] = {}  # the dialect's words for our names of settings
    attributes: Mapping[str, str] = {}  # the kind of op that it is to read an attribute of a tensor
    members: Mapping[str, int] = {}  # the place of each named member of a tuple that an op returns
    devices: tuple[str, ...] = ()  # a cast that names one of these may move its operand
    activations: Mapping[str, str] = {}  # the kind for a value of the setting `activation`
    kind_ops: frozenset[str] = frozenset()  # the ops whose name is, letter for letter, that of a kind


class Entry(NamedTuple):
    kind: str
    traits: frozenset[Trait] = frozenset()
    operands: tuple[str, ...] = ()  # names, by port
    defaults: Mapping[str, Any] = {}  # of the settings that have one
    conventions: Conventions = Conventions()
    choice: Choice | None = None
    spatial_rank: int | None = None  # the 2 of conv2d
    layout: str | None = None  # as `ir.Layout` parses it
    activation: str | None = None  # the kind of the activation that the op always applies

    @property
    def aliases_operand(self) -> bool:
        """Whether the result is always a view of the first operand, or that operand written in place."""
        return Trait.VIEW in self.traits or Trait.IN_PLACE in self.traits

    def is_default(self, key: str, value: Any) -> bool:
        """Whether a key of a node's `raw` says only what would hold without it."""
        spellings, operands = self.conventions.spellings, self.operands
        for name, default in self.defaults.items():
            is_by_port = key.startswith("arg") and name in operands and key == f"arg{operands.index(name)}"
            if (key == name or is_by_port or key in spellings.get(name, ())) and _is_same(value, default):
                return True
        return False


def _is_same(value: Any, default: Any) -> bool:
    if isinstance(value, list) and not isinstance(default, list):  # one value for each axis
        return all(map(_is_same, value, repeat(default)))
    if isinstance(value, float) and isinstance(default, float):  # a dump may keep only a float32
        return isclose(value, default, rel_tol=1e-6)
    return bool(value == default)


OTHER = Entry("Other")
