"""Hold the PyTorch vocabulary against ATen's schemas, and against running the ops.

Needs `pip install torch expecttest`. Prints one example of each fault, and exits with 1 if there is any.
"""

import argparse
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
from aten_schemas import OUT_OF_SCOPE, analysed, schema_faults, schemas
from torch.overrides import TorchFunctionMode, resolve_name
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._dtype_abbrs import dtype_abbrs
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import FlopCounterMode

from graphdb.analysis.aliases import AliasFinder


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


class Recorder:
    """Collects each distinct call."""

    def __init__(self, calls: dict[tuple[str, ...], Call]) -> None:
        super().__init__()
        self.calls = calls

    def record(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = Call(op, args, kwargs or {})
        if all(map(is_plain, tensors_in(call[1:]))) and not OUT_OF_SCOPE.search(name_of(op)):
            self.calls.setdefault(printed(call), copied(call, as_it_is))
        return op(*call.args, **call.kwargs)


class AtenRecorder(Recorder, TorchDispatchMode):  # type: ignore[misc]
    """Sees the ops of an export in inference mode, and otherwise those that they decompose into."""

    __torch_dispatch__ = Recorder.record


class PythonRecorder(Recorder, TorchFunctionMode):  # type: ignore[misc]
    """Sees the functions and methods, as torch.compile and symbolic tracing do."""

    __torch_function__ = Recorder.record


@cache
def name_of(op: Any) -> str:
    if isinstance(op, torch._ops.OperatorBase | torch._ops.OpOverloadPacket):
        return f"torch.ops.{op}"
    return "operator.getitem" if op == torch.Tensor.__getitem__ else str(resolve_name(op))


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
        if len(tensors_in(call[1:])) > 1 and call.args and torch.is_tensor(call.args[0]):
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
    calls: dict[tuple[str, ...], Call] = {}
    for sample in every[:: -(len(every) // samples or 1)]:
        given = Call(info.op, (sample.input, *sample.args), sample.kwargs)
        for function in filter(None, (info.op, info.method_variant, info.inplace_variant)):
            for recorder in (AtenRecorder, PythonRecorder):
                call = copied(given, as_it_is)
                with suppress(Exception), torch.inference_mode(), recorder(calls):
                    function(*call.args, **call.kwargs)
        with suppress(Exception), AtenRecorder(calls):
            results = tensors_in(info.op(*given.args, **given.kwargs))
            torch.autograd.backward([result.sum() for result in results if result.requires_grad])
    yield from calls.values()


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
    return f"{name_of(call.op)}({', '.join(operands)})", *inputs


def run_faults(call: Call, seen: Counter[str], with_cost: bool) -> Iterator[Fault]:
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
            yield Fault(name_of(call.op), f"shares memory with {shared or None}, not {found}", example)
        elif (strides := finder.striding.strides(tensor)) is None:
            seen["results with unknown strides"] += 1
        elif any(n > 1 and a != b for n, a, b in zip(result.shape, strides, result.stride(), strict=True)):
            yield Fault(
                name_of(call.op), "has other strides", f"{example}\n    {result.stride()}, not {strides}"
            )
    macs = analysis.totals.macs
    if with_cost and macs is not None and (counted := counted_macs(call)) and macs != counted:
        yield Fault(name_of(call.op), "has other MACs", f"{example}\n    {counted}, not {macs}")


def counted_macs(call: Call) -> int | None:
    """By PyTorch's flop counter, which knows the matmuls and convolutions that an op decomposes into."""
    if call.op == torch.ops.aten.convolution_backward.default and call.args[-2] > 1:
        return None  # for the gradient of the weight, the counter overlooks the groups
    with suppress(Exception), torch.no_grad(), FlopCounterMode(display=False) as counter:
        call.op(*call.args, **call.kwargs)
        return int(counter.get_total_flops()) // 2
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of the ops to check")
    parser.add_argument("--samples", type=int, default=3, help="how many of PyTorch's samples of each op")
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
            for number, arranged in enumerate(arrangements(call)):
                if (key := printed(arranged)) not in done:
                    done.add(key)
                    faults += run_faults(arranged, seen, with_cost=number == 0)
    distinct = {(fault.op, fault.cause): fault for fault in faults}
    for op, cause, example in sorted(distinct.values()):
        print(f"{op} {cause}\n    {example}")
    print(*(f"{count:,} {what}" for what, count in seen.items()), f"{len(distinct):,} faults", sep="; ")
    return 1 if distinct or not seen else 0


if __name__ == "__main__":
    sys.exit(main())
