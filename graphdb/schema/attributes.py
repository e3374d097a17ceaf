"""The keys of `attrs` that have one name and one type in every format."""

from typing import Literal, NamedTuple


class Attribute(NamedTuple):
    type: Literal["BIGINT", "DOUBLE", "BOOLEAN", "VARCHAR", "BIGINT[]", "VARCHAR[]", "JSON"]
    comment: str


# By table, then by key. The key `raw` is in none: it holds what the dump said, in any type.
ATTRIBUTES: dict[str, dict[str, Attribute]] = {
    "model": {
        "opset": Attribute("BIGINT", "Version of the ONNX operator set."),
        "lower_bound": Attribute("BIGINT", "MindSpore's own peak in bytes, of padded sizes."),
        "arena_bytes": Attribute("BIGINT", "Size of the arena that the dump's own planner laid out."),
        "argument_bytes": Attribute("BIGINT", "What XLA allocates for the module's parameters."),
        "output_bytes": Attribute("BIGINT", "What XLA allocates for the module's results."),
        "donated_bytes": Attribute("BIGINT", "What XLA allocates for parameters that results overwrite."),
        "allocated_bytes": Attribute("BIGINT", "All that XLA allocates for the module."),
        "resident_bytes": Attribute("BIGINT", "Inputs and stored tensors, if weights are among the inputs."),
        "optimized": Attribute("BOOLEAN", "True if a runtime runs the graph as it is, else absent."),
        "op_words": Attribute("VARCHAR[]", "Kinds of its ops that are also the exact name of another op."),
        "bound": Attribute("JSON", "The sizes given: a number for each symbol, a list for each input."),
    },
    "node": {
        "kernel": Attribute("BIGINT[]", "Window of a conv or pool, one size for each spatial axis."),
        "stride": Attribute("BIGINT[]", "Stride of a conv or pool."),
        "padding": Attribute("BIGINT[]", "Padding of a conv or pool: all begins, then all ends."),
        "dilation": Attribute("BIGINT[]", "Dilation of a conv or pool."),
        "groups": Attribute("BIGINT", "Groups of a conv or a group norm."),
        "axis": Attribute("BIGINT", "The axis worked on, counted from the front if the rank is known."),
        "axes": Attribute("BIGINT[]", "The axes of a reduction, squeeze or unsqueeze, counted like axis."),
        "keepdims": Attribute("BOOLEAN", "Whether a reduction keeps the reduced axes."),
        "perm": Attribute("BIGINT[]", "The order of axes after a transpose."),
        "epsilon": Attribute("DOUBLE", "What a norm adds to the variance."),
        "in_place": Attribute("BOOLEAN", "True if the op writes into one of its operands, else absent."),
        "opset": Attribute("BIGINT", "Version of the operator set, in ONNX and OpenVINO."),
        "source": Attribute("VARCHAR", "The user's file and line that made the node."),
        "activation": Attribute("VARCHAR", "The kind of the activation that is fused into the op: Relu."),
        "layout": Attribute("VARCHAR", "Order of a conv's or pool's axes, unless channels come first."),
        "origins": Attribute("VARCHAR[]", "Names of the nodes that this one was compiled from."),
        "domain": Attribute("VARCHAR", "The op's domain, unless it is the default one: com.microsoft."),
        "target": Attribute("VARCHAR", "The library routine that the op calls."),
        "replica_groups": Attribute("VARCHAR", "The devices of a collective, in groups: {{0,1},{2,3}}."),
        "group_size": Attribute("BIGINT", "Devices in each group of a collective."),
        "trip_count": Attribute("BIGINT", "How often a loop runs, where the dump tells."),
        "cause": Attribute("VARCHAR", "What forced a copy, where the dump shows it."),
    },
    "tensor": {
        "dims": Attribute("VARCHAR[]", "For each dimension its symbol or bounds, or NULL if it has none."),
        "strides": Attribute("BIGINT[]", "Strides in elements, where the dump prints them."),
        "layout": Attribute("VARCHAR", "The runtime's name for how it lies in memory: chw32, {0,1}."),
        "donated": Attribute("BOOLEAN", "True if a result may overwrite this input, else absent."),
        "packed_dtype": Attribute("VARCHAR", "Type of the numbers that a weight packs into wider elements."),
        "sharding": Attribute("VARCHAR", "How the tensor is split among devices."),
    },
}
