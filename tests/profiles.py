"""Profiles in the forms that profilers write."""

import json

from tests.store.helpers import write


def ort_profile(path, runs):
    """Each run is a list of (name, op, microseconds), with the shapes of its operands or its body's turns."""
    events, clock = [], 0

    def add(name, started, category, **args):
        span = {"ts": started, "dur": clock - started}
        events.append({"cat": category, "name": name, "tid": 1, "ph": "X", "args": args, **span})

    def run_graph(kernels):
        nonlocal clock
        graph_started = clock
        for index, (name, op, time_us, *more) in enumerate(kernels):
            started, extra = clock, dict(*more)
            for turn in extra.get("turns", ()):
                run_graph(turn)
            clock += time_us
            shapes = (
                {"input_type_shape": [{"float": s} for s in extra["shapes"]]} if "shapes" in extra else {}
            )
            add(f"{name}_kernel_time", started, "Node", op_name=op, node_index=str(index), **shapes)
        add("SequentialExecutor::Execute", graph_started, "Session")

    for kernels in runs:
        clock += 10
        started = clock
        run_graph(kernels)
        add("model_run", started, "Session")
    return write(path, json.dumps(events))


def torch_trace(path, ops, on_gpu=False):
    """`ops` are (op, microseconds, shapes). Each calls another op, which on a GPU launches a kernel."""
    events, clock = [], 7341827618991.617
    for number, (op, time_us, shapes) in enumerate(ops):
        on_cpu = {"cat": "cpu_op", "pid": 1, "tid": 1}
        args = {"External id": 2 * number, "Input Dims": [*shapes, []]}
        events.append(on_cpu | {"name": op, "ts": clock, "dur": time_us, "args": args})
        inner = {"External id": 2 * number + 1}
        events.append(on_cpu | {"name": "aten::empty", "ts": clock + 0.1, "dur": 0.2, "args": inner})
        if on_gpu:
            events.append(
                {"cat": "kernel", "name": "k", "ts": clock + 99, "dur": time_us * 10, "args": inner}
            )
        clock += time_us + 1
    return write(path, json.dumps({"traceEvents": events}))
