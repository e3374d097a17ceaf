"""Taking apart the modules that do not run in one piece, so that what repeats comes to stand in a row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from graphdb.report.draw.parts import Item, Part, nodes_of, series_name
from graphdb.report.graph import Node

_NEARLY_ALL = 0.9  # a module with such a share of the ops is called once, whatever interrupts it
_ALIKE = 0.75  # the share of a module's pieces that have the same ops, if they are calls


def spread_children(part: Part) -> list[Item]:
    """An interrupted list of modules gives its items, and a module that is called again its calls."""
    position = {node: number for number, node in enumerate(part.nodes)}
    items: list[Item] = []
    for child in part.children:
        nodes = nodes_of(child)
        is_interrupted = position[nodes[-1]] - position[nodes[0]] >= len(nodes)
        if is_interrupted and isinstance(child, Part) and child.kind == "scope":
            items += _items_of_list(child) or _calls(child, position) or [child]
        else:
            items.append(child)
    return sorted(items, key=lambda item: _turn(item, position))


def _turn(item: Item, position: dict[Node, int]) -> int:
    """A compiler may start a phase early, but ends the phases in order."""
    return position[nodes_of(item)[-1 if item.kind == "phase" else 0]]


def _items_of_list(scope: Part) -> list[Part]:
    modules = [child for child in scope.children if isinstance(child, Part) and child.kind == "scope"]
    if len(modules) == len(scope.children) and len(set(map(series_name, modules))) == 1 < len(modules):
        name = scope.group.name
        return [
            replace(item, group=replace(item.group, name=f"{name}/{item.group.name}")) for item in modules
        ]
    return []


def _calls(scope: Part, position: dict[Node, int]) -> list[Part]:
    if len(scope.nodes) > _NEARLY_ALL * len(position):
        return []
    # Within one piece, a node's position in the outer part and in the scope differ by the same number.
    piece_of = {node: position[node] - number for number, node in enumerate(scope.nodes)}
    kinds = defaultdict(list)
    for node, piece in piece_of.items():
        kinds[piece].append(node.kind)
    [(_, alike)] = Counter(map(tuple, kinds.values())).most_common(1)
    if alike < _ALIKE * len(kinds):
        return []
    return list(_pieces(scope, piece_of).values())


def _pieces(part: Part, piece_of: dict[Node, int]) -> dict[int, Part]:
    pieces: dict[int, Part] = {}
    for node in part.nodes:
        if piece_of[node] not in pieces:
            group = replace(part.group, key=f"{part.key} from {node.number}", fingerprint=None)
            pieces[piece_of[node]] = Part(group)
        pieces[piece_of[node]].nodes.append(node)
    for child in part.children:
        shares = _pieces(child, piece_of) if isinstance(child, Part) else {piece_of[child]: child}
        for piece, share in shares.items():
            pieces[piece].children.append(share)
    return pieces


def lone_module_spread(items: Sequence[Item]) -> list[Item]:
    """A copy that is one module and a few ops beside it, such as a residual add, shows as that module."""
    if sum(item.kind == "scope" for item in items) != 1:
        return list(items)
    return [
        inner
        for item in items
        for inner in (item.children if isinstance(item, Part) and item.kind == "scope" else [item])
    ]
