"""Reading one module, with its buffer table and what its file's name tells."""

from graphdb.ingest.readers.base import Found, Source
from graphdb.ingest.readers.hlo.attributes import value_of
from graphdb.ingest.readers.hlo.buffers import add_buffers
from graphdb.ingest.readers.hlo.build import build_model
from graphdb.ingest.readers.hlo.syntax import Parser
from graphdb.ingest.readers.xla.files import tags_of_file
from graphdb.ingest.readers.xla.quoting import lead_of
from graphdb.ingest.text.text import Text
from graphdb.ir import Graph, Model, Order

# These repeat what the graph shows, at great length.
_NOT_RAW = ("entry_computation_layout", "input_output_alias", "buffer_donor", "allow_spmd_sharding")
_QUOTING = ("//", "; CHECK")  # XLA's own tests quote the module that they expect in comments


def read_module(text: Text, offset: int, source: Source) -> Found | None:
    if lead_of(text.content, offset).lstrip().startswith(_QUOTING):
        return None
    model = Model("hlo", None, Order.LISTED, Graph(), text.line_at(offset))
    parser = Parser(text, offset, model)
    if (module := parser.parse()) is None:
        return None
    header = {
        key: value_of(value) for key, value in module.attributes.items() if not key.startswith(_NOT_RAW)
    }
    is_scheduled = header.get("is_scheduled") is True
    model.prints_settings = model.states_aliases = True
    model.runs_ops_on_weights = is_scheduled
    model.attrs = {"raw": header} if header else {}
    if is_scheduled:
        model.attrs["optimized"] = True
    model.tags = ({"module": module.name} if module.name else {}) | source.ask(tags_of_file)
    build_model(model, module)
    if is_scheduled:
        add_buffers(model, text.content, parser.position, source)
    return Found(model, parser.position)
