"""The tables, as plain data. DDL, Arrow schemas, query properties and the reference all derive from here."""

from typing import Literal, NamedTuple

SqlType = Literal[
    "BIGINT", "INTEGER", "DOUBLE", "BOOLEAN", "VARCHAR", "JSON", "TIMESTAMP", "BIGINT[]", "BLOB"
]


class Column(NamedTuple):
    name: str
    type: SqlType
    comment: str
    required: bool = False
    # The table whose ids this column holds. It is no foreign key: with one, DuckDB cannot delete a
    # model's rows in a single transaction.
    ids_of: str | None = None


class Table(NamedTuple):
    name: str
    comment: str
    columns: tuple[Column, ...]

    @property
    def key(self) -> str | None:
        """The column that identifies a row, if there is one."""
        first = self.columns[0]
        return first.name if first.ids_of == self.name else None


def _id(name: str, table: str, comment: str, *, required: bool = True) -> Column:
    return Column(name, "BIGINT", comment, required, table)


_MODEL_ID = _id("model_id", "model", "The model that this row belongs to.")
_UNMATCHED = "The part of time_us that no node could be given."

MODEL = Table(
    "model",
    "One dump: a main graph and the graphs nested in it.",
    (
        _id("model_id", "model", "Identifies the model."),
        Column("name", "VARCHAR", "Unique name, made from the file's name. It never changes.", required=True),
        Column("format", "VARCHAR", "The format of the dump, such as onnx, fx or openvino.", required=True),
        Column("source", "VARCHAR", "Absolute path of the file; archive!member inside one.", required=True),
        Column("line", "INTEGER", "Line of the file on which the dump starts. NULL in a binary format."),
        Column(
            "digest", "VARCHAR", "SHA-256 of the file; of a .pt2 archive, of the graph in it.", required=True
        ),
        Column("producer", "VARCHAR", "The tool that wrote the dump, where the dump says."),
        Column(
            "schedule",
            "VARCHAR",
            "stated if the dump gives the order of steps, derived if graphdb chose one.",
            required=True,
        ),
        Column("tags", "JSON", "Text values by key, given at ingestion or found in a log.", required=True),
        Column("attrs", "JSON", "Facts about the whole dump. The dump's own words are under raw."),
        Column("ingested_at", "TIMESTAMP", "When the model was last written, in UTC.", required=True),
        Column("reader_version", "INTEGER", "Version of the format's reader.", required=True),
        Column("steps", "INTEGER", "Number of steps in the main graph."),
        Column("parameters", "BIGINT", "Elements of the stored weights. NULL if they cannot be told."),
        Column("macs", "BIGINT", "Multiply-accumulates of the ops that could be costed."),
        Column("peak_bytes", "BIGINT", "Most bytes of activations and workspaces that are live at one step."),
        Column("peak_step", "INTEGER", "The earliest step at which peak_bytes is reached."),
        Column("unsized_tensors", "INTEGER", "Tensors of unknown size, which peak_bytes leaves out."),
        Column("uncosted_ops", "INTEGER", "Ops of unknown cost, which macs leaves out."),
        Column("weight_bytes", "BIGINT", "Bytes of all stored tensors, scales too. NULL if one is unknown."),
        Column("input_bytes", "BIGINT", "Bytes of the main graph's inputs. NULL if one is unknown."),
        Column("time_us", "DOUBLE", "Sum of the times of the latest profile, matched or not."),
        Column("unmatched_time_us", "DOUBLE", _UNMATCHED),
    ),
)

GRAPH = Table(
    "graph",
    "A main graph, or a block or body nested in a node.",
    (
        _id("graph_id", "graph", "Identifies the graph."),
        _MODEL_ID,
        Column("name", "VARCHAR", "The dump's name for the graph."),
        _id("owner_id", "node", "The node that holds this graph. NULL for a main graph.", required=False),
        Column(
            "depth", "INTEGER", "0 for the main graph, 1 for a graph nested in it, and so on.", required=True
        ),
    ),
)

SCOPE = Table(
    "scope",
    "A module of the user's code, such as features/Conv2d[0].",
    (
        _id("scope_id", "scope", "Identifies the scope."),
        _MODEL_ID,
        _id("parent_id", "scope", "The scope around this one. NULL at the top.", required=False),
        Column("name", "VARCHAR", "The last part of the path.", required=True),
        Column("module", "VARCHAR", "The module's class, such as Conv2d, where the dump says."),
        Column("path", "VARCHAR", "The names from the top down to this scope, joined by /.", required=True),
        Column("depth", "INTEGER", "0 for a scope at the top.", required=True),
        Column(
            "fingerprint",
            "VARCHAR",
            "Equal for scopes with the same ops, wiring, shapes and settings, whatever the names.",
        ),
        _id(
            "near_copy_of",
            "scope",
            "The repeated scope that this one resembles without being a copy.",
            required=False,
        ),
        Column("difference", "VARCHAR", "How it differs from near_copy_of: has Relu; lacks Silu."),
    ),
)

