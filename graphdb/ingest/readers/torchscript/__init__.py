"""TorchScript IR as `print(module.graph)` writes it, from 2017 on."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.readers.scanning import Lines
from graphdb.ingest.text.text import Text

# Only the last `graph(` of a line can start a dump, which also keeps a long line of them linear.
_START = re.compile(r"graph\((?=[ \t]*+(?:%|\)[ \t]*+[:{]|$))(?:[^g\n]++|g(?!raph\())*+$", re.MULTILINE)
_TYPED_HEAD = re.compile(r"graph\(%\S++ : [\w(].*(?:,|\):|\) \{|\))")
_IR_LINE = re.compile(r'%[^\s,="]++\s*+[:,=]|%[\w.]++\)?:|= [\w^]++[:(\[]|return\s*+\(%')
_FX_LINE = re.compile(r"\[(?:num_|#)users=")
_LINES_TO_JUDGE_BY = 4


def _is_dump(lines: Lines) -> bool:
    """Tell a graph from prose or code that mentions one, by whether IR follows its head."""
    from graphdb.ingest.readers.torchscript.syntax import is_filler

    head = next(lines)
    if "->" in head or '" +' in head:  # an MLIR function named `graph`, or code that pieces IR together
        return False
    others, line = 0, "%"
    for line in lines:
        if others == _LINES_TO_JUDGE_BY or _START.search(line):
            return False
        if _IR_LINE.match(line):
            return not _FX_LINE.search(line)
        if not is_filler(line) and not line.startswith("%"):
            others += 1
    # A head with nothing after it is a dump that was cut short.
    return not others and line.startswith("%") and _TYPED_HEAD.fullmatch(head) is not None


def _read(text: Text, offset: int, source: Source) -> Found | None:
    lines = Lines(text, offset)
    if not _is_dump(lines.ahead()):
        return None
    from graphdb.ingest.readers.torchscript.graphs import DumpReader

    return Found(DumpReader(lines).read(), lines.end)


FORMAT = Format("torchscript", version=2, readers=[TextReader(_START, _read)], vocabulary=built_in("torch"))
