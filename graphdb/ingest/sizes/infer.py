"""What one op makes of its operands. A format that has no sizes of its own puts its ops to this."""

from graphdb.ingest.sizes.extremes import extremes_of
from graphdb.ingest.sizes.folding import with_values
from graphdb.ingest.sizes.formulas import Formula
from graphdb.ingest.sizes.known import MOST_AXES, UNKNOWN, Call, CannotRun, Known, Untold
from graphdb.ingest.sizes.rules import RULES
from graphdb.ingest.sizes.rules.base import Rule
from graphdb.ingest.sizes.standard import infer_by_schema
from graphdb.ir import LARGEST_BIGINT

# Rules take a node to be well formed. One with an operand missing, or a text for a number, ends in these.
_MALFORMED = (Untold, LookupError, TypeError, ValueError, ArithmeticError, AttributeError)


def infer(call: Call, rule: Rule | None = None) -> list[Known] | None:
    """One Known for each result, or None for an op that is not known. Raises CannotRun.

    `rule` is for an op that ONNX lacks.
    """
    rule = rule or RULES.get((call.domain, call.op))
    try:
        results = rule(call) if rule else infer_by_schema(call)
    except _MALFORMED:
        results = []
    if results is None:
        return None
    results = [_checked(result) for result in results[: call.results]]
    results += [UNKNOWN] * (call.results - len(results))
    if call.domain or not results:
        return results
    if extremes := extremes_of(call, results[0]):
        results[0] = results[0]._replace(extremes=extremes)
    try:
        return with_values(call, results)
    except _MALFORMED:
        return results


def _checked(result: Known) -> Known:
    if result.shape is None:
        return result
    if len(result.shape) > MOST_AXES:
        return Known(result.dtype)
    for size in result.shape:
        if type(size) is int:
            if not 0 <= size <= LARGEST_BIGINT:
                raise CannotRun(f"a result would have the size {size}")
        elif size is not None and not isinstance(size, Formula):
            return Known(result.dtype)
    return result
