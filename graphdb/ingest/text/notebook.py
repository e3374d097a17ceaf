"""The outputs and the sources of a Jupyter notebook's cells, as texts with the file's line numbers."""

import ast
import json
import json.scanner
import re
from collections.abc import Iterator
from contextlib import suppress
from json.decoder import scanstring  # type: ignore[attr-defined]
from typing import Any

from graphdb.errors import DumpError
from graphdb.ingest.text.text import Text

_START = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat|nbformat_minor)"\s*:')
_QUOTED_TEXT = re.compile(r"""(['"])(?:(?!\1)[^\\\n]|\\.)*+\1""")


class _Placed(str):
    """A JSON string that knows its line in the file."""

    line = 0


def is_notebook(content: str) -> bool:
    return bool(_START.match(content)) and '"cell_type"' in content


def outputs_and_sources(content: str) -> tuple[str, str]:
    notebook = _parse(content)
    try:
        return _joined(_outputs(notebook)), _joined(_sources(notebook))
    except (AttributeError, KeyError, TypeError):
        raise DumpError("the notebook's cells are not in the form of nbformat 4") from None


def _joined(pieces: Iterator[tuple[str, int]]) -> str:
    """Jupyter saves each line of a cell on a line of its own, and blank lines keep it there."""
    parts: list[str] = []
    line = 1
    for piece, starts_at in pieces:
        if starts_at > line and (not parts or parts[-1].endswith("\n")):
            parts.append("\n" * (starts_at - line))
            line = starts_at
        parts.append(piece)
        line += piece.count("\n")
    return "".join(parts).encode(errors="replace").decode()  # JSON can spell half of a surrogate pair


def _parse(content: str) -> Any:
    text = Text(content)

    def parse_string(source: str, offset: int, strict: bool) -> tuple[str, int]:
        value, end = scanstring(source, offset, strict)
        placed = _Placed(value)
        placed.line = text.line_at(offset)
        return placed, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_string = parse_string
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        return decoder.decode(content)
    except json.JSONDecodeError as error:
        raise DumpError(f"the notebook is damaged or cut short: {error.msg}", error.lineno) from None
    except (RecursionError, ValueError):
        raise DumpError("the notebook is nested too deeply, or holds too long a number") from None


def _outputs(notebook: Any) -> Iterator[tuple[str, int]]:
    """Each piece of output with its line. A stream may be cut into outputs in the middle of a line."""
    for cell in notebook["cells"]:
        printed: list[_Placed] = []
        shown: list[_Placed] = []
        for output in cell.get("outputs", ()):
            if output["output_type"] == "stream":
                printed += _strings(output["text"])
            else:
                shown += _strings(output.get("data", {}).get("text/plain", []))
        for pieces in (printed, shown):
            for piece in pieces:
                yield piece if pieces is printed else _unquoted(piece, printed), piece.line
            if pieces and not pieces[-1].endswith("\n"):
                yield "\n", 0


def _sources(notebook: Any) -> Iterator[tuple[str, int]]:
    for cell in notebook["cells"]:
        yield from ((piece, piece.line) for piece in _strings(cell.get("source", [])))
        yield "\n", 0


def _strings(text: _Placed | list[_Placed]) -> list[_Placed]:
    return [text] if isinstance(text, str) else text


def _unquoted(shown: str, printed: list[_Placed]) -> str:
    """A string that a cell returns is shown in quotes. `print_readable()` prints its text as well."""
    if _QUOTED_TEXT.fullmatch(shown):
        with suppress(SyntaxError, ValueError):
            value = str(ast.literal_eval(shown))
            return "" if _is_printed(value, printed) else value
    return shown


def _is_printed(value: str, printed: list[_Placed]) -> bool:
    return value.strip() in "".join(printed)
