"""What a package needs in order to add a format. docs/plugins.md describes it."""

from graphdb.ingest.readers.base import BinaryReader, Format, Found, Source, TextReader, ZipReader
from graphdb.ingest.text.text import Text
from graphdb.ir import (
    Binding,
    DynamicSizes,
    Graph,
    Model,
    Node,
    Order,
    ScopeLevel,
    Sort,
    TensorType,
    Use,
    Value,
)

__all__ = [
    "BinaryReader",
    "Binding",
    "DynamicSizes",
    "Format",
    "Found",
    "Graph",
    "Model",
    "Node",
    "Order",
    "ScopeLevel",
    "Sort",
    "Source",
    "TensorType",
    "Text",
    "TextReader",
    "Use",
    "Value",
    "ZipReader",
]
