"""The shapes of the results of TFLite's ops. Most are put to the rule of the ONNX op that does the same."""

from graphdb.ingest.readers.tflite.program import Operator
from graphdb.ingest.readers.tflite.rules import computing, moving
from graphdb.ingest.sizes.infer import infer
from graphdb.ingest.sizes.known import Call, Known

_RULES = {op: rule for ops, rule in (computing.RULES | moving.RULES).items() for op in ops.split()}


def results_of(operator: Operator, operands: list[Known | None], dtype: str | None) -> list[Known]:
    """As many results as can be told. `dtype` is that of the first. Raises CannotRun."""
    if operator.op not in _RULES:
        return []
    call = Call(operator.op, operands, {**operator.options, "to": dtype}, len(operator.outputs))
    results = infer(call, _RULES[operator.op]) or []
    if operator.options.get("fused_activation_function", "NONE") != "NONE":
        return [result._replace(values=None) for result in results]
    return results
