"""The labels, relationships and properties of the query language, as tables that tools can list."""

from typing import NamedTuple, get_args

from graphdb.ir import DTYPE_BITS, Phase, Role
from graphdb.query import types
from graphdb.query.types import Type
from graphdb.schema.attributes import ATTRIBUTES
from graphdb.schema.kinds import FAMILIES, FAMILY_OF
from graphdb.schema.tables import FLOW_ENDS, TABLES

ELEMENT_TABLES = ("node", "tensor", "scope", "graph", "model")
TAG_MAP = Type("map", types.STRING)


class Label(NamedTuple):
    """`column` holds the label's name in the rows that have it. A table's own label has no column."""

    name: str
    table: str
    column: str | None
    comment: str


OP = Label("Op", "node", "step", "A node that takes a step.")

# By name in lower case, since letter case is ignored.
LABELS = {
    label.name.lower(): label
    for label in (
        *(Label(table.title(), table, None, TABLES[table].comment) for table in ELEMENT_TABLES),
        OP,
        *(Label(name, "node", "family", family.comment) for name, family in FAMILIES.items()),
        *(Label(kind, "node", "kind", f"A kind in the family {name}.") for kind, name in FAMILY_OF.items()),
    )
}


class RelTable(NamedTuple):
    """Where the relationships of one `type` from the table `source` to the table `target` are stored.

    Each is a row of `table`, with the ids of its ends in the columns `source_id` and `target_id`.
    """

    type: str
    source: str
    target: str
    table: str
    source_id: str
    target_id: str

    @property
    def name(self) -> str:
        return f"{self.type} from {self.source}"

    @property
    def properties(self) -> "dict[str, Property]":
        """A relationship that is a column of a node or tensor does not take over that row's properties."""
        return PROPERTIES[self.table] if self.table in ("flow", "edge") else _OF_MODEL


RELATIONSHIPS = {
    "FEEDS": "A tensor of the first node reaches the second, with plumbing skipped.",
    "PRODUCES": "The node makes the tensor.",
    "INPUT_TO": "The tensor reaches the node, with plumbing skipped.",
    "EDGE": "The second node uses a value of the first, exactly as the dump has it.",
    "ALIAS_OF": "The first tensor is a view or in-place result, and the second owns its memory.",
    "KEPT_BY": "The node is the last to need the tensor's memory.",
    "IN_SCOPE": "The scope is the innermost one around the node.",
    "WITHIN": "The scope lies around the node or scope, at any depth.",
    "IN_GRAPH": "The node stands in the graph.",
    "HAS_BODY": "The graph is a block or body of the node.",
    "IN_MODEL": "The model is the one that the row belongs to.",
}

REL_TABLES = {
    rel.name: rel
    for rel in (
        RelTable("FEEDS", "node", "node", "flow", "src_id", "dst_id"),
        RelTable("PRODUCES", "node", "tensor", "tensor", "node_id", "tensor_id"),
        RelTable("INPUT_TO", "tensor", "node", "flow", "tensor_id", "dst_id"),
        RelTable("EDGE", "node", "node", "edge", "src_id", "dst_id"),
        RelTable("ALIAS_OF", "tensor", "tensor", "tensor", "tensor_id", "alias_of"),
        RelTable("KEPT_BY", "tensor", "node", "tensor", "tensor_id", "kept_by"),
        RelTable("IN_SCOPE", "node", "scope", "node", "node_id", "scope_id"),
        RelTable("WITHIN", "node", "scope", "node_within", "src_id", "dst_id"),
        RelTable("WITHIN", "scope", "scope", "scope_within", "src_id", "dst_id"),
        RelTable("IN_GRAPH", "node", "graph", "node", "node_id", "graph_id"),
        RelTable("HAS_BODY", "node", "graph", "graph", "owner_id", "graph_id"),
        *(
            RelTable("IN_MODEL", table, "model", table, f"{table}_id", "model_id")
            for table in ELEMENT_TABLES
            if table != "model"
        ),
    )
}

# What an arrow without a type stands for.
DATA_RELATIONSHIPS = ("FEEDS", "PRODUCES", "INPUT_TO")


class Property(NamedTuple):
    """The `column` of the row itself, or of the row of the table `via` that it points to."""

    type: Type
    comment: str
    column: str
    via: str | None = None


def _properties(table: str) -> dict[str, Property]:
    own = {
        column.name: Property(types.from_sql(column.type), column.comment, column.name)
        for column in TABLES[table].columns
        if column.name not in FLOW_ENDS
    }
    if "attrs" in own:
        shared = [(key, types.from_sql(attribute.type)) for key, attribute in ATTRIBUTES[table].items()]
        attrs = Type("map", fields=(*shared, ("raw", types.MAP)), strict=True)
        own["attrs"] = own["attrs"]._replace(type=attrs)
    if "tags" in own:
        own["tags"] = own["tags"]._replace(type=TAG_MAP)
    if table == "node":
        own["scope"] = Property(types.STRING, "The path of the innermost module around it.", "path", "scope")
    return own | {name: shared for name, shared in _OF_MODEL.items() if name not in own}


# What everything has, by way of its model.
_OF_MODEL = {
    "model": Property(types.STRING, "The name of its model.", "name", "model"),
    "format": Property(types.STRING, "The format of its model.", "format", "model"),
}

# By table, then by name.
PROPERTIES = {table: _properties(table) for table in (*ELEMENT_TABLES, "flow", "edge")}


def is_model_name(table: str, key: str) -> bool:
    """Whether a property of a table's rows is the name of their model."""
    return key == "model" or (table, key) == ("model", "name")


# Stands in for the table and column of `type(r)`, which is not stored.
RELATIONSHIP_TYPE = ("type()", "relationship")

# The columns that hold one of a fixed set of words. Comparing one with any other word is a mistake.
WORDS = {
    ("node", "kind"): tuple(FAMILY_OF),
    ("node", "family"): tuple(FAMILIES),
    ("node", "phase"): get_args(Phase),
    ("tensor", "role"): get_args(Role),
    ("tensor", "dtype"): tuple(DTYPE_BITS),
    ("flow", "operand"): ("data", "weight", "bias"),
    ("edge", "kind"): ("data", "control"),
    RELATIONSHIP_TYPE: tuple(RELATIONSHIPS),
    ("model", "schedule"): ("stated", "derived"),
}

# The shared attributes that are never false.
TRUE_OR_ABSENT = {("attrs", key) for key in ("in_place", "donated", "optimized")}

# The properties and shared attributes that count bytes.
BYTE_COUNTS = {"bytes", "peak_bytes", "lower_bound", "arena_bytes"}
