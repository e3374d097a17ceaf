"""The values of `$parameters`, and the bounds of a repeat, which may be given by them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphdb.errors import did_you_mean
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.parsing.chains import MAX_DIGITS, NOT_A_BOUND
from graphdb.query.plan.sampling import Sample


class Bounds(NamedTuple):
    """How often a hop is repeated. In a sample, its walk also has `most_starts`."""

    at: int
    least: int
    most: int | None
    most_starts: int | None = None

    def within(self, sample: Sample) -> "Bounds":
        limits = [self.most, None if sample.hops is None else self.least + sample.hops]
        most = min((limit for limit in limits if limit is not None), default=None)
        return self._replace(most=most, most_starts=sample.starts)


def parameter_value(parameters: Mapping[str, Any], node: syntax.Parameter) -> Any:
    if node.name not in parameters:
        advice = did_you_mean(node.name, map(str, parameters)) or f" Pass it with --param {node.name}=VALUE."
        raise Mistake(f"The parameter ${node.name} has no value.{advice}", node.at)
    value = parameters[node.name]
    return value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers and arrays


def bounds_of(parameters: Mapping[str, Any], repeat: syntax.Repeat) -> Bounds:
    least = _bound(parameters, repeat.least)
    most = None if repeat.most is None else _bound(parameters, repeat.most)
    if most is not None and most < least:
        raise Mistake(f"No path has at least {least} hops and at most {most}.", repeat.at)
    return Bounds(repeat.at, least, most)


def _bound(parameters: Mapping[str, Any], bound: int | syntax.Parameter) -> int:
    if isinstance(bound, int):
        return bound
    value = parameter_value(parameters, bound)
    if isinstance(value, int) and not isinstance(value, bool) and 0 <= value < 10**MAX_DIGITS:
        return int(value)
    raise Mistake(NOT_A_BOUND, bound.at)
