"""The shapes and dtypes of ops' results, by topic. Ops have the domains and names that ONNX gives them."""

from graphdb.ingest.sizes.rules import (
    attention,
    elementwise,
    indexing,
    layout,
    products,
    sequences,
    windows,
)
from graphdb.ingest.sizes.rules.base import Rule

RULES: dict[tuple[str, str], Rule] = {
    (domain, op): rule
    for topic in (attention, elementwise, indexing, layout, products, sequences, windows)
    for domain, table in topic.RULES.items()
    for ops, rule in table.items()
    for op in ops.split()
}
