"""Zip and tar archives, behind one interface."""

import io
import posixpath
import tarfile
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple, Self

from graphdb.errors import DumpError
from graphdb.ingest.files.streams import Unpacked, reporting_damage

_ZIP_ENCRYPTED = 1


class Member(NamedTuple):
    name: str
    size: int
    header: zipfile.ZipInfo | tarfile.TarInfo


class Zip:
    packing = "zip archive"
    seeks_cheaply = False  # within a member

    def __init__(self, file: IO[bytes]) -> None:
        with reporting_damage(self.packing):
            self._archive = zipfile.ZipFile(file)
        # PowerShell's Compress-Archive writes backslashes, which zipfile mends only on Windows.
        named = ((info.filename.replace("\\", "/"), info) for info in self._archive.infolist())
        self._members = [Member(name, info.file_size, info) for name, info in named if not name.endswith("/")]
        self.by_name = {member.name: member for member in self._members}

    def __iter__(self) -> Iterator[Member]:
        return iter(self._members)

    def open(self, member: Member) -> IO[bytes]:
        assert isinstance(member.header, zipfile.ZipInfo)
        if member.header.flag_bits & _ZIP_ENCRYPTED:
            raise DumpError("the member is encrypted: unpack the archive first")
        with reporting_damage(self.packing):
            return io.BufferedReader(Unpacked(self._archive.open(member.header), self.packing))


class Tar:
    packing = "tar archive"
    seeks_cheaply = True

    def __init__(self, file: IO[bytes]) -> None:
        self._members: list[Member] = []
        self._damage: DumpError | None = None
        try:
            self._list_members(file)
        except DumpError as error:
            self._damage = error
        self.by_name = {member.name: member for member in self._members}

    def _list_members(self, file: IO[bytes]) -> None:
        with reporting_damage(self.packing):
            self._archive = tarfile.TarFile(fileobj=file, tarinfo=_StrictHeader, encoding="utf-8")
            for info in self._archive:
                if not info.isdir():
                    self._members.append(Member(info.name.removeprefix("./"), info.size, info))
            file.seek(0, io.SEEK_END)  # a compressor's checksum comes after the archive's end

    def __iter__(self) -> Iterator[Member]:
        """Damage is raised after the members before it, which still load."""
        yield from self._members
        if self._damage:
            raise self._damage

    def open(self, member: Member) -> IO[bytes]:
        """A link is not followed, and reads as empty."""
        assert isinstance(member.header, tarfile.TarInfo)
        with reporting_damage(self.packing):
            content = self._archive.extractfile(member.header) if member.header.isfile() else None
        return io.BufferedReader(Unpacked(content or io.BytesIO(), self.packing))


Archive = Zip | Tar


def open_beside(archive: Archive, member: Member, name: str) -> IO[bytes] | None:
    """The member called `name` in the same folder of the archive as `member`."""
    sibling = archive.by_name.get(posixpath.join(posixpath.dirname(member.name), name))
    return None if sibling is None else archive.open(sibling)


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the archive's end, and so drops members in silence."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            header = super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(error) from error
        if header.size < 0:  # it would lead back to an earlier header, without end
            raise tarfile.ReadError("negative size")
        return header
