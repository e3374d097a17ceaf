"""One node with all that is known of it, and finding nodes by name."""

from collections import defaultdict

from graphdb import Error
from graphdb.display import format_value
from graphdb.ui.api.paging import Count
from graphdb.ui.visit import Model, Record, Sizes, Visit

_MOST_FOUND, _MOST_MODULES, _MOST_LISTED = 30, 3, 60
_LONGEST_VALUE, _LONGEST_OF_TENSOR = 2000, 120

TENSOR_COLUMNS = """t.tensor_id - $first_tensor AS tensor, t.name, t.role, t.dtype, t.shape, t.bytes,
    CAST(t.attrs -> 'dims' AS VARCHAR[]) AS dims, t.first_step, t.last_step, t.lifetime, t.returned"""


def link(alias: str) -> str:
    """SQL for what a link to a node shows, or NULL if there is no such node."""
    fields = f"node: {alias}.node_id - $first_node, name: {alias}.name, kind: {alias}.kind"
    return f"CASE WHEN {alias}.node_id IS NOT NULL THEN {{{fields}}} END"


def node(visit: Visit, model: str, node: Count, sizes: Sizes | None = None) -> Record:
    found = visit.model(model, sizes)
    id_ = found.first_node + node
    facts = found.records(
        f"""SELECT n.name, n.op, n.kind, n.family, n.phase, n.step, n.macs, n.time_us, n.line, n.attrs,
            s.path AS scope, s.module, m.source AS dump, {link("o")} AS owner
        FROM node n JOIN model m USING (model_id) JOIN graph g USING (model_id, graph_id)
        LEFT JOIN scope s ON s.model_id = $model AND s.scope_id = n.scope_id
        LEFT JOIN node o ON o.model_id = $model AND o.node_id = g.owner_id
        WHERE n.model_id = $model AND n.node_id = $node""",
        node=id_,
    )
    if not facts:
        raise Error(f"{model} has no node {node}. It may have been read again since this link was made.")
    attrs = facts[0].pop("attrs") or {}
    source, raw = attrs.pop("source", None), attrs.pop("raw", {})
    inputs, outputs = _inputs(found, id_), _outputs(found, id_)
    return {
        **facts[0],
        "node": node,
        "source": source,
        "attributes": _as_texts(attrs),
        "raw": _as_texts(raw),
        "inputs": inputs[:_MOST_LISTED],
        "more_inputs": len(inputs[_MOST_LISTED:]),
        "outputs": outputs[:_MOST_LISTED],
        "more_outputs": len(outputs[_MOST_LISTED:]),
    }


def _as_texts(attrs: Record, longest: int = _LONGEST_VALUE) -> list[tuple[str, str]]:
    texts = {key: format_value(value) for key, value in attrs.items()}
    return [(key, text if len(text) <= longest else text[:longest] + "…") for key, text in texts.items()]


def _inputs(model: Model, node_id: int) -> list[Record]:
    rows = model.records(
        f"""SELECT {TENSOR_COLUMNS}, t.attrs, f.operand, {link("p")} AS producer,
            CASE WHEN p.kind = 'Constant' THEN p.attrs -> 'raw' -> 'value' END AS value
        FROM flow f
        JOIN tensor t ON t.model_id = $model AND t.tensor_id = f.tensor_id
        JOIN node p ON p.model_id = $model AND p.node_id = f.src_id
        WHERE f.model_id = $model AND f.dst_id = $node ORDER BY f.dst_port, f.position, f.flow_id""",
        node=node_id,
    )
    return list(map(_with_attributes, rows))


def _outputs(model: Model, node_id: int) -> list[Record]:
    readers = defaultdict(list)
    for row in model.records(
        f"""SELECT DISTINCT f.tensor_id - $first_tensor AS tensor, {link("r")} AS reader
        FROM flow f JOIN node r ON r.model_id = $model AND r.node_id = f.dst_id
        WHERE f.model_id = $model AND f.src_id = $node ORDER BY reader""",
        node=node_id,
    ):
        readers[row["tensor"]].append(row["reader"])
    rows = model.records(
        f"""SELECT {TENSOR_COLUMNS}, t.attrs, {link("k")} AS kept_by, {link("o")} AS alias_of
        FROM tensor t
        LEFT JOIN node k ON k.model_id = $model AND k.node_id = t.kept_by
        LEFT JOIN tensor a ON a.model_id = $model AND a.tensor_id = t.alias_of
        LEFT JOIN node o ON o.model_id = $model AND o.node_id = a.node_id
        WHERE t.model_id = $model AND t.node_id = $node ORDER BY t.port, t.tensor_id""",
        node=node_id,
    )
    for row in rows:
        own = readers[row["tensor"]]
        row |= {"readers": own[:_MOST_LISTED], "more_readers": len(own[_MOST_LISTED:])}
    return list(map(_with_attributes, rows))


def _with_attributes(tensor: Record) -> Record:
    """Such as a scale and zero point, or the value of a constant. Its type shows the symbols already."""
    attrs = tensor.pop("attrs") or {}
    raw = attrs.pop("raw", {})
    shown = attrs | raw | {"value": tensor.pop("value", None), "dims": None}
    texts = _as_texts({key: value for key, value in shown.items() if value is not None}, _LONGEST_OF_TENSOR)
    return tensor | {"attributes": texts}


def search(visit: Visit, model: str, text: str, sizes: Sizes | None = None) -> Record:
    """The nodes with `text` in their name, or else in their op, kind, module or a result's name.

    Before them come the modules whose paths end in it, each with the first op in it.
    """
    found, text = visit.model(model, sizes), text.strip().lower()
    modules = found.records(
        f"""SELECT s.path, s.module, min(n.node_id) - $first_node AS node
        FROM (
            FROM scope WHERE model_id = $model
                AND ends_with('/' || lower(replace(path, '.', '/')), '/' || replace($text, '.', '/'))
            ORDER BY scope_id LIMIT {_MOST_MODULES}
        ) s
        JOIN scope i ON i.model_id = $model AND starts_with(i.path || '/', s.path || '/')
        JOIN node n ON n.model_id = $model AND n.scope_id = i.scope_id AND n.step IS NOT NULL
        GROUP BY s.path, s.module ORDER BY node""",
        text=text,
    )
    rows = found.records(
        f"""SELECT n.node_id - $first_node AS node, n.name, n.kind, s.path AS scope, count(*) OVER () AS total
        FROM node n LEFT JOIN scope s ON s.model_id = $model AND s.scope_id = n.scope_id
        WHERE n.model_id = $model AND (
            contains(lower(concat_ws(' ', n.name, n.op, n.kind, s.path, replace(s.path, '/', '.'))), $text)
            OR n.node_id IN (
                SELECT node_id FROM tensor WHERE model_id = $model AND contains(lower(name), $text)
            )
        )
        ORDER BY lower(n.name) IS DISTINCT FROM $text, lower(n.kind) <> $text, n.step IS NULL,
            NOT contains(lower(n.kind), $text),
            NOT coalesce(contains(lower(n.name), $text), false), n.node_id
        LIMIT {_MOST_FOUND}""",
        text=text,
    )
    return {"modules": modules, "rows": rows, "total": rows[0]["total"] if rows else 0}
