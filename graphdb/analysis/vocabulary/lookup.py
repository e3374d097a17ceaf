"""From a dump's word for an op to its entry in one dialect."""

import re

from graphdb.analysis.vocabulary.dialect import SEPARATOR, Dialect, fold, key_of
from graphdb.analysis.vocabulary.entry import OTHER, Entry, Trait
from graphdb.analysis.vocabulary.files import dialect_named
from graphdb.schema.kinds import FAMILY_OF

# The kind of a gradient kernel, by the kind or else the family of the op that it differentiates.
GRADIENT_KINDS = {
    "Attention": "AttentionGrad",
    "BiasAdd": "BiasAddGrad",
    "Dropout": "DropoutGrad",
    "Loss": "LossGrad",
    "Activation": "ActivationGrad",
    "Convolution": "ConvGrad",
    "Elementwise": "ElementwiseGrad",
    "Indexing": "GatherGrad",
    "Layout": "LayoutGrad",
    "Norm": "NormGrad",
    "Pool": "PoolGrad",
    "Product": "MatMulGrad",
    "Recurrent": "RecurrentGrad",
    "Resampling": "ResizeGrad",
}

_KEPT_BY_VARIANTS = {Trait.UNCOSTED, Trait.HOLDS_WEIGHTS}
_SPATIAL_RANK = re.compile(r"([123])d")


def find(dialect: Dialect, op: str, domain: str | None = None) -> Entry | None:
    """The entry for `op` in `dialect`, or in those that it borrows from."""
    whole_name = key_of(f"{domain}.{op}" if domain else op)
    is_plain = "." not in whole_name and not whole_name.endswith("_")
    if not is_plain and (entry := dialect.entry(whole_name)):
        return with_spatial_rank(entry, whole_name)
    if domain and not domain.startswith(dialect.naming.domains):
        return None
    entry = _find_by_parts(dialect, op) or _guess(dialect, op)
    addition = dialect.ops.get(whole_name)
    return addition.added_to(entry) if entry and addition and addition.kind is None else entry


def with_spatial_rank(entry: Entry, key: str) -> Entry:
    rank = _SPATIAL_RANK.search(key)
    return entry._replace(spatial_rank=int(rank[1])) if rank else entry


def _guess(dialect: Dialect, op: str) -> Entry | None:
    """Only the kind: without knowing the framework, nothing can be said of operands or memory."""
    for name in dialect.naming.guesses:
        entry = find(dialect_named(name), op)
        if entry and FAMILY_OF[entry.kind] != "Plumbing":
            return Entry(entry.kind)
    return None


def _find_by_parts(dialect: Dialect, op: str) -> Entry | None:
    naming = dialect.naming
    parts = SEPARATOR.split(naming.decoration.sub("", op) if naming.decoration else op)
    if len(parts) > 1 and parts[0] in naming.borrows:
        return find(dialect_named(naming.borrows[parts[0]]), ".".join(parts[1:]))
    namespace = ""
    while len(parts) > 1 and parts[0] in naming.namespaces:
        namespace = parts.pop(0)
    if len(parts) > 1 and not namespace:
        return None  # someone's own library, whose `gather` may be anything
    name = parts[0]
    entry = _find_name(dialect, namespace, name)
    if entry is None and "*" in naming.borrows and not namespace:
        lender = dialect_named(naming.borrows["*"])
        # The last resort is this dialect's variant or gradient of a borrowed op.
        return find(lender, name) or _find_key(dialect, fold(name), lender)
    return entry


def _find_name(dialect: Dialect, namespace: str, name: str) -> Entry | None:
    in_place = dialect.naming.in_place.fullmatch(name) if dialect.naming.in_place else None
    key = fold(in_place[in_place.lastindex or 0] if in_place else name)
    is_module = dialect.naming.module and dialect.naming.module.match(name)
    entry = dialect.entry(("module" if is_module else fold(namespace)) + key)
    entry = entry or dialect.entry(fold(namespace) + key) or _find_key(dialect, key)
    if entry is None and in_place and namespace:
        entry = OTHER  # the framework's own naming says this much even of an op that we lack
    if entry is None:
        return None
    if in_place:
        entry = entry._replace(traits=entry.traits | {Trait.IN_PLACE})
    if is_module:
        entry = entry._replace(defaults={})
    return with_spatial_rank(entry, key)


def _find_key(dialect: Dialect, key: str, lender: Dialect | None = None) -> Entry | None:
    if entry := dialect.entry(key) or (lender and lender.entry(key)):
        return entry
    if forward_key := _without(dialect.naming.gradient, key):
        forward = _find_key(dialect, forward_key, lender)
        if forward is None:
            return None
        kind = GRADIENT_KINDS.get(forward.kind) or GRADIENT_KINDS.get(FAMILY_OF[forward.kind], "Autograd")
        return Entry(kind, frozenset({Trait.SEVERAL_RESULTS}), conventions=dialect.conventions)
    if plain_key := _without(dialect.naming.variant, key):
        plain = _find_key(dialect, plain_key, lender)
        # A variant has the same kind, but its operands may differ and it makes no view.
        if plain:
            traits = {Trait.SEVERAL_RESULTS, *(plain.traits & _KEPT_BY_VARIANTS)}
            return Entry(
                plain.kind, frozenset(traits), conventions=dialect.conventions, activation=plain.activation
            )
    return None


def _without(pattern: re.Pattern[str] | None, key: str) -> str | None:
    """`key` less the first match of `pattern`, if there is one."""
    rest = pattern.sub("", key, count=1) if pattern else key
    return None if rest == key else rest
