"""Connecting each op to the tensors that it reads, also to those within lists and tuples."""

from collections.abc import Iterable, Iterator, Mapping

from graphdb import ir
from graphdb.analysis.containers import Content, Packed, Returned, leaves, next_port
from graphdb.analysis.objects import Analysis, Flow, Op, Tensor
from graphdb.errors import DumpError

# Each reader of a list may read any item, so a few lines could stand for any number of flows.
MAX_LIST_READS = 250_000
LIST_READS_PER_OPERAND = 10  # what each operand of the dump adds to that limit


def connect_operands(analysis: Analysis, readers: Iterable[Op], contents: Mapping[ir.Value, Content]) -> None:
    """Fill `Op.operands`, and the flows within graphs."""
    limit = MAX_LIST_READS + LIST_READS_PER_OPERAND * sum(len(op.node.inputs) for op in analysis.ops)
    list_reads = 0
    for op in readers:
        names = op.entry.operands
        for value, port, position, keyword in op.node.inputs:
            content = contents.get(value)
            name = keyword if keyword or port is None or port >= len(names) else names[port]
            if isinstance(content, Tensor):
                op.operands.append(Flow(content, op, port, position, name))
            elif content is not None:
                in_order = isinstance(content, Packed) and content.in_order
                for place, tensor in _tensors_in(analysis, content, op):
                    op.operands.append(Flow(tensor, op, port, place if in_order else None, name))
                    list_reads += 1
                if list_reads > limit:
                    raise DumpError(
                        f"its ops may read more than {limit:,} items of lists in all", op.node.line
                    )
        analysis.flows += op.operands
    for flow in analysis.flows:
        flow.tensor.readers.append(flow)


def _tensors_in(analysis: Analysis, container: Packed | Returned, reader: Op) -> Iterator[tuple[int, Tensor]]:
    packed = container if isinstance(container, Packed) else Packed([container])
    for position, item in enumerate(packed.items):
        # A list may gain an item after it was read. Only in a loop does the reader come again.
        if packed.added_by.get(position, reader).id > reader.id and not reader.block.repeats:
            break
        for leaf in list(leaves(item)):
            yield position, _stand_in(analysis, leaf) if isinstance(leaf, Returned) else leaf


def _stand_in(analysis: Analysis, container: Returned) -> Tensor:
    """Where a result is passed on whole, one tensor of unknown size stands for all that it holds."""
    port = next_port(container.op) if container.is_nested else container.value.port
    tensor = container.members[None] = analysis.add_tensor(container.op, port, container.value)
    return tensor
