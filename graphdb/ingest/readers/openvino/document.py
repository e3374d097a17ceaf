"""Cutting the <net> element out of a text, and parsing it without entities or outside references."""

import re
from typing import NamedTuple

from lxml import etree

from graphdb.errors import DumpError
from graphdb.ingest.text.text import Text
from graphdb.ir import MAX_DEPTH

Element = etree._Element

_END = re.compile(r"</[Nn]et\s*>")
_OUTSIDE_TEXT = re.compile(r"<!ENTITY|<!DOCTYPE[^>\[]{0,200}(?:SYSTEM|PUBLIC)")
_LAYER_TAG = re.compile(r"<(?:!--.*?-->|!\[CDATA\[.*?]]>|(layer)[\s/>])", re.DOTALL)
_LIBXML_PLACE = re.compile(r",? line \d+(?:, column \d+)?")


class Document(NamedTuple):
    xml: str
    net: Element
    line: int
    end: int
    layer_lines: dict[Element, int]


def parse_document(text: Text, start: int) -> Document:
    content = text.content
    previous_end = max(content.rfind("</net", 0, start), 0)
    if declaration := _OUTSIDE_TEXT.search(content, previous_end, start):
        raise DumpError(
            "XML entities and external references are not read", text.line_at(declaration.start())
        )
    line = text.line_at(start)
    closing = _END.search(content, start)
    if closing is None:
        last_line = text.line_at(len(content.rstrip()))
        raise DumpError(
            f"the OpenVINO IR that starts on line {line} is cut short: it has no </net>", last_line
        )
    xml = content[start : closing.end()]
    net = _parse(xml, line)
    # libxml2 keeps an element's line in 16 bits.
    lines = (
        text.line_at(tag.start()) for tag in _LAYER_TAG.finditer(content, start, closing.end()) if tag[1]
    )
    return Document(xml, net, line, closing.end(), dict(zip(net.iter("layer"), lines, strict=False)))


def _parse(xml: str, first_line: int) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        huge_tree=True,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    try:
        return etree.fromstring(xml.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        cause = f"broken XML: {_LIBXML_PLACE.sub('', error.msg).strip()}"
        if "Excessive depth" in cause:
            cause = f"graphs are nested more than {MAX_DEPTH} deep"
        raise DumpError(cause, first_line + (error.lineno or 1) - 1) from None
