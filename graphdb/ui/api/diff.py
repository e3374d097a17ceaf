"""What changed between two models, as rows and as marks in their pictures."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from graphdb.ui.api.paging import Count, as_records, paged
from graphdb.ui.api.pictures import laid_out
from graphdb.ui.visit import Record, Sizes, Visit, remembered

_MOST_REVEALED = 12  # more changes than these are marked on the folded boxes that hold them
_LEFT_OUT = {"macs": "uncosted_ops", "peak_bytes": "unsized_tensors"}


@remembered(4)
def _compared(db: Visit, before: str, after: str) -> Record:
    report, sides = db.diff(before, after), {"before": db.model(before), "after": db.model(after)}
    rows = as_records(report.rows)
    for row, ids in zip(rows, report.node_ids, strict=True):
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
    counts = Counter(added=0, removed=0, changed=0)
    counts.update(row["change"] for row in rows)
    return {"rows": rows, "counts": counts, "totals": totals, "caveats": report.caveats}


def diff(db: Visit, before: str, after: str, sizes: Sizes | None = None, page: Count = 0) -> Record:
    whole = _compared(db.at(sizes, before, after), before, after)
    rows, place = paged(whole["rows"], page)
    return whole | {"rows": rows, "paging": place}


def diff_picture(
    db: Visit,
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
    db = db.at(sizes, before, after)
    rows = _compared(db, before, after)["rows"]
    changes = {row["nodes"][side]: row["change"] for row in rows if row["nodes"][side] is not None}
    model = db.model(before if side == "before" else after)
    focus = nodes or (list(changes) if only_changes else [])
    reveal = list(changes) if len(changes) <= _MOST_REVEALED and not closed else []
    return laid_out(model, opened, closed, focus, reveal=reveal, changes=changes)
