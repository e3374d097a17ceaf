"""The views for BI tools, as plain data: flat, joined, and with scalar columns only.

Their SQL is stored in the file, so it must stay plain enough for DuckDB 1.1 to open. PostgreSQL can run
it too, given a `SqlDialect` for the few expressions that the two spell differently.
"""

from typing import NamedTuple

from graphdb.schema.tables import FLOW, GRAPH, MODEL, NODE, SCOPE, TENSOR, SqlType, Table


class SqlDialect(NamedTuple):
    """How one database spells the expressions that differ. `{}` stands for a column."""

    shape_as_text: str
    json_as_text: str
    tag_rows: str  # a query that gives model_id, tag_key and tag_value for each tag of each model


DUCKDB = SqlDialect(
    shape_as_text="CAST({} AS VARCHAR)",
    json_as_text="CAST({} AS VARCHAR)",
    tag_rows="""
        SELECT model_id, unnest(json_keys(tags)) AS tag_key,
               unnest(json_extract_string(tags, '$.*')) AS tag_value
        FROM model""",
)


class ViewColumn(NamedTuple):
    name: str
    stored_type: SqlType
    comment: str
    expression: str

    @property
    def type(self) -> SqlType:
        return "VARCHAR" if self.stored_type in ("JSON", "BIGINT[]") else self.stored_type

    def sql(self, dialect: SqlDialect) -> str:
        as_text = {"JSON": dialect.json_as_text, "BIGINT[]": dialect.shape_as_text}
        return f'{as_text.get(self.stored_type, "{}").format(self.expression)} AS "{self.name}"'


class View(NamedTuple):
    name: str
    comment: str
    columns: tuple[ViewColumn, ...]
    source: str  # all that follows FROM
    prelude: str = ""  # a WITH clause

    def sql(self, dialect: SqlDialect = DUCKDB) -> str:
        """The SELECT that defines the view."""
        columns = ", ".join(column.sql(dialect) for column in self.columns)
        return f"{self.prelude} SELECT {columns} FROM {self.source.format(tag_rows=dialect.tag_rows)}"


def _copied(table: Table, alias: str, names: str, prefix: str = "", of: str = "") -> list[ViewColumn]:
    """Columns of a table with their own comments. `of` says whose they are, if not the row's own."""
    declared = {column.name: column for column in table.columns}
    lead = f"Of {of}. " if of else ""
    return [
        ViewColumn(prefix + name, declared[name].type, lead + declared[name].comment, f"{alias}.{name}")
        for name in names.split()
    ]


def _total(name: str, comment: str, expression: str) -> ViewColumn:
    # A sum is a 128-bit integer in DuckDB, which many drivers cannot show.
    return ViewColumn(name, "BIGINT", comment, f"CAST({expression} AS BIGINT)")


def _flag(name: str, comment: str, test: str) -> ViewColumn:
    """1 or 0, so that a dashboard can add it up."""
    return _total(name, comment, f"CASE WHEN {test} THEN 1 ELSE 0 END")


def _unsized(tensor: str, size: str) -> ViewColumn:
    comment = f"1 if the size of {tensor} is unknown, else 0. Add it up beside {size}."
    return _flag("unsized_tensors", comment, "t.tensor_id IS NOT NULL AND t.bytes IS NULL")


def _part(whole: str, part: str, left_out: str) -> str:
    """A share of one of the model's totals. It is NULL if the total is, or if it could count nothing."""
    return f"CASE WHEN m.{whole} IS NULL THEN NULL WHEN {part} > 0 THEN {part} WHEN {left_out} = 0 THEN 0 END"


_OF_MODEL = (
    *_copied(MODEL, "m", "model_id"),
    ViewColumn("model", "VARCHAR", "The name of the model.", "m.name"),
    *_copied(MODEL, "m", "format"),
)
# A view with a window carries these through it, under the same alias, and partitions by all three. Only then
# does a filter on one model reach the tables.
_MODEL_KEY = "m.model_id, m.name, m.format"
_SCOPE_PATH = ViewColumn("scope", "VARCHAR", "Path of the module around the node.", "s.path")
_GRAPH_DEPTH = _copied(GRAPH, "g", "depth", prefix="graph_")
_UNMATCHED_TIME = _copied(MODEL, "m", "unmatched_time_us", prefix="model_", of="the model")

V_MODEL = View(
    "v_model",
    "A model with its totals.",
    (
        *_OF_MODEL,
        *_copied(MODEL, "m", "name source line digest producer schedule tags attrs ingested_at"),
        *_copied(MODEL, "m", "steps parameters macs peak_bytes peak_step unsized_tensors uncosted_ops"),
        *_copied(MODEL, "m", "weight_bytes input_bytes time_us unmatched_time_us"),
    ),
    "model m",
)

