"""From the paths that a user gives to the files to read."""

import glob
import hashlib
import io
import os
import stat
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple

from graphdb import system
from graphdb.errors import DumpError
from graphdb.ingest.options import IngestOptions

STDIN = "<stdin>"
COMPRESSION_SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")

# File times tick as slowly as every two seconds, so a file this fresh could change without showing it.
_SETTLING_NS = 2 * 10**9


class InputFile(NamedTuple):
    path: Path
    source: str  # the path as text that the database can hold
    key: str  # what later runs know the file by
    named: bool  # by the user, not found in a folder or by a glob
    size: int
    stamp: str | None = None  # changes whenever the file does
    content: bytes | None = None  # of a pipe, which can be read only once, or of a file sent to a cluster
    device: str | None = None  # the file system that it is on

    @property
    def is_pipe(self) -> bool:
        return self.key != self.source

    def open(self) -> io.BufferedReader | io.BytesIO:
        return self.path.open("rb") if self.content is None else io.BytesIO(self.content)


def without_compression(name: str) -> str:
    """`net.onnx` for the file name `net.onnx.gz`."""
    stem, dot, extension = name.rpartition(".")
    return stem if stem and dot + extension.lower() in COMPRESSION_SUFFIXES else name


def digest_of(stream: io.BufferedReader | io.BytesIO) -> str:
    stream.seek(0)
    return hashlib.file_digest(stream, "sha256").hexdigest()


