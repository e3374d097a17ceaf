"""torch.fx graphs, printed or in the archives of torch.export. Nothing is ever executed or unpickled."""

import re
from collections.abc import Callable, Collection

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader, ZipReader
from graphdb.ingest.readers.fx import pt2, starts
from graphdb.ingest.text.text import Text
from graphdb.ir import Model


def _read_printed(text: Text, offset: int, source: Source) -> Found | None:
    from graphdb.ingest.readers.fx import printed
    from graphdb.ingest.readers.fx.model import model_of

    if parsed := printed.parse(text, offset, source):
        program, end = parsed
        return Found(model_of(program, source), end)
    return None


def _read_archive(names: Collection[str], read: Callable[[str], bytes], source: Source) -> list[Model]:
    from graphdb.ingest.readers.fx.model import model_of

    return [model_of(program, source) for program in pt2.read_programs(names, read)]


def _rebind(weightless: bytes, source: Source) -> Model:
    from graphdb.ingest.readers.fx.model import model_of
    from graphdb.ingest.readers.fx.program import Program

    return model_of(Program.from_json(weightless), source)


FORMAT = Format(
    "fx",
    version=2,
    readers=[
        TextReader(re.compile(f"{starts.FORWARD}|{starts.GRAPH}", re.MULTILINE), _read_printed),
        TextReader(re.compile(starts.TABLE, re.MULTILINE), _read_printed, quoted_as="FX's table"),
        ZipReader(pt2.is_archive, _read_archive),
    ],
    vocabulary=built_in("torch"),
    rebind=_rebind,
)
