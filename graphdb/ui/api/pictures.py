"""A laid-out picture, with what the page needs to know of each box, frame and arrow."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from graphdb import Picture
from graphdb.ui.api.paging import Count
from graphdb.ui.visit import Model, Record, Sizes, Visit, remembered

if TYPE_CHECKING:
    from graphdb.report.draw.elements import Arrow, Box, Frame

_NO_CHANGES: Mapping[int, str] = {}
_MOST_REVEALED = 12
_NO_LIMIT = 86_400.0  # seconds. The request's own limit stops a layout.


class Op(NamedTuple):
    """What a box can be coloured by. `bytes` and `lifetime` are those of the op's results."""

    owner_id: int | None
    macs: int | None
    bytes: int | None
    lifetime: int | None
    time_us: float | None


def picture(
    visit: Visit,
    model: str,
    sizes: Sizes | None = None,
    opened: Sequence[str] = (),
    closed: Sequence[str] = (),
    nodes: Sequence[Count] = (),
    tensors: Sequence[Count] = (),
    reveal: Sequence[Count] = (),
    whole: bool = False,
) -> Record:
    """The whole model; or `nodes` and `tensors`, lit among their neighbours or in the `whole` of it."""
    found = visit.model(model, sizes)
    if not whole:
        return laid_out(found, opened, closed, nodes, tensors, reveal)
    made = _tensors(found, [found.first_tensor + tensor for tensor in tensors])
    lit = [*nodes, *(tensor["node"] for tensor in made.values())]
    return laid_out(found, opened, closed, (), reveal=[*reveal, *revealed(lit, closed)], lit=set(lit))


def revealed(marked: Collection[int], closed: Sequence[str]) -> list[int]:
    """A few marked nodes get boxes of their own, until the user closes something. Many mark folded boxes."""
    return list(marked) if len(marked) <= _MOST_REVEALED and not closed else []


def laid_out(
    model: Model,
    opened: Sequence[str],
    closed: Sequence[str],
    nodes: Sequence[int],
    tensors: Sequence[int] = (),
    reveal: Sequence[int] = (),
    changes: Mapping[int, str] = _NO_CHANGES,
    lit: Collection[int] = (),
) -> Record:
    """`nodes` and `tensors` are drawn as a match. `changes` of a diff, and `lit`, only mark their nodes."""
    focus = [model.first_node + node for node in nodes], [model.first_tensor + tensor for tensor in tensors]
    drawn = model.visit.db.picture(
        model.name,
        opened=opened,
        closed=closed,
        focus=focus if any(focus) else None,
        reveal=[model.first_node + node for node in reveal],
    )
    with ThreadPoolExecutor() as threads:  # Graphviz has a process of its own
        svg = threads.submit(drawn.svg, _NO_LIMIT, model.visit.stop)
        ops = _ops(model)
    frames = list(_frames(drawn))
    boxes = [_box(model, box, frame, ops, changes, lit) for frame in frames for box in frame.boxes]
    carried = _tensors(model, [arrow.tensor_ids[0] for arrow in drawn.arrows if arrow.tensor_ids])
    lit_boxes = {box["number"] for box in boxes if lit and box["is_lit"]}
    boxed = {id_ - model.first_node for frame in frames for box in frame.boxes for id_ in box.node_ids}
    if len(nodes) != 1 and (undrawn := {*changes, *lit} - boxed):
        marked = f"{len(undrawn):,} of the {'listed' if changes else 'lit'} nodes"
        drawn.omissions.append(f"Not drawn: {marked}, which are among the weights, constants and plumbing.")
    return {
        "svg": svg.result(),
        "boxes": sorted(boxes, key=lambda box: box["number"]),
        "frames": [
            {"number": frame.number, "key": frame.key, "unroll_key": frame.unroll_key}
            for frame in frames
            if frame.key is not None
        ],
        "arrows": [
            {
                "tail": arrow.tail,
                "head": arrow.head,
                "label": _with_dtype(arrow, carried),
                "is_lit": (arrow.highlighted and not changes) or {arrow.tail, arrow.head} <= lit_boxes,
                "node": carried[arrow.tensor_ids[0]]["node"] if arrow.tensor_ids else None,
            }
            for arrow in drawn.arrows
        ],
        "legend": [(fill, ", ".join(families)) for fill, families in drawn.legend().items()],
        "omissions": sorted(drawn.omissions, key=lambda text: text.startswith("Folded")),  # which one can see
    }


