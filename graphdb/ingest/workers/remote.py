"""What a worker of a cluster does with a task. It has the bytes that were sent, and none of our files."""

import io
from collections.abc import Mapping
from typing import IO, NamedTuple

from graphdb.ingest.commit.ledger import ANALYSIS_VERSION
from graphdb.ingest.convert import Outcome, convert_file
from graphdb.ingest.files.find import InputFile
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.registry import load_formats
from graphdb.version import __version__


class Reply(NamedTuple):
    outcome: Outcome
    lacking: list[str]  # the siblings that a reader asked for, and that were not sent


def versions() -> dict[str, str]:
    """All that must be the same on both sides for the rows to be."""
    formats = {f"the format {declared.name}": str(declared.version) for declared in load_formats()}
    return {"graphdb": __version__, "graphdb's analysis": str(ANALYSIS_VERSION), **formats}


def convert_sent(file: InputFile, options: IngestOptions, siblings: Mapping[str, bytes]) -> Reply:
    lacking = []

    def open_beside(name: str) -> IO[bytes] | None:
        if name in siblings:
            return io.BytesIO(siblings[name])
        lacking.append(name)
        return None

    return Reply(convert_file(file, options, open_beside), lacking)
