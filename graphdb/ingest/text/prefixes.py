"""Taking off the front of lines what loggers, CI systems and Markdown have put there."""

import re
from collections.abc import Iterator

from graphdb.ingest.text.text import Text

_TIME = r"\d\d:\d\d:\d\d(?:[.,:]\d++)*+"
_STAMP = rf"\d{{4}}[-/]\d\d[-/]\d\d[T _-]{_TIME}(?:Z| ?[-+]\d\d:?\d\d| UTC)?+"
_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARNING|WARN|ERROR|CRITICAL|FATAL)"
_PLACE = r"[^\s:\]]++(?::[^\s:\]\d][^\s:\]]*+)?+:\d++"  # torch/x.py:10, also after a drive letter
_GLOG = rf"[VDIWEFC]\d{{4,8}}+ {_TIME} ++(?:\d++ ++)?+{_PLACE}\]"
_COMPILE_ID = r"(?: \[!?[\d/_-]++\])?+"

# Each is a form that no line of a dump has. What it leaves, and any other prefix, is learned as a margin.
# No form may depend on what follows it, or it would come off some lines of a dump and stay on others.
_SPACED_FORMS = {
    "glog, TORCH_LOGS": rf"{_GLOG}{_COMPILE_ID}(?: \[__\w++\])?+",
    "TORCH_LOGS until 2.2": rf"\[{_STAMP}\]{_COMPILE_ID} [\w.]++: \[{_LEVEL}\]",
    "TorchScript, c10": rf"\[(?:DUMP|UPDATE|DEBUG|[VIWEF]\d*+(?: {_TIME})?+) {_PLACE}\]",
    "logging's cookbook": rf"{_STAMP} - (?:[\w.]++ - )?{_LEVEL} -",
    "loguru": rf"{_STAMP} \| {_LEVEL} *+\|(?: \S+:\d++ -)?+",
    "containerd": rf"{_STAMP} std(?:out|err) F",
    "any time, as from CI and docker": rf"(?:{_STAMP}|\[{_STAMP}\]):?+(?: ++\[{_LEVEL} *+\]:?+)?+",
    "vLLM": rf"{_LEVEL} \d\d-\d\d {_TIME} \[?{_PLACE}\]",
    "syslog": rf"[A-Z][a-z]{{2}} [ \d]\d {_TIME} \S++ [^\s:]++:",
    "kubectl": r"\[pod/[\w./-]++\]",
}
_UNSPACED_FORMS = {
    "torchrun": r"\[(?:rank|default) ?\d++\]:",
    "logging's default": rf"{_LEVEL}:(?:root|__main__|\w++\.[\w.]++):",
    "Markdown fence": r"(?:`{3,}+|~{3,}+)(?:[\w+-]*+[ \t]*+$)?+",
}
_FORMS = f"(?:{'|'.join(_SPACED_FORMS.values())}) ?|{'|'.join(_UNSPACED_FORMS.values())}"

# The look-ahead turns nearly every line of a dump away before any of the forms is tried.
_LOG_PREFIX = re.compile(rf"\n([ \t]*+(?=[\[A-Z`~]|\d{{4}}[-/])(?:{_FORMS}))", re.ASCII | re.MULTILINE)
_MAX_STACKED = 6

# Free text that can run over several lines of a dump: a quoted value, or a cell of an HTML label.
_LITERAL = re.compile(
    r"""=[ \t]*+"(?:[^"\\\n]++|\\[^\n])*+\\?\n(?:[^"\\]++|\\.)*+"(?=[\s,;\]/>])
    | <(?i:td|font)\b[^<>]*+>[^<>\n]*+\n[^<>]*+""",
    re.VERBOSE | re.DOTALL,
)


def strip_log_prefixes(text: Text) -> Text:
    for _ in range(_MAX_STACKED):
        stripped = strip_prefix(text, _LOG_PREFIX, 0, len(text.content))
        if stripped is text:
            break
        text = stripped
    return text


def strip_prefix(text: Text, prefix: re.Pattern[str], start: int, end: int) -> Text:
    """Strip the lines that begin from `start` to `end`. `prefix` is a line feed, then the group to strip."""
    content = "\n" + text.content
    literals = _unprefixed_literals(content, prefix, start)
    literal = range(0)
    kept, taken, position = [], {}, 1
    for match in prefix.finditer(content, start, end + 1):
        first, last = match.span(1)
        while literal.stop <= first:
            literal = next(literals, range(len(content) + 1, len(content) + 1))
        if first not in literal:
            kept.append(content[position:first])
            taken[text.line_at(first - 1)] = match[1]
            position = last
    return text.stripped("".join([*kept, content[position:]]), taken) if taken else text


def _unprefixed_literals(content: str, prefix: re.Pattern[str], start: int) -> Iterator[range]:
    """The literals that open on a line without the prefix. What looks like one within them is their own."""
    for literal in _LITERAL.finditer(content, start):
        if not prefix.match(content, content.rfind("\n", 0, literal.start())):
            yield range(*literal.span())
