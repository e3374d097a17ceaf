"""Finding and parsing a model that is printed: by `onnx.printer`, as protobuf text, or as JSON."""

import json
import re

import onnx
from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError

from graphdb.errors import DumpError
from graphdb.ingest.readers.base import Found, Source
from graphdb.ingest.readers.onnx.model import model_of
from graphdb.ingest.text.text import Text

# As protobuf allows in a binary model. ONNX's parser recurses in C++, where too deep a text is a crash.
_MOST_NESTED = 100
_LONGEST_HEADER = 2000
_LONGEST_KEPT = 140_000  # characters of a tensor whose values may be needed. Longer ones go unparsed.
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_BRACKET_OR_SKIPPED = re.compile(rf'[^][(){{}}<>"#=]*+(?:{_STRING}|#[^\n]*+|=>?|([][(){{}}<>]))', re.DOTALL)
_CLOSER_OF = {"(": ")", "[": "]", "{": "}", "<": ">"}

_PRINTER_OPENING = re.compile(r"<\s*+(?:\w++\s*+:[^<>]*+)?\Z")
_PRINTER_HEADER = re.compile(
    rf'ir_version(?:{_STRING}|[^<>"]){{1,{_LONGEST_HEADER}}}+>\s*+(?:{_STRING}|[^\s(]*+)\s*+\('
)
_PRINTER_FUNCTION = re.compile(r"\s*+<\s*+(?:domain|opset_import|overload|doc_string)\s*+:")
# The parser cannot read how the printer writes an attribute's tensor that has a name or external data.
_PRINTER_TENSOR = re.compile(rf"(: tensor = \w++(?:\[[0-9,]*+\])?+) ?+(?:{_STRING}|\w++)?+ ?+(?=[{{\[.])")
# Numbers that the printer leaves out, as it does 4-bit ones, or that are too many to be kept.
_PRINTER_WEIGHTS = re.compile(rf"(?<==) ++(?:\.\.\.(?=[,>)])|\{{[-+.,0-9a-z]{{{_LONGEST_KEPT},}}+\}})")
_PRINTER_ERROR = re.compile(r"\(line: ([0-9]+) column: [0-9]+\)\]\s*Error context: [^\n]*\n(.*)", re.DOTALL)

_PROTOBUF_HEADER = re.compile(
    rf"ir_version: *+[0-9]++(?:\s++(?!ir_version)\w++: *+(?:{_STRING}|[0-9]++)"
    r"|\s++opset_import:? *+\{[^{}]*+\})*+\s++graph:? *+\{"
)
_PROTOBUF_NEXT_FIELD = re.compile(
    r"\s*+(?:graph|opset_import|metadata_props|training_info|functions|configuration):? *+\{"
)
_PROTOBUF_TENSOR = re.compile(rf"raw_data: {_STRING}")

_JSON_HEADER = re.compile(
    rf'"ir\w++"\s*+:\s*+"?[0-9]++"?(?:\s*+,\s*+"(?!ir)\w++"\s*+:\s*+(?:{_STRING}|[0-9]++|\[[^][]*+\]))*+'
    r'\s*+,\s*+"graph"\s*+:\s*+\{'
)
# With sorted keys the graph comes before the version. Such a model must open at the start of a line.
_SORTED_JSON_VERSION = re.compile(
    r'"ir\w++"\s*+:\s*+"?[0-9]++"?\s*+,\s*+"(?:metadata_?[pP]|model_?[vV]|opset_?[iI])'
)
_SORTED_JSON_OPENING = re.compile(r'\s*+(\{)\s*+"(?:doc_?[sS]tring|domain|functions|graph)"')


def read_printed(text: Text, offset: int, source: Source) -> Found | None:
    """Both of these forms start with `ir_version:`."""
    content = text.content
    if _PROTOBUF_HEADER.match(content, offset):
        return _found(text, offset, *_parse_protobuf(text, offset), source)
    opening = _PRINTER_OPENING.search(content, max(offset - _LONGEST_HEADER, 0), offset)
    if opening and _PRINTER_HEADER.match(content, offset):
        return _found(text, opening.start(), *_parse_printer(text, opening.start()), source)
    return None


