"""Gathering neighbours that have no module of their own, so that no part has too many children to draw."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from math import ceil

from graphdb.report.draw.copies import NUMBERS
from graphdb.report.draw.parts import Item, Part, gathered, nodes_of, sources_among
from graphdb.report.graph import Node

_LAYER_FAMILIES = ("Convolution", "Product", "Recurrent", "Norm", "Collective", "Control", "Boundary")
_LAYER_GRADIENTS = ("ConvGrad", "MatMulGrad", "AttentionGrad", "RecurrentGrad", "NormGrad")
_MOST_ENDS = 4
_MOST_CHILDREN, _RUNS = 40, 12


def is_layer(node: Node) -> bool:
    """Whether the op is one that people look for, and that keeps a box of its own among lesser ops."""
    if node.family in _LAYER_FAMILIES or node.kind in _LAYER_GRADIENTS:
        return True
    return node.kind == "Gather" and any(use.tensor and use.tensor.role == "weight" for use in node.uses)


def with_ends_gathered(items: Sequence[Item]) -> list[Item]:
    """Many inputs or outputs are gathered by their names less the numbers, or else all together."""
    ends: dict[str, list[Item]] = {"Input": [], "Output": []}
    others: list[Item] = []
    for item in items:
        ends.get(item.kind, others).append(item)
    return [*_by_name(ends["Input"]), *others, *_by_name(ends["Output"])]


def _by_name(ends: list[Item]) -> list[Item]:
    if len(ends) <= _MOST_ENDS:
        return ends
    series = defaultdict(list)
    for end in ends:
        series[NUMBERS.sub("*", nodes_of(end)[0].name or "")].append(end)
    if len(series) > 2 * _MOST_ENDS:
        return [gathered("ends", ends)]
    return [gathered("ends", group, name) if len(group) > 1 else group[0] for name, group in series.items()]


def with_glue_gathered(items: Sequence[Item]) -> list[Item]:
    """Gather the lesser ops that are connected and have equally many layers before them.

    No path leaves such a set and comes back, since it would pass one more layer.
    """
    is_glue = [isinstance(item, Node) and not is_layer(item) for item in items]
    if all(is_glue):
        return list(items)
    layers_before: list[int] = []
    leader = list(range(len(items)))  # a union-find, in which the last op of a set leads it

    def leader_of(number: int) -> int:
        while leader[number] != number:
            leader[number] = leader[leader[number]]
            number = leader[number]
        return number

    for number, sources in enumerate(sources_among(items)):
        layers_before.append(max((layers_before[s] + (not is_glue[s]) for s in sources), default=0))
        for source in sources:
            if is_glue[number] and is_glue[source] and layers_before[source] == layers_before[number]:
                leader[leader_of(source)] = number
    sets = defaultdict(list)
    for number in sorted(range(len(items)), key=lambda number: (layers_before[number], not is_glue[number])):
        sets[leader_of(number)].append(items[number])
    return [item for members in sets.values() for item in _glued(members)]


def _glued(members: list[Item]) -> list[Item]:
    computing = [node for item in members for node in nodes_of(item) if node.family != "Layout"]
    return (
        members if len(members) == 1 or len(members) == len(computing) == 2 else [gathered("glue", members)]
    )


def in_runs(items: Sequence[Item]) -> list[Item]:
    """Too many items are cut into runs, around those that are large enough to stand alone."""
    if len(items) <= _MOST_CHILDREN:
        return list(items)
    large = sum(len(nodes_of(item)) for item in items) / _RUNS
    length = ceil(len(items) / _RUNS)

    def stands_alone(item: Item) -> bool:
        return isinstance(item, Part) and (item.kind in ("ends", "side") or len(item.nodes) > large)

    runs: list[Item] = []
    for is_alone, group in groupby(items, key=stands_alone):
        stretch = list(group)
        size = 1 if is_alone else ceil(len(stretch) / ceil(len(stretch) / length))
        for start in range(0, len(stretch), size):
            members = stretch[start : start + size]
            runs.append(gathered("run", members) if len(members) > 1 else members[0])
    return runs
