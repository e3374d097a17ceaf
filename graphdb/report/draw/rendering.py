"""Laying a picture out with Graphviz, as SVG or PNG."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from tempfile import TemporaryFile
from threading import Event
from typing import TYPE_CHECKING

from graphdb.display import counted, printable
from graphdb.errors import Error, missing_extra
from graphdb.report.draw.arrows import is_laborious
from graphdb.report.draw.languages import as_dot

if TYPE_CHECKING:
    from graphdb.report.draw.picture import Picture

TIME_LIMIT = 30.0  # seconds
_LAYOUT_SCRIPT = Path(__file__).with_name("layout_process.py")
_POLL = 0.05  # seconds


def render(
    picture: Picture,
    file_format: str,
    timeout: float = TIME_LIMIT,
    stop: Event | None = None,
    *,
    with_omissions: bool = False,
) -> bytes:
    """Graphviz cannot be interrupted, so it runs in a process that can be killed."""
    if find_spec("pygraphviz") is None:
        raise missing_extra("viz", f"Drawing to .{file_format}")
    effort = "hasty" if is_laborious(picture) else "thorough"
    command = [sys.executable, "-P", str(_LAYOUT_SCRIPT), file_format, effort, str(timeout)]
    deadline = time.monotonic() + timeout
    with TemporaryFile() as source:
        source.write(as_dot(picture, with_omissions=with_omissions).encode())
        source.seek(0)
        process = Popen(command, stdin=source, stdout=PIPE, stderr=PIPE)
    with process:
        try:
            while time.monotonic() < deadline:
                if stop and stop.is_set():
                    raise Error("The layout was stopped.")
                with suppress(TimeoutExpired):
                    return _outcome(process, *process.communicate(timeout=_POLL))
        finally:
            process.kill()
    raise Error(
        f"Laying out {picture.boxes:,} boxes and {counted(len(picture.arrows), 'arrow')} took over "
        f"{timeout:g} s. Fold more of the picture, or draw one module or a match."
    )


def _outcome(process: Popen[bytes], content: bytes, complaints: bytes) -> bytes:
    if process.returncode:
        cause = complaints.decode(errors="replace").strip().rpartition("\n")[2] or "it crashed"
        raise Error(f"Graphviz could not lay the picture out: {printable(cause)}. Fold more of the picture.")
    return content
