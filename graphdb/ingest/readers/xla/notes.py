"""Warnings that a dump may earn many times over, since each call has a copy of its function."""

from graphdb.ingest.readers.scanning import excerpt
from graphdb.ir import Model, Node


class Warnings:
    """Each message is recorded once, with the first line that earns it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._given: set[str] = set()

    def unknown_type(self, node: Node, element: str) -> None:
        self._warn(node, "unknown-type", f"The element type {excerpt(element)} is not known.")

    def missing_callee(self, node: Node, name: str) -> None:
        self._warn(node, "missing-graph", f"{excerpt(name)} is called, but is not in the dump.")

    def _warn(self, node: Node, code: str, message: str) -> None:
        if message not in self._given:
            self._given.add(message)
            self._model.warn(node.line, code, message)
