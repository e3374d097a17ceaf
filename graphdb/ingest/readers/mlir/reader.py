"""Finding the extent of one dump, and choosing the function in it that is the model."""

import re

from graphdb.errors import DumpError
from graphdb.ingest.readers.base import Found, Source
from graphdb.ingest.readers.mlir.aliases import Locations, aliases_after, aliases_before
from graphdb.ingest.readers.mlir.build import Builder
from graphdb.ingest.readers.mlir.forms import Forms
from graphdb.ingest.readers.mlir.program import Program, is_function, printed_symbol, several_ops
from graphdb.ingest.readers.mlir.syntax import GAP, NAME, STRING, Operation, Parser
from graphdb.ingest.readers.scanning import excerpt
from graphdb.ingest.readers.xla.copying import check_copies
from graphdb.ingest.readers.xla.files import tags_of_file
from graphdb.ingest.readers.xla.quoting import LOOK_BACK, ends_soon, lead_of
from graphdb.ingest.text.text import Text
from graphdb.ir import Graph, Model, Order

_MOST_MENTIONS = 10  # of other modules and functions in the head of one, each of which would be read again
_DIALECT = re.compile(r'(?:"?\b\w{1,20}\.|")\Z')
_SYMBOL = rf"@(?:{NAME}|{STRING})"
_DECLARATION = r"\w++\.[\w.]++ (?:\w++ )*+@"  # of a function, a global or a mesh
_FIRST_OP = rf'{GAP}(?:"{NAME}"\(|%{NAME}[ :,]|\^\w|(?:module|func)\s++[@{{ap]|{_DECLARATION})'
_MODULE_ATTRIBUTES = (
    rf'attributes ++\{{(?:\s*+"?\w++\.[\w.]++"?\s*+[=,}}]|[^\n]{{0,4000}}?\}} \{{{_FIRST_OP})'
)
# What follows the first word tells a dump from prose, and from the modules of other languages.
_HEAD = re.compile(
    rf'"?[\w.]*?(?:module(?: ++{_SYMBOL})?+ ++(?:{_MODULE_ATTRIBUTES}|\{{{_FIRST_OP})'
    rf'|(?:module|func)"\(\)\s*+[(<]|func ++(?:\w++ ++)?{_SYMBOL}\s*+\(\s*+(?:%{NAME}\s*+:|\)))'
)
# What belongs to a function that stands in no module. A line of dashes in a comment ends the dump.
_NEXT_FUNCTION = re.compile(
    rf"\s*+(?://(?! -----)[^\n]*+\s*+)*+"
    rf'(?:"func\.func"|func (?:\w++ )?@|{_DECLARATION}|(\}})[ \t]*+(?:$|loc\())',
    re.MULTILINE,
)
_ANOTHER_HEAD = re.compile(r'(?:module|func)"\(\)|func ++(?:\w++ ++)?@|module ++(?:@|attributes |\{)')
_BODY = re.compile(rf'(?:{GAP}[^\n]*+){{0,3}}?(?:{_FIRST_OP}|{GAP}(?:"?[a-z]\w*+\.\w|return\b|call @))')
_PASS = re.compile(r"IR Dump (Before|After) ([^\s(]++)(?:[^\n(]*+\(([\w-]++)\))?[^\n]*+\s*+\Z")


def read_module(text: Text, offset: int, source: Source) -> Found | None:
    content = text.content
    lead = lead_of(content, offset)
    if dialect := _DIALECT.search(lead):
        offset, lead = offset - len(dialect[0]), lead[: dialect.start()]
    is_quoted = "//" in lead or lead.endswith((".", "`")) or "\\n" in lead
    if is_quoted or not _HEAD.match(content, offset) or _lacks_body(content, offset):
        return None
    model = Model("mlir", "xla", Order.LISTED, Graph(), text.line_at(offset))
    parser = Parser(text, offset, model)
    if not (operations := _top_level(parser, text)):
        return None
    earlier, start = aliases_before(content, offset - len(lead))
    later, end = aliases_after(content, parser.position)
    aliases = {name: meaning for name, meaning in earlier.items() if name not in later} | later
    program = Program(operations, Forms(aliases))
    if not (entry_points := program.entry_points()):
        return None
    main, *others = entry_points
    check_copies(main.name, program.extent, main.line)
    model.prints_settings = model.states_aliases = True
    locations = Locations(aliases)
    Builder(model, program, locations).build(main)

    if locations.undefined:
        lack = f"{excerpt(locations.undefined[0])} is not defined"
        if later and not content[end : end + LOOK_BACK].strip().count("\n"):
            raise DumpError(f"the dump is cut short in its table of locations: {lack}", text.line_at(end))
        model.warn(
            model.line, "undefined-location", f"The location {lack}, so scopes and phases are missing."
        )
    if left_out := [function for function in others if function.is_public]:
        names = excerpt(", ".join(function.name for function in left_out))
        message = (
            f"The model is the function {excerpt(main.name)}. It does not call, and so leaves out: {names}"
        )
        model.warn(left_out[0].line, "unread-function", message)
    model.attrs = {"raw": program.attributes} if program.attributes else {}
    model.tags = {"module": program.name} if program.name else {}
    model.tags |= source.ask(tags_of_file) | _tags_of_pass(content[max(start - LOOK_BACK, 0) : start])
    return Found(model, end)


def _lacks_body(content: str, offset: int) -> bool:
    """Whether a line opens a region, and the next few lines are no MLIR."""
    end = content.find("\n", offset)
    opens_region = end > 0 and content[offset:end].rstrip().endswith("{")
    return opens_region and not _BODY.match(content, end) and not ends_soon(content, end)


def _top_level(parser: Parser, text: Text) -> list[Operation]:
    """A module, or the functions that stand together without one."""
    first = parser.operation()
    if first and len(_ANOTHER_HEAD.findall(first.text)) > _MOST_MENTIONS:
        raise several_ops(first.line)
    if first is None or not first.regions:
        if first and parser.position == len(text.content) and "%" in first.text:
            raise DumpError("the dump is cut short: its function has no body", first.line)
        return []
    operations, names = [first], {printed_symbol(first)}
    while is_function(first) and (following := _NEXT_FUNCTION.match(text.content, parser.position)):
        if following[1]:
            cause = "the dump is cut short: this brace closes a module whose start is missing"
            raise DumpError(cause, text.line_at(following.end()))
        end = parser.position
        operation = parser.operation()
        name = printed_symbol(operation) if operation else None
        if operation is None or (name and name in names):  # the next dump of the same function
            parser.position = end
            break
        operations.append(operation)
        names.add(name)
    return operations


def _tags_of_pass(before: str) -> dict[str, str]:
    """MLIR's pass manager heads each dump with `// -----// IR Dump After Inliner (inline) //----- //`."""
    header = _PASS.search(before)
    if header is None:
        return {}
    name = header[3] or header[2]
    return {"pass": name} if header[1] == "After" else {"stage": f"before_{name}"}
