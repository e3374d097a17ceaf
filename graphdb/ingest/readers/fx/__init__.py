"""torch.fx graphs, printed or in the archives of torch.export. Nothing is ever executed or unpickled."""

from collections.abc import Callable, Collection

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader, ZipReader
from graphdb.ingest.readers.fx import printed, pt2
from graphdb.ingest.readers.fx.binding import bind_sizes
from graphdb.ingest.readers.fx.build import build_graphs
from graphdb.ingest.readers.fx.inputs import describe_inputs
from graphdb.ingest.readers.fx.program import Program
from graphdb.ingest.readers.fx.tied import tie_weights
from graphdb.ingest.text.text import Text
from graphdb.ir import Graph, Model, Order


def _model_of(program: Program, source: Source) -> Model:
    model = Model("fx", "torch", Order.LISTED, Graph(program.name), program.line, program.producer)
    model.tags, model.notes, model.prints_settings = dict(program.tags), list(program.notes), True
    if program.raw:
        model.attrs["raw"] = program.raw
    annotations = build_graphs(model, program.function, program.modules)
    describe_inputs(model, program.input_kinds, program.dynamo_names)
    tie_weights(model, program.tied)
    bind_sizes(model, program, annotations, source.binding)
    return model


def _read_printed(text: Text, offset: int, source: Source) -> Found | None:
    if parsed := printed.parse(text, offset, source):
        program, end = parsed
        return Found(_model_of(program, source), end)
    return None


def _read_archive(names: Collection[str], read: Callable[[str], bytes], source: Source) -> list[Model]:
    return [_model_of(program, source) for program in pt2.read_programs(names, read)]


def _rebind(weightless: bytes, source: Source) -> Model:
    return _model_of(Program.from_json(weightless), source)


FORMAT = Format(
    "fx",
    version=2,
    readers=[
        TextReader(printed.START, _read_printed),
        TextReader(printed.TABLE, _read_printed, quoted_as="FX's table"),
        ZipReader(pt2.is_archive, _read_archive),
    ],
    vocabulary=built_in("torch"),
    rebind=_rebind,
)