def read_json(text: Text, offset: int, source: Source) -> Found | None:
    content = text.content
    if (start := _json_start(content, offset)) is None:
        return None
    try:
        fields, end = json.JSONDecoder().raw_decode(content, start)
        proto = json_format.ParseDict(fields, onnx.ModelProto(), max_recursion_depth=_MOST_NESTED)
    except json.JSONDecodeError as error:
        raise _damaged(error.msg, error.lineno) from None
    except RecursionError:
        raise _too_deep(text.line_at(start)) from None
    except (json_format.ParseError, TypeError, ValueError) as error:
        raise _damaged(str(error).rpartition(" field: ")[2], text.line_at(start)) from None
    return _found(text, start, proto, end, source) if end > offset else None


def _json_start(content: str, version: int) -> int | None:
    """Where the model opens whose IR version stands at this offset."""
    before = content[max(version - _LONGEST_HEADER, 0) : version]
    if before.rstrip().endswith("{") and _JSON_HEADER.match(content, version):
        return content.rindex("{", 0, version)
    if _SORTED_JSON_VERSION.match(content, version) and "".join(before.split()).endswith("},"):
        opening = _SORTED_JSON_OPENING.match(content, content.rfind("\n{", 0, version) + 1)
        return opening.start(1) if opening else None
    return None


def _parse_printer(text: Text, start: int) -> tuple[onnx.ModelProto, int]:
    end = _end_of_blocks(text, start, _PRINTER_FUNCTION)
    printed = _PRINTER_TENSOR.sub(r"\1 = ", text.content[start:end])
    printed = _PRINTER_WEIGHTS.sub(' ["location": ""]', printed)
    try:
        return onnx.parser.parse_model(printed), end
    except (onnx.parser.ParseError, DecodeError, ValueError, IndexError, RuntimeError) as error:
        message = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        place = _PRINTER_ERROR.search(message)
        line, cause = (int(place[1]), place[2]) if place else (1, message)
        raise _damaged(cause, text.line_at(start) + line - 1) from None


def _parse_protobuf(text: Text, start: int) -> tuple[onnx.ModelProto, int]:
    end = _end_of_blocks(text, start, _PROTOBUF_NEXT_FIELD)
    printed = _PROTOBUF_TENSOR.sub(_unless_weights, text.content[start:end])
    try:
        return text_format.Parse(printed, onnx.ModelProto()), end
    except text_format.ParseError as error:
        cause = str(error).rpartition(" : ")[2].rpartition("': ")[2]
        raise _damaged(cause, text.line_at(start) + (error.GetLine() or 1) - 1) from None


def _unless_weights(tensor: re.Match[str]) -> str:
    return tensor[0] if tensor.end() - tensor.start() < _LONGEST_KEPT else ""


def _end_of_blocks(text: Text, position: int, next_block: re.Pattern[str]) -> int:
    """Just past the first outermost `}` after which `next_block` does not follow."""
    content, closers = text.content, []
    while token := _BRACKET_OR_SKIPPED.match(content, position):
        position, bracket = token.end(), token[1]
        if bracket in _CLOSER_OF:
            closers.append(_CLOSER_OF[bracket])
            if len(closers) > _MOST_NESTED:
                raise _too_deep(text.line_at(position))
        elif bracket:
            if not closers or closers.pop() != bracket:
                raise _damaged(f"this {bracket} closes nothing", text.line_at(position))
            if bracket == "}" and not closers and not next_block.match(content, position):
                return position
    raise DumpError("the ONNX model is cut short", text.line_at(len(content.rstrip())))


def _found(text: Text, start: int, proto: onnx.ModelProto, end: int, source: Source) -> Found:
    line = text.line_at(start)
    try:
        model = model_of(proto, source)
    except DumpError as error:
        raise DumpError(error.cause, line) from None
    model.line = line
    return Found(model, end)


def _damaged(cause: str, line: int) -> DumpError:
    return DumpError(f"the ONNX model is cut short or damaged: {cause.strip().splitlines()[0][:200]}", line)


def _too_deep(line: int) -> DumpError:
    return DumpError(f"the ONNX model is nested more than {_MOST_NESTED} deep", line)
