"""All that differs between Windows and other systems.

Windows neither replaces nor removes a file that is open, and DuckDB's lock there is the refusal to share one.
"""

import errno
import io
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO, TypeVar

T = TypeVar("T")

# Whether a file can be replaced while its readers go on with the old one.
REPLACES_OPEN_FILES = sys.platform != "win32"
# Seconds to wait for another program to close a file.
PATIENCE = 3.0
PAUSE = 0.02

if sys.platform != "win32":
    import fcntl

    # The arguments of Popen for a process that gets no Ctrl-C from the terminal.
    OWN_PROCESS_GROUP: dict[str, Any] = {"process_group": 0}

    def when_closed(path: Path, change: Callable[[], T]) -> T:
        """Make a change that Windows refuses while `path` is open. There it waits briefly, then says why."""
        return change()

    def wait_until_closed(path: Path) -> None:
        """As `when_closed`, for a change that DuckDB is about to make."""

    def holder_of(path: Path, duckdb_error: str) -> str | None:
        """Who has the file, if that is why DuckDB could not open it."""
        if "Could not set lock" not in duckdb_error:
            return None
        holder = re.search(r"lock is held in (.*?\(PID \d+\)|PID \d+)", duckdb_error)
        return holder[1] if holder else "another program"

    def keep_writers_out(file: BinaryIO) -> bool:
        """Until `file` is closed. False if DuckDB has it open for writing already."""
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

    def sync(path: Path) -> None:
        """Wait until a file, or the entries of a folder, are on disk."""
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def copy_permissions(old: Path, new: Path) -> None:
        """The mode, access lists, and as far as the system allows, the owner and group."""
        status = old.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(PermissionError):  # only root may give a file away
                os.chown(new, owner, group)
        shutil.copystat(old, new)
        os.utime(new)  # copystat took the old file's times too

    def is_ours(status: os.stat_result) -> bool:
        return status.st_uid == os.geteuid()

    def is_private(status: os.stat_result) -> bool:
        """Whether only this user can write to a folder in their home."""
        return is_ours(status) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)

    def changed_ns(path: Path, status: os.stat_result) -> int:
        """When the file last changed. Unlike its time of modification, no copy or archive sets this back."""
        return status.st_ctime_ns

    def is_terminal(stream: TextIO) -> bool:
        return stream.isatty()

    def set_up_output() -> None:
        """Make standard output and error behave alike on all systems. For the command, not the library."""

