"""From the selected nodes to a picture, with the groups below a depth folded into one box each."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from graphdb.display import counted, format_bytes
from graphdb.report.draw.picture import (
    FILL_OF_FAMILY,
    FOLDED_FILL,
    PLAIN_FILL,
    Arrow,
    Box,
    Frame,
    Look,
    Picture,
)
from graphdb.report.draw.selection import Group, Place, Selection
from graphdb.report.graph import Node, Tensor
from graphdb.report.labels import format_shape, shortened

_READABLE = 120  # boxes
_TOO_COARSE, _TOLERABLE = 12, 400
_NAME_WIDTH = 32
_KINDS_NAMED = 3


def levels_of(selection: Selection) -> int:
    """The least depth at which nothing is folded."""
    return max(map(len, selection.places.values()), default=0) + 1


def readable_depth(selection: Selection) -> int:
    """The greatest depth that gives few enough boxes to read, unless that shows next to nothing."""
    depth, boxes = 1, len(_members(selection, 1))
    while depth < levels_of(selection):
        boxes, coarser = len(_members(selection, depth + 1)), boxes
        if boxes > max(coarser, _TOLERABLE if coarser < _TOO_COARSE else _READABLE):
            break
        depth += 1
    return depth


def fold(selection: Selection, depth: int, title: str) -> Picture:
    """The picture in which each group at level `depth`, from 1, is one box."""
    members = list(_members(selection, depth).values())
    places = [selection.places[nodes[0]][: depth if len(nodes) > 1 else None] for nodes in members]
    # A folded group is a box and no frame, and a scope around one box would only repeat its name.
    arounds = [place[:-1] if len(nodes) > 1 else place for nodes, place in zip(members, places, strict=True)]
    boxes_in = Counter(around[:level] for around in arounds for level in range(1, len(around) + 1))
    frames: dict[Place, Frame] = {(): Frame(0, shortened(title, 100))}
    for number, (nodes, place, around) in enumerate(zip(members, places, arounds, strict=True)):
        while around and boxes_in[around] == 1 and around[-1].table == "scope":
            around = around[:-1]
        box = _node_box if len(nodes) == 1 else _folded_box
        _frame(frames, around, boxes_in).boxes.append(box(number, nodes, place[len(around) :], selection))
    omissions = []
    if folded := sum(len(nodes) > 1 for nodes in members):
        advice = f"Look inside with --depth {depth + 1} or --scope."
        omissions.append(f"Folded {counted(folded, 'module')} at depth {depth}. {advice}")
    return Picture(frames[()], _arrows(selection, members), len(members), omissions)


def _members(selection: Selection, depth: int) -> dict[Hashable, list[Node]]:
    members: dict[Hashable, list[Node]] = defaultdict(list)
    for node, place in selection.places.items():
        members[place[:depth] if len(place) >= depth else node].append(node)
    return members


def _frame(frames: dict[Place, Frame], place: Place, boxes_in: Counter[Place]) -> Frame:
    """A scope that holds nothing but another group shares its frame."""
    outer: Place = ()
    for level in range(1, len(place) + 1):
        inner = place[:level]
        if (
            level == len(place)
            or inner[-1].table == "graph"
            or boxes_in[inner] > boxes_in[place[: level + 1]]
        ):
            if inner not in frames:
                frames[inner] = Frame(len(frames), _title(inner[len(outer) :]))
                frames[outer].frames.append(frames[inner])
            outer = inner
    return frames[outer]


def _title(groups: Place) -> str:
    name, module = shortened(_path(groups), _NAME_WIDTH), groups[-1].module
    return f"{name} ({shortened(module, _NAME_WIDTH)})" if module and module not in name else name


def _path(groups: tuple[Group, ...]) -> str:
    if len(groups) == 1 and groups[0].name.isdigit() and groups[0].path:  # a bare index says too little
        return "/".join(groups[0].path.split("/")[-2:])
    return "/".join(group.name for group in groups)


def _node_box(number: int, nodes: list[Node], unframed: Place, selection: Selection) -> Box:
    [node] = nodes
    look: Look = "outside" if node in selection.outside else "op"
    title = node.op if node.kind == "Other" and node.op else node.kind
    name = node.name if node.name and not node.name.isdigit() else _path(unframed)
    lines = [shortened(line, _NAME_WIDTH) for line in (name, _window(node)) if line and line != title]
    fill = FILL_OF_FAMILY.get(node.family, PLAIN_FILL)
    return Box(
        number, shortened(title, _NAME_WIDTH), lines, fill, look, _is_matched(node, selection), [node.id]
    )


def _is_matched(node: Node, selection: Selection) -> bool:
    """The producer of a matched tensor is marked too, since a tensor that nothing reads has no arrow."""
    matches = selection.matches
    return node.id in matches.nodes or any(tensor.id in matches.tensors for tensor in node.results)


def _window(node: Node) -> str:
    kernel, stride, groups = (node.attrs.get(key) for key in ("kernel", "stride", "groups"))
    parts = ["x".join(map(str, kernel))] if kernel else []
    if stride and set(stride) != {1}:
        parts.append(f"stride {stride[0] if len(set(stride)) == 1 else 'x'.join(map(str, stride))}")
    if groups and groups > 1:
        parts.append(f"{groups} groups")
    return ", ".join(parts)


def _folded_box(number: int, nodes: list[Node], unframed: Place, selection: Selection) -> Box:
    kinds = Counter(node.kind for node in nodes if node.step is not None)
    common = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common(_KINDS_NAMED))
    lines = [counted(kinds.total(), "op"), common + ", …"] if len(kinds) > _KINDS_NAMED else [common]
    highlighted = any(_is_matched(node, selection) for node in nodes)
    return Box(
        number, _title(unframed), lines, FOLDED_FILL, "folded", highlighted, [node.id for node in nodes]
    )


def _arrows(selection: Selection, members: list[list[Node]]) -> list[Arrow]:
    box_of = {node: number for number, nodes in enumerate(members) for node in nodes}
    matches = selection.matches
    carried: dict[tuple[int, int], dict[int, Tensor]] = defaultdict(dict)
    highlighted = set()
    for node, head in box_of.items():
        inside = {body[0].graph_id for body in node.bodies if body}
        for source, tensor, port, *_ in node.uses:
            tail = box_of.get(source, head)
            read_inside = inside and port is None and source.graph_id not in inside
            if tail == head or not tensor or read_inside:
                continue
            carried[tail, head][tensor.id] = tensor
            if tensor.id in matches.tensors or {source.id, node.id} <= matches.nodes:
                highlighted.add((tail, head))
    return [
        Arrow(*ends, _label(list(tensors.values())), ends in highlighted, list(tensors))
        for ends, tensors in carried.items()
    ]


def _label(tensors: list[Tensor]) -> str:
    if len(tensors) > 1:
        return counted(len(tensors), "tensor")
    [tensor] = tensors
    if tensor.shape is None:
        return "" if tensor.bytes is None else format_bytes(tensor.bytes)
    return shortened(format_shape(tensor.shape, tensor.dims), 40)
