"""The part of check_aten.py that holds the vocabulary against the schemas of PyTorch's ops."""

import io
import re
from collections.abc import Iterator
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # registers the ops of quantized exports
from torch.utils.flop_counter import flop_registry

from graphdb.analysis.analyse import analyse
from graphdb.analysis.objects import Analysis
from graphdb.analysis.vocabulary import Entry, Trait, Vocabulary
from graphdb.ingest.dumps import read_dumps
from graphdb.ingest.options import IngestOptions

NAMESPACES = {"aten", "prims", "quantized", "_quantized", "quantized_decomposed", "mkl", "mkldnn", "onednn"}
# Sparse and nested tensors have no strides and no size that a dump prints. `set_` and `resize_` swap
# a tensor's memory, and the eager quantized ops that take their output as an operand count as copies.
OUT_OF_SCOPE = re.compile(
    r"sparse|nested|coalesce|_test_|\.(_?|c?col_|c?row_)(indices|values)\."
    r"|\.set_|[._]resize|quantized\..*[._]out|^None$|\.__get__$"
)
HAS_PRODUCTS = re.compile(
    r"mm\b|mm_|mv_?\b|dot\b|matmul|(?<!bi)(?<!tri)linear(?!1d)|conv(?!ert)|attention|rnn|lstm|gru|cdist|einsum"
)
ONLY_PREPARES = re.compile(
    r"pack(?!_mm)(?!ed)|reorder|flatten_weight|cell_params|quantize_weight|gamm|\.cumm"
)
SHARING = {
    *(Trait.VIEW, Trait.VIEW_OF_EACH, Trait.VIEW_IF_STRIDES_ALLOW, Trait.MAY_BE_VIEW),
    *(Trait.SELF_IF_CONTIGUOUS, Trait.SELF_IF_SAME_TYPE),
}
# The operands whose place decides a cost, an attribute or a stride, as the schemas spell them.
SPELLINGS = {
    "weight": """weight W w qw mat2 params packed_weight packed_weights W_prepack ORI_W w_ih w_hh
        weight0 weight1""",
    "stride": "stride",
    "padding": "padding",
    "dilation": "dilation",
    "groups": "groups num_groups group",
    "transposed": "transposed",
    "kernel": "kernel_size",
    "query": "query q",
    "key": "key k",
    "step": "step",
    "copy": "copy",
    "strides": "stride strides",
    "memory_format": "memory_format",
    "training": "train training use_input_stats",
    "rate": "p dropout_p",
}

look_up = Vocabulary().finder("torch")


def analysed(inputs: list[str], lines: list[str]) -> Analysis:
    """Of a function as torch.fx would print it."""
    body = "".join(f"        {line}\n" for line in [*lines, "return ()"])
    dump = f"class GraphModule(torch.nn.Module):\n    def forward({', '.join(['self', *inputs])}):\n{body}"
    [member] = read_dumps(io.BytesIO(dump.encode()), IngestOptions())
    if member.error:
        raise member.error
    return analyse(member.models[0])


def schemas() -> Iterator[tuple[str, Any]]:
    dispatched = set(torch._C._dispatch_get_all_op_names())
    for schema in torch._C._jit_get_all_schemas():
        namespace, name = schema.name.split("::")
        if namespace in NAMESPACES and f"{schema.name}.{schema.overload_name}".rstrip(".") in dispatched:
            yield f"{namespace}.{name}.{schema.overload_name or 'default'}", schema


def schema_faults(name: str, schema: Any) -> Iterator[str]:
    entry = look_up(name, None)
    is_counted = name.rpartition(".")[0] in map(str, flop_registry)
    if is_counted or (HAS_PRODUCTS.search(name) and not ONLY_PREPARES.search(name)):
        analysis = analysed(["x: torch.Tensor"], [f"y: torch.Tensor = torch.ops.{name}(x, x)"])
        if analysis.totals.macs == 0:
            yield "has products inside, and passes for 0 MACs"
    if not OUT_OF_SCOPE.search(name):
        yield from annotation_faults(entry, schema)
        yield from signature_faults(entry, schema)


def annotation_faults(entry: Entry, schema: Any) -> Iterator[str]:
    returned = [result.alias_info for result in schema.returns if result.alias_info]
    if any(not alias.is_write for alias in returned) and not entry.traits & SHARING:
        yield "may return a view, and has no such trait"
    written = [each for each in schema.arguments if each.alias_info and each.alias_info.is_write]
    outputs = [each for each in written if each.kwarg_only]
    if Trait.IN_PLACE in entry.traits and schema.arguments[0].name not in [each.name for each in written]:
        yield "does not write its first operand"
    if Trait.NAMED_OUTPUTS in entry.traits:
        if sum(each.kwarg_only and "Tensor" in str(each.type) for each in schema.arguments) != len(outputs):
            yield "takes other tensors by keyword than its outputs"
    elif outputs and entry.kind != "Other":
        if not {each.name for each in outputs} <= {"out", *entry.conventions.spellings["out"]}:
            yield "has outputs under other names than `out`"
    elif written and returned and not outputs and Trait.VIEW not in entry.traits:
        port = [each.name for each in schema.arguments].index(written[0].name)
        if entry.operands[port : port + 1] != ("out",) and not (port == 0 and Trait.IN_PLACE in entry.traits):
            yield "returns an operand that it writes, and is not in place"


def signature_faults(entry: Entry, schema: Any) -> Iterator[str]:
    positional = [each.name for each in schema.arguments if not each.kwarg_only]
    for ours, theirs in zip(entry.operands, positional, strict=False):
        if ours in SPELLINGS and theirs not in SPELLINGS[ours].split():
            yield f"has `{theirs}` where its signature has `{ours}`"