class Finder:
    """Finds files in a fixed order. Whatever cannot be looked at ends up in `failures`."""

    def __init__(self, options: IngestOptions, ignored: Collection[Path]) -> None:
        self.failures: list[DumpError] = []
        self._options = options
        self._ignored = ignored
        self._searched: dict[Path, list[str]] = {}  # the patterns that were sought in each folder
        self._visited: set[Path] = set()
        self._real_paths: dict[Path, Path] = {}  # of the folders on the way
        self._links: dict[Path, Path] = {}  # the linked folders on the way, by their real paths

    def find(self, paths: Sequence[str]) -> list[InputFile]:
        """Each file once. A path that does not exist raises DumpError."""
        files: dict[str, InputFile] = {}
        for path in dict.fromkeys(paths):
            for file in self._expand(path):
                if file.named or file.key not in files:
                    files[file.key] = file
        return list(files.values())

    def covers(self, path: Path) -> bool:
        """Whether the search would have found a file at the real path `path`."""
        through_links = (
            self._links[real] / path.relative_to(real) for real in path.parents if real in self._links
        )
        return any(
            _matches_glob(relative := way.relative_to(folder), pattern) and self._wanted(relative)
            for way in (path, *through_links)
            for folder in way.parents
            for pattern in self._searched.get(folder, ())
        )

    def _expand(self, text: str) -> Iterator[InputFile]:
        if text == "-":
            yield self._piped(sys.stdin.buffer, STDIN)
            return
        path = Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib's raises for an unknown user
        try:
            mode = os.stat(text and path).st_mode  # noqa: PTH116 - to pathlib, "" is the current folder
            if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
                with path.open("rb") as pipe:
                    yield self._piped(pipe, as_text(path))
                return
        except (OSError, ValueError) as error:
            if not _is_glob(text):
                raise DumpError(getattr(error, "strerror", str(error)), source=as_text(text)) from error
            yield from self._glob(path)
            return
        if stat.S_ISDIR(mode):
            self._searched.setdefault(path.resolve(), []).append("**")
            yield from self._walk(path.resolve())
        elif self._wanted(PurePath(path.name)):
            if path.resolve() in self._ignored:
                raise DumpError("this is the database, not a dump", source=as_text(text))
            yield from self._file(path.parent.resolve() / _name_on_disk(path), named=True)

    def _glob(self, pattern: Path) -> Iterator[InputFile]:
        folder = next(parent for parent in pattern.parents if not _is_glob(str(parent)))
        rest, folder = str(pattern.relative_to(folder)), folder.resolve()
        # Unlike pathlib's, this glob leaves out hidden files, as a shell does.
        matches = sorted(glob.glob(rest, root_dir=folder, recursive=True))  # noqa: PTH207
        if not matches:
            raise DumpError("no file matches this pattern", source=as_text(pattern))
        self._searched.setdefault(folder, []).append(rest)
        for match in matches:
            yield from self._walk(folder, PurePath(match).parent / _name_on_disk(folder / match))

    def _walk(self, root: Path, start: PurePath | None = None) -> Iterator[InputFile]:
        pending = [start or PurePath()]
        while pending:
            relative = pending.pop()
            path = root / relative
            try:
                if not path.is_dir():
                    if self._wanted(relative):
                        yield from self._file(self._real(path.parent) / path.name, named=False)
                elif not self._excluded(relative) and (real := self._real(path)) not in self._visited:
                    self._visited.add(real)  # links can form a loop
                    names = sorted(os.listdir(path), reverse=True)  # noqa: PTH208 - only the names are wanted
                    pending += [relative / name for name in names if not name.startswith(".")]
            except OSError as error:
                self.failures.append(DumpError(error.strerror or str(error), source=as_text(path)))

    def _real(self, folder: Path) -> Path:
        if (real := self._real_paths.get(folder)) is None:
            real = self._real_paths[folder] = folder.resolve()
            if real != folder:
                self._links[real] = folder
        return real

    def _file(self, path: Path, *, named: bool) -> Iterator[InputFile]:
        if path in self._ignored or not path.is_file():  # a socket, say, or a link to nothing
            return
        status = path.stat()
        changed = system.changed_ns(path, status)
        settled = time.time_ns() - changed > _SETTLING_NS
        stamp = f"{status.st_ino} {status.st_mtime_ns} {changed}" if settled else None
        source = as_text(path)
        yield InputFile(path, source, source, named, status.st_size, stamp, device=str(status.st_dev))

    def _piped(self, pipe: BinaryIO, source: str) -> InputFile:
        limit = self._options.byte_limit
        content = bytearray()
        while chunk := pipe.read(1 << 20):
            content += chunk
            if len(content) > limit:
                raise DumpError(f"more than {limit:,} bytes; --max-bytes raises the limit", source=source)
        # Two dumps from a pipe are versions of one only if the user gives them the same name.
        key = f"pipe {self._options.name or hashlib.sha256(content).hexdigest()}"
        return InputFile(Path(source.strip("<>")), source, key, True, len(content), content=bytes(content))

    def _wanted(self, relative: PurePath) -> bool:
        included = not self._options.include or _matches_any(relative, self._options.include)
        return included and not self._excluded(relative)

    def _excluded(self, relative: PurePath) -> bool:
        patterns = self._options.exclude
        return bool(patterns) and any(_matches_any(part, patterns) for part in (relative, *relative.parents))


def _name_on_disk(path: Path) -> str:
    """Windows finds `net.onnx` as `NET.ONNX` too, and it must not become a second model."""
    return path.name if path.is_symlink() or path.is_dir() else path.resolve().name


def _matches_any(relative: PurePath, patterns: Sequence[str]) -> bool:
    """A pattern is held against the name, and against the path below the folder that is searched."""
    return bool(relative.name) and any(
        fnmatch(text, pattern.rstrip("/" + os.sep))
        for pattern in patterns
        for text in (relative.name, relative.as_posix())
    )


def _matches_glob(relative: PurePath, pattern: str) -> bool:
    """Whether the glob matches the file or a folder around it."""
    wanted = PurePath(pattern).parts
    if "**" in wanted:
        return fnmatch(relative.as_posix(), "/".join(wanted).replace("**/", "*"))
    return len(relative.parts) >= len(wanted) and all(map(fnmatch, relative.parts, wanted))


def _is_glob(text: str) -> bool:
    below_drive = os.path.splitdrive(text)[1]  # on Windows a drive may be written \\?\C:
    return any(character in below_drive for character in "*?[") and "\0" not in text


def as_text(path: str | Path) -> str:
    """A file's name need not be valid Unicode."""
    return os.fsencode(path).decode(errors="backslashreplace")
