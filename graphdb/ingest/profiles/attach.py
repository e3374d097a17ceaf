"""A model's profiles as rows, with the note that says how much of the time was matched."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphdb.analysis.objects import Analysis
from graphdb.ingest.profiles.matching import (
    Matching,
    OtherModel,
    has_varying_inputs,
    known_inputs,
    match,
    unmatched,
)
from graphdb.ingest.profiles.profile import Profile
from graphdb.ingest.rows import Columns
from graphdb.schema.tables import KEPT_PROFILE, MEASUREMENT, PROFILE

ENGINE_LAYERS = "Ingest the engine's layers, which --exportLayerInfo writes in the same run of trtexec"
_HOW_TO_MATCH_MORE = {
    "onnxruntime": "The runtime ran an optimized graph. Save that with SessionOptions."
    "optimized_model_filepath and ingest it with this profile, or profile with ORT_DISABLE_ALL",
    "torch": "The trace has ops outside the model's runs. Profile nothing but exported.module()(x)",
    "tensorrt": ENGINE_LAYERS,
    "openvino": "The runtime fused or added layers. Ingest the execution graph itself",
    "csv": "A name must be that of exactly one node",
}


class Times(NamedTuple):
    totals: dict[str, float]  # columns of `model`
    by_node: list[float | None]
    tables: dict[str, Columns]


def attach(analysis: Analysis, profiles: Sequence[Profile], *, stored: Sequence[Profile]) -> Times:
    """Match each of `profiles`, of which the last is the latest. `stored` are kept for the next reading."""
    rows: dict[str, list[dict[str, Any]]] = {PROFILE.name: [], MEASUREMENT.name: [], KEPT_PROFILE.name: []}
    times = Times({}, [None] * len(analysis.ops), {})
    for profile_id, profile in enumerate(profiles):
        is_latest = profile_id == len(profiles) - 1
        matching, totals = _matched(analysis, profile, is_latest)
        described = {"name": profile.name, "source": profile.source, "profiler": profile.timings.profiler}
        own = {"profile_id": profile_id, "runs": matching.runs, "latest": is_latest}
        rows[PROFILE.name].append(described | own | totals)
        for kernel, op, _ in matching.measurements:
            measured = {"name": kernel.name, "op": kernel.op, "time_us": kernel.time_us}
            rows[MEASUREMENT.name].append(measured | {"profile_id": profile_id, "node_id": op and op.id})
            if op and is_latest:
                times.by_node[op.id] = kernel.time_us
        if is_latest and not matching.is_stale:
            times.totals.update(totals)
    for position, profile in enumerate(stored):
        rows[KEPT_PROFILE.name].append(
            {"position": position, "digest": profile.digest, "form": profile.to_bytes()}
        )
    for table, of_table in rows.items():
        if of_table:
            columns = {column: [row[column] for row in of_table] for column in of_table[0]}
            times.tables[table] = columns | {"model_id": [0] * len(of_table)}
    return times


def _matched(analysis: Analysis, profile: Profile, is_latest: bool) -> tuple[Matching, dict[str, float]]:
    """A profile that the model has outgrown keeps its measurements, with no nodes."""
    model = analysis.model
    note = model.warn if is_latest else model.inform
    try:
        _check_inputs(analysis, profile)
        matching = match(analysis, profile.timings)
    except OtherModel as reason:
        note(
            None, "stale-profile", f"the profile {profile.name} does not fit the model as it is now: {reason}"
        )
        matching = unmatched(profile.timings)
        return matching, _totals(matching)
    if has_varying_inputs(matching):
        mixed = (
            f"the runs in {profile.name} had inputs of several sizes, and each time is a median over them all"
        )
        note(None, "mixed-sizes", f"{mixed}. Profile one size at a time")
    totals = _totals(matching)
    if totals["unmatched_time_us"]:
        share = int(1000 * (1 - totals["unmatched_time_us"] / totals["time_us"])) / 10
        advice = _HOW_TO_MATCH_MORE[profile.timings.profiler]
        note(None, "unmatched-time", f"{share}% of the time in {profile.name} was matched to nodes. {advice}")
    else:
        model.inform(None, "matched-time", f"100% of the time in {profile.name} was matched to nodes")
    return matching, totals


def _check_inputs(analysis: Analysis, profile: Profile) -> None:
    """A profile that tells no shapes would otherwise pass for one of any size."""
    for name, shape in known_inputs(analysis).items():
        if list(measured := profile.inputs.get(name, shape)) != shape:
            raise OtherModel(f"it was attached when {name} was {measured}, which is {shape} here")


def _totals(matching: Matching) -> dict[str, float]:
    outer = [found for found in matching.measurements if not found.is_inner]
    return {
        "time_us": sum(found.kernel.time_us for found in outer),
        "unmatched_time_us": sum(found.kernel.time_us for found in outer if not found.op),
    }
