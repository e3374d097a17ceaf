"""What all parts of one SQL statement share: names, bound values and common table expressions."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from graphdb.query.catalog import Catalog, Models
from graphdb.query.mistake import Mistake
from graphdb.query.plan.sampling import Sample
from graphdb.query.sql.fragment import Sql, join, placeholder, sql, subquery


class Statement:
    """`parameters` has the values of the query's `$names`, and `models` the models that it is asked of.

    A statement that `is_probing` is never run. It leaves out the filters on figures, and its SELECTs are
    then asked for the rows in which a figure is unknown.

    With a `sample`, it finds only some of the query's rows.
    """

    def __init__(
        self,
        catalog: Catalog,
        parameters: Mapping[str, Any],
        models: Models,
        *,
        is_probing: bool = False,
        sample: Sample | None = None,
    ) -> None:
        self.catalog = catalog
        self.parameters = parameters
        self.models = models
        self.is_probing = is_probing
        self.sample = sample
        self.cautions: list[Mistake] = []  # what can never be true
        self.has_walks = False
        self.effort = 0  # the characters of SQL written so far, by which a runaway query is stopped
        self._placeholders: dict[str, Sql] = {}
        self._name_counts: dict[str, int] = {}
        self._tables: list[tuple[str, Sql | Callable[[], Sql]]] = []
        self._is_recursive = False

    def caution(self, cause: str | None, at: int) -> None:
        if cause:
            self.cautions.append(Mistake(cause, at))

    def name(self, hint: str) -> str:
        """A name that is new in this statement, even to DuckDB, which ignores letter case."""
        stem = "_".join(re.findall(r"[a-z][a-z0-9]*", hint.lower())[:2])[:30] or "x"
        self._name_counts[stem] = self._name_counts.get(stem, 0) + 1
        return f"{stem}_{self._name_counts[stem]}"

    def bind(self, value: object) -> Sql:
        """The placeholder for a value. Equal values share one."""
        key = repr(value)
        if key not in self._placeholders:
            self._placeholders[key] = placeholder(f"p{len(self._placeholders) + 1}", value)
        return self._placeholders[key]

    def define(self, hint: str, body: Sql | Callable[[], Sql], *, materialized: bool = False) -> str:
        """Add a common table expression and return its name.

        For a SELECT that can still gain columns, `body` is the function that will render it.
        """
        name = self.name(hint)
        self._tables.append((f"{name} AS MATERIALIZED" if materialized else f"{name} AS", body))
        return name

    def define_recursive(self, name: str, columns: Iterable[str], body: Sql, key: str = "") -> None:
        using_key = f" USING KEY ({key})" if key else ""
        self._tables.append((f"{name}({', '.join(columns)}){using_key} AS", body))
        self._is_recursive = True

    def render(self, query: Sql) -> Sql:
        """`query`, after the common table expressions."""
        if not self._tables:
            return query
        tables = (
            sql("{} {}", head, subquery(body if isinstance(body, Sql) else body()))
            for head, body in self._tables
        )
        return sql(
            "{} {}\n{}", "WITH RECURSIVE" if self._is_recursive else "WITH", join(",\n", tables), query
        )
