"""The neutral graph that every reader returns."""

from graphdb.ir.binding import Binding, DynamicSizes
from graphdb.ir.graph import (
    MAX_DEPTH,
    Graph,
    Model,
    Node,
    Note,
    Order,
    Phase,
    Role,
    ScopeLevel,
    ScopePath,
    Sort,
    Use,
    Value,
)
from graphdb.ir.layout import Layout
from graphdb.ir.types import DTYPE_BITS, LARGEST_BIGINT, UNKNOWN_TYPE, Shape, TensorType

__all__ = [
    "DTYPE_BITS",
    "LARGEST_BIGINT",
    "MAX_DEPTH",
    "UNKNOWN_TYPE",
    "Binding",
    "DynamicSizes",
    "Graph",
    "Layout",
    "Model",
    "Node",
    "Note",
    "Order",
    "Phase",
    "Role",
    "ScopeLevel",
    "ScopePath",
    "Shape",
    "Sort",
    "TensorType",
    "Use",
    "Value",
]
