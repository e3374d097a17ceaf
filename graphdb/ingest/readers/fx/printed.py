"""Finding and parsing the printed forms: Python code, `graph():` and the table."""

from graphdb.ingest.readers.base import Source
from graphdb.ingest.readers.fx import code_form, graph_form, table_form
from graphdb.ingest.readers.fx.compiles import compile_of
from graphdb.ingest.readers.fx.context import complete_tags, read_context, stage_of_file
from graphdb.ingest.readers.fx.guards import printed_ranges
from graphdb.ingest.readers.fx.inputs import read_signature
from graphdb.ingest.readers.fx.program import Program
from graphdb.ingest.readers.fx.training import join_compile
from graphdb.ingest.readers.fx.types import is_symbolic
from graphdb.ingest.readers.scanning import Lines, cut_short
from graphdb.ingest.text.text import Text
from graphdb.ir import Graph, Model, Order

_FORMS = {"d": "code", "g": "graph", "o": "table"}  # by the first letter of the dump

# TORCH_TRACE logs a script that reproduces the graph before it. It is code, and would count that graph twice.
_SCRIPT_STAGE = "fx_graph_runnable"


def parse(text: Text, offset: int, source: Source) -> tuple[Program, int] | None:
    """The dump at `offset` and the offset of its end, or None if a closer look shows none."""
    lines = Lines(text, offset)
    form = _FORMS[text.content[offset]]
    if not _is_dump(form, text, offset):
        return None
    context = read_context(text, offset)
    if context.tags.get("stage") == _SCRIPT_STAGE:
        return None
    notes = Model("fx", None, Order.LISTED, Graph())  # only to take the parser's notes
    if form == "code":
        function = code_form.read_module(text, lines, notes, context.class_name is not None)
    elif form == "graph":
        function = graph_form.read_graph(lines, notes)
    else:
        function = table_form.read_table(lines, notes)
    ends_text = lines.end == len(text.content) and not text.content[-1].isspace()
    if ends_text and function.returns_part_of_a_name():
        raise cut_short(context.line, lines.number)

    inputs = function.inputs()
    complete_tags(context.tags, source.ask(stage_of_file), inputs)
    program = Program(function, context.class_name, context.line, notes=notes.notes, modules=context.modules)
    program.tags, program.raw = context.tags, context.raw
    program.input_kinds, ranges = read_signature(lines.ahead())
    if ranges:
        program.raw["range_constraints"], program.guards = ranges, printed_ranges(ranges)
    if any(map(is_symbolic, inputs.values())):
        program.compile = compile_of(text, context, inputs)
    join_compile(program, text, offset)
    return program, lines.end


def _is_dump(form: str, text: Text, offset: int) -> bool:
    if form == "code":
        return code_form.is_generated(text, offset)
    return (graph_form.is_graph if form == "graph" else table_form.is_table)(Lines(text, offset))
