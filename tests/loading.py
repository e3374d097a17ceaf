"""Loading bytes as ingestion does, for tests that need no database."""

import io

from hypothesis import strategies as st

from graphdb.analysis.analyse import analyse
from graphdb.analysis.vocabulary import Vocabulary
from graphdb.ingest.dumps import read_dumps
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.registry import load_format
from graphdb.ingest.rows import model_row, table_columns


def members(data, wanted_format=None, **options):
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return list(read_dumps(file, IngestOptions(reader=wanted_format, **options)))


def model_rows(model):
    """By table, each row as a dict."""
    analysis = analyse(model, Vocabulary(load_format(model.format).vocabulary))
    tables = {
        table: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        for table, columns in table_columns(analysis).items()
    }
    return {
        "model": [model_row(analysis)],
        "scope": [],
        "tensor": [],
        "edge": [],
        "flow": [],
        "note": [],
    } | tables


def models(data, **options):
    [member] = members(data, **options)
    if member.error:
        raise member.error
    return member.models


def rows(data, line_of=lambda line: line):
    """The rows of each model in `data`, with its lines renumbered by `line_of`."""
    found = models(data)
    for model in found:
        model.line = line_of(model.line)
        model.tags.pop("rank", None)  # these are told by a log's prefix, not by the dump
        model.tags.pop("compile_id", None)
        model.attrs.get("raw", {}).pop("compile_id", None)
        model.attrs = {key: value for key, value in model.attrs.items() if value != {}}
        model.notes = [note._replace(line=line_of(note.line)) for note in model.notes]
        graphs = [model.graph]
        for graph in graphs:
            for node in graph.nodes:
                node.line = node.line and line_of(node.line)
                graphs += node.bodies
    return [model_rows(model) for model in found]


def read_bytes(data):
    [model] = models(data)
    return model


def assert_loads_or_is_refused(data):
    """Any exception is a fault: a refusal comes back as a member's error."""
    for member in members(data):
        for model in member.models:
            assert model_rows(model)["node"]


@st.composite
def damaged(draw, data):
    """`data` with a few stretches deleted, overwritten or repeated."""
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        stretch = data[start : start + draw(st.integers(1, 40))]
        patch = draw(
            st.sampled_from([b"", stretch * 2]) | st.binary(min_size=len(stretch), max_size=len(stretch))
        )
        data = data[:start] + patch + data[start + len(stretch) :]
    return data
