"""From what a statement reads to one line for each figure that it could not see in full.

A figure that every model has costs one remembered lookup. Otherwise a probe, which is the statement's own
joins and filters without those on figures, finds the models in which it meets a row that lacks the figure.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from graphdb.completeness.figures import TIMES, Figure
from graphdb.display import counted, printable
from graphdb.store.execution import Deadline
from graphdb.store.memo import Lookups, among

# For all probes of a statement. Without its filters on figures, a quick statement can be a slow one.
# They are seconds of CPU time, so that a gate gives the same answer on a busy machine.
PROBE_SECONDS = 10.0
_NAMES_SHOWN = 2

_DYNAMIC = """SELECT DISTINCT model_id
    FROM tensor JOIN graph USING (model_id, graph_id) JOIN graphdb_origin USING (model_id)
    WHERE {} AND depth = 0 AND role = 'input' AND elements IS NULL
      AND (bindable IS NOT NULL OR (analysis_version IS NULL AND shape IS NOT NULL))"""
_STORED_UNDER_0001 = "SELECT 1 FROM graphdb_origin WHERE {} AND analysis_version IS NULL LIMIT 1"
_UNKNOWN_OPS = "SELECT DISTINCT model_id FROM node WHERE {} AND kind = 'Other'"
# By the query for the models that it may help.
_REMEDIES = {
    _DYNAMIC: "give dynamic sizes with --dim or --shape",
    _UNKNOWN_OPS: "describe the ops of `graphdb run unknown-ops` with `ingest --vocabulary`",
}


class Probe(NamedTuple):
    """A query for the ids of the models in which a statement meets a row with a gap."""

    sql: str
    values: Mapping[str, Any]


class Reading(NamedTuple):
    """A statement reads `column` in rows of `models`, or of any model for None.

    `probe` gets the models that may lack the figure. It gives None if the rows cannot be told.
    """

    column: str
    figure: Figure
    models: frozenset[int] | None
    probe: Callable[[frozenset[int]], Probe | None]


def suspects(lookups: Lookups, figure: Figure, models: frozenset[int] | None) -> frozenset[int]:
    """Those of `models` that may lack a figure somewhere."""
    sql = f"SELECT DISTINCT model_id FROM {figure.table} WHERE ({figure.suspect}) AND {among(models)}"
    return frozenset(model_id for (model_id,) in lookups.rows(sql))


def warnings_for(lookups: Lookups, readings: Iterable[Reading], timeout: float | None) -> list[str]:
    deadline = Deadline(timeout, PROBE_SECONDS)
    columns: dict[Figure, set[str]] = defaultdict(set)
    lacking: dict[Figure, frozenset[int]] = defaultdict(frozenset)
    for reading in readings:
        models = suspects(lookups, reading.figure, reading.models)
        if reading.column in columns[reading.figure]:
            models -= lacking[reading.figure]
        if models and (found := _probed(lookups, reading, models, deadline)):
            columns[reading.figure].add(reading.column)
            lacking[reading.figure] |= found
    lines = _time_lines(lookups, lacking.pop(TIMES, frozenset()))
    lines += [_line(lookups, figure, columns[figure], models) for figure, models in lacking.items() if models]
    return sorted(lines)


def _probed(lookups: Lookups, reading: Reading, models: frozenset[int], deadline: Deadline) -> frozenset[int]:
    """Those of `models` that the probe finds. If it fails or takes too long, all stay in doubt."""
    probe = reading.probe(models) if deadline.seconds_left() > 0 else None
    rows = lookups.attempt(probe.sql, probe.values, deadline) if probe else None
    return models if rows is None else models & {model_id for (model_id,) in rows}


def _line(lookups: Lookups, figure: Figure, columns: set[str], models: frozenset[int]) -> str:
    subject = " and ".join(sorted(columns)) + (" are" if len(columns) > 1 else " is")
    return f"{subject} {figure.state} in {_named(lookups, models)}: {_remedy(lookups, figure, models)}"


def _time_lines(lookups: Lookups, models: frozenset[int]) -> list[str]:
    """Of the `models` whose times a statement reads, some may well lack a profile, but not all."""
    if not models:
        return []
    profiled = lookups.rows(
        f"SELECT model_id, unmatched_time_us FROM model WHERE time_us IS NOT NULL AND {among(models)}"
    )
    if not profiled:
        return [f"time_us is unknown in {_named(lookups, models)}: add a profile with `ingest --profile`"]
    if partial := frozenset(model_id for model_id, unmatched in profiled if unmatched):
        cause = (
            "some time matches no node. See unmatched_time_us, or `ingest --profile` with the model that ran"
        )
        return [f"time_us is partial in {_named(lookups, partial)}: {cause}"]
    return []


def _named(lookups: Lookups, models: frozenset[int]) -> str:
    first = lookups.rows(f"SELECT name FROM model WHERE {among(models)} ORDER BY name LIMIT {_NAMES_SHOWN}")
    names = [printable(name) for (name,) in first]
    if len(models) > len(names):
        names.append("...")
    return f"{counted(len(models), 'model')} ({', '.join(names)})"


def _remedy(lookups: Lookups, figure: Figure, models: frozenset[int]) -> str:
    if figure.since_0002 and lookups.rows(_STORED_UNDER_0001.format(among(models))):
        return "ingest the files again"
    if not figure.depends_on_inputs:
        return "ingest a dump that states its weights"
    remedies, helped = [], frozenset[int]()
    for sql, remedy in _REMEDIES.items():
        if found := {model_id for (model_id,) in lookups.rows(sql.format(among(models)))}:
            remedies.append(remedy)
            helped |= found
    in_place, another_dump = ", and ".join(remedies), "ingest a dump that states every shape and type"
    if helped == models:
        return in_place
    return f"{in_place} in {_named(lookups, helped)}; in the rest, {another_dump}" if helped else another_dump
