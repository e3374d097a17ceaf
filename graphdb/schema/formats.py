"""The formats that are installed: graphdb's own and those of plug-ins. No reader is imported here."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "graphdb.readers"
_DISTRIBUTION = "nn-graphdb"
_PROJECT_FILE = Path(__file__).parents[2] / "pyproject.toml"


@cache
def format_entry_points() -> dict[str, EntryPoint]:
    """By the name of the format, in alphabetical order. Looking scans every installed package."""
    from importlib.metadata import EntryPoint, entry_points

    found = {entry.name: entry for entry in entry_points(group=GROUP)}
    found |= {name: EntryPoint(name, target, GROUP) for name, target in _declared_by_checkout().items()}
    return dict(sorted(found.items()))


def _declared_by_checkout() -> dict[str, str]:
    """A checkout that is only on the path has no installed metadata, and an editable one's may be stale."""
    if not _PROJECT_FILE.is_file():
        return {}
    import tomllib

    project = tomllib.loads(_PROJECT_FILE.read_text(encoding="utf-8")).get("project", {})
    return project["entry-points"][GROUP] if project.get("name") == _DISTRIBUTION else {}
