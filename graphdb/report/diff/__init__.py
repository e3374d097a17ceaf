"""What was added, removed or changed between two models, with nodes matched by structure."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphdb.analysis.vocabulary import Vocabulary
from graphdb.display import counted
from graphdb.report.diff.changes import Change, rows_of
from graphdb.report.diff.items import FindOp, items_of
from graphdb.report.diff.matching import NAMES, STRUCTURE, matchings
from graphdb.report.diff.vertices import prepare
from graphdb.report.graph import Node, load_nodes
from graphdb.report.subject import Subject
from graphdb.store.result import Result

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
    """total, before, after, change: steps, parameters, macs and peak_bytes. Partial totals have no change."""
    caveats: list[str]
    """What could not be compared."""

    def __bool__(self) -> bool:
        return bool(self.rows)


def diff(old: Subject, new: Subject, vocabulary_of: Callable[[str], Path | None]) -> Diff:
    """`vocabulary_of` gives the vocabulary file of a format, which knows the defaults of its ops."""
    same_format = old.model["format"] == new.model["format"]
    nodes = load_nodes(old), load_nodes(new)
    caveats = [*_uncompared(old, nodes[0]), *_uncompared(new, nodes[1])]
    if not same_format:
        caveats.insert(
            0,
            f"The formats differ ({old.model['format']}, {new.model['format']}), so ops are compared by "
            "kind, and inputs, outputs and weights are not listed.",
        )
    find_op = Vocabulary(vocabulary_of(old.model["format"])).finder(None)
    rows = compare(*nodes, same_format=same_format, find_op=find_op)
    return Diff(
        before=old.model["name"],
        after=new.model["name"],
        rows=Result(Change._fields, map(tuple, rows)),
        summary=_summary(rows),
        totals=Result(["total", "before", "after", "change"], (_total(key, old, new) for key in _TOTALS)),
        caveats=list(dict.fromkeys(caveats)),
    )


def compare(
    before: Sequence[Node], after: Sequence[Node], *, same_format: bool, find_op: FindOp | None = None
) -> list[Change]:
    """Match by structure, and then by names if most are shared. The shorter answer wins; on a tie, names."""
    old, new = (items_of(nodes, same_format=same_format, find_op=find_op) for nodes in (before, after))
    sides = prepare(old, new)
    shared_names = {v.item.node.name for v in sides[0]} & {v.item.node.name for v in sides[1]}
    answers: list[list[Change]] = []
    for anchors in (STRUCTURE, NAMES):
        for partner in matchings(*sides, anchors):
            answers.insert(0, rows_of(old, new, {a.item: b.item for a, b in partner.items()}, same_format))
        if not answers[0] or len(shared_names) * 2 < min(map(len, sides)):
            break
    return min(answers, key=len)


def _total(key: str, old: Subject, new: Subject) -> tuple[str, int | None, int | None, int | None]:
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