NODE = Table(
    "node",
    "An operation, input, weight or output.",
    (
        _id("node_id", "node", "Identifies the node."),
        _MODEL_ID,
        _id("graph_id", "graph", "The graph that the node stands in."),
        _id("scope_id", "scope", "The innermost module around the node.", required=False),
        Column("name", "VARCHAR", "The dump's name for the node. It need not be unique."),
        Column("op", "VARCHAR", "The dump's word for the operation. NULL if the dump only implies the node."),
        Column("kind", "VARCHAR", "The operation, in the same word for every format: Conv.", required=True),
        Column("family", "VARCHAR", "The group that the kind belongs to: Convolution.", required=True),
        Column("phase", "VARCHAR", "forward, backward or optimizer, where that can be told."),
        Column("step", "INTEGER", "Place in its graph's order, from 0. NULL if it computes no activation."),
        Column("macs", "BIGINT", "Multiply-accumulates, bias not counted. NULL if they cannot be told."),
        Column("attrs", "JSON", "Shared attributes such as stride. The dump's own words are under raw."),
        Column("line", "INTEGER", "Line of the file that declares the node."),
        Column(
            "time_us",
            "DOUBLE",
            "Median of its time in one run, in microseconds, from the model's latest profile.",
        ),
    ),
)

TENSOR = Table(
    "tensor",
    "A value that is a tensor.",
    (
        _id("tensor_id", "tensor", "Identifies the tensor."),
        _MODEL_ID,
        _id("graph_id", "graph", "The graph of its producer."),
        _id("node_id", "node", "The node that produces it."),
        Column("port", "INTEGER", "Which of its producer's results it is, from 0.", required=True),
        Column("name", "VARCHAR", "The dump's name for the tensor."),
        Column("role", "VARCHAR", "input, weight, constant, activation or workspace.", required=True),
        Column("dtype", "VARCHAR", "Element type in one spelling: float32, bfloat16, int64, uint4, bool."),
        Column(
            "shape", "BIGINT[]", "Dimensions. A dynamic one is NULL; so is the list if the rank is unknown."
        ),
        Column("elements", "BIGINT", "Number of elements. Of a packed weight, the numbers in it."),
        Column("bytes", "BIGINT", "Size without padding."),
        Column("device", "VARCHAR", "Where the tensor is kept, such as cuda:0."),
        Column("returned", "BOOLEAN", "Whether its graph returns it.", required=True),
        _id("alias_of", "tensor", "The owner of the memory of a view or in-place result.", required=False),
        Column("first_step", "INTEGER", "The step of its producer."),
        Column(
            "last_use", "INTEGER", "The last step that reads this very value, or first_step if none does."
        ),
        Column("last_step", "INTEGER", "The last step at which it or an alias of it needs the memory."),
        Column(
            "lifetime",
            "INTEGER",
            "last_step - first_step, and on past a fusion or call. NULL for inputs, weights and constants.",
        ),
        _id("kept_by", "node", "The node at last_step.", required=False),
        Column(
            "attrs", "JSON", "Symbols of dynamic dimensions, strides. The dump's own words are under raw."
        ),
    ),
)

EDGE = Table(
    "edge",
    "One use of a value, exactly as the dump has it.",
    (
        _id("edge_id", "edge", "Identifies the edge."),
        _MODEL_ID,
        _id("src_id", "node", "The node that makes the value."),
        _id("dst_id", "node", "The node that uses it."),
        _id("tensor_id", "tensor", "The value. NULL for an int, a list or a module.", required=False),
        Column("src_port", "INTEGER", "Which result of the source it is, from 0."),
        Column("dst_port", "INTEGER", "Which operand of the destination it is, from 0."),
        Column("kind", "VARCHAR", "data, or control for a link that carries no value.", required=True),
    ),
)

FLOW = Table(
    "flow",
    "One tensor reaching one node, with the packing and unpacking between them skipped.",
    (
        _id("flow_id", "flow", "Identifies the flow."),
        _MODEL_ID,
        _id("src_id", "node", "The node that produces the tensor."),
        _id("dst_id", "node", "The node that it reaches."),
        _id("tensor_id", "tensor", "The tensor."),
        Column("dst_port", "INTEGER", "Which operand it is, from 0. NULL where it enters or leaves a body."),
        Column("position", "INTEGER", "Place in the operand, from 0, if the operand is a list."),
        Column(
            "operand", "VARCHAR", "What the destination takes it for: data, weight or bias.", required=True
        ),
        Column("src_kind", "VARCHAR", "The kind of the node src_id, so that a filter on it needs no join."),
        Column("dst_kind", "VARCHAR", "The kind of the node dst_id."),
        Column("src_is_op", "BOOLEAN", "Whether the node src_id has a step."),
        Column("dst_is_op", "BOOLEAN", "Whether the node dst_id has a step."),
    ),
)

# These repeat what node says. They are NULL in a file of revision 0001 until it is upgraded.
FLOW_ENDS = ("src_kind", "dst_kind", "src_is_op", "dst_is_op")

