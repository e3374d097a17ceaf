"""A fingerprint of each scope's ops, wiring, shapes and settings, and the scopes that are near copies."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from graphdb.analysis.descriptions import canonical, describe, difference, is_stored, type_text
from graphdb.analysis.objects import Analysis, Likeness, Op, ScopeNames, Tensor
from graphdb.ir import MAX_DEPTH, ScopePath, TensorType
from graphdb.schema.kinds import COMMUTATIVE_KINDS

_NUMBER = re.compile(r"[0-9]+")


# A tensor that an op reads, its place among that op's operands and its producer's results, and what stands
# for it where it comes from outside a scope.
_Operand = tuple[Tensor, bytes, bytes]


@dataclass(slots=True)
class _Vertex:
    label: bytes
    operands: list[_Operand]  # those that are neither stored nor sizes
    readers: set[Op]
    reads_weight: bool


def take_fingerprints(analysis: Analysis) -> None:
    """Fill `Analysis.likeness`."""
    if not any(op.scope for op in analysis.ops if op.computes):
        return
    sizes = _size_arithmetic(analysis)
    members = _members(analysis, sizes)
    vertices = {
        op: _vertex(analysis, op, sizes) for names in members if len(names) == 1 for op in members[names]
    }
    own_ops: dict[ScopeNames, list[Op]] = {}
    for names in sorted(members, key=len, reverse=True):
        ops, parent = members[names], names[:-1]
        if names not in own_ops:
            own_ops[names] = _without_shared_work(ops, vertices)
            analysis.likeness[names] = Likeness(_fingerprint(own_ops[names], vertices))
        if parent and len(members[parent]) == len(ops):  # it holds nothing else
            own_ops[parent], analysis.likeness[parent] = own_ops[names], analysis.likeness[names]
    series = defaultdict(list)
    for names in members:
        backwards = "/".join(names)[::-1]  # so that the last number is the first to be found
        series[_NUMBER.sub("", backwards, count=1)].append(names)
    for scopes in series.values():
        if len(scopes) > 2:  # a near copy stands beside at least two copies
            _find_near_copies(analysis, scopes, own_ops, vertices)


def _size_arithmetic(analysis: Analysis) -> set[Op]:
    """The ops that only work out shapes. Exporters share them among layers at will, so they do not count."""
    found: set[Op] = set()
    for op in analysis.ops:
        if op.kind == "Shape":
            found.add(op)
        elif op.operands and op.family != "Creation" and all(map(_is_vector, op.results)):
            sources = [flow.tensor.op for flow in op.operands if not is_stored(flow.tensor)]
            if sources and found.issuperset(sources):
                found.add(op)
    return found


def _is_vector(tensor: Tensor) -> bool:
    return tensor.type.shape is not None and len(tensor.type.shape) < 2


def _members(analysis: Analysis, left_out: set[Op]) -> dict[ScopeNames, list[Op]]:
    """The steps within each scope, at any depth. One without a scope in a body is within its owner's."""
    members: dict[ScopeNames, list[Op]] = {}
    lists_of: dict[ScopePath, list[list[Op]]] = {}
    of_owner: dict[Op | None, ScopePath] = {None: ()}
    for op in analysis.ops:
        scope = op.scope or of_owner[op.block.owner]
        if op.node.bodies:
            of_owner[op] = scope
        if scope and op.step is not None and op not in left_out:
            if scope not in lists_of:
                names = tuple(level.name for level in scope[:MAX_DEPTH])
                lists_of[scope] = [members.setdefault(names[: n + 1], []) for n in range(len(names))]
            for ops in lists_of[scope]:
                ops.append(op)
    return members


