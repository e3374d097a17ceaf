"""What an ingest reports, on its way and at its end."""

from dataclasses import dataclass, field
from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.store.notebook import report_html


class Progress(NamedTuple):
    """Counts of files. Those found unchanged are done from the start."""

    done: int
    total: int
    failed: int


class DumpWarning(NamedTuple):
    """Something in a dump that was not understood. The dump loaded, but answers may be affected."""

    source: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return str(DumpError(self.cause, self.line, self.source))


@dataclass
class IngestSummary:
    """The first four are names of models, in the order of their files."""

    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)  # pruned, or no longer in their file
    skipped: int = 0  # files in folders, and members of archives, that are no dumps
    failures: list[DumpError] = field(default_factory=list)
    warnings: list[DumpWarning] = field(default_factory=list)

    def _repr_html_(self) -> str:
        models = {name: getattr(self, name) for name in ("added", "replaced", "unchanged", "removed")}
        facts = {f"{len(names):,} {what}": ", ".join(names) for what, names in models.items() if names}
        title = f"Ingest: {self.skipped:,} skipped, {len(self.failures):,} failed"
        notes = [*(f"Failed: {failure}" for failure in self.failures), *map(str, self.warnings)]
        return report_html(title, facts, notes)


def add_to(summary: IngestSummary, part: IngestSummary) -> None:
    for name, value in vars(part).items():
        total = getattr(summary, name)
        total += value
        setattr(summary, name, total)
