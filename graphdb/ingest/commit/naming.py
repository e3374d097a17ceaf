"""Naming models after their files: `model`, on a clash `run2/model`, then `model.onnx`."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import PurePath, PurePosixPath
from typing import NamedTuple

from graphdb.ingest.files.find import without_compression


def stem_of(path: PurePath) -> str:
    """The file's name less its extension, and less that of its compression."""
    return PurePosixPath(without_compression(path.name)).stem


def folders_needed(paths: Iterable[PurePath]) -> dict[PurePath, int]:
    """For files of the same name, how many parent folders tell each from the others.

    Files that differ in extension do not count: the .bin beside an .xml is no dump, and takes no name.
    """
    needed: dict[PurePath, int] = {}
    clashing = set(paths)
    for depth in count():
        tails = Counter(path.parts[-1 - depth :] for path in clashing)
        clashing = {path for path in clashing if tails[path.parts[-1 - depth :]] > 1}
        if not clashing:
            break
        needed |= dict.fromkeys(clashing, depth + 1)
    return defaultdict(int, needed)


class NamingPath(NamedTuple):
    """What to name a file's models after: a path, with at least this many of its folders."""

    path: PurePosixPath
    folders: int


def name_candidates(
    file: PurePath, folders: int, members: Sequence[str | None], given: str | None
) -> list[NamingPath | str]:
    """For each member of an archive, or for a plain file: the given name, or the path to take one from."""
    if given is not None and len(members) == 1:
        return [given]
    path = PurePosixPath(file.as_posix())
    inner = [PurePosixPath(member.lstrip("/")) for member in members if member is not None]
    if not inner:
        return [NamingPath(path, folders)]
    # An archive counts as a folder. Its name is left out, unless it is given or needs its own folders.
    if given is not None:
        return [NamingPath(given / member, len((given / member).parts)) for member in inner]
    archive, needed = path.parent / stem_of(path), folders_needed(inner)
    return [NamingPath(archive / m, len(m.parts) + folders if folders else needed[m]) for m in inner]


class Names:
    """The names and stems in use in a database, each with the source that has it."""

    def __init__(self, models: Iterable[tuple[str, str | None, str]]) -> None:
        self._sources: dict[str, str] = {}
        self._models: set[str] = set()
        self.add(models)

    def add(self, models: Iterable[tuple[str, str | None, str]]) -> None:
        """Each model comes as its name, stem and source."""
        for name, stem, source in models:
            self._sources[name] = self._sources[stem or name] = source
            self._models.add(name)

    def is_model(self, name: str) -> bool:
        """Whether a model had this name before the run, as opposed to having it as its stem."""
        return name in self._models

    def is_free(self, name: str) -> bool:
        return name not in self._sources

    def take(self, name: str, source: str) -> str:
        """Reserve `name`, or if it is taken, the first free one of `name-2`, `name-3`..."""
        free = next(filter(self.is_free, chain([name], (f"{name}-{number}" for number in count(2)))))
        self._sources[free] = source
        return free

    def take_numbered(self, stem: str, number: int, source: str) -> str:
        """Reserve `stem#number`, or if another dump of the same source has that, the next number."""
        names = (f"{stem}#{later}" for later in count(number))
        return self.take(next(name for name in names if self._sources.get(name) != source), source)

    def take_stem(self, candidate: NamingPath | str, source: str) -> str:
        """Reserve the shortest free stem that the candidate allows."""
        if isinstance(candidate, str):
            return self.take(candidate, source)
        folders = [part for part in candidate.path.parent.parts if part.strip("/")]
        for depth in range(min(candidate.folders, len(folders)), len(folders) + 1):
            lead = folders[len(folders) - depth :]
            stem = "/".join([*lead, stem_of(candidate.path)])
            if stem in self._sources and _folder_of(self._sources[stem]) == _folder_of(source):
                stem = "/".join([*lead, candidate.path.name])  # no folder can tell neighbours apart
            if self.is_free(stem):
                break
        return self.take(stem, source)


def _folder_of(source: str) -> str:
    return source.replace("!", "/").replace(os.sep, "/").rpartition("/")[0]
