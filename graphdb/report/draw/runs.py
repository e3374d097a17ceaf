"""Gathering neighbours that have no module of their own, so that no part has too many children to draw."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from math import ceil

from graphdb.report.draw.parts import Item, Part, gathered, nodes_of, series_name, sources_among
from graphdb.report.graph import Node

_LAYER_FAMILIES = ("Convolution", "Product", "Recurrent", "Norm", "Collective")
_LAYER_GRADIENTS = ("ConvGrad", "MatMulGrad", "AttentionGrad", "RecurrentGrad", "NormGrad")
_SLIGHT = ("Layout", "Conversion", "Quantization")  # families whose ops are gathered even in twos
_MOST_ENDS = 4
_MOST_CHILDREN, _RUNS = 40, 12


def is_layer(node: Node) -> bool:
    """Whether the op is one that people look for, and that keeps a box of its own among lesser ops."""
    if node.family in _LAYER_FAMILIES or node.kind in _LAYER_GRADIENTS:
        return True
    if node.family == "Boundary":
        return not node.nested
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
        series[series_name(end)].append(end)
    if len(series) > 2 * _MOST_ENDS:
        return [gathered("ends", ends)]
    return [gathered("ends", group, name) if len(group) > 1 else group[0] for name, group in series.items()]


def condensed(items: Sequence[Item]) -> list[Item]:
    """The items with their lesser ops gathered, or if that leaves too many or too few, in runs."""
    sets = _glue_sets(items)
    glued = [item for members in sets for item in _glued(members)]
    is_mostly_one = max(map(len, sets), default=0) > max(_MOST_CHILDREN, len(items) / 2)
    return glued if 1 < len(glued) <= _MOST_CHILDREN and not is_mostly_one else in_runs(items)


def _glue_sets(items: Sequence[Item]) -> list[list[Item]]:
    """Lesser ops make a set if they are connected and have equally many layers before them.

    No path leaves such a set and comes back, since it would pass one more layer.
    """
    is_glue, sources = list(map(_is_glue, items)), sources_among(items)
    leader = list(range(len(items)))  # a union-find

    def leader_of(number: int) -> int:
        while leader[number] != number:
            leader[number] = leader[leader[number]]
            number = leader[number]
        return number

    for feeder, reader in _feeders(items, sources).items():
        leader[feeder] = reader
        sources[reader].remove(feeder)
    layers_before: list[int] = []
    for number, read in enumerate(sources):
        layers_before.append(max((layers_before[s] + (not is_glue[s]) for s in read), default=0))
        for source in read:
            if is_glue[number] and is_glue[source] and layers_before[source] == layers_before[number]:
                leader[leader_of(source)] = leader_of(number)
    sets = defaultdict(list)
    for number, item in enumerate(items):
        sets[leader_of(number)].append(item)
    return [
        sets[last] for last in sorted(sets, key=lambda last: (layers_before[last], not is_glue[last], last))
    ]


def _is_glue(item: Item) -> bool:
    return (isinstance(item, Node) or item.kind == "owner") and not any(map(is_layer, nodes_of(item)))


def _feeders(items: Sequence[Item], sources: list[set[int]]) -> dict[int, int]:
    """The ops that only lay an input out for one other op, as a transpose does a weight, with that op."""
    readers = defaultdict(list)
    for number, read in enumerate(sources):
        for source in read:
            readers[source].append(number)
    feeders: dict[int, int] = {}
    for number, item in enumerate(items):
        if isinstance(item, Node) and item.family == "Layout" and len(readers[number]) == 1:
            reader = items[readers[number][0]]
            reads_inputs = all(s in feeders or items[s].kind in ("Input", "ends") for s in sources[number])
            if reads_inputs and isinstance(reader, Node) and reader.family != "Boundary":
                feeders[number] = readers[number][0]
    return feeders


def _glued(members: list[Item]) -> list[Item]:
    computing = [node for item in members for node in nodes_of(item) if node.family not in _SLIGHT]
    stay_apart = len(members) == 1 or len(members) == len(computing) == 2
    return members if stay_apart else [gathered("glue", members)]


def in_runs(items: Sequence[Item]) -> list[Item]:
    """Too many items are cut into runs, around those that are large enough to stand alone."""
    if len(items) <= _MOST_CHILDREN:
        return list(items)
    large = sum(len(nodes_of(item)) for item in items) / _RUNS
    length = ceil(len(items) / _RUNS)

    def stands_alone(item: Item) -> bool:
        return isinstance(item, Part) and (item.kind == "ends" or len(item.nodes) > large)

    runs: list[Item] = []
    for is_alone, group in groupby(items, key=stands_alone):
        stretch = list(group)
        size = 1 if is_alone else ceil(len(stretch) / ceil(len(stretch) / length))
        for start in range(0, len(stretch), size):
            members = stretch[start : start + size]
            runs.append(gathered("run", members) if len(members) > 1 else members[0])
    return runs
