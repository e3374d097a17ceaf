"""The dumps of SOMAS, MindSpore's static memory planner, in all its layouts."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.text.text import Text

_START = re.compile(r"All (?:Parameters|Tensors):")
_HEAD = re.compile(_START.pattern + r"\s{1,200}index:")


def _read(text: Text, offset: int, source: Source) -> Found | None:
    from graphdb.ingest.readers.somas.build import build_model
    from graphdb.ingest.readers.somas.sections import read_plan

    if not _HEAD.match(text.content, offset):
        return None
    plan = read_plan(text, offset)
    return Found(build_model(plan), plan.end)


FORMAT = Format("somas", version=1, readers=[TextReader(_START, _read)], vocabulary=built_in("mindspore"))
