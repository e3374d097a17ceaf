"""torch.fx graphs as text: the `graph():` form and the Python-looking form. Nothing is ever executed."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.readers.fx import code_form, graph_form
from graphdb.ingest.readers.fx.build import build_graphs
from graphdb.ingest.readers.fx.context import read_context
from graphdb.ingest.readers.fx.inputs import describe_inputs, read_signature
from graphdb.ingest.readers.fx.tied import tie_weights
from graphdb.ingest.readers.scanning import Lines, cut_short
from graphdb.ingest.text.text import Text
from graphdb.ir import Graph, Model, Order

# Only the last `def forward(` of a line can start a dump, which also keeps a long line of them linear.
_START = re.compile(
    r"def forward\((?:[^d\n]++|d(?!ef forward\())*+$|graph\([\w, *]*+\):[ \t]*+$", re.MULTILINE
)

# TORCH_TRACE logs a script that reproduces the graph before it. It is code, and would count that graph twice.
_SCRIPT_STAGE = "fx_graph_runnable"


def _read(text: Text, offset: int, source: Source) -> Found | None:
    lines = Lines(text, offset)
    is_code = text.content.startswith("def", offset)
    if not (code_form.is_generated(text, offset) if is_code else graph_form.is_graph(lines.ahead())):
        return None
    context = read_context(text, offset)
    if context.tags.get("stage") == _SCRIPT_STAGE:
        return None
    model = Model("fx", "torch", Order.LISTED, Graph(context.class_name), context.line, tags=context.tags)
    model.prints_settings = True
    if is_code:
        function = code_form.read_module(text, lines, model, context.class_name is not None)
    else:
        function = graph_form.read_graph(lines, model)
    if (
        lines.end == len(text.content)
        and not text.content[-1].isspace()
        and function.returns_part_of_a_name()
    ):
        raise cut_short(context.line, lines.number)
    signature = read_signature(lines.ahead())
    build_graphs(model, function, context.modules)
    describe_inputs(model, signature)
    tie_weights(model)
    if raw := context.raw | signature.raw:
        model.attrs["raw"] = raw
    return Found(model, lines.end)


FORMAT = Format("fx", version=1, readers=[TextReader(_START, _read)], vocabulary=built_in("torch"))
