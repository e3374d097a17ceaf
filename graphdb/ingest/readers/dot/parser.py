"""A parser for the whole DOT language: https://graphviz.org/doc/info/lang.html."""

import re
from collections.abc import Collection
from itertools import pairwise, product

from graphdb.errors import DumpError
from graphdb.ingest.readers.dot.strays import unread_line
from graphdb.ingest.readers.dot.tokens import KEYWORDS, LETTER, NAME, NUMERAL, BadSyntax, Scanner, unquote
from graphdb.ingest.readers.dot.tree import Attributes, DotEdge, DotGraph, DotNode, Subgraph
from graphdb.ingest.text.text import Text
from graphdb.ir import MAX_DEPTH

# `{a b} -> {c d}` is four edges, so a small file could ask for billions.
MAX_IMPLIED_EDGES = 1_000_000
# Every node and edge gets a copy of the defaults, which must not take quadratic time.
MAX_ATTRIBUTES = 1000

# Nearly all that tools write is `a [k=v]` or `a -> b [k=v]`. Matching such a statement whole is several
# times as fast as going token by token. Whatever does not match is left to the full grammar.
_WORD = rf"""(?: "[^"]*+(?<!\\)" | (?!(?i:{"|".join(KEYWORDS)})\b){NAME} | {NUMERAL}(?!{LETTER}|\.) )"""
_PLAIN_STATEMENT = re.compile(
    rf"""\s*+ ({_WORD}) (?: \ *+ (->|--) \ *+ ({_WORD}) )?+
    (?: \s*+ \[ ((?: \s*+ {_WORD} = {_WORD} ,?+ )*+) \] )?+
    (?: ; | (?=\s*+[\w"}}]) )""",
    re.VERBOSE | re.ASCII,
)
_PLAIN_ATTRIBUTE = re.compile(rf"({_WORD})=({_WORD})", re.VERBOSE | re.ASCII)
_SIGN_OF_DOT = re.compile(r'[{}"]|->|--|\[\s*+\w++\s*+=')


class BeyondLimit(DumpError):
    """The text is DOT, but asks for more than is allowed."""


def _merged(old: Attributes, new: Attributes, line: int) -> Attributes:
    attrs = {**old, **new} if old else new
    if len(attrs) > MAX_ATTRIBUTES:
        raise BeyondLimit(f"a node or edge gathers more than {MAX_ATTRIBUTES:,} attributes", line)
    return attrs


