"""A node's name and scope, from the name that the converter gave its result."""

import re

from graphdb.ingest.readers.names import scope_of_name
from graphdb.ir import MAX_DEPTH, ScopeLevel, ScopePath

# From PyTorch, each level is `package.Class_attribute`. The outermost is the model, and has no attribute.
_MODULE = re.compile(r"(?:\w++\.)++(?P<class>_*+[A-Za-z0-9]++)(?:_(?P<attribute>.+))?")


def name_and_scope(result_name: str | None) -> tuple[str | None, ScopePath]:
    """TensorFlow joins the names of all the ops that it fused with `;`. The first is this op's own."""
    if result_name is None:
        return None, ()
    first, separator, _ = result_name.partition(";")
    if separator and _MODULE.fullmatch(first.partition("/")[0]):
        return result_name, tuple(map(_module_level, first.split("/", MAX_DEPTH)[1:]))
    return first or result_name, scope_of_name(first)


def _module_level(text: str) -> ScopeLevel:
    match = _MODULE.fullmatch(text)
    return ScopeLevel(match["attribute"] or match["class"], match["class"]) if match else ScopeLevel(text)
