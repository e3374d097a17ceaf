"""Whether a model fits in memory: its weights, inputs and peak, at one binding or at several."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from graphdb.display import format_bytes
from graphdb.errors import DumpError, Error, missing_extra
from graphdb.report import caveats
from graphdb.report.files import picture_format, write_whole
from graphdb.report.planner import PLANNER_FIGURES, planner_figures
from graphdb.report.subject import Subject
from graphdb.schema.views import TAKES_MEMORY
from graphdb.store.result import Result

MOST_BINDINGS = 1000
_LARGEST_SEARCHED = 2**32
_LARGEST_FIRST_SIZE = 2**12  # a model may need a least size, as a conv net does to survive its pooling

_BUDGET = re.compile(r"\s*([0-9]{1,20}(?:\.[0-9]{1,20})?)\s*([a-z]*)\s*", re.IGNORECASE)
_UNITS = {"": 1, "b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgtp", start=1)
    for suffix, base in (("b", 1000), ("ib", 1024))
}

# The most that the loops and branches within one step can hold: all their tensors at once. The peak has
# the memory of calls already.
_BODY_TENSORS = f"""
    WITH RECURSIVE nested AS (
        SELECT g.graph_id, g.owner_id, g.depth, n.graph_id AS owner_graph_id,
               n.kind IN ('If', 'Loop', 'Scan') AS is_loop_or_branch
        FROM graph g JOIN node n ON n.model_id = g.model_id AND n.node_id = g.owner_id
        WHERE g.model_id = $model AND n.kind <> 'Fusion'
    ), body (graph_id, step_id, is_left_out) AS (
        SELECT graph_id, owner_id, is_loop_or_branch FROM nested WHERE depth = 1
        UNION ALL
        SELECT g.graph_id, body.step_id, body.is_left_out OR g.is_loop_or_branch
        FROM nested g JOIN body ON g.owner_graph_id = body.graph_id
    )
    SELECT coalesce(sum(t.bytes), 0), count(*) - count(t.bytes) FROM tensor t JOIN body USING (graph_id)
    WHERE t.model_id = $model AND is_left_out AND {TAKES_MEMORY}
    GROUP BY step_id"""

# Opens the model at the sizes of these symbols.
ModelAt = Callable[[Mapping[str, int]], AbstractContextManager[Subject]]


class Footprint(NamedTuple):
    """A model at one binding. A figure that would be partial is None."""

    row: dict[str, Any]
    least_bytes: int  # all that is known
    most_bytes: int | None  # with the tensors inside bodies
    caveats: list[str]

    def fits(self, budget: int) -> bool | None:
        if self.least_bytes > budget:
            return False
        return True if self.most_bytes is not None and self.most_bytes <= budget else None


def fit(
    model_at: ModelAt, dims: Mapping[str, Sequence[int]], budget: int | None, largest: str | None
) -> Result:
    """A row for each combination of `dims`, with `largest` at the greatest size that fits `budget`."""
    if largest is not None and budget is None:
        raise Error("To find the largest size that fits, give a budget.")
    if largest in dims:
        raise Error(f"'{largest}' is the size to search for, so it cannot be given too.")
    if (count := prod(map(len, dims.values()))) > MOST_BINDINGS:
        raise Error(f"The sweep has {count:,} bindings, and the limit is {MOST_BINDINGS:,}.")

    def measure(sizes: Mapping[str, int]) -> Footprint:
        with model_at(sizes) as subject:
            return _footprint(subject)

    bindings = [dict(zip(dims, sizes, strict=True)) for sizes in product(*dims.values())]
    if largest is None or budget is None:
        return _as_result(_sweep(measure, bindings), budget)
    found = [_largest(measure, sizes, largest, budget) for sizes in bindings]
    if not any(footprint.fits(budget) for footprint in found):
        raise _none_fits(found[0], largest, budget)
    return _as_result(found, budget)


def parse_budget(budget: int | str) -> int:
    """Bytes, from a number of them or a text such as `8GiB` or `1.5 GB`."""
    match = _BUDGET.fullmatch(f"{budget:.0f}" if isinstance(budget, float) else str(budget))
    if match is None or match[2].lower() not in _UNITS:
        raise Error(f"A budget is a size such as 8GiB, 500MB or 1048576, not {budget!r}.")
    return int(Decimal(match[1]) * _UNITS[match[2].lower()])


def _footprint(subject: Subject) -> Footprint:
    model = subject.model
    peak = None if model["unsized_tensors"] else model["peak_bytes"]
    parts = {"weight_bytes": model["weight_bytes"], "input_bytes": model["input_bytes"], "peak_bytes": peak}
    resident = model["attrs"].get("resident_bytes")  # where weights cannot be told from inputs
    held = [model["weight_bytes"], model["input_bytes"]] if resident is None else [resident]
    known = sum(size or 0 for size in (*held, model["peak_bytes"]))
    total = None if None in (*held, peak) else known
    row = {
        "dims": model["attrs"].get("bound", {}),
        **parts,
        "total_bytes": total,
        "macs": None if model["uncosted_ops"] else model["macs"],
        **planner_figures(model["attrs"]),
    }
    bodies = subject.rows(_BODY_TENSORS)
    in_bodies = (
        None if any(unsized for _, unsized in bodies) else max((size for size, _ in bodies), default=0)
    )
    most = None if total is None or in_bodies is None else total + in_bodies
    remarks = caveats.about_footprint(subject) + subject.reading_caveats()
    if in_bodies != 0:
        bound = "of unknown size" if in_bodies is None else f"at most {format_bytes(in_bodies)}"
        remarks.append(f"The totals leave out the tensors inside loops and branches: {bound}.")
    return Footprint(row, known, most, remarks)


def _sweep(
    measure: Callable[[Mapping[str, int]], Footprint], bindings: Sequence[Mapping[str, int]]
) -> list[Footprint]:
    footprints = []
    for sizes in bindings:
        try:
            footprints.append(measure(sizes))
        except DumpError as error:
            if len(bindings) == 1:
                raise
            at = " ".join(f"{name}={size}" for name, size in sizes.items())
            raise DumpError(f"at {at}, {error.cause}", error.line, error.source) from None
    return footprints


def _largest(
    measure: Callable[[Mapping[str, int]], Footprint], others: Mapping[str, int], name: str, budget: int
) -> Footprint:
    """Double the size until it no longer fits or runs, then halve the gap.

    The sizes tried are multiples of ever smaller powers of two, so the search also finds the answer for a
    model that runs only at multiples of 16, say.
    """
    low, best = _smallest(lambda size: measure({**others, name: size}))
    high: int | None = None
    stopped_by: DumpError | Footprint | None = None
    while best.fits(budget) and (high is None or high - low > 1):
        size = low * 2 if high is None else (low + high) // 2
        if size > _LARGEST_SEARCHED:
            raise Error(f"The model still fits at {name}={low:,}: its memory does not depend on '{name}'.")
        try:
            tried = measure({**others, name: size})
        except DumpError as error:
            high, stopped_by = size, error
            continue
        if tried.fits(budget):
            low, best = size, tried
        else:
            high, stopped_by = size, tried
    if isinstance(stopped_by, DumpError):
        best.caveats.append(f"The model does not run at {name}={high}: {stopped_by.cause.rstrip('.')}.")
    elif stopped_by is not None and stopped_by.fits(budget) is None:
        best.caveats.append(f"It cannot be told whether {name}={high} fits too.")
    return best


def _smallest(measure: Callable[[int], Footprint]) -> tuple[int, Footprint]:
    """The least power of two at which the model runs. If there is none, the failure at 1 is raised."""
    failures = []
    for power in range(_LARGEST_FIRST_SIZE.bit_length()):
        try:
            return 2**power, measure(2**power)
        except DumpError as error:
            failures.append(error)
    raise failures[0]


def _none_fits(smallest: Footprint, name: str, budget: int) -> Error:
    at = f"{name}={smallest.row['dims'].get(name)}"
    if smallest.fits(budget) is None:
        return Error("\n".join([f"It cannot be told whether the model fits at {at}.", *smallest.caveats]))
    needed = format_bytes(smallest.least_bytes)
    return Error(f"No size fits in {format_bytes(budget)}: at {at} the model needs at least {needed}.")


def _as_result(footprints: Sequence[Footprint], budget: int | None) -> Result:
    rows = [f.row if budget is None else f.row | {"fits": f.fits(budget)} for f in footprints]
    columns = sorted(rows[0], key=lambda column: column in PLANNER_FIGURES)
    result = Result(
        columns,
        (tuple(row.get(column) for column in columns) for row in rows),
        (column for column in columns if column.endswith("bytes") or column in PLANNER_FIGURES),
    )
    result.warnings += dict.fromkeys(caveat for footprint in footprints for caveat in footprint.caveats)
    return result


def plot(name: str, result: Result, budget: int | None, path: Path) -> None:
    rows = [dict(zip(result.columns, row, strict=True)) for row in result]
    if any(row["total_bytes"] is None for row in rows):
        raise Error("\n".join([f"There is no total to plot for {name}.", *result.warnings]))
    try:
        from graphdb.report.fit_plot import render
    except ImportError:
        raise missing_extra("viz", "Plotting") from None
    write_whole(path, render(name, rows, budget, picture_format(path, ("svg", "png"))))
