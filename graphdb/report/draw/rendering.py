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
from graphdb.report.draw.geometry import as_attributes
from graphdb.report.draw.languages import laid_out_dot
from graphdb.report.draw.shapes import brief_labels
from graphdb.report.draw.wrapping import wrapped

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
    if find_spec("pygraphviz") is None:
        raise missing_extra("viz", f"Drawing to .{file_format}")
    graphviz = _Graphviz(picture, timeout, stop)
    labels, legend = brief_labels(picture.arrows)
    notes = [legend, *(picture.omissions if with_omissions else ())]
    columns = wrapped(picture, labels, lambda pieces: graphviz.run("dot", "json0", pieces).split(b"\0"))
    if columns is None:
        return graphviz.run("dot", file_format, [laid_out_dot(picture, labels, notes, {})])
    source = laid_out_dot(picture, columns.labels, notes, as_attributes(columns.layout))
    return graphviz.run("nop2", file_format, [source])  # which leaves everything in its place


class _Graphviz:
    """Graphviz cannot be interrupted, so it runs in a process that can be killed. Runs share the limit."""

    def __init__(self, picture: Picture, timeout: float, stop: Event | None) -> None:
        self._picture, self._timeout, self._stop = picture, timeout, stop
        self._deadline = time.monotonic() + timeout
        self._effort = "hasty" if is_laborious(picture) else "thorough"

    def run(self, program: str, file_format: str, graphs: list[str]) -> bytes:
        arguments = [program, file_format, self._effort, str(self._timeout)]
        with TemporaryFile() as source:
            source.write("\0".join(graphs).encode())
            source.seek(0)
            command = [sys.executable, "-P", str(_LAYOUT_SCRIPT), *arguments]
            process = Popen(command, stdin=source, stdout=PIPE, stderr=PIPE)
        with process:
            try:
                while time.monotonic() < self._deadline:
                    if self._stop and self._stop.is_set():
                        raise Error("The layout was stopped.")
                    with suppress(TimeoutExpired):
                        return _outcome(process, *process.communicate(timeout=_POLL))
            finally:
                process.kill()
                process.wait()  # which `with` does not do after Ctrl-C
        raise Error(
            f"Laying out {self._picture.boxes:,} boxes and {counted(len(self._picture.arrows), 'arrow')} "
            f"took over {self._timeout:g} s. Fold more of the picture, or draw one module or a match."
        )


def _outcome(process: Popen[bytes], content: bytes, complaints: bytes) -> bytes:
    if process.returncode:
        cause = complaints.decode(errors="replace").strip().rpartition("\n")[2] or "it crashed"
        raise Error(f"Graphviz could not lay the picture out: {printable(cause)}. Fold more of the picture.")
    return content