V_OP = View(
    "v_op",
    "A node that takes a step, with its model, its scope and its first output.",
    (
        *_OF_MODEL,
        *_copied(NODE, "n", "node_id name op kind family phase step macs attrs line"),
        *_GRAPH_DEPTH,
        _SCOPE_PATH,
        *_copied(SCOPE, "s", "module"),
        *_copied(TENSOR, "t", "name dtype shape elements bytes lifetime", "output_", "the first output"),
        _flag(
            "uncosted_ops", "1 if the op's cost is unknown, else 0. Add it up beside macs.", "n.macs IS NULL"
        ),
        _unsized("the first output", "output_bytes"),
        *_copied(NODE, "n", "time_us"),
        *_UNMATCHED_TIME,
    ),
    """outputs m
    JOIN node n ON n.model_id = m.model_id AND n.node_id = m.node_id
    JOIN graph g ON g.graph_id = n.graph_id
    LEFT JOIN scope s ON s.scope_id = n.scope_id
    LEFT JOIN tensor t ON t.model_id = m.model_id AND t.tensor_id = m.tensor_id
    WHERE m.place = 1""",
    prelude=f"""
    WITH outputs AS (
        SELECT {_MODEL_KEY}, m.unmatched_time_us, n.node_id, t.tensor_id,
               row_number() OVER (PARTITION BY {_MODEL_KEY}, n.node_id ORDER BY t.port, t.tensor_id) AS place
        FROM node n JOIN model m ON m.model_id = n.model_id
        LEFT JOIN tensor t ON t.model_id = n.model_id AND t.node_id = n.node_id AND t.role <> 'workspace'
        WHERE n.step IS NOT NULL
    )""",
)

V_TENSOR = View(
    "v_tensor",
    "A tensor with its model and the node that produces it.",
    (
        *_OF_MODEL,
        *_copied(TENSOR, "t", "tensor_id name role dtype shape elements bytes device returned alias_of"),
        *_copied(TENSOR, "t", "first_step last_use last_step lifetime kept_by attrs node_id port"),
        *_copied(NODE, "n", "name op kind family phase", "producer_", "the producer"),
        *_GRAPH_DEPTH,
        _SCOPE_PATH,
        _unsized("the tensor", "bytes"),
    ),
    """tensor t
    JOIN model m ON m.model_id = t.model_id
    JOIN graph g ON g.graph_id = t.graph_id
    JOIN node n ON n.model_id = t.model_id AND n.node_id = t.node_id
    LEFT JOIN scope s ON s.scope_id = n.scope_id""",
)

V_FLOW = View(
    "v_flow",
    "One tensor reaching one node, with both ends by name and kind.",
    (
        *_OF_MODEL,
        *_copied(FLOW, "f", "flow_id src_id"),
        *_copied(NODE, "a", "name op kind family step", "src_", "the source"),
        *_copied(FLOW, "f", "dst_id"),
        *_copied(NODE, "b", "name op kind family step", "dst_", "the destination"),
        *_copied(FLOW, "f", "dst_port position operand tensor_id"),
        *_copied(TENSOR, "t", "name role dtype shape bytes", "tensor_", "the tensor"),
        _unsized("the tensor", "tensor_bytes"),
    ),
    """flow f
    JOIN model m ON m.model_id = f.model_id
    JOIN node a ON a.model_id = f.model_id AND a.node_id = f.src_id
    JOIN node b ON b.model_id = f.model_id AND b.node_id = f.dst_id
    JOIN tensor t ON t.model_id = f.model_id AND t.tensor_id = f.tensor_id""",
)

_UNCOSTED = "Ops of unknown cost, which macs leaves out."

V_OP_USAGE = View(
    "v_op_usage",
    "How often a model uses an op, nested graphs included.",
    (
        *_OF_MODEL,
        *_copied(NODE, "n", "family kind op"),
        _total("ops", "Number of such nodes that take a step.", "count(*)"),
        _total(
            "macs", "Their multiply-accumulates.", _part("macs", "sum(n.macs)", "count(*) - count(n.macs)")
        ),
        _total("uncosted_ops", _UNCOSTED, "count(*) - count(n.macs)"),
    ),
    """node n JOIN model m ON m.model_id = n.model_id
    WHERE n.step IS NOT NULL
    GROUP BY m.model_id, m.name, m.format, m.macs, n.family, n.kind, n.op""",
)

