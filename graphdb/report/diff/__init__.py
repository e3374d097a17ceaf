"""What was added, removed or changed between two models, with nodes matched by structure."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphdb.analysis.vocabulary import Vocabulary
from graphdb.display import counted
from graphdb.report.diff.changes import Change, Changes, changes_of
from graphdb.report.diff.items import items_of
from graphdb.report.diff.matching import NAMES, STRUCTURE, matchings
from graphdb.report.diff.modules import cut_out
from graphdb.report.diff.patterns import Pattern, repeated
from graphdb.report.diff.times import about_times, node_times, time_changes
from graphdb.report.diff.vertices import prepare
from graphdb.report.graph import Node, load_nodes
from graphdb.report.subject import Subject
from graphdb.store.notebook import report_html
from graphdb.store.result import Result

_COLUMNS = ("change", "kind", "before", "after", "what", "detail")
_CHANGES = ("added", "removed", "changed")
_TOTALS = ("steps", "parameters", "macs", "peak_bytes")
_LEFT_OUT = {"macs": ("uncosted_ops", "op", "cost"), "peak_bytes": ("unsized_tensors", "tensor", "size")}


@dataclass(frozen=True)
class Diff:
    """The answer of `Database.diff`. It is true if the models differ."""

    before: str
    after: str
    rows: Result
    """change, kind, before, after, what, detail: a row for each node that was added, removed or changed."""
    summary: Result
    """kind, added, removed, changed: the rows counted."""
    totals: Result
    """total, before, after, change: steps, parameters, macs, peak_bytes, and time_us where it was measured.
    Partial totals have no change, and modules no peak."""
    caveats: list[str]
    """What could not be compared."""
    patterns: Result
    """times, before, after, detail, example: changes that repeat, with the kinds that went and came."""
    times: Result
    """kind, before, after, before_us, after_us, change_us: each measured op, if both sides have a profile."""
    node_ids: list[tuple[int | None, int | None]]
    """For each of `rows`, the node's id before and after."""

    def __bool__(self) -> bool:
        return bool(self.rows)

    def _repr_html_(self) -> str:
        facts = {"Before": self.before, "After": self.after}
        tables = {name: getattr(self, name) for name in ("summary", "totals", "patterns", "rows", "times")}
        return report_html("Differences" if self else "No differences", facts, self.caveats, tables)


def diff(
    old: Subject,
    new: Subject,
    vocabulary_of: Callable[[str], Path | None],
    scopes: tuple[str, str] | None = None,
) -> Diff:
    """`vocabulary_of` gives the vocabulary file of a format, which knows the defaults of its ops."""
    same_format = old.model["format"] == new.model["format"]
    nodes = [load_nodes(old), load_nodes(new)]
    times = [node_times(old), node_times(new)]
    totals = list(_TOTALS)
    if scopes:
        old, nodes[0] = cut_out(old, nodes[0], scopes[0])
        new, nodes[1] = cut_out(new, nodes[1], scopes[1])
        totals.remove("peak_bytes")
        old, new = (_with_time_of(*side) for side in zip((old, new), nodes, times, strict=True))
    if any(side.model["time_us"] is not None for side in (old, new)):
        totals.append("time_us")
    caveats = [*_uncompared(old, nodes[0]), *_uncompared(new, nodes[1]), *about_times([old, new])]
    if not same_format:
        caveats.insert(
            0,
            f"The formats differ ({old.model['format']}, {new.model['format']}), so ops are compared by "
            "kind, and inputs, outputs and weights are not listed.",
        )
    vocabulary = Vocabulary(vocabulary_of(old.model["format"]))
    sides, partner, rows = compare(*nodes, same_format=same_format, vocabulary=vocabulary)
    return Diff(
        before=old.model.get("title", old.model["name"]),
        after=new.model.get("title", new.model["name"]),
        rows=Result(_COLUMNS, (row[: len(_COLUMNS)] for row in rows)),
        summary=_summary(rows),
        totals=Result(["total", "before", "after", "change"], (_total(key, old, new) for key in totals)),
        caveats=list(dict.fromkeys(caveats)),
        patterns=Result(Pattern._fields, map(tuple, repeated(sides, rows, partner))),
        times=time_changes(sides, times, partner),
        node_ids=[
            (row.old.node.id if row.old else None, row.new.node.id if row.new else None) for row in rows
        ],
    )


def compare(
    before: Sequence[Node], after: Sequence[Node], *, same_format: bool, vocabulary: Vocabulary
) -> Changes:
    """Match by structure, and then by names if most are shared. The shorter answer wins; on a tie, names."""
    old, new = (items_of(nodes, same_format=same_format, vocabulary=vocabulary) for nodes in (before, after))
    sides = prepare(old, new)
    shared_names = {v.item.node.name for v in sides[0]} & {v.item.node.name for v in sides[1]}
    answers: list[Changes] = []
    for anchors in (STRUCTURE, NAMES):
        for partner in matchings(*sides, anchors):
            answers.insert(0, changes_of(old, new, {a.item: b.item for a, b in partner.items()}, same_format))
        if not answers[0].rows or len(shared_names) * 2 < min(map(len, sides)):
            break
    return min(answers, key=lambda answer: len(answer.rows))


def _with_time_of(subject: Subject, nodes: Sequence[Node], times: dict[int, float]) -> Subject:
    """The subject of a module, with the time of its ops. That of a measured owner includes its body's."""
    within = {inner for node in nodes if node.id in times for body in node.bodies for inner in body}
    own = [
        times[node.id] for node in nodes if node.id in times and node.step is not None and node not in within
    ]
    return subject._replace(model=subject.model | {"time_us": sum(own) if own else None})


def _total(key: str, old: Subject, new: Subject) -> tuple[str, float | None, float | None, float | None]:
    before, after = old.model[key], new.model[key]
    is_partial = key in _LEFT_OUT and any(side.model[_LEFT_OUT[key][0]] for side in (old, new))
    return key, before, after, None if is_partial or None in (before, after) else after - before


def _summary(rows: Sequence[Change]) -> Result:
    counts = Counter((row.kind, row.change) for row in rows)
    kinds = Counter(sorted(row.kind for row in rows)).most_common()
    return Result(["kind", *_CHANGES], ((kind, *(counts[kind, c] for c in _CHANGES)) for kind, _ in kinds))


def _uncompared(subject: Subject, nodes: Sequence[Node]) -> list[str]:
    model, caveats = subject.model, subject.reading_caveats()
    results = [tensor for node in nodes if node.step is not None for tensor in node.results]
    if shapeless := sum(tensor.shape is None and tensor.bytes is None for tensor in results):
        caveats.append(
            f"{model['name']} gives no shape for {shapeless:,} of {counted(len(results), 'result')}, "
            "so a change in those goes unseen."
        )
    for total, (column, noun, unknown) in _LEFT_OUT.items():
        if model[total] is not None and model[column]:
            caveats.append(
                f"In {model['name']}, {total} leaves out {counted(model[column], noun)} of unknown {unknown}."
            )
    return caveats
