"""Laying a picture out with Graphviz, as SVG or PNG."""

import sys
import time
from collections import defaultdict
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from tempfile import TemporaryFile
from threading import Event

from graphdb.display import counted, printable
from graphdb.errors import Error, missing_extra
from graphdb.report.draw.languages import as_dot
from graphdb.report.draw.picture import TIME_LIMIT, Picture

_MOST_BOXES, _MOST_ARROWS = 1200, 2400
LONG_ARROW = 20  # rows
# Graphviz puts a hidden node wherever an arrow crosses a row, and its time grows steeply with their number.
_MOST_CROSSINGS, _MANY_CROSSINGS = 12_000, 1500
_LAYOUT_SCRIPT = Path(__file__).with_name("layout_process.py")
_POLL = 0.05  # seconds


def is_too_large(picture: Picture) -> bool:
    """Whether Graphviz would take minutes, for a picture that nobody could read."""
    if picture.boxes > _MOST_BOXES or len(picture.arrows) > _MOST_ARROWS:
        return True
    return sum(_crossings(picture)) > _MOST_CROSSINGS


def without_long_arrows(picture: Picture) -> Picture:
    """Such as those from a forward pass to its backward pass, which cost most of the time of a layout."""
    spans = zip(picture.arrows, _crossings(picture), strict=True)
    return picture._replace(arrows=[arrow for arrow, rows in spans if rows <= LONG_ARROW])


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
    effort = "hasty" if sum(_crossings(picture)) > _MANY_CROSSINGS else "thorough"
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


def _crossings(picture: Picture) -> list[int]:
    """For each arrow, an estimate of how many rows of boxes it passes through."""
    tails = defaultdict(list)
    for arrow in picture.arrows:
        tails[arrow.head].append(arrow.tail)
    try:
        order = list(TopologicalSorter(tails).static_order())
    except CycleError:  # folding makes cycles, and the boxes stand nearly in order anyway
        order = list(range(picture.boxes))
    rows: dict[int, int] = {}
    for box in order:
        rows[box] = max((rows[tail] + 1 for tail in tails[box] if tail in rows), default=0)
    # A box that nothing leads to is drawn just above its first reader.
    first_read: dict[int, int] = {}
    for tail, head, *_ in picture.arrows:
        if not tails[tail]:
            first_read[tail] = min(rows[head], first_read.get(tail, rows[head]))
    rows |= {box: row - 1 for box, row in first_read.items()}
    return [abs(rows[head] - rows[tail] - 1) for tail, head, *_ in picture.arrows]
