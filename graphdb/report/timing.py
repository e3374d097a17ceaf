"""Where a model's time goes: by op, kind and module, beside the work that each op does."""

import os
from dataclasses import dataclass
from pathlib import Path

from graphdb.display import counted, format_time
from graphdb.errors import Error, did_you_mean, missing_extra
from graphdb.report.files import picture_format, write_whole
from graphdb.report.inputs import options_to_add
from graphdb.report.subject import ABOUT_A_STORED_PROFILE, Subject
from graphdb.store.notebook import report_html
from graphdb.store.result import Result

# An op moves the bytes of its operands and results, and a view none. A lookup or slice reads no more than it
# writes, and Shape reads nothing. A loop's time has that of its body in it, so only the rest is its own.
# In a loop the time is that of all turns, so the work of one turn would not go with it.
_TIMED = """
    WITH RECURSIVE measured AS (
        SELECT node_id, time_us FROM measurement
        WHERE model_id = $model AND profile_id = $profile AND node_id IS NOT NULL
    ), in_bodies AS (
        SELECT g.owner_id AS node_id, sum(m.time_us) AS time_us
        FROM measured m JOIN node n USING (node_id) JOIN graph g USING (graph_id)
        WHERE n.model_id = $model AND g.model_id = $model GROUP BY ALL
    ), looped (graph_id, has_all_macs) AS (
        SELECT g.graph_id, owner.macs IS NOT NULL FROM graph g JOIN node owner ON owner.node_id = g.owner_id
        WHERE g.model_id = $model AND owner.model_id = $model AND owner.kind IN ('Loop', 'Scan')
        UNION
        SELECT g.graph_id, l.has_all_macs FROM looped l JOIN node owner USING (graph_id)
        JOIN graph g ON g.owner_id = owner.node_id WHERE g.model_id = $model AND owner.model_id = $model
    ), touched AS (
        SELECT DISTINCT f.dst_id AS node_id, t.tensor_id, t.bytes, false AS is_result, false AS is_alias
        FROM flow f JOIN tensor t USING (model_id, tensor_id)
        WHERE model_id = $model AND f.dst_port IS NOT NULL
        UNION ALL
        SELECT node_id, tensor_id, bytes, true, alias_of IS NOT NULL FROM tensor
        WHERE model_id = $model AND role <> 'workspace'
    ), moved AS (
        SELECT node_id, CASE WHEN count(bytes) = count(*) THEN sum(bytes) END AS bytes,
               CASE WHEN bool_and(bytes IS NOT NULL) FILTER (is_result)
                    THEN sum(bytes) FILTER (is_result) END AS written,
               bool_and(is_alias) FILTER (is_result) AS is_alias
        FROM touched GROUP BY node_id
    ), timed AS (
        SELECT n.node_id, n.name, n.kind, n.scope_id,
               CASE WHEN n.macs = 0 OR n.graph_id NOT IN (SELECT graph_id FROM looped WHERE NOT has_all_macs)
                    THEN n.macs END AS macs,
               greatest(m.time_us - coalesce(b.time_us, 0), 0) AS time_us,
               CASE WHEN v.is_alias AND (n.attrs -> 'in_place') IS NULL THEN 0
                    WHEN n.graph_id IN (SELECT graph_id FROM looped) THEN NULL
                    WHEN n.kind = 'Shape' THEN v.written
                    WHEN n.kind IN ('Gather', 'Slice') AND v.bytes > 2 * v.written THEN 2 * v.written
                    ELSE v.bytes END AS moved_bytes
        FROM measured m JOIN node n USING (node_id) LEFT JOIN in_bodies b USING (node_id)
        LEFT JOIN moved v USING (node_id) WHERE n.model_id = $model
    )"""
_SUMS = """count(*) AS ops, sum(time_us) AS time_us, sum(time_us) / nullif($total, 0) AS share,
    CASE WHEN count(macs) = count(*) THEN sum(macs) END AS macs,
    CASE WHEN count(moved_bytes) = count(*) THEN sum(moved_bytes) END AS moved_bytes"""
_NOTES = "SELECT code, message FROM note WHERE model_id = $model ORDER BY code DESC"
_TIMED_IN_LOOPS = """
    SELECT 1 FROM measurement m JOIN node n USING (model_id, node_id) JOIN graph g USING (model_id, graph_id)
    JOIN node owner ON owner.model_id = g.model_id AND owner.node_id = g.owner_id
    WHERE m.model_id = $model AND m.profile_id = $profile AND owner.kind IN ('Loop', 'Scan') LIMIT 1"""
_UNTIMED_LAYERS = """
    SELECT count(*) FROM node JOIN graph USING (model_id, graph_id)
    ANTI JOIN (FROM measurement WHERE model_id = $model AND profile_id = $profile) USING (node_id)
    WHERE model_id = $model AND depth = 0 AND macs > 0"""


