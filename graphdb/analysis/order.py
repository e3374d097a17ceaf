"""Putting the nodes of every graph in an order of execution."""

import heapq
from collections.abc import Iterator

from graphdb import ir
from graphdb.analysis.objects import Analysis, Block, Op
from graphdb.analysis.vocabulary import OTHER, Entry
from graphdb.errors import DumpError
from graphdb.schema.kinds import FAMILY_OF


def order_nodes(analysis: Analysis) -> None:
    """Fill `blocks` and `ops`."""
    model = analysis.model
    pending = [_open_block(analysis, model.graph, None)]
    while pending:
        block, nodes = pending[-1]
        for node in nodes:
            entry = _entry(analysis, node)
            kind = node.kind or entry.kind
            op = Op(len(analysis.ops), node, block, entry, kind, FAMILY_OF[kind], node.scope, node.phase)
            analysis.ops.append(op)
            analysis.op_of[node] = op
            if node.bodies:
                pending += reversed([_open_block(analysis, body, op) for body in node.bodies])
                break
        else:
            pending.pop()


def _entry(analysis: Analysis, node: ir.Node) -> Entry:
    if node.target and (called := analysis.look_up(node.target, None)) != OTHER:
        return called
    return OTHER if node.op is None else analysis.look_up(node.op, node.domain)


def _open_block(analysis: Analysis, graph: ir.Graph, owner: Op | None) -> tuple[Block, Iterator[ir.Node]]:
    block = Block(len(analysis.blocks), graph, owner, owner.block.depth + 1 if owner else 0)
    if owner and block.depth > ir.MAX_DEPTH:
        raise DumpError(f"graphs are nested more than {ir.MAX_DEPTH} deep", owner.node.line)
    analysis.blocks.append(block)
    if analysis.model.order is ir.Order.READY_FIRST:
        return block, _ready_first(graph.nodes)
    if analysis.model.order is ir.Order.FROM_OUTPUTS:
        return block, _from_outputs(graph.nodes)
    return block, iter(graph.nodes)


def _sources(nodes: list[ir.Node]) -> list[list[int]]:
    """For each node, the places in `nodes` of those whose values it reads."""
    place = {node: index for index, node in enumerate(nodes)}
    return [
        [place[use.value.producer] for use in node.inputs if use.value.producer in place] for node in nodes
    ]


def _ready_first(nodes: list[ir.Node]) -> Iterator[ir.Node]:
    """Always the ready node that stands first; in a cycle, the waiting one that does.

    Nodes without operands go ahead of all others, so that where a file lists its weights makes no difference.
    """
    sources = _sources(nodes)
    waiting = [len(indices) for indices in sources]
    readers: list[list[int]] = [[] for _ in nodes]
    for index, indices in enumerate(sources):
        for source in indices:
            readers[source].append(index)
    ready = [(0, index) for index, count in enumerate(waiting) if not count]
    done = [False] * len(nodes)
    not_done = (index for index in range(len(nodes)) if not done[index])
    for _ in nodes:
        index = heapq.heappop(ready)[1] if ready else next(not_done)
        done[index] = True
        yield nodes[index]
        for reader in readers[index]:
            waiting[reader] -= 1
            if not waiting[reader] and not done[reader]:
                heapq.heappush(ready, (1, reader))


def _from_outputs(nodes: list[ir.Node]) -> Iterator[ir.Node]:
    """Depth-first post-order from the nodes that nothing reads, then from those on cycles."""
    sources = _sources(nodes)
    read = {source for indices in sources for source in indices}
    seen = [False] * len(nodes)
    for root in sorted(range(len(nodes)), key=lambda index: index in read):
        if seen[root]:
            continue
        seen[root] = True
        path = [(root, iter(sources[root]))]
        while path:
            for source in path[-1][1]:
                if not seen[source]:
                    seen[source] = True
                    path.append((source, iter(sources[source])))
                    break
            else:
                yield nodes[path.pop()[0]]
