"""What the user asks of an ingest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from graphdb.display import UNPRINTABLE
from graphdb.errors import Error
from graphdb.ingest.registry import load_format, vocabulary_files
from graphdb.ir import Binding
from graphdb.query.textfile import read_text

DEFAULT_MAX_BYTES = 2 * 1024**3


class KeptProfile(NamedTuple):
    position: int  # of its model among the dumps of their source
    form: bytes


@dataclass(frozen=True)
class IngestOptions:
    """The options of `graphdb ingest`. A value that makes no sense raises `graphdb.Error`."""

    reader: str | None = None
    name: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    jobs: int | None = None
    strict: bool = False
    prune: bool = False
    max_bytes: int | None = None
    scheduler: str | None = None
    vocabulary: str | None = None  # the text of the user's file
    binding: Binding = field(default_factory=Binding)
    profile: Path | None = None
    force_prune: bool = False
    needs_digest: bool = True  # a report on a file does not, and hashing its weights would take the longest

    # These are set for each file, from what the database holds of it and from what lies beside it.
    is_binding_kept: bool = False
    is_profile_found: bool = False  # and not named by the user, so a wrong one does not fail the dump
    profile_content: bytes | None = None  # for a cluster, which cannot open `profile`
    kept_profiles: Mapping[str, Sequence[KeptProfile]] = field(default_factory=dict)  # by source

    def __post_init__(self) -> None:
        if self.reader is not None:
            load_format(self.reader)
        if self.name is not None and (not self.name.strip() or UNPRINTABLE.search(self.name)):
            raise Error(f"A model's name must be printable text, not {self.name!r}.")
        for key, value in self.tags.items():
            if not (key and _is_text(key) and _is_text(value)):
                raise Error(f"A tag's key and value must be text, not {key!r} and {value!r}.")
        for option, number in (("jobs", self.jobs), ("max_bytes", self.max_bytes)):
            if number is not None and number < 1:
                raise Error(f"{option} must be at least 1, not {number}.")

    @property
    def byte_limit(self) -> int:
        return self.max_bytes or DEFAULT_MAX_BYTES


def read_vocabulary(path: Path) -> str:
    """The text of a user's vocabulary. Its mistakes are reported here, before any dump is read."""
    from graphdb.analysis.vocabulary import parse_own_ops

    text = read_text(path)
    parse_own_ops(text, str(path), vocabulary_files())
    return text


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value.encode(errors="replace").decode() == value
