"""Scopes and phases from the names that JAX gives its ops: `jit(step)/transpose(jvp(mlp))/dot_general`."""

import re
from functools import lru_cache
from typing import NamedTuple

from graphdb.ir import MAX_DEPTH, Graph, Node, Phase, ScopeLevel, ScopePath

_MARK = re.compile(r"[][(){}/;]")
_JITTED = re.compile(r"(?:p?jit|pmap|xla_call|xla_pmap|xmap)\(.*\)")
_TRANSFORMED = re.compile(r"(jvp|transpose|vmap|remat|checkpoint|custom_jvp|custom_vjp|named)\((.*)\)")
_PHASE_OF_TRANSFORM: dict[str, Phase] = {"jvp": "forward", "transpose": "backward"}
_TENSORFLOW_GRADIENT = re.compile(r"(?:gradients(?:_\d++)?|gradient_tape)/")
# The parts that JAX adds for its own control flow and calls.
_CONTROL_FLOW = re.compile(
    r"while|scan|cond|branch_\d+_fun|body_pred|(?:closed|core|custom_jvp|custom_vjp)_call(?:_jaxpr)?"
    r"|checkpoint|remat2?|rematted_computation|shard_map|pjit"
)
_CALLED_FUNCTION = re.compile(r"pjit\[.* name=(\S+)")
_LIBRARY = re.compile(r"[/\\](?:site|dist)-packages[/\\]|^<frozen ")
_LONGEST_NAME = 4096


class _Name(NamedTuple):
    root: str  # the `jit(f)` that it starts with, if any
    scope: ScopePath
    phase: Phase | None


class Caller(NamedTuple):
    """The call that leads to a function. The names in the function are relative to the call's."""

    root: str = ""  # of the outermost call. A name that starts with it is not relative.
    scope: ScopePath = ()
    phase: Phase | None = None
    function: str | None = None  # the part that stands for this call in names that are not relative

    def place(self, name: str) -> tuple[ScopePath, Phase | None]:
        """The scope and phase of an op of the called function."""
        # Older releases name a shared function's ops after the first call of it, whichever call this is.
        if self.function and self.function in name:
            name = name.partition(self.function)[2]
        root, scope, phase = _parse(name)
        if not self.root or root == self.root:
            return scope, phase
        return (self.scope + scope)[:MAX_DEPTH], _later(self.phase, phase)

    def enter(self, name: str | None) -> "Caller":
        """The caller for the body of a call that has this name."""
        if not name:
            return self
        called = _CALLED_FUNCTION.search(name[:_LONGEST_NAME])
        function = f"/jit({called[1]})/" if called else None
        return Caller(self.root or _parse(name).root, *self.place(name), function)


class Names:
    """Gives the nodes of one model their scopes and phases."""

    def __init__(self) -> None:
        self._named: set[Node] = set()
        self.scopes: set[ScopePath] = set()
        self._late: set[Node] = set()  # the nodes that make gradients, or follow one that does

    def place(self, node: Node, name: str | None, caller: Caller, owner: Node | None, computes: bool) -> None:
        """A node without a name stands where the owner of its graph does."""
        if name:
            node.scope, phase = caller.place(name)
            if computes:
                node.phase = phase
                self.scopes.add(node.scope)
                self._named.add(node)
        elif owner:
            node.scope = owner.scope
        if owner and not node.source:
            node.source = owner.source

    def place_fusion(self, fusion: Node) -> None:
        """XLA names a fusion after its root. If that has no name, the last op that has one stands in."""
        for body in () if fusion in self._named else fusion.bodies:
            if last := next((node for node in reversed(body.nodes) if node in self._named), None):
                fusion.scope, fusion.phase, fusion.source = last.scope, last.phase, last.source
                self._named.add(fusion)

    def mark_optimizer(self, graph: Graph) -> bool:
        """An op that follows the gradients, and whose name shows neither pass, belongs to the optimizer.

        Returns whether `graph` makes gradients.
        """
        makes_gradients = False
        for node in graph.nodes:
            in_bodies = [] if node.phase else [self.mark_optimizer(body) for body in node.bodies]
            if node.phase == "backward" or any(in_bodies):
                makes_gradients = True
                self._late.add(node)
            elif self._late and not node.phase and self._follows_gradients(node):
                self._late.add(node)
                if node in self._named:
                    node.phase = "optimizer"
        return makes_gradients

    def _follows_gradients(self, node: Node) -> bool:
        if node.inputs:
            return any(use.value.producer in self._late for use in node.inputs)
        return any(value.bound_to and value.bound_to.producer in self._late for value in node.outputs)


def _later(one: Phase | None, other: Phase | None) -> Phase | None:
    return "backward" if "backward" in (one, other) else one or other


@lru_cache(maxsize=16384)
def _parse(name: str) -> _Name:
    parts = _split(name[:_LONGEST_NAME])
    root = parts[0] if _JITTED.fullmatch(parts[0]) else ""
    if not _TRANSFORMED.fullmatch(parts[-1]):
        parts.pop()  # the primitive
    phase: Phase | None = "backward" if _TENSORFLOW_GRADIENT.match(name) else None
    levels: list[ScopeLevel] = []
    previous = ""
    parts.reverse()
    while parts:
        part = parts.pop()
        if transformed := _TRANSFORMED.fullmatch(part):
            phase = _later(phase, _PHASE_OF_TRANSFORM.get(transformed[1]))
            inner = _split(transformed[2])
            if levels and inner[0] == levels[0].name:
                levels.clear()  # what is rematerialized repeats the whole path
            parts += reversed(inner)
            continue
        is_loop_body = part == "body" and previous in ("while", "scan")
        if part and not (is_loop_body or _JITTED.fullmatch(part) or _CONTROL_FLOW.fullmatch(part)):
            levels.append(ScopeLevel(part))
        previous = part
    return _Name(root, tuple(levels), phase)


def _split(name: str) -> list[str]:
    """Split at the slashes outside brackets. Of the names of merged ops, `a;b`, take the first."""
    parts, start, depth = [], 0, 0
    for match in _MARK.finditer(name):
        mark = match[0]
        if mark in "([{":
            depth += 1
        elif mark in ")]}":
            depth -= 1
        elif depth <= 0:
            parts.append(name[start : match.start()])
            if mark == ";":
                return parts
            start = match.end()
    return [*parts, name[start:]]


def is_library(file: str) -> bool:
    """Whether a frame of a stack trace lies in an installed package, and so is not the user's line."""
    return _LIBRARY.search(file) is not None
