"""The parts of a pattern's plan. A vertex is a `( )` of the pattern, and a hop is an arrow between two."""

from collections.abc import Iterable
from typing import NamedTuple

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan.labels import find_relationship, possible_kinds, possible_tables
from graphdb.query.plan.parameters import Bounds
from graphdb.query.words import DATA_RELATIONSHIPS, ELEMENT_TABLES, REL_TABLES, RelTable
from graphdb.schema.kinds import FAMILY_OF

# Starts the name of whatever the query leaves unnamed.
UNNAMED = "\0"
# The two ends of a hop, as indexes.
LEFT, RIGHT = 0, 1


class Vertex:
    """`tables` and `kinds` are those that it can still stand for."""

    def __init__(self, name: str, at: int, tables: Iterable[str] = ELEMENT_TABLES) -> None:
        self.name, self.at = name, at
        self.tables = set(tables)
        self.kinds = set(FAMILY_OF)

    @property
    def table(self) -> str:
        """The one table that it stands for. Where nothing tells, that is `node`."""
        return next(table for table in ELEMENT_TABLES if table in self.tables)

    @property
    def hint(self) -> str:
        """What to call its table in the SQL."""
        return self.name if self.name.isidentifier() else self.table

    def narrow_to(self, labels: syntax.Labels) -> None:
        tables = possible_tables(labels)
        if not tables & self.tables:
            cause = f"This is already a {self.table}." if tables else "Nothing has all of these labels."
            raise Mistake(f"{cause} A variable stands for rows of one table.", labels.at)
        self.tables &= tables
        self.kinds &= possible_kinds(labels)


class Traversal(NamedTuple):
    """One way to cross a hop from left to right: by a relationship of `rel`, along it or against it."""

    rel: RelTable
    forward: bool

    @property
    def tables(self) -> tuple[str, str]:
        """The tables at the left and the right."""
        source, target = self.rel.source, self.rel.target
        return (source, target) if self.forward else (target, source)

    @property
    def columns(self) -> tuple[str, str]:
        """The columns that hold the ids of the left and the right."""
        source, target = self.rel.source_id, self.rel.target_id
        return (source, target) if self.forward else (target, source)


class Hop:
    """Each repetition of a repeated hop meets `conditions`.

    In a group such as `((a)-->(b))*`, `inner_ends` has the vertices `a` and `b`.
    """

    def __init__(
        self,
        name: str,
        written: syntax.RelationshipPattern,
        left: Vertex,
        right: Vertex,
        repeat: Bounds | None,
    ) -> None:
        self.name = name
        self.written = written
        self.left, self.right = left, right
        self.repeat = repeat
        self.inner_ends: tuple[Vertex, ...] = ()
        self.conditions: list[syntax.Expression] = []
        wanted = [find_relationship(name) for name in written.types] or DATA_RELATIONSHIPS
        directions = {"right": (True,), "left": (False,), "either": (True, False)}[written.direction]
        self.traversals = [
            Traversal(rel, forward)
            for rel in REL_TABLES.values()
            if rel.type in wanted
            for forward in directions
        ]

    @property
    def ends(self) -> tuple[Vertex, Vertex]:
        return self.left, self.right

    @property
    def source_and_target(self) -> tuple[Vertex, Vertex]:
        """The ends in the order of the arrow."""
        return (self.right, self.left) if self.written.direction == "left" else self.ends

    @property
    def is_undirected(self) -> bool:
        return self.written.direction == "either"

    @property
    def type(self) -> types.Type:
        return types.relationship_of(*(traversal.rel.name for traversal in self.traversals))

    @property
    def type_names(self) -> set[str]:
        """The relationship types that it can match, such as FEEDS."""
        return {traversal.rel.type for traversal in self.traversals}

    @property
    def inner_names(self) -> set[str]:
        """The variables that stand for one repetition inside a repeated hop, and for lists outside it."""
        return {self.name, *(end.name for end in self.inner_ends)} if self.repeat else set()

    def other_end(self, end: Vertex) -> Vertex:
        return self.right if end is self.left else self.left
