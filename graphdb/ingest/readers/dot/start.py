"""The patterns for the head of a DOT graph. They are searched in every text, so they need no parser."""

import re

from graphdb.ingest.readers.dot.tokens import NAME, NUMERAL

# Comments and names are bounded, so that a text full of unclosed ones is still searched in linear time.
_GAP = r"(?:\s++|(?://|\#)[^\n]{0,500}+\n|/\*.{0,500}?\*/){0,50}+"
_GRAPH_NAME = rf"""{NAME}|{NUMERAL}|"(?:[^"\\]|\\.){{0,1000}}+"|<[^<>]{{0,500}}+>"""

# It starts within "digraph", since a search for one letter is many times as fast as one for optional words.
_KEYWORD = r"[gG](?i:raph\b(?:(?<=\bgraph)|(?<=\bdigraph)))"
_UP_TO_BRACE = rf"{_GAP}(?:(?:{_GRAPH_NAME}){_GAP})?+\{{"
HEADER = re.compile(_KEYWORD + _UP_TO_BRACE, re.DOTALL | re.ASCII)

# The first line alone will do, because a margin may stand between it and a brace on the next.
START = re.compile(rf"{_KEYWORD}(?:{_UP_TO_BRACE}|[ \t]*+(?:{_GRAPH_NAME})?+[ \t]*+\n)", re.DOTALL | re.ASCII)
