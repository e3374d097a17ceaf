"""Load neural-network graph dumps into DuckDB and ask questions across all of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphdb.errors import DatabaseError, DumpError, Error, IncompleteError, QueryError
from graphdb.version import __version__ as __version__

if TYPE_CHECKING:
    from graphdb.database import Database, connect
    from graphdb.export.summary import ExportSummary
    from graphdb.ingest.summary import DumpWarning, IngestSummary, Progress
    from graphdb.report.diff import Diff
    from graphdb.report.draw.picture import Picture
    from graphdb.report.memory import Memory
    from graphdb.report.overview import Overview
    from graphdb.report.timing import Timing
    from graphdb.sandbox import Sandbox
    from graphdb.store.result import Result

__all__ = [
    "Database",
    "DatabaseError",
    "Diff",
    "DumpError",
    "DumpWarning",
    "Error",
    "ExportSummary",
    "IncompleteError",
    "IngestSummary",
    "Memory",
    "Overview",
    "Picture",
    "Progress",
    "QueryError",
    "Result",
    "Sandbox",
    "Timing",
    "connect",
]

# These are imported when first named: a query needs few, and the command sets its process up before any.
_HOMES = {
    "Database": "database",
    "Diff": "report.diff",
    "DumpWarning": "ingest.summary",
    "ExportSummary": "export.summary",
    "IngestSummary": "ingest.summary",
    "Memory": "report.memory",
    "Overview": "report.overview",
    "Picture": "report.draw.picture",
    "Progress": "ingest.summary",
    "Result": "store.result",
    "Sandbox": "sandbox",
    "Timing": "report.timing",
    "connect": "database",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphdb' has no attribute '{name}'")
    return getattr(import_module(f"graphdb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