else:
    import ctypes
    import msvcrt
    import subprocess
    from ctypes import wintypes

    OWN_PROCESS_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    _GENERIC_READ, _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING = 0x80000000, 0x80, 7, 3
    _SHARING_VIOLATION = 32
    _TICKS_BEFORE_1970 = 116_444_736 * 10**9  # of 100 ns, from 1601
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t

    # Wine aborts a process that asks WMI for the processor, as SQLAlchemy does through `platform`.
    if hasattr(ctypes.windll.ntdll, "wine_get_version"):
        import platform

        def _no_wmi(*keys: str) -> None:
            raise OSError("not supported")

        vars(platform)["_wmi_query"] = _no_wmi

    def when_closed(path: Path, change: Callable[[], T]) -> T:
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return change()
            except PermissionError as error:
                if time.monotonic() < deadline:
                    time.sleep(PAUSE)
                elif _is_open(path):
                    cause = f"{path.name} is open in {_programs_with(path)}. Close it there and try again"
                    raise PermissionError(errno.EACCES, cause) from error
                else:
                    raise

    def wait_until_closed(path: Path) -> None:
        when_closed(path, lambda: _open_alone(path))

    def holder_of(path: Path, duckdb_error: str) -> str | None:
        in_users_language = ctypes.FormatError(_SHARING_VIOLATION).strip()
        if in_users_language not in duckdb_error and "File is already open" not in duckdb_error:
            return None
        return _programs_with(path)

    def keep_writers_out(file: BinaryIO) -> bool:
        return True  # a writer shares its file with nobody

    def sync(path: Path) -> None:
        if not path.is_dir():  # a folder cannot be opened for this, and NTFS keeps a journal of its entries
            with when_closed(path, lambda: path.open("r+b")) as file:
                os.fsync(file.fileno())

    def copy_permissions(old: Path, new: Path) -> None:
        """A new file has the permissions that its folder hands down."""

    def is_ours(status: os.stat_result) -> bool:
        return True

    def is_private(status: os.stat_result) -> bool:
        return True

    def changed_ns(path: Path, status: os.stat_result) -> int:
        times = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO, whose fourth is the one that stat() lacks
        with suppress(OSError), _opened(path, _READ_ATTRIBUTES, _SHARE_ALL) as handle:
            _kernel.GetFileInformationByHandleEx(handle, 0, times, ctypes.sizeof(times))
        return max(int(times[3] - _TICKS_BEFORE_1970) * 100, status.st_mtime_ns)  # FAT does not keep it

    def is_terminal(stream: TextIO) -> bool:
        """isatty() holds for NUL too."""
        handle = wintypes.HANDLE(msvcrt.get_osfhandle(stream.fileno())) if stream.isatty() else None
        return bool(handle and _kernel.GetConsoleMode(handle, ctypes.byref(wintypes.DWORD())))

    def set_up_output() -> None:
        """A console takes any text. A file or pipe would get the ANSI code page, which few names fit."""
        for name in ("stdout", "stderr"):
            stream = getattr(sys, name)
            if stream and not is_terminal(stream):
                pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
                encoding = stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8"
                text = io.TextIOWrapper(pipe, encoding, stream.errors, line_buffering=name == "stderr")
                setattr(sys, name, text)

    class _Pipe(io.FileIO):
        def write(self, data: Any, /) -> int:
            try:
                return super().write(data)
            except OSError as error:
                if error.errno == errno.EINVAL:  # Windows' word for a pipe that nobody reads
                    raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
                raise

    @contextmanager
    def _opened(path: Path, access: int, sharing: int) -> Iterator[wintypes.HANDLE]:
        number = _kernel.CreateFileW(str(path), access, sharing, None, _OPEN_EXISTING, 0, None)
        if number == -1:
            raise ctypes.WinError(ctypes.get_last_error())
        try:
            yield wintypes.HANDLE(number)
        finally:
            _kernel.CloseHandle(wintypes.HANDLE(number))

    def _open_alone(path: Path) -> None:
        with _opened(path, _GENERIC_READ, sharing=0):
            pass

    def _is_open(path: Path) -> bool:
        try:
            _open_alone(path)
        except OSError as error:
            return error.winerror == _SHARING_VIOLATION
        return False

    class _Program(ctypes.Structure):  # RM_PROCESS_INFO
        _fields_ = (
            ("pid", wintypes.DWORD),
            ("started", wintypes.FILETIME),
            ("name", wintypes.WCHAR * 256),
            ("service", wintypes.WCHAR * 64),
            ("state", wintypes.DWORD * 4),
        )

    def _programs_with(path: Path) -> str:
        """The programs that have the file open, as far as Windows' Restart Manager knows them."""
        manager, programs = ctypes.WinDLL("rstrtmgr"), (_Program * 64)()
        session, count = wintypes.DWORD(), wintypes.UINT(len(programs))
        needed, reasons = ctypes.byref(wintypes.UINT()), ctypes.byref(wintypes.DWORD())
        if not manager.RmStartSession(ctypes.byref(session), 0, ctypes.create_unicode_buffer(33)):
            manager.RmRegisterResources(session, 1, (wintypes.LPCWSTR * 1)(str(path)), 0, None, 0, None)
            manager.RmGetList(session, needed, ctypes.byref(count), programs, reasons)
            manager.RmEndSession(session)
        return (
            ", ".join(f"{each.name} (PID {each.pid})" for each in programs if each.pid) or "another program"
        )