def _vertex(analysis: Analysis, op: Op, sizes: set[Op]) -> _Vertex:
    vertex = _Vertex(_label(canonical(describe(analysis, op))), [], set(), False)
    commutes = op.kind in COMMUTATIVE_KINDS
    for flow in op.operands:
        tensor = flow.tensor
        if tensor.role == "weight":
            vertex.reads_weight = True
        if not is_stored(tensor) and tensor.op not in sizes:
            place = None if commutes else (flow.name if flow.port is None else flow.port, flow.position)
            slot, as_input = _marks(place, tensor.port, tensor.type)
            vertex.operands.append((tensor, slot, as_input))
    for tensor in op.results:
        for flow in tensor.readers:
            if flow.reader.computes and flow.reader not in sizes:
                vertex.readers.add(flow.reader)
    return vertex


@lru_cache(maxsize=4096)
def _label(description: str) -> bytes:
    return _hash(description.encode(errors="replace"))


@lru_cache(maxsize=4096)
def _marks(place: tuple[object, object] | None, result_port: int, type: TensorType) -> tuple[bytes, bytes]:
    slot = "" if place is None else f"{place[0]} {place[1]}"
    return f"{slot} {result_port}".encode(), f"{slot} {type_text(type.dtype, type.shape)}".encode()


def _without_shared_work(ops: list[Op], vertices: dict[Op, _Vertex]) -> list[Op]:
    """Leave out what a scope computes for others too, as the first layer of a transformer may its mask.

    That is a result which owes nothing to the scope's weights and is read both inside and outside it,
    and whatever serves only such results.
    """
    if len(ops) == 1:
        return ops
    inside = set(ops)
    weighted: set[Op] = set()
    shared: set[Op] = set()
    for op in ops:
        if op in weighted or vertices[op].reads_weight:
            weighted.add(op)
            weighted |= vertices[op].readers
    for op in reversed(ops):
        if op in weighted or (readers := vertices[op].readers).isdisjoint(inside):
            continue
        if not readers <= inside or readers <= shared:
            shared.add(op)
    return [op for op in ops if op not in shared] if shared else ops


def _fingerprint(ops: Sequence[Op], vertices: dict[Op, _Vertex]) -> str:
    """Each op is hashed with the ops that it reads, so neither names nor the order of branches count."""
    hashes: dict[Op, bytes] = {}
    readers: defaultdict[Tensor, list[Op]] = defaultdict(list)  # of what enters the scope
    for op in ops:
        vertex = vertices[op]
        parts = []
        for tensor, slot, as_input in vertex.operands:
            if source := hashes.get(tensor.op):
                parts.append(slot + source)
            else:
                parts.append(as_input)
                readers[tensor].append(op)
        parts.sort()
        hashes[op] = _hash_again(vertex.label + b",".join(parts))
    inputs = [_hash_again(b"".join(sorted(map(hashes.__getitem__, group)))) for group in readers.values()]
    return _hash(b"".join(sorted([*hashes.values(), *inputs]))).hex()


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


_hash_again = lru_cache(maxsize=4096)(_hash)  # most blocks are copies of another


def _find_near_copies(
    analysis: Analysis, series: list[ScopeNames], ops: dict[ScopeNames, list[Op]], vertices: dict[Op, _Vertex]
) -> None:
    """Among scopes whose paths differ only in their last number, compare each with the commonest."""
    likeness = analysis.likeness
    counts = Counter(likeness[names].fingerprint for names in series)
    [(commonest, copies)] = counts.most_common(1)
    if copies in (1, len(series)):
        return
    usual = next(names for names in series if likeness[names].fingerprint == commonest)
    usual_kinds = Counter(op.kind for op in ops[usual])
    usual_labels = {op: vertices[op].label for op in ops[usual]}
    differences: dict[str, str | None] = {commonest: None}  # None for what is no near copy
    for names in series:
        fingerprint = likeness[names].fingerprint
        if fingerprint not in differences:
            differences[fingerprint] = None
            common = (Counter(op.kind for op in ops[names]) & usual_kinds).total()
            if 2 * common >= max(len(ops[names]), len(ops[usual])):
                labels = {op: vertices[op].label for op in ops[names]}
                differences[fingerprint] = difference(analysis, usual_labels, labels)
        if differences[fingerprint]:
            likeness[names] = Likeness(fingerprint, usual, differences[fingerprint])