def _frames(drawn: Picture) -> Iterator["Frame"]:
    frames = [drawn.whole]
    for frame in frames:
        yield frame
        frames += frame.frames


def _box(
    model: Model,
    box: "Box",
    around: "Frame",
    ops: Mapping[int, Op],
    changes: Mapping[int, str],
    lit: Collection[int],
) -> Record:
    held = set(box.node_ids)
    inside = [ops[id_] for id_ in held if id_ in ops]
    # The time of a loop includes that of its body.
    times = [op.time_us for op in inside if op.owner_id not in held or ops[op.owner_id].time_us is None]
    lifetimes = [op.lifetime for op in inside if op.lifetime is not None]
    sorts = {changes.get(id_ - model.first_node) for id_ in held}  # a box that is only partly new has changed
    return {
        "number": box.number,
        "key": box.key,
        "around": around.key,
        "node": box.node_ids[0] - model.first_node,
        "nodes": len(held),
        "title": box.title,
        "fill": box.fill,
        "is_lit": (box.highlighted and not changes) or any(id_ - model.first_node in lit for id_ in held),
        "figures": {
            "macs": _sum([op.macs for op in inside]),
            "bytes": _sum([op.bytes for op in inside]),
            "lifetime": (max(lifetimes, default=0), False),
            "time_us": _sum(times),
        },
        "change": "changed" if len(sorts) > 1 else next(iter(sorts), None),
    }


def _sum(values: Sequence[float | None]) -> tuple[float | None, bool]:
    """The sum, and whether it is partial. One that could count nothing is unknown."""
    total, is_partial = sum(filter(None, values)), None in values
    return None if is_partial and not total else total, is_partial


@remembered(4)
def _ops(model: Model) -> dict[int, Op]:
    """A view adds no bytes."""
    rows = model.records(
        """SELECT n.node_id, g.owner_id, CASE WHEN n.step IS NULL THEN 0 ELSE n.macs END AS macs,
            CASE WHEN NOT coalesce(t.is_unsized, false) THEN coalesce(t.bytes, 0) END AS bytes, t.lifetime,
            CASE WHEN n.step IS NULL THEN coalesce(n.time_us, 0) ELSE n.time_us END AS time_us
        FROM node n JOIN graph g USING (model_id, graph_id)
        LEFT JOIN (
            SELECT node_id, max(lifetime) AS lifetime, sum(bytes) FILTER (alias_of IS NULL) AS bytes,
                bool_or(bytes IS NULL AND alias_of IS NULL) AS is_unsized
            FROM tensor WHERE model_id = $model GROUP BY node_id
        ) t USING (node_id)
        WHERE n.model_id = $model"""
    )
    return {row.pop("node_id"): Op(**row) for row in rows}


def _with_dtype(arrow: "Arrow", tensors: Mapping[int, Record]) -> str:
    dtype = tensors[arrow.tensor_ids[0]]["dtype"] if len(arrow.tensor_ids) == 1 else None
    return f"{dtype} {arrow.label}" if dtype else arrow.label


def _tensors(model: Model, tensor_ids: list[int]) -> dict[int, Record]:
    """The `dtype` of each, and the `node` that makes it."""
    rows = model.records(
        """SELECT tensor_id, dtype, node_id - $first_node AS node FROM tensor
        WHERE model_id = $model AND tensor_id IN (SELECT unnest(CAST($ids AS BIGINT[])))""",
        ids=tensor_ids,
    )
    return {row["tensor_id"]: row for row in rows}
