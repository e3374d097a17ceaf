"""The sizes that a user gives to a model's dynamic dimensions, and what a reader reports of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Binding:
    dims: Mapping[str, int] = field(default_factory=dict)  # by symbol
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # by the name of an input

    def __bool__(self) -> bool:
        return bool(self.dims or self.shapes)


class DynamicSizes(NamedTuple):
    """What can be bound in a model, and what was. A name that the model lacks is no fault of the model's."""

    symbols: tuple[str, ...]  # the names that `Binding.dims` can have
    inputs: tuple[str, ...]  # the names that `Binding.shapes` can have
    bound: Binding  # the part of the binding that applied
    weightless: bytes | None  # for `Format.rebind`; None if no input is dynamic
