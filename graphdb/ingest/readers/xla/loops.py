"""How often a `while` runs, where it counts up to a constant as `scan` and `fori_loop` do."""

from graphdb.ingest.readers.xla.tuples import Tuples
from graphdb.ir import Graph, Node, Value


def count_turns(loop: Node, tuples: Tuples) -> None:
    """Set `trip_count` if the condition is `i < limit` and the body adds a constant to `i`."""
    if len(loop.bodies) != 2 or not all(body.nodes for body in loop.bodies):
        return
    condition, body = loop.bodies
    tests = [leaf.producer for leaf in _operands(condition.nodes[-1], tuples)]
    if len(tests) != 1 or (tests[0].raw or {}).get("direction") != "LT":
        return
    compared, state = _operands(tests[0], tuples), _state(condition)
    if len(compared) != 2 or compared[0] not in state:
        return
    place = state.index(compared[0])
    counters, updated = _state(body)[place:], _operands(body.nodes[-1], tuples)[place:]
    if not counters or not updated or (updated[0].producer.op or "").rpartition(".")[2] != "add":
        return
    terms = _operands(updated[0].producer, tuples)
    if len(terms) != 2 or terms[0] is not counters[0]:
        return
    start = compared[0].bound_to.literal if compared[0].bound_to else None
    limit, step = compared[1].literal, terms[1].literal
    if type(start) is type(limit) is type(step) is int and step > 0:
        loop.attrs = {"trip_count": len(range(0, min(limit - start, 2**62), step))}


def _operands(node: Node, tuples: Tuples) -> list[Value]:
    return [leaf for use in node.inputs for leaf in tuples.leaves(use.value)]


def _state(graph: Graph) -> list[Value]:
    return [value for node in graph.nodes for value in node.outputs if value.bound_to]
