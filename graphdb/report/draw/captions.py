"""What boxes, frames and arrows say."""

from collections import Counter
from collections.abc import Sequence
from string import digits
from typing import NamedTuple

from graphdb.display import counted, format_bytes
from graphdb.report.draw.elements import FILL_OF_FAMILY, FOLDED_FILL, PLAIN_FILL
from graphdb.report.draw.parts import Part, module_in
from graphdb.report.draw.runs import is_layer
from graphdb.report.graph import Node, Tensor
from graphdb.report.labels import format_shape, shortened

TIMES = "\N{MULTIPLICATION SIGN}"
_NAME_WIDTH = 32
_KINDS_NAMED = 3
_LESSER_FAMILIES = (
    "Elementwise",
    "Creation",
    "Conversion",
    "Layout",
    "Bookkeeping",
    "Control",
)  # the least last


class Caption(NamedTuple):
    title: str
    lines: list[str]
    fill: str


def of_op(node: Node, unframed: Sequence[Part], *, by_name: bool, in_match: bool) -> Caption:
    """An op that is a module's only one has that module's name, which `by_name` makes the title.

    In a match it first has its own name, by which the query's rows know it.
    """
    kind = node.op if node.kind == "Other" and node.op else node.kind
    module = _path(unframed)
    own = node.name if node.name and not node.name.isdigit() else ""
    name = module or own
    if in_match:
        texts = [kind, own, "" if module in own else module]
    elif by_name and (module or (name and node.family == "Boundary")):
        texts = [name, kind]
    elif by_name:
        texts = [kind, _weight_name(node)]
    else:
        texts = [kind, name]
    title, *lines = (shortened(text, _NAME_WIDTH) for text in dict.fromkeys([*texts, _window(node)]) if text)
    return Caption(title, lines, FILL_OF_FAMILY.get(node.family, PLAIN_FILL))


def _weight_name(node: Node) -> str:
    weights = (use.source.name for use in node.uses if use.operand == "weight" and use.source.step is None)
    return next(weights, None) or ""


def _window(node: Node) -> str:
    kernel, stride, groups = (node.attrs.get(key) for key in ("kernel", "stride", "groups"))
    parts = ["x".join(map(str, kernel))] if kernel else []
    if stride and set(stride) != {1}:
        parts.append(f"stride {stride[0] if len(set(stride)) == 1 else 'x'.join(map(str, stride))}")
    if groups and groups > 1:
        parts.append(f"{groups} groups")
    return ", ".join(parts)


def of_part(unframed: Sequence[Part], *, by_name: bool) -> Caption:
    """The last of `unframed` is the folded part. With `by_name`, its ops take one line at most."""
    part = unframed[-1]
    inside = part.nodes[:-1] if part.kind == "owner" else part.nodes
    ops = [node for node in inside if node.step is not None]
    size = counted(len(ops), "op")
    if part.kind == "ends":
        return Caption(_name(part), [_ends(part)] if part.group.name else [], FILL_OF_FAMILY["Boundary"])
    if part.kind == "side":
        return Caption(_name(part), [f"{size}, folded away"], PLAIN_FILL)
    if not ops or not (by_name or part.kind == "owner"):
        kinds = Counter(node.kind for node in ops)
        common = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common(_KINDS_NAMED))
        lines = [size, common + ", …"] if len(kinds) > _KINDS_NAMED else [common]
        return Caption(frame_title(unframed), lines, FOLDED_FILL)
    telling = sorted(ops, key=_plainness)
    is_one_layer = part.kind == "glue" or (part.kind != "run" and sum(map(is_layer, ops)) <= 1)
    fill = FILL_OF_FAMILY.get(telling[0].family, PLAIN_FILL) if is_one_layer else FOLDED_FILL
    if part.kind == "glue":
        return Caption(_kinds(telling), [size], fill)
    return Caption(frame_title(unframed), [f"{size}: {_kinds(telling)}"], fill)


def _plainness(node: Node) -> int:
    if is_layer(node):
        return -3 if node.family != "Norm" else -2
    return _LESSER_FAMILIES.index(node.family) if node.family in _LESSER_FAMILIES else -1


def _kinds(ops: Sequence[Node]) -> str:
    kinds = list(dict.fromkeys(node.op if node.kind == "Other" and node.op else node.kind for node in ops))
    named = [shortened(kind, _NAME_WIDTH) for kind in kinds[: 2 if len(kinds) > _KINDS_NAMED else None]]
    return ", ".join(named) + (", …" if len(named) < len(kinds) else "")


def frame_title(unframed: Sequence[Part], *, unrolled: bool = False) -> str:
    part = unframed[-1]
    name = shortened(_path(unframed), _NAME_WIDTH + 8 * (part.kind != "scope"))
    module = (
        (module_in(part.children[0]) or part).group.module if part.kind == "copies" else part.group.module
    )
    if module and module not in name:
        name = f"{name} ({shortened(module, _NAME_WIDTH)})" if name else shortened(module, _NAME_WIDTH)
    return f"{name} {TIMES} {len(part.children):,}" if part.kind == "copies" and not unrolled else name


def _path(parts: Sequence[Part]) -> str:
    names = [part.group.name if part.kind == "scope" else _name(part) for part in parts]
    if parts and parts[0].kind == "scope":
        names[0] = _name(parts[0])
    if len(parts) > 1 and parts[-1].kind == "copies" and names[-1].startswith(f"{names[-2]}/"):
        del names[-2]
    return "/".join(names)


def _name(part: Part) -> str:
    group = part.group
    match part.kind:
        case "scope" if group.name.isdigit() and group.path:  # a bare index says too little
            names = group.path.split("/")
            start = max((place for place, name in enumerate(names) if not name.isdigit()), default=0)
            return "/".join(names[start:])
        case "copies" | "copy" | "run":
            return span_of(part)
        case "glue":
            return _steps(part)
        case "ends":
            return shortened(group.name, _NAME_WIDTH) or _ends(part)
        case "side":
            return "shapes, masks and constants"
    return group.name


def span_of(part: Part) -> str:
    """`layers/0-29` for a series of modules, and else the steps."""
    if part.kind == "copy" and (only := module_in(part)):
        return _name(only)
    first, last = module_in(part.children[0]), module_in(part.children[-1])
    if part.kind == "copy" or not first or not last:
        return _steps(part)
    start, end = _name(first), _name(last)
    stem = start.rstrip(digits)
    if start == end:
        return start
    if end.rstrip(digits) == stem != end:
        return f"{start}\N{EN DASH}{end[len(stem) :]}"
    return f"{start} to {end}"


def _steps(part: Part) -> str:
    graph_id = part.nodes[-1].graph_id  # an owner comes after the nodes of its graphs
    steps = [node.step for node in part.nodes if node.step is not None and node.graph_id == graph_id]
    return f"steps {min(steps):,}\N{EN DASH}{max(steps):,}" if steps else _ends(part)


def _ends(part: Part) -> str:
    kinds = {node.kind for node in part.nodes}
    return counted(len(part.nodes), kinds.pop().lower() if len(kinds) == 1 else "node")


def of_tensors(tensors: Sequence[Tensor]) -> str:
    if len(tensors) > 1:
        return counted(len(tensors), "tensor")
    [tensor] = tensors
    if tensor.shape is None:
        return "" if tensor.bytes is None else format_bytes(tensor.bytes)
    return shortened(format_shape(tensor.shape, tensor.dims), 64)