class Parser:
    """Reads the one graph whose first keyword stands at `offset`."""

    def __init__(self, text: Text, offset: int, *, skip_other_output: bool = False) -> None:
        self._text = text
        self._skip_other_output = skip_other_output
        self._tokens = tokens = Scanner(text, offset)
        line, strict, directed = tokens.line, tokens.accept("strict"), tokens.kind == "digraph"
        self.graph = DotGraph(Subgraph(None), directed, strict, line, notes=tokens.notes)
        self.signs = 0  # edge operators and attributes passed so far, which prose does not have
        self._arrow = "->" if directed else "--"
        self._open: list[Subgraph] = []  # the subgraphs around the statement, outermost first
        self._defaults: dict[str, Attributes] = {"node": {}, "edge": {}}
        self._attribute_lists: dict[str | None, Attributes] = {None: {}}
        self._unique_edges: dict[tuple[DotNode, DotNode, str | None], DotEdge] = {}
        self._implied_edges = 0

    def parse(self) -> int:
        """Fill in `graph`, and return the offset just past it."""
        tokens = self._tokens
        if not tokens.accept("graph", "digraph"):
            raise tokens.unexpected("'graph' or 'digraph'")
        if tokens.kind != "{":
            self.graph.root.name = tokens.identifier("the graph's name")
        self._body()
        return tokens.end

    def _body(self) -> None:
        """Stop on the closing brace, because what follows a graph need not be DOT."""
        tokens = self._tokens
        tokens.expect("{")
        while True:
            self._plain_statements()
            if tokens.kind == "}":
                return
            line = tokens.line
            try:
                if not tokens.accept(";"):
                    self._statement()
            except BadSyntax as error:
                if not (self._skip_other_output and error.line == line and self._skip_line(line)):
                    raise

    def _skip_line(self, line: int) -> bool:
        """Leave out the token's line if it is other output that got into the dump, and not damaged DOT."""
        content, nodes = self._text.content, self.graph.nodes
        start, end = content.rfind("\n", 0, self._tokens.start) + 1, content.find("\n", self._tokens.start)
        if end < 0 or _SIGN_OF_DOT.search(content, start, end):
            return False
        if any(edge.head.first_line == line for edge in self.graph.edges[-1:]):  # an edge ends on it
            return False
        while nodes and next(reversed(nodes.values())).first_line == line:  # words that passed for nodes
            _, node = nodes.popitem()
            for subgraph in self._open:
                subgraph.members.pop(node, None)
        self.graph.notes.append(unread_line(line, content[start:end]))
        self._tokens.jump(end)
        return True

    def _plain_statements(self) -> None:
        if self._tokens.kind not in ("id", "string"):
            return
        content, line_at, offset = self._text.content, self._text.line_at, self._tokens.start
        while match := _PLAIN_STATEMENT.match(content, offset):
            tail, arrow, head, listed = match.groups()
            if arrow and arrow != self._arrow:
                break
            line = line_at(match.start(1))
            attrs = self._attribute_lists.get(listed)
            if attrs is None:
                attrs = {unquote(key): unquote(value) for key, value in _PLAIN_ATTRIBUTE.findall(listed)}
                self._attribute_lists[listed] = attrs
            node = self._node(unquote(tail), line)
            if arrow:
                self._add_edge(node, self._node(unquote(head), line), line, attrs)
            else:
                self._describe(node, line, attrs)
            if arrow or listed:
                self.signs += 1
            offset = match.end()
        if offset != self._tokens.start:
            self._tokens.jump(offset)

    def _statement(self) -> None:
        tokens = self._tokens
        if tokens.kind in ("graph", "node", "edge"):
            self._attribute_statement()
            return
        line = tokens.line
        if tokens.kind in ("subgraph", "{"):
            self._edges(self._subgraph(), line)
            return
        name = tokens.identifier("a statement")
        if tokens.accept("="):
            self._innermost().attrs[name] = tokens.identifier("a value")
            return
        nodes = self._node_list(name, line)
        if tokens.kind in ("->", "--"):
            self._edges(nodes, line)
            return
        attrs = self._attributes()
        for node in nodes:
            self._describe(node, line, attrs)

    def _attribute_statement(self) -> None:
        target = self._tokens.kind
        self._tokens.advance()
        if self._tokens.kind != "[":
            raise self._tokens.unexpected(f"'[' after '{target}'")
        attrs = self._attributes()
        if target == "graph":
            self._innermost().attrs.update(attrs)
        else:
            self._innermost().defaults[target].update(attrs)
            self._defaults[target] = _merged(self._defaults[target], attrs, self._tokens.line)

    def _attributes(self) -> Attributes:
        tokens, attrs = self._tokens, {}
        while tokens.accept("["):
            while not tokens.accept("]"):
                key = tokens.identifier("an attribute or ']'")
                tokens.expect("=")
                self.signs += 1
                attrs[key] = tokens.identifier("a value")
                tokens.accept(",", ";")
        return attrs

    def _node_list(self, name: str, line: int) -> list[DotNode]:
        tokens, nodes = self._tokens, []
        while True:
            nodes.append(self._node(name, line))
            for _ in ("port", "compass point"):  # they only say where a line is drawn to
                if tokens.accept(":"):
                    tokens.identifier("a port")
            if not tokens.accept(","):
                return nodes
            line, name = tokens.line, tokens.identifier("a node")

    def _edges(self, first: Collection[DotNode], line: int) -> None:
        tokens, ends = self._tokens, [first]
        while tokens.kind in ("->", "--"):
            tokens.expect(self._arrow)
            self.signs += 1
            if tokens.kind in ("subgraph", "{"):
                ends.append(self._subgraph())
            else:
                ends.append(self._node_list(line=tokens.line, name=tokens.identifier("a node")))
        attrs = self._attributes()
        for tails, heads in pairwise(ends):
            if not tails or not heads:
                continue
            self._implied_edges += len(tails) * len(heads) - 1
            if self._implied_edges > MAX_IMPLIED_EDGES:
                raise BeyondLimit(f"edges between groups of nodes come to over {MAX_IMPLIED_EDGES:,}", line)
            for tail, head in product(tails, heads):
                self._add_edge(tail, head, line, attrs)

    def _subgraph(self) -> Collection[DotNode]:
        tokens, name = self._tokens, None
        if len(self._open) == MAX_DEPTH:
            raise BeyondLimit(f"subgraphs are nested more than {MAX_DEPTH} deep", tokens.line)
        if tokens.accept("subgraph") and tokens.kind != "{":
            name = tokens.identifier("the subgraph's name")
        siblings = self._innermost().children
        subgraph = siblings.setdefault(len(siblings) if name is None else name, Subgraph(name))
        outer, own = self._defaults, subgraph.defaults
        self._defaults = {target: _merged(outer[target], dict(own[target]), tokens.line) for target in own}
        self._open.append(subgraph)
        self._body()
        self._open.pop()
        self._defaults = outer
        tokens.advance()
        return subgraph.members

    def _innermost(self) -> Subgraph:
        return self._open[-1] if self._open else self.graph.root

    def _node(self, name: str, line: int) -> DotNode:
        node = self.graph.nodes.get(name)
        if node is None:
            node = self.graph.nodes[name] = DotNode(str(name), line, line, self._defaults["node"], [])
        for subgraph in self._open:
            subgraph.members[node] = None
        return node

    def _describe(self, node: DotNode, line: int, attrs: Attributes) -> None:
        if not node.statements:
            node.line = line
        node.statements.append(attrs)
        node.attrs = _merged(node.attrs, attrs, line)

    def _add_edge(self, tail: DotNode, head: DotNode, line: int, attrs: Attributes) -> None:
        graph = self.graph
        edge = DotEdge(tail, head, line, _merged(self._defaults["edge"], attrs, line))
        if graph.strict or "key" in attrs:  # then to state an edge again is to amend it
            if not graph.directed and tail.id > head.id:
                tail, head = head, tail
            known = self._unique_edges.setdefault((tail, head, None if graph.strict else attrs["key"]), edge)
            if known is not edge:
                known.attrs = _merged(known.attrs, attrs, line)
                return
        graph.edges.append(edge)