NOTE = Table(
    "note",
    "Something in a dump that was skipped, guessed or not understood.",
    (
        _MODEL_ID,
        Column("line", "INTEGER", "Line of the file."),
        Column("severity", "VARCHAR", "warning if answers may be affected, else info.", required=True),
        Column("code", "VARCHAR", "Short name of the cause, such as undefined-value.", required=True),
        Column("message", "VARCHAR", "What happened.", required=True),
    ),
)

PROFILE = Table(
    "profile",
    "One measured run of a model, such as ONNX Runtime's profile.",
    (
        _id("profile_id", "profile", "Identifies the profile."),
        _MODEL_ID,
        Column("name", "VARCHAR", "The name of its file; unique within the model.", required=True),
        Column("profiler", "VARCHAR", "onnxruntime, torch, tensorrt, openvino or csv.", required=True),
        Column("source", "VARCHAR", "Absolute path of the file.", required=True),
        Column("runs", "INTEGER", "How many runs it measured, where it tells."),
        Column("time_us", "DOUBLE", "Sum of its measurements, with a body's counted once.", required=True),
        Column("unmatched_time_us", "DOUBLE", _UNMATCHED, required=True),
        Column("latest", "BOOLEAN", "Whether node.time_us comes from this profile.", required=True),
    ),
)

MEASUREMENT = Table(
    "measurement",
    "The time of one kernel in one profile.",
    (
        _MODEL_ID,
        _id("profile_id", "profile", "The profile that it is a part of."),
        Column("name", "VARCHAR", "The profiler's name for it."),
        Column("op", "VARCHAR", "The profiler's word for the operation."),
        Column(
            "time_us",
            "DOUBLE",
            "Median over the runs of its total in one run, in microseconds.",
            required=True,
        ),
        _id(
            "node_id", "node", "The node that it measured. NULL unless the match is certain.", required=False
        ),
    ),
)

TABLES = {
    table.name: table for table in (MODEL, GRAPH, SCOPE, NODE, TENSOR, EDGE, FLOW, NOTE, PROFILE, MEASUREMENT)
}

ORIGIN = Table(
    "graphdb_origin",
    "graphdb's own record of where each model came from, by which it tells that a file is unchanged.",
    (
        _MODEL_ID,
        Column("path", "VARCHAR", "The file that was read.", required=True),
        Column("given_name", "VARCHAR", "The name that the user gave the file with --name."),
        Column("stem", "VARCHAR", "The model's name without its #number.", required=True),
        Column("position", "INTEGER", "Place among the dumps of its source, from 0.", required=True),
        Column("file_models", "INTEGER", "How many models the file holds. NULL if a part of it failed."),
        Column("size", "BIGINT", "Size of the file in bytes.", required=True),
        Column("stamp", "VARCHAR", "The file's inode and times. NULL if they were too recent to trust."),
        Column("reader", "VARCHAR", "The format that the user asked for with --reader."),
        Column("dump_tags", "JSON", "The tags that the dump itself gave.", required=True),
        Column("analysis_version", "INTEGER", "Version of the passes that every format goes through."),
        Column(
            "formats", "VARCHAR", "The formats that were looked for. NULL if no other could be in the file."
        ),
        Column("siblings", "JSON", "What readers asked of the files beside the dump, with its digests."),
        Column("vocabulary", "VARCHAR", "The text of the file that the user gave with --vocabulary."),
        Column("binding", "JSON", "The sizes that the user gave with --dim and --shape."),
        Column("bindable", "JSON", "The model's symbols and inputs, which those options can name."),
        Column(
            "device", "VARCHAR", "The file's file system, by which --prune tells a share that is not mounted."
        ),
    ),
)

WEIGHTLESS = Table(
    "graphdb_weightless",
    "graphdb's own copy of each dynamic model without its weights, from which it binds other sizes.",
    (_MODEL_ID, Column("form", "BLOB", "What the format's reader kept, compressed.", required=True)),
)

KEPT_PROFILE = Table(
    "graphdb_profile",
    "graphdb's own copy of each profile's events, which it matches again whenever the model is read.",
    (
        _MODEL_ID,
        Column(
            "position", "INTEGER", "Place among the model's profiles; the last is the latest.", required=True
        ),
        Column("digest", "VARCHAR", "SHA-256 of the profile's file.", required=True),
        Column("form", "BLOB", "The events, compressed.", required=True),
    ),
)

NEXT_ID = Table(
    "graphdb_next_id",
    "graphdb's own counters, by which no id is ever used twice.",
    (
        Column("table_name", "VARCHAR", "The table whose ids are counted.", required=True),
        Column("id", "BIGINT", "The id that its next row gets.", required=True),
    ),
)

# In the file, but no part of the public surface.
BOOKKEEPING = {table.name: table for table in (ORIGIN, WEIGHTLESS, KEPT_PROFILE, NEXT_ID)}
STORED_TABLES = TABLES | BOOKKEEPING
