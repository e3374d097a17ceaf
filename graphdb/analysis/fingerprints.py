"""A fingerprint of each scope's ops, wiring, shapes and settings, and the scopes that are near copies."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from graphdb.analysis.descriptions import canonical, describe, difference, is_stored, type_text
from graphdb.analysis.objects import Analysis, Likeness, Op, ScopeNames, Tensor
from graphdb.ir import MAX_DEPTH, ScopePath
from graphdb.schema.kinds import COMMUTATIVE_KINDS

_LAST_NUMBER = re.compile(r"(?<![0-9])[0-9]++(?=[^0-9]*+$)")


class _Operand(NamedTuple):
    tensor: Tensor
    slot: bytes  # its place among the reader's operands, and among its producer's results
    as_input: bytes  # what stands for it where it comes from outside a scope


class _Vertex(NamedTuple):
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
        series[_LAST_NUMBER.sub("", "/".join(names))].append(names)
    for scopes in series.values():
        _find_near_copies(analysis, scopes, own_ops)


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
    operands, reads_weight = [], False
    for flow in op.operands:
        tensor = flow.tensor
        if tensor.role == "weight":
            reads_weight = True
        if not is_stored(tensor) and tensor.op not in sizes:
            port = flow.name if flow.port is None else flow.port
            slot = "" if op.kind in COMMUTATIVE_KINDS else f"{port} {flow.position}"
            as_input = f"{slot} {type_text(tensor.type.dtype, tensor.type.shape)}"
            operands.append(_Operand(tensor, f"{slot} {tensor.port}".encode(), as_input.encode()))
    readers = {flow.reader for tensor in op.results for flow in tensor.readers if flow.reader.computes}
    label = canonical(describe(analysis, op)).encode(errors="replace")
    return _Vertex(_hash(label), operands, readers - sizes, reads_weight)


def _without_shared_work(ops: list[Op], vertices: dict[Op, _Vertex]) -> list[Op]:
    """Leave out what a scope computes for others too, as the first layer of a transformer may its mask.

    That is a result which owes nothing to the scope's weights and is read both inside and outside it,
    and whatever serves only such results.
    """
    inside = set(ops)
    weighted: set[Op] = set()
    shared: set[Op] = set()
    for op in ops:
        if vertices[op].reads_weight or op in weighted:
            weighted.add(op)
            weighted.update(vertices[op].readers)
    for op in reversed(ops):
        readers = vertices[op].readers
        if op in weighted or readers.isdisjoint(inside):
            continue
        if not readers <= inside or readers <= shared:
            shared.add(op)
    return [op for op in ops if op not in shared] if shared else ops


def _fingerprint(ops: Sequence[Op], vertices: dict[Op, _Vertex]) -> str:
    """Each op is hashed with the ops that it reads, so neither names nor the order of branches count."""
    hashes: dict[Op, bytes] = {}
    readers: defaultdict[Tensor, list[Op]] = defaultdict(list)  # of what enters the scope
    for op in ops:
        label, operands, _, _ = vertices[op]
        parts = []
        for tensor, slot, as_input in operands:
            if source := hashes.get(tensor.op):
                parts.append(slot + source)
            else:
                parts.append(as_input)
                readers[tensor].append(op)
        parts.sort()
        hashes[op] = _hash(label + b",".join(parts))
    inputs = (_hash(b"".join(sorted(hashes[op] for op in group))) for group in readers.values())
    return _hash(b"".join(sorted((*hashes.values(), *inputs)))).hex()


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


def _find_near_copies(analysis: Analysis, series: list[ScopeNames], ops: dict[ScopeNames, list[Op]]) -> None:
    """Among scopes whose paths differ only in their last number, compare each with the commonest."""
    likeness = analysis.likeness
    counts = Counter(likeness[names].fingerprint for names in series)
    [(commonest, copies)] = counts.most_common(1)
    if copies in (1, len(series)):
        return
    usual = next(names for names in series if likeness[names].fingerprint == commonest)
    usual_kinds = Counter(op.kind for op in ops[usual])
    usual_facts = [describe(analysis, op) for op in ops[usual]]
    differences: dict[str, str] = {}
    for names in series:
        fingerprint = likeness[names].fingerprint
        common = (Counter(op.kind for op in ops[names]) & usual_kinds).total()
        if fingerprint != commonest and 2 * common >= max(len(ops[names]), len(ops[usual])):
            if fingerprint not in differences:
                differences[fingerprint] = difference(
                    usual_facts, [describe(analysis, op) for op in ops[names]]
                )
            likeness[names] = Likeness(fingerprint, usual, differences[fingerprint])