@dataclass(frozen=True)
class Timing:
    """The answer of `Database.time`. Times are in microseconds, and shares are of `time_us`."""

    model: str
    profile: str
    profiles: list[str]
    """The names of all the model's profiles, the latest last."""
    runs: int | None
    time_us: float
    """The sum of the profile's measurements, each the median over the runs."""
    unmatched_time_us: float
    caveats: list[str]
    ops: Result
    """name, kind, scope, time_us, share, macs, moved_bytes: the slowest first."""
    kinds: Result
    """kind, ops, time_us, share, macs, moved_bytes."""
    modules: Result
    """scope, depth, ops, time_us, share, macs, moved_bytes: each with the modules in it."""
    unmatched: Result
    """name, op, time_us, share: the kernels that no node could be given."""

    def _repr_html_(self) -> str:
        facts = {
            "Profile": self.profile,
            "Runs": self.runs,
            "Time": format_time(self.time_us),
            "Unmatched": format_time(self.unmatched_time_us),
        }
        tables = {"ops": self.ops, "kinds": self.kinds, "modules": self.modules, "unmatched": self.unmatched}
        return report_html(f"Time of {self.model}", facts, self.caveats, tables)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the time by kind, and each op's time against its work, to an .svg or .png file."""
        file_format = picture_format(Path(path), ("svg", "png"))
        if not any(row[3] for row in self.ops):
            raise Error(f"There is nothing to plot for {self.model}: no op has a time.")
        try:
            from graphdb.report.timing_plot import render

            content = render(self, file_format)
        except ImportError:
            raise missing_extra("viz", "Plotting") from None
        write_whole(Path(path), content)


def timing(subject: Subject, name: str | None) -> Timing:
    """From the profile of that name, or the latest."""
    model = subject.model["name"]
    listed = "SELECT name, profile_id, runs, time_us, unmatched_time_us FROM profile WHERE model_id = $model"
    profiles = {row[0]: row[1:] for row in subject.rows(f"{listed} ORDER BY profile_id")}
    if not profiles:
        if unused := dict(subject.rows(_NOTES)).get("unused-profile"):
            raise Error(f"{model} has no profile, since the one beside it was not taken: {unused}")
        raise Error(f"{model} has no profile. Attach one with: graphdb ingest FILE --profile PROFILE")
    chosen = list(profiles)[-1] if name is None else name
    if chosen not in profiles:
        advice = did_you_mean(chosen, profiles) or f" It has: {', '.join(profiles)}."
        raise Error(f"{model} has no profile '{chosen}'.{advice} To attach a file, use `graphdb ingest`.")
    profile_id, runs, total, unmatched = profiles[chosen]

    def table(sql: str) -> Result:
        return subject.result(sql, profile=profile_id, total=total)

    return Timing(
        model=model,
        profile=chosen,
        profiles=list(profiles),
        runs=runs,
        time_us=total,
        unmatched_time_us=unmatched,
        caveats=_caveats(subject, chosen, profile_id),
        ops=table(
            f"""{_TIMED} SELECT t.name, kind, s.path AS scope, time_us, time_us / nullif($total, 0) AS share,
                   macs, moved_bytes
            FROM timed t LEFT JOIN scope s USING (scope_id) ORDER BY time_us DESC, node_id"""
        ),
        kinds=table(f"{_TIMED} SELECT kind, {_SUMS} FROM timed GROUP BY kind ORDER BY time_us DESC, kind"),
        modules=table(
            f"""{_TIMED}, around (scope_id, outer_id) AS (
                SELECT scope_id, scope_id FROM scope WHERE model_id = $model
                UNION ALL
                SELECT a.scope_id, s.parent_id FROM around a JOIN scope s ON s.scope_id = a.outer_id
                WHERE s.model_id = $model AND s.parent_id IS NOT NULL
            )
            SELECT s.path AS scope, coalesce(s.depth, 0) AS depth, {_SUMS}
            FROM timed LEFT JOIN around a USING (scope_id) LEFT JOIN scope s ON s.scope_id = a.outer_id
            GROUP BY s.path, s.depth ORDER BY time_us DESC, s.path"""
        ),
        unmatched=table(
            """SELECT name, op, time_us, time_us / nullif($total, 0) AS share FROM measurement
            WHERE model_id = $model AND profile_id = $profile AND node_id IS NULL
            ORDER BY time_us DESC, name"""
        ),
    )


def _caveats(subject: Subject, profile: str, profile_id: int) -> list[str]:
    notes = {
        code: f"{message[0].upper()}{message[1:]}."
        for code, message in subject.rows(_NOTES)
        if code in ABOUT_A_STORED_PROFILE and f" {profile} " in message
    }
    caveats = list(notes.values())
    if "mixed-sizes" not in notes and (options := options_to_add(subject)):
        caveats.append(f"For MACs and bytes, read the dump with the sizes of the run: {options}")
    if subject.rows(_TIMED_IN_LOOPS, profile=profile_id):
        caveats.append(
            "An op in a loop has the time of all its turns. So it has no bytes here, "
            "and MACs only if the number of turns is known."
        )
    [(untimed,)] = subject.rows(_UNTIMED_LAYERS, profile=profile_id)
    if untimed and "unmatched-time" not in notes:
        caveats.append(
            f"The profile has no time for {counted(untimed, 'op')} with MACs. "
            "Unless a runtime fused or removed them, the total is only a part."
        )
    return caveats
