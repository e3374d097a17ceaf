"""Naming models after their files: `model`, on a clash `run2/model`, then `model.onnx`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import PurePosixPath
from typing import NamedTuple

COMPRESSION_SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")


def stem_of(path: PurePosixPath) -> str:
    """The file's name less its extension, and less that of its compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path).stem


def folders_needed(paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, int]:
    """For files of the same name, how many parent folders tell each from the others.

    Files that differ in extension do not count: the .bin beside an .xml is no dump, and takes no name.
    """
    needed: dict[PurePosixPath, int] = {}
    clashing = set(paths)
    for depth in count():
        tails = Counter(path.parts[-1 - depth :] for path in clashing)
        clashing = {path for path in clashing if tails[path.parts[-1 - depth :]] > 1}
        if not clashing:
            break
        needed |= dict.fromkeys(clashing, depth + 1)
    return defaultdict(int, needed)


class Wish(NamedTuple):
    """What to name a file's models after: a path, with at least this many of its folders."""

    path: PurePosixPath
    folders: int


def wishes_for(
    path: PurePosixPath, folders: int, members: Sequence[str | None], given: str | None
) -> list[Wish | str]:
    """A wish for each member of an archive, or for the one nameless member of any other file."""
    if given is not None and len(members) == 1:
        return [given]
    inner = [PurePosixPath(member.lstrip("/")) for member in members if member is not None]
    if not inner:
        return [Wish(path, folders)]
    # An archive counts as a folder. Its name is left out, unless it is given or needs its own folders.
    if given is not None:
        return [Wish(given / member, len((given / member).parts)) for member in inner]
    archive, needed = path.parent / stem_of(path), folders_needed(inner)
    return [Wish(archive / m, len(m.parts) + folders if folders else needed[m]) for m in inner]


def model_name(stem: str, position: int, models: int) -> str:
    return stem if models == 1 else f"{stem}#{position + 1}"


class Names:
    """The names and stems in use in a database, each with the source that has it."""

    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = sources

    def is_free(self, name: str) -> bool:
        return name not in self._sources

    def take(self, name: str, source: str) -> str:
        """Reserve `name`, or if it is taken, the first free one of `name-2`, `name-3`..."""
        free = next(filter(self.is_free, chain([name], (f"{name}-{number}" for number in count(2)))))
        self._sources[free] = source
        return free

    def take_stem(self, wish: Wish | str, source: str) -> str:
        """Reserve the shortest free stem that meets the wish."""
        if isinstance(wish, str):
            return self.take(wish, source)
        folders = [part for part in wish.path.parent.parts if part != "/"]
        for depth in range(min(wish.folders, len(folders)), len(folders) + 1):
            lead = folders[len(folders) - depth :]
            stem = "/".join([*lead, stem_of(wish.path)])
            if stem in self._sources and _folder_of(self._sources[stem]) == _folder_of(source):
                stem = "/".join([*lead, wish.path.name])  # no folder can tell neighbours apart
            if self.is_free(stem):
                break
        return self.take(stem, source)


def _folder_of(source: str) -> str:
    return source.replace("!", "/").rpartition("/")[0]
