"""Live bytes by step, and what is live at one step."""

from math import ceil

from graphdb import Memory
from graphdb.schema.views import TAKES_MEMORY
from graphdb.ui.api.models import for_the_page
from graphdb.ui.api.nodes import TENSOR_COLUMNS, link
from graphdb.ui.api.paging import Count, paged
from graphdb.ui.visit import Model, Record, Sizes, Visit, as_records, remembered

_MOST_POINTS = 1200  # about a screen's width


@remembered(4)
def _memory(model: Model) -> tuple[Memory, list[Record]]:
    report = model.visit.db.memory(model.name)
    return report, as_records(report.timeline)


def timeline(visit: Visit, model: str, sizes: Sizes | None = None) -> Record:
    """Of more steps than a screen can show, each point is the highest of a run, so no peak is lost."""
    report, steps = _memory(visit.model(model, sizes))
    stride = ceil(len(steps) / _MOST_POINTS) or 1
    runs = (steps[start : start + stride] for start in range(0, len(steps), stride))
    plain = ("peak_bytes", "peak_step", "unsized_tensors", "lower_bound", "arena_bytes")
    return {
        **{field: getattr(report, field) for field in plain},
        "caveats": for_the_page(report.caveats),
        "last_step": steps[-1]["step"] if steps else 0,
        "points": [max(run, key=lambda step: step["live_bytes"] or 0) for run in runs],
    }


def live(visit: Visit, model: str, step: Count, sizes: Sizes | None = None, page: Count = 0) -> Record:
    """The tensors that hold memory at a step, largest first."""
    found = visit.model(model, sizes)
    tensors = found.records(
        f"""SELECT {TENSOR_COLUMNS}, {link("p")} AS producer, {link("k")} AS kept_by
        FROM tensor t
        JOIN graph g ON g.model_id = $model AND g.graph_id = t.graph_id AND g.depth = 0
        JOIN node p ON p.model_id = $model AND p.node_id = t.node_id
        LEFT JOIN node k ON k.model_id = $model AND k.node_id = t.kept_by
        WHERE t.model_id = $model AND {TAKES_MEMORY} AND $step BETWEEN t.first_step AND t.last_step
        ORDER BY t.bytes DESC NULLS LAST, t.first_step, t.tensor_id""",
        step=step,
    )
    rows, place = paged(tensors, page)
    _, steps = _memory(found)
    at_step = next((row for row in steps if row["step"] == step), None)
    return {"step": at_step, "rows": rows, "paging": place}
