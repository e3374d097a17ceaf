"""What changed between two models, as rows and as marks in their pictures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from graphdb import Diff
from graphdb.ui.api.models import for_the_page
from graphdb.ui.api.paging import Count, paged
from graphdb.ui.api.pictures import laid_out, revealed
from graphdb.ui.visit import Model, Record, Sizes, Visit, as_records, remembered

_NO_NODES = {"before": None, "after": None}
_LEFT_OUT = {"macs": "uncosted_ops", "peak_bytes": "unsized_tensors"}


@remembered(4)
def _compared(visit: Visit, before: str, after: str) -> Record:
    """Every row of the three lists has `nodes`: for each side, the node that a click on it finds."""
    report = visit.db.diff(before, after)
    sides = {"before": visit.model(before), "after": visit.model(after)}
    changes = as_records(report.rows)
    for row, ids in zip(changes, report.node_ids, strict=True):
        row["nodes"] = {
            side: None if id_ is None else id_ - model.first_node
            for (side, model), id_ in zip(sides.items(), ids, strict=True)
        }
    gaps = f"SELECT {', '.join(f'{count} > 0 AS {total}' for total, count in _LEFT_OUT.items())} FROM model"
    partial = [model.records(f"{gaps} WHERE model_id = $model")[0] for model in sides.values()]
    totals = [
        row | {"partial": [bool(side.get(row["total"])) for side in partial]}
        for row in as_records(report.totals)
    ]
    totals.insert(2, _weight_bytes(*sides.values()))
    counts = Counter(added=0, removed=0, changed=0)
    counts.update(row["change"] for row in changes)
    lists = {"changes": changes, "patterns": _patterns(report, changes), "times": _times(report, sides)}
    return {"lists": lists, "counts": counts, "totals": totals, "caveats": for_the_page(report.caveats)}


def _weight_bytes(*sides: Model) -> Record:
    sql = "SELECT weight_bytes FROM model WHERE model_id = $model"
    before, after = (side.records(sql)[0]["weight_bytes"] for side in sides)
    change = None if before is None or after is None else after - before
    return {"total": "weight_bytes", "before": before, "after": after, "change": change, "partial": []}


def _patterns(report: Diff, changes: list[Record]) -> list[Record]:
    """A pattern's example is a node of the later model, unless nothing came in its place."""
    named = {(side, row[side]): row["nodes"] for row in reversed(changes) for side in _NO_NODES if row[side]}
    return [
        row | {"nodes": named.get(("after" if row["after"] else "before", row["example"]), _NO_NODES)}
        for row in as_records(report.patterns)
    ]


def _times(report: Diff, sides: Mapping[str, Model]) -> list[Record]:
    rows: list[Record] = [row | {"nodes": {}} for row in as_records(report.times)]
    for side, model in sides.items() if rows else ():
        ops = model.records(
            "SELECT name, time_us, node_id FROM node WHERE model_id = $model AND step NOTNULL"
        )
        nodes = {(op["name"], op["time_us"]): op["node_id"] - model.first_node for op in ops if op["name"]}
        for row in rows:
            row["nodes"][side] = nodes.get((row[side], row[f"{side}_us"]))
    return rows


def diff(
    visit: Visit,
    before: str,
    after: str,
    sizes: Sizes | None = None,
    listing: Literal["changes", "patterns", "times"] = "changes",
    page: Count = 0,
) -> Record:
    """The totals, the length of each list, and a page of one of them."""
    whole = _compared(visit.at(sizes, before, after), before, after)
    rows, place = paged(whole["lists"][listing], page)
    lengths = {name: len(each) for name, each in whole["lists"].items()}
    return whole | {"lists": lengths, "listing": listing, "rows": rows, "paging": place}


def diff_picture(
    visit: Visit,
    before: str,
    after: str,
    side: Literal["before", "after"],
    sizes: Sizes | None = None,
    opened: Sequence[str] = (),
    closed: Sequence[str] = (),
    only_changes: bool = False,
    nodes: Sequence[Count] = (),
) -> Record:
    """One side with its changes marked: the whole model, or `nodes` or all changes among their neighbours."""
    visit = visit.at(sizes, before, after)
    rows = _compared(visit, before, after)["lists"]["changes"]
    changes = {row["nodes"][side]: row["change"] for row in rows if row["nodes"][side] is not None}
    model = visit.model(before if side == "before" else after)
    if only_changes and not nodes:  # changes to weights would crowd the ops out
        ops = model.records(
            "SELECT node_id - $first_node AS node FROM node WHERE model_id = $model AND step NOTNULL"
        )
        nodes = [op["node"] for op in ops if op["node"] in changes] or list(changes)
    return laid_out(model, opened, closed, nodes, reveal=revealed(changes, closed), changes=changes)