V_SCOPE_COST = View(
    "v_scope_cost",
    "A module with the cost of everything in it. A model's rows of depth 0 add up to its totals.",
    (
        *_OF_MODEL,
        *_copied(SCOPE, "s", "scope_id parent_id"),
        ViewColumn("scope", "VARCHAR", "The module's path. NULL for what is in no module.", "s.path"),
        *_copied(SCOPE, "s", "name module"),
        ViewColumn("depth", "INTEGER", "0 at the top, and for what is in no module.", "coalesce(s.depth, 0)"),
        _total("ops", "Number of nodes that take a step.", "c.ops"),
        _total("macs", "Their multiply-accumulates.", _part("macs", "c.macs", "c.uncosted")),
        _total("uncosted_ops", _UNCOSTED, "c.uncosted"),
        _total(
            "parameters",
            "Elements of the stored weights. A shared weight counts once, where it first appears.",
            "CASE WHEN m.parameters IS NOT NULL THEN c.elements END",
        ),
        ViewColumn(
            "time_us", "DOUBLE", "Time of its ops in one run, with a body's counted once.", "c.time_us"
        ),
        *_UNMATCHED_TIME,
    ),
    """rolled_up c
    JOIN model m ON m.model_id = c.model_id
    LEFT JOIN scope s ON s.scope_id = c.scope_id""",
    prelude="""
    WITH RECURSIVE around (scope_id, outer_id) AS (
        SELECT scope_id, scope_id FROM scope
        UNION ALL
        SELECT a.scope_id, s.parent_id
        FROM around a JOIN scope s ON s.scope_id = a.outer_id WHERE s.parent_id IS NOT NULL
    ), timed_owners AS (
        SELECT DISTINCT g.owner_id FROM graph g JOIN node n ON n.graph_id = g.graph_id
        WHERE n.time_us IS NOT NULL
    ), own AS (
        SELECT model_id, scope_id, count(step) AS ops, sum(macs) AS macs,
               count(CASE WHEN macs IS NULL THEN step END) AS uncosted, 0 AS elements,
               sum(CASE WHEN owner_id IS NULL THEN time_us END) AS time_us
        FROM node LEFT JOIN timed_owners ON owner_id = node_id GROUP BY model_id, scope_id
        UNION ALL
        SELECT n.model_id, n.scope_id, 0, 0, 0, sum(t.elements), NULL
        FROM tensor t JOIN node n ON n.model_id = t.model_id AND n.node_id = t.node_id
        WHERE t.role = 'weight' AND t.alias_of IS NULL AND n.kind = 'Parameter'
        GROUP BY n.model_id, n.scope_id
    ), rolled_up AS (
        SELECT o.model_id, a.outer_id AS scope_id, sum(o.ops) AS ops, sum(o.macs) AS macs,
               sum(o.uncosted) AS uncosted, sum(o.elements) AS elements, sum(o.time_us) AS time_us
        FROM own o LEFT JOIN around a ON a.scope_id = o.scope_id
        GROUP BY o.model_id, a.outer_id
    )""",
)

# The tensors `t` that count towards memory. Each is live from its first_step to its last_step, both included.
TAKES_MEMORY = "t.alias_of IS NULL AND t.role IN ('activation', 'workspace') AND t.first_step IS NOT NULL"

V_MEMORY_TIMELINE = View(
    "v_memory_timeline",
    "A step of a model's main graph, with the activations and workspaces that are live at it.",
    (
        *_OF_MODEL,
        ViewColumn("step", "INTEGER", "Place in the main graph's order, from 0.", "n.step"),
        *_copied(NODE, "n", "node_id name op kind phase"),
        _SCOPE_PATH,
        _total(
            "live_bytes",
            "Bytes of the live tensors. The largest is the model's peak_bytes.",
            _part("peak_bytes", "m.bytes", "m.unsized"),
        ),
        _total("live_tensors", "Number of live tensors that own their memory.", "m.tensors"),
        _total("unsized_tensors", "Those of unknown size, which live_bytes leaves out.", "m.unsized"),
    ),
    """live m
    JOIN node n ON n.model_id = m.model_id AND n.node_id = m.node_id
    LEFT JOIN scope s ON s.scope_id = n.scope_id""",
    prelude=f"""
    WITH changes AS (
        SELECT t.model_id, t.graph_id, CASE sign WHEN 1 THEN first_step ELSE last_step + 1 END AS step,
               CAST(NULL AS BIGINT) AS node_id, sign AS tensors, sign * coalesce(bytes, 0) AS bytes,
               CASE WHEN bytes IS NULL THEN sign ELSE 0 END AS unsized
        FROM tensor t CROSS JOIN (VALUES (1), (-1)) AS ends (sign)
        WHERE {TAKES_MEMORY}
        UNION ALL
        SELECT model_id, graph_id, step, node_id, 0, 0, 0 FROM node WHERE step IS NOT NULL
    ), live AS (
        SELECT {_MODEL_KEY}, m.peak_bytes, max(c.node_id) AS node_id, sum(sum(c.bytes)) OVER so_far AS bytes,
               sum(sum(c.tensors)) OVER so_far AS tensors, sum(sum(c.unsized)) OVER so_far AS unsized
        FROM changes c
        JOIN graph g ON g.model_id = c.model_id AND g.graph_id = c.graph_id AND g.depth = 0
        JOIN model m ON m.model_id = c.model_id
        GROUP BY {_MODEL_KEY}, m.peak_bytes, c.step
        WINDOW so_far AS (PARTITION BY {_MODEL_KEY} ORDER BY c.step)
    )""",
)

V_TAG = View(
    "v_tag",
    "One tag of one model.",
    (
        *_OF_MODEL,
        ViewColumn("key", "VARCHAR", "The tag's key, such as run.", "t.tag_key"),
        ViewColumn("value", "VARCHAR", "The tag's value.", "t.tag_value"),
    ),
    "({tag_rows}) t JOIN model m ON m.model_id = t.model_id",
)

VIEWS = {
    view.name: view
    for view in (V_MODEL, V_OP, V_TENSOR, V_FLOW, V_OP_USAGE, V_SCOPE_COST, V_MEMORY_TIMELINE, V_TAG)
}
