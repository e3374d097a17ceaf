"""From a parsed program, printed or archived, to the neutral graph."""

from graphdb.ingest.readers.base import Source
from graphdb.ingest.readers.fx.binding import bind_sizes
from graphdb.ingest.readers.fx.build import build_graphs
from graphdb.ingest.readers.fx.inputs import describe_inputs
from graphdb.ingest.readers.fx.program import Program
from graphdb.ingest.readers.fx.tied import tie_weights
from graphdb.ir import Graph, Model, Order


def model_of(program: Program, source: Source) -> Model:
    model = Model("fx", "torch", Order.LISTED, Graph(program.name), program.line, program.producer)
    model.tags, model.notes, model.prints_settings = dict(program.tags), list(program.notes), True
    if program.raw:
        model.attrs["raw"] = program.raw
    annotations = build_graphs(model, program.function, program.modules)
    describe_inputs(model, program.input_kinds, program.dynamo_names)
    tie_weights(model, program.tied)
    bind_sizes(model, program, annotations, source.binding)
    return model
