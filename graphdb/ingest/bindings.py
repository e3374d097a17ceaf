"""Bindings as users give them and as the database records them, and the names that can be bound."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

from graphdb.errors import Error, did_you_mean
from graphdb.ir import LARGEST_BIGINT, Binding

_NAMES_SHOWN = 30
_STARTS_A_NAME = re.compile(r"\b[^\W\d]")


def checked_binding(
    dims: Mapping[str, int | str] | None, shapes: Mapping[str, Sequence[int]] | None
) -> Binding:
    """The `dims` and `shapes` of the Python API."""
    for option, given in (("dims", dims), ("shapes", shapes)):
        if given and not isinstance(given, Mapping):
            raise Error(f"{option} must be a dict with names as its keys, not {given!r}.")
    checked_shapes = {}
    for name, shape in (shapes or {}).items():
        if isinstance(shape, str | bytes) or not isinstance(shape, Iterable):
            raise Error(f"The shape of '{name}' must be a list of sizes, not {shape!r}.")
        checked_shapes[str(name)] = tuple(_checked_size(name, size) for size in shape)
    formulas = {name: text for name, text in (dims or {}).items() if is_formula(text)}
    sizes = {
        str(name): _checked_size(name, size) for name, size in (dims or {}).items() if name not in formulas
    }
    worked_out = {str(name): _worked_out(name, str(text), sizes) for name, text in formulas.items()}
    return Binding(sizes | worked_out, checked_shapes)


def is_formula(size: object) -> bool:
    """Whether a size is given by other sizes, as `past + 1` is."""
    return isinstance(size, str) and _STARTS_A_NAME.search(size) is not None


def _worked_out(name: str, formula: str, sizes: Mapping[str, int]) -> int:
    from graphdb.ingest.sizes.expressions import evaluate

    # Without spaces, `total-1` would be read as one name.
    if (size := evaluate(formula.replace("-", " - "), sizes)) is None:
        raise Error(
            f"A size of '{name}' must be a whole number, or a formula of the other sizes that are given "
            f"({_listed(sizes) or 'none'}), not {formula!r}."
        )
    return _checked_size(name, size)


def checked_sweep(dims: Mapping[str, int | str | Iterable[int]] | None) -> dict[str, list[Any]]:
    """The `dims` of `fit`, in which a name can have several sizes."""
    sweep = {}
    for name, given in (dims or {}).items():
        sizes = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        sweep[name] = [size if is_formula(size) else _checked_size(name, size) for size in sizes]
        if not sweep[name]:
            raise Error(f"'{name}' is given no size.")
    return sweep


def _checked_size(name: str, size: object) -> int:
    if isinstance(size, bool) or not isinstance(size, Integral) or not 0 <= int(size) <= LARGEST_BIGINT:
        raise Error(f"A size of '{name}' must be a whole number from 0 to 2^63 - 1, not {size!r}.")
    return int(size)


def as_record(binding: Binding) -> dict[str, Any]:
    """The form of `attrs.bound`: a number for each symbol, and a list for each input."""
    return {**binding.dims, **{name: list(shape) for name, shape in binding.shapes.items()}}


def from_record(record: Mapping[str, Any]) -> Binding:
    return Binding(
        {name: size for name, size in record.items() if not isinstance(size, list)},
        {name: tuple(shape) for name, shape in record.items() if isinstance(shape, list)},
    )


@dataclass
class Bindable:
    """The names that --dim and --shape can have, in one model or in several. The dicts are ordered sets."""

    symbols: dict[str, None] = field(default_factory=dict)
    inputs: dict[str, None] = field(default_factory=dict)

    @classmethod
    def from_json(cls, text: str | None) -> Self:
        return (
            cls()
            if text is None
            else cls(**{key: dict.fromkeys(names) for key, names in json.loads(text).items()})
        )

    def to_json(self) -> str | None:
        names = {"symbols": list(self.symbols), "inputs": list(self.inputs)}
        return json.dumps(names) if self.symbols or self.inputs else None

    def add(self, other: "Bindable") -> None:
        self.symbols |= other.symbols
        self.inputs |= other.inputs

    def part_of(self, binding: Binding) -> Binding:
        """The sizes of `binding` whose names are among these."""
        return Binding(
            {name: size for name, size in binding.dims.items() if name in self.symbols},
            {name: shape for name, shape in binding.shapes.items() if name in self.inputs},
        )

    def has_all(self, binding: Binding) -> bool:
        return binding.dims.keys() <= self.symbols.keys() and binding.shapes.keys() <= self.inputs.keys()

    def check(self, binding: Binding, formats_without_binding: Collection[str] = ()) -> None:
        """Raise an error that lists the names there are, unless each name of `binding` is one of them."""
        for noun, given, known in (
            ("dimension", binding.dims, self.symbols),
            ("input", binding.shapes, self.inputs),
        ):
            for name in given:
                if name not in known:
                    unknown = (
                        f"No model has {'an' if noun == 'input' else 'a'} {noun} named '{name}' to bind."
                    )
                    raise Error(unknown + did_you_mean(name, known) + self._choices(formats_without_binding))

    def _choices(self, formats_without_binding: Collection[str]) -> str:
        text = f" --dim can name: {_listed(self.symbols)}." if self.symbols else ""
        if self.inputs:
            text += f" --shape can name: {_listed(self.inputs)}."
        if formats_without_binding:
            text += (
                f" Sizes cannot be bound in the format {_listed(sorted(formats_without_binding))}: "
                "write the dump again at the sizes that you want."
            )
        return text or " None has a dynamic size that can be bound."


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(list(names)[:_NAMES_SHOWN]) + more
