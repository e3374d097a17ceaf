"""Undoing what terminals, editors and web pages do to a text. No line is added or removed."""

import re

from graphdb.ingest.text.prefixes import strip_log_prefixes
from graphdb.ingest.text.text import Text

_LINE_END = re.compile(r"\r(?<!\r\r)\r*+\n")
_PROGRESS_BAR = re.compile(r"%\||it/s|s/it")
# Colours and cursor movements, titles and links, and choices of character set.
_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-Z])")
_CLOSING_FENCE = re.compile(r"```(?<=[^\s`]```)[ \t]*+$", re.MULTILINE)  # typed straight after the last line
# No-break spaces; then zero-width ones, and the marks that stay behind where files were joined.
_STAND_INS = {**dict.fromkeys("\u00a0\u2007\u202f", " "), **dict.fromkeys("\u200b\u2060\ufeff", "")}


def clean(content: str) -> Text:
    """Each step first looks for a single character, so that a clean text costs next to nothing."""
    if "\x1b" in content:
        content = _TERMINAL_ESCAPE.sub("", content)
    if "\r" in content:
        content = _without_returns(content)
    for character, replacement in _STAND_INS.items():
        if character in content:
            content = content.replace(character, replacement)
    if "`" in content:
        content = _CLOSING_FENCE.sub("", content)
    return strip_log_prefixes(Text(content))


def _without_returns(content: str) -> str:
    content = _LINE_END.sub("\n", content)
    if "\r" not in content:
        return content
    if "\n" not in content.rstrip():
        return content.replace("\r", "\n")  # the line ends of old Macs
    return "\n".join(map(_as_left_on_screen, content.split("\n")))


def _as_left_on_screen(line: str) -> str:
    """A progress bar is there to be overwritten. Anything else before a return may be part of a dump."""
    before, _, after = line.rpartition("\r")
    return after if not before.strip() or _PROGRESS_BAR.search(before) else line.replace("\r", " ")
