"""The Python code that TorchInductor generates, in `output_code.py` or a log. It is parsed and never run."""

import re
from pathlib import Path

from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.text.text import Text
from graphdb.ir import Model

_HEADER = re.compile(r"from ctypes import c_void_p, c_long(?:, c_int)?[ \t]*+$", re.MULTILINE)
_CALL = re.compile(r"def call\((?:self, )?args\):[ \t]*+$", re.MULTILINE)  # as people paste it, alone
_UNPACKS_ARGUMENTS = re.compile(r"[^\n]*+\s++[\w, ]++= args\s++args\.clear\(\)")
_LONGEST_HEADER = 2000


def _read_file(text: Text, offset: int, source: Source) -> Found | None:
    is_generated = "from torch._inductor" in text.content[offset : offset + _LONGEST_HEADER]
    return _read(text, offset, source) if is_generated else None


def _read_call(text: Text, offset: int, source: Source) -> Found | None:
    return _read(text, offset, source) if _UNPACKS_ARGUMENTS.match(text.content, offset) else None


def _read(text: Text, offset: int, source: Source) -> Found | None:
    from graphdb.ingest.readers.inductor.model import model_of
    from graphdb.ingest.readers.inductor.wrapper import read_wrapper

    if found := read_wrapper(text, offset):
        wrapper, end = found
        return Found(model_of(wrapper, source.binding), end)
    return None


def _rebind(weightless: bytes, source: Source) -> Model:
    from graphdb.ingest.readers.inductor.model import model_of
    from graphdb.ingest.readers.inductor.wrapper import Wrapper

    return model_of(Wrapper.from_json(weightless), source.binding)


FORMAT = Format(
    "inductor",
    version=1,
    readers=[
        TextReader(_HEADER, _read_file, quoted_as="Inductor's code"),
        TextReader(_CALL, _read_call, quoted_as="Inductor's code"),
    ],
    vocabulary=Path(__file__).with_name("ops.toml"),
    rebind=_rebind,
    is_numbered_last=True,
)
