"""Hold the PyTorch vocabulary against ATen's schemas, and against running the ops.

Needs `pip install torch expecttest`. Prints one example of each fault, and exits with 1 if there is any.
"""

import argparse
import io
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import torch
import torch.ao.quantization.fx._decomposed  # registers the ops of quantized exports
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._dtype_abbrs import dtype_abbrs
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import FlopCounterMode, flop_registry

from graphdb.analysis.aliases import AliasFinder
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
    r"|\.set_|[._]resize|^quantized\..*[._]out"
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


class Fault(NamedTuple):
    op: str
    cause: str
    example: str


class Call(NamedTuple):
    op: Any
    args: Any
    kwargs: Any


def tensors_in(tree: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def analysed(inputs: list[str], lines: list[str]) -> Analysis:
    """Of a function as torch.fx would print it."""
    body = "".join(f"        {line}\n" for line in [*lines, "return ()"])
    dump = f"class GraphModule(torch.nn.Module):\n    def forward({', '.join(['self', *inputs])}):\n{body}"
    [member] = read_dumps(io.BytesIO(dump.encode()), IngestOptions())
    if member.error:
        raise member.error
    return analyse(member.models[0])


# The schemas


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


# Running the ops


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Collects each distinct call that reaches ATen. In inference mode, that is before any decomposition."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[tuple[str, ...], Call] = {}

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = Call(op, args, kwargs or {})
        if all(map(is_plain, tensors_in(call[1:]))) and not OUT_OF_SCOPE.search(str(op)):
            self.calls.setdefault(printed(call), copied(call, as_it_is))
        return op(*call.args, **call.kwargs)


def is_plain(tensor: Any) -> bool:
    return bool(tensor.layout == torch.strided and not tensor.is_nested and tensor.dtype in dtype_abbrs)


def copied(call: Call, arrange: Callable[[Any], Any]) -> Call:
    return Call(call.op, *tree_map_only(torch.Tensor, arrange, (call.args, call.kwargs)))


def in_order(tensor: Any, order: list[int]) -> Any:
    return torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype).copy_(tensor.detach())


def as_it_is(tensor: Any) -> Any:
    return tensor.detach().clone()


def row_major(tensor: Any) -> Any:
    return in_order(tensor, list(range(tensor.ndim)))


def column_major(tensor: Any) -> Any:
    return in_order(tensor, list(reversed(range(tensor.ndim))))


def channels_last(tensor: Any) -> Any:
    return in_order(tensor, [0, *range(2, tensor.ndim), 1]) if tensor.ndim > 1 else as_it_is(tensor)


def heads_second(tensor: Any) -> Any:
    return in_order(tensor, [0, 2, 1, *range(3, tensor.ndim)]) if tensor.ndim > 2 else as_it_is(tensor)


def with_gaps(tensor: Any) -> Any:
    return torch.stack([tensor.detach()] * 2, dim=-1)[..., 0]


def arrangements(call: Call) -> Iterator[Call]:
    """The call with all its operands laid out in each way, and with the first alone."""
    for arrange in (row_major, column_major, channels_last, heads_second, with_gaps):
        yield copied(call, arrange)
        if len(tensors_in(call[1:])) > 1 and isinstance(call.args[0], torch.Tensor):
            others = copied(call, row_major)
            yield others._replace(args=(arrange(call.args[0]), *others.args[1:]))


