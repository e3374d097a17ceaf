"""Which operand each arrow into an op is.

torchviz draws the operands in order, but leaves out those that need no gradient. So an arrow's place
tells its port only if all are drawn, or if the parameters among them fit in just one way.
"""

import re
import tomllib
from functools import cache, lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

_LONGEST_NAME = 100  # bounds the backtracking of the patterns in operands.toml
_SUFFIX = re.compile(r"Backward[0-9]*\Z")


class Operand(NamedTuple):
    names: tuple[str, ...]  # under which PyTorch saves it
    ranks: range | None = None  # of the parameters that usually stand here; None if data does


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=1024)
def _row(op: str) -> dict[str, Any]:
    name = _SUFFIX.sub("", op[:_LONGEST_NAME])
    return next(
        (row for row in _table()["signatures"] if re.fullmatch("|".join(row["ops"].split()), name)), {}
    )


@lru_cache(maxsize=1024)
def signature(op: str) -> tuple[Operand, ...]:
    """The op's operands, or none if it is not known."""
    row = _row(op)
    ranks = {name: range(least, greatest + 1) for name, (least, greatest) in row.get("ranks", {}).items()}
    return tuple(
        Operand(tuple(names.split("|")), ranks.get(names)) for names in row.get("operands", "").split()
    )


def keeps_shape(op: str) -> bool:
    """Whether the result has the shape of the first operand."""
    return bool(_row(op).get("keeps_shape"))


@lru_cache(maxsize=1024)
def has_several_results(op: str) -> bool:
    return any(word in op for word in _table()["several_results"].split())


@lru_cache(maxsize=1024)
def ports(op: str, ranks: tuple[int | None, ...]) -> tuple[int | None, ...]:
    """The port of each arrow, given for each the rank of the parameter that it brings, if it does."""
    operands = signature(op)
    placings = list(combinations(range(len(operands)), len(ranks)))
    if len(placings) > 1:
        placings = [
            placing
            for placing in placings
            if all(
                rank is None or rank in (operands[port].ranks or ())
                for port, rank in zip(placing, ranks, strict=True)
            )
        ]
    if not placings:
        return (None,) * len(ranks)
    return tuple(places[0] if len(set(places)) == 1 else None for places in zip(*placings, strict=True))
