"""ONNX Runtime's profile: a list of trace events, each written when it ends."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from graphdb.ingest.profiles.profile import Kernel, Shapes, Timings, common_shapes, duration, sizes
from graphdb.ir import MAX_DEPTH

Event = dict[str, Any]

_KERNEL_SUFFIX = "_kernel_time"
_RUN_OF_A_GRAPH = "SequentialExecutor::Execute"


class _Call(NamedTuple):
    event: Event
    inner: list["_Call"]


def read_onnxruntime(events: list[Event]) -> Timings:
    runs = sorted(
        (event["ts"], event["ts"] + event["dur"]) for event in events if event["name"] == "model_run"
    )
    if not runs:
        raise ValueError("it has no run of the model")
    if any(start < end for (_, end), (start, _) in pairwise(runs)):
        raise ValueError("its runs overlap. Profile with one thread calling the session")
    calls = []
    for call in _outermost(events):
        run = bisect_right(runs, call.event["ts"], key=lambda span: span[0]) - 1
        if run >= 0 and call.event["ts"] <= runs[run][1]:  # a profile that is full ends within a run
            calls.append((run, call))
    return Timings("onnxruntime", len(runs), _kernels(calls, len(runs), 0))


def _outermost(events: list[Event]) -> list[_Call]:
    """The events of a body come before their owner's, and then one for the run of that body."""
    ended: dict[object, list[_Call]] = defaultdict(list)
    graph_started: dict[object, float] = {}
    for event in events:
        thread = event.get("tid")
        if event["name"] == _RUN_OF_A_GRAPH:
            graph_started[thread] = event["ts"]
        elif event.get("cat") == "Node" and event["name"].endswith(_KERNEL_SUFFIX):
            calls, inner = ended[thread], []
            if graph_started.pop(thread, -1) >= event["ts"]:
                while calls and calls[-1].event["ts"] >= event["ts"]:
                    inner.append(calls.pop())
            calls.append(_Call(event, inner[::-1]))
    return [call for calls in ended.values() for call in calls]


def _kernels(calls: Sequence[tuple[int, _Call]], runs: int, depth: int) -> list[Kernel]:
    if depth > MAX_DEPTH:
        raise ValueError(f"its events are nested more than {MAX_DEPTH} deep")
    of_kernel: dict[tuple[str, str, object], list[tuple[int, _Call]]] = defaultdict(list)
    for run, call in calls:
        args = call.event["args"]
        name = call.event["name"].removesuffix(_KERNEL_SUFFIX)
        of_kernel[name, str(args["op_name"]), args.get("node_index")].append((run, call))
    kernels = []
    for (name, op, _), own in of_kernel.items():
        totals = [0.0] * runs
        for run, call in own:
            totals[run] += duration(call.event["dur"])
        inner = [(run, inner) for run, call in own for inner in call.inner]
        operands, has_varied = _shapes(own, "input_type_shape")
        results, _ = _shapes(own, "output_type_shape")
        body = _kernels(inner, runs, depth + 1) if inner else ()
        kernels.append(Kernel(name, op, median(totals), operands, results, body, has_varied=has_varied))
    return kernels


def _shapes(calls: Sequence[tuple[int, _Call]], key: str) -> tuple[Shapes | None, bool]:
    listed, has_varied = common_shapes([call.event["args"].get(key) for _, call in calls])
    typed: Any = listed  # each shape stands under the name of its type
    return None if typed is None else [sizes(shape) for each in typed for shape in each.values()], has_varied