def recorded_calls(info: Any, samples: int) -> Iterator[Call]:
    """The calls that PyTorch's own samples of an op lead to: whole, decomposed, in place and backward."""
    dtypes = info.supported_dtypes("cpu")
    dtype = next((each for each in (torch.float32, torch.int64, torch.complex64) if each in dtypes), None)
    if dtype is None:
        return
    has_gradient = info.supports_autograd and dtype != torch.int64
    every = list(islice(info.sample_inputs("cpu", dtype, requires_grad=has_gradient), 20 * samples))
    recorder = Recorder()
    for sample in every[:: -(len(every) // samples or 1)]:
        given = Call(info.op, (sample.input, *sample.args), sample.kwargs)
        for function in filter(None, (info.op, info.inplace_variant)):
            call = copied(given, as_it_is)
            with suppress(Exception), torch.inference_mode(), recorder:
                function(*call.args, **call.kwargs)
        with suppress(Exception), recorder:
            results = tensors_in(info.op(*given.args, **given.kwargs))
            torch.autograd.backward([result.sum() for result in results if result.requires_grad])
    yield from recorder.calls.values()


class Name(str):
    """Prints without quotes."""

    def __repr__(self) -> str:
        return self


def annotation(tensor: Any, with_strides: bool) -> str:
    return (
        f'"{dtype_abbrs[tensor.dtype]}{list(tensor.shape)}{list(tensor.stride()) if with_strides else ""}cpu"'
    )


def printed(call: Call) -> tuple[str, ...]:
    """The call as code, and then the declarations of its tensors x0, x1 and so on."""
    inputs: list[str] = []

    def declare(tensor: Any) -> Name:
        inputs.append(f"x{len(inputs)}: {annotation(tensor, with_strides=True)}")
        return Name(f"x{len(inputs) - 1}")

    _, args, kwargs = copied(call, declare)
    operands = [*map(repr, args), *(f"{keyword} = {value!r}" for keyword, value in kwargs.items())]
    return f"torch.ops.{call.op}({', '.join(operands)})", *inputs


def run_faults(call: Call, seen: Counter[str]) -> Iterator[Fault]:
    code, *inputs = printed(call)
    operands = tensors_in(call[1:])
    try:
        with torch.no_grad():
            returned = call.op(*call.args, **call.kwargs)
    except Exception:  # not every op takes every layout
        return
    members = dict(enumerate(returned if isinstance(returned, tuple | list) else [returned]))
    results = {port: each for port, each in members.items() if isinstance(each, torch.Tensor)}
    if not results or not all(is_plain(each) and each.numel() for each in [*operands, *results.values()]):
        return
    if isinstance(returned, torch.Tensor):
        lines = [f"y0: {annotation(returned, with_strides=False)} = {code}"]
    else:
        lines = [f"y = {code}", *(f"y{i}: {annotation(y, False)} = y[{i}]" for i, y in results.items())]
    analysis = analysed(inputs, lines)
    finder = AliasFinder(analysis)
    finder.run()
    example = "\n    ".join([", ".join(inputs), *lines])
    seen["calls"] += 1
    for tensor in analysis.tensors[len(inputs) :]:
        result = results[tensor.port]
        memory = result.untyped_storage()._cdata
        shared = [f"x{i}" for i, each in enumerate(operands) if each.untyped_storage()._cdata == memory]
        found = tensor.alias_of and tensor.alias_of.value.name
        seen["results"] += 1
        if finder.doubtful:
            seen["results that count as copies, with a note"] += 1
        elif found not in shared and (found or shared):
            yield Fault(str(call.op), f"shares memory with {shared or None}, not {found}", example)
        elif (strides := finder.striding.strides(tensor)) is None:
            seen["results with unknown strides"] += 1
        elif any(n > 1 and a != b for n, a, b in zip(result.shape, strides, result.stride(), strict=True)):
            yield Fault(str(call.op), "has other strides", f"{example}\n    {result.stride()}, not {strides}")
    macs = analysis.totals.macs
    if macs is not None and (counted := counted_macs(call)) and macs != counted:
        yield Fault(str(call.op), "has other MACs", f"{example}\n    {counted}, not {macs}")


def counted_macs(call: Call) -> int | None:
    """By PyTorch's flop counter, which knows the matmuls and convolutions that an op decomposes into."""
    if not may_have_products(call.op):
        return None
    if call.op == torch.ops.aten.convolution_backward.default and call.args[-2] > 1:
        return None  # for the gradient of the weight, the counter overlooks the groups
    with suppress(Exception), torch.no_grad(), FlopCounterMode(display=False) as counter:
        call.op(*call.args, **call.kwargs)
        return int(counter.get_total_flops()) // 2
    return None


@cache
def may_have_products(op: Any) -> bool:
    return bool(op.overloadpacket in flop_registry or op._can_decompose())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of the ops to check")
    parser.add_argument("--samples", type=int, default=6, help="how many of PyTorch's samples of each op")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    seen: Counter[str] = Counter()
    faults: list[Fault] = []
    for name, schema in schemas():
        if re.search(options.only, name):
            seen["schemas"] += 1
            faults += [Fault(name, cause, str(schema)) for cause in schema_faults(name, schema)]
    done: set[tuple[str, ...]] = set()
    for info in op_db:
        for call in recorded_calls(info, options.samples) if re.search(options.only, info.name) else ():
            for arranged in arrangements(call):
                if (key := printed(arranged)) not in done:
                    done.add(key)
                    faults += run_faults(arranged, seen)
    distinct = {(fault.op, fault.cause): fault for fault in faults}
    for op, cause, example in sorted(distinct.values()):
        print(f"{op} {cause}\n    {example}")
    print(*(f"{count:,} {what}" for what, count in seen.items()), f"{len(distinct):,} faults", sep="; ")
    return 1 if distinct or not seen else 0


if __name__ == "__main__":
    sys.exit(main())
