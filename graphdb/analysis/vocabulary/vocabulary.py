"""Where a model's ops are looked up: in the user's file, the format's, and that of the dump's dialect."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path

from graphdb.analysis.vocabulary.dialect import SEPARATOR, Description, Dialect, key_of
from graphdb.analysis.vocabulary.entry import OTHER, Conventions, Entry, Trait
from graphdb.analysis.vocabulary.files import built_in, built_in_names, dialect_named, load_dialect
from graphdb.analysis.vocabulary.lookup import find, with_spatial_rank
from graphdb.analysis.vocabulary.parsing import DialectParser
from graphdb.errors import did_you_mean

# The operands of an op to which a user gives a kind and no signature.
USUAL_OPERANDS = {
    kind: tuple(operands.split())
    for kinds, operands in {
        "Conv ConvTranspose LayerNorm GroupNorm InstanceNorm": "input weight bias",
        "MatMul": "input other bias",
        "Attention": "query key value mask",
        "BatchNorm": "input weight bias mean variance",
        "RMSNorm PRelu": "input weight",
        "BiasAdd": "input bias",
        "QuantizeLinear DequantizeLinear": "input scale zero_point",
        "Reshape Expand": "input shape",
    }.items()
    for kind in kinds.split()
}
_LONGEST_NAME = 200  # bounds the backtracking of the patterns in [names]


class Vocabulary:
    """`format_file` is a `Format.vocabulary`, and `own_ops` comes from `parse_own_ops`."""

    def __init__(self, format_file: Path | None = None, own_ops: Dialect | None = None) -> None:
        self._format_file = format_file
        self._own_ops = own_ops

    @cached_property
    def incidental(self) -> frozenset[str]:
        """The keys of a node's `raw` that only name or place it in this format."""
        return load_dialect(self._format_file or built_in("any")).incidental

    def finder(self, dialect: str | None) -> Callable[[str, str | None], Entry]:
        """A function from an op's name and domain to its entry, for a dump that names `dialect`."""
        installed = [load_dialect(self._format_file)] if self._format_file else []
        if dialect or not installed:
            installed.append(dialect_named(dialect or "any"))
        if self._own_ops is None:
            return partial(_find_installed, tuple(installed))
        return cache(partial(_find_own, self._own_ops, tuple(installed)))


def parse_own_ops(text: str, file_name: str, format_files: Iterable[Path] = ()) -> Dialect:
    """Parse a user's vocabulary, or raise Error with the file, line and cause of its first mistake.

    The user may add traits to the ops of the built-in dialects, and to those of `format_files`.
    """
    parser = DialectParser(text, file_name, built_in_names())
    own_ops = parser.parse()
    files = dict.fromkeys([*map(built_in, built_in_names()), *format_files])
    for op in own_ops.ops.values():
        if _own_kind(own_ops, _own_keys(op.name, None)) or find(own_ops, op.name):
            continue
        installed = [load_dialect(file) for file in files]
        if not any(_knows(dialect, op.name) for dialect in installed):
            listed = (other for dialect in (own_ops, *installed) for other in dialect.ops.values())
            hint = did_you_mean(op.name, (other.name for other in listed if other.kind))
            cause = f"'{op.name}' has no kind.{hint} An op of your own must stand under [kinds] too."
            raise parser.mistake((*op.place, op.name), cause)
    return own_ops


def _knows(dialect: Dialect, name: str) -> bool:
    if len(name) > _LONGEST_NAME:
        return False
    domain, _, op = name.replace("::", ".").rpartition(".")
    return bool(find(dialect, name) or find(dialect, op, domain or name))


@lru_cache(maxsize=8192)
def _find_installed(installed: Sequence[Dialect], op: str, domain: str | None) -> Entry:
    if len(op) <= _LONGEST_NAME:
        for dialect in installed:
            if entry := find(dialect, op, domain):
                return entry
    return OTHER


def _find_own(own_ops: Dialect, installed: Sequence[Dialect], op: str, domain: str | None) -> Entry:
    """The installed entry, with what the user says in its place or on top of it."""
    if len(op) + len(domain or "") > _LONGEST_NAME:
        return OTHER
    keys = _own_keys(op, domain)
    entry = _find_installed(installed, op, domain)
    if kind := _own_kind(own_ops, keys):
        if kind != entry.kind:
            entry = with_spatial_rank(Entry(kind, conventions=installed[-1].conventions), key_of(op))
        entry = entry._replace(operands=entry.operands or USUAL_OPERANDS.get(kind, ()))
        if _is_in_place(installed[-1], op):
            entry = entry._replace(traits=entry.traits | {Trait.IN_PLACE})
    else:
        entry = find(own_ops, op, domain) or entry
    for described in reversed(list(_descriptions(own_ops, keys))):
        if described.kind in (None, entry.kind):
            entry = described.added_to(entry)
    if entry == OTHER:
        return OTHER
    return entry._replace(conventions=_merged(own_ops.conventions, entry.conventions))


def _own_keys(op: str, domain: str | None) -> list[str]:
    """The names by which a user may mean an op, the most exact first.

    `mylib.foo_.Tensor` is also `mylib.foo_`, `mylib.foo`, `foo_` and `foo`.
    """
    key = key_of(f"{domain}.{op}" if domain else op)
    *namespaces, name = map(key_of, SEPARATOR.split(f"{domain}.{op}" if domain else op))
    if not domain and _has_overload(op):
        name = namespaces.pop()
    qualified = [".".join([*namespaces[start:], name]) for start in range(len(namespaces) + 1)]
    return [key, *(form for whole in qualified for form in (whole, whole.removesuffix("_")))]


def _has_overload(op: str) -> bool:
    """Whether the name ends in an overload, as in `aten.add.Tensor`, and not in a function of a module."""
    parts = op.removeprefix("torch.ops.").split(".")
    return op.endswith(".default") or (len(parts) == 3 and parts[0] != "torch")


def _is_in_place(dialect: Dialect, op: str) -> bool:
    name = SEPARATOR.split(op)[-2 if _has_overload(op) else -1]
    return bool(dialect.naming.in_place and dialect.naming.in_place.fullmatch(name))


def _descriptions(own_ops: Dialect, keys: list[str]) -> Iterator[Description]:
    return (own_ops.ops[key] for key in dict.fromkeys(keys) if key in own_ops.ops)


def _own_kind(own_ops: Dialect, keys: list[str]) -> str | None:
    return next((described.kind for described in _descriptions(own_ops, keys) if described.kind), None)


def _merged(own: Conventions, installed: Conventions) -> Conventions:
    spellings = {name: (*words, *installed.spellings.get(name, ())) for name, words in own.spellings.items()}
    return Conventions(
        {**installed.spellings, **spellings},
        {**installed.attributes, **own.attributes},
        {**installed.members, **own.members},
        installed.devices + own.devices,
        {**installed.activations, **own.activations},
        installed.kind_ops,
    )
