"""torch.profiler's Chrome trace. On a GPU an op's time is that of the kernels that it launched."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from graphdb.ingest.profiles.profile import Kernel, Shapes, Timings, common_shapes, duration, sizes

Event = dict[str, Any]

_ON_DEVICE = ("kernel", "gpu_memcpy", "gpu_memset")
_LAUNCH = "External id"  # equal in an op and in the kernels that it launched
_ROUNDING_US = 0.002


@dataclass
class _Span:
    """An annotation, or an op that lies within no other."""

    event: Event
    time_us: float = 0.0
    ops: list["_Span"] = field(default_factory=list)  # within an annotation

    @property
    def end(self) -> float:
        return float(self.event["ts"] + self.event["dur"]) - _ROUNDING_US


def read_pytorch(events: list[Event]) -> Timings:
    launched: dict[object, float] = defaultdict(float)
    threads = defaultdict(list)
    for event in events:
        if event.get("cat") in _ON_DEVICE:
            launched[event["args"].get(_LAUNCH)] += duration(event["dur"])
        elif event.get("cat") in ("cpu_op", "user_annotation"):
            threads[event.get("pid"), event.get("tid")].append(event)
    spans = [span for of_thread in threads.values() for span in _spans(of_thread, launched)]
    ops = sorted((span for span in spans if span.event["cat"] == "cpu_op"), key=lambda span: span.event["ts"])
    sequence = [Kernel(None, op.event["name"], op.time_us, _operands(op.event["args"])) for op in ops]
    annotated = defaultdict(list)
    for span in spans:
        if span.ops:
            annotated[span.event["name"]].append(span.ops)
    runs = int(median(map(len, annotated.values()))) if annotated else None
    named = [_named(name, calls) for name, calls in annotated.items() if len(calls) == runs]
    return Timings("torch", runs, named, sequence)


def _spans(events: list[Event], launched: dict[object, float]) -> Iterator[_Span]:
    """The events of one thread. `launched` has the device's time for each op, and is empty on a CPU."""
    annotations: list[_Span] = []
    op = None
    for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
        while annotations and annotations[-1].end <= event["ts"]:
            annotations.pop()
        if op is None or op.end <= event["ts"]:
            span = _Span(event, 0.0 if launched else duration(event["dur"]))
            yield span
            if event["cat"] == "user_annotation":
                annotations.append(span)
                continue
            op = span
            if annotations:
                annotations[-1].ops.append(op)
        op.time_us += launched.get(event["args"].get(_LAUNCH, -1), 0.0)


def _named(name: str, calls: list[list[_Span]]) -> Kernel:
    """The time of an annotation is that of its ops, without the interpreter's own."""
    operands, has_varied = common_shapes(
        [_operands(ops[0].event["args"]) if len(ops) == 1 else None for ops in calls]
    )
    time_us = median(sum(op.time_us for op in ops) for ops in calls)
    return Kernel(name, None, time_us, operands, has_varied=has_varied)


def _operands(args: dict[str, Any]) -> Shapes | None:
    """Without `record_shapes=True` there are none. What is no tensor has the shape [], as a scalar has."""
    if "Input Dims" not in args:
        return None
    listed = (dims if dims and isinstance(dims[0], list) else [dims] for dims in args["Input Dims"])
    return [sizes(shape) for shapes in listed for shape in shapes if shape]
