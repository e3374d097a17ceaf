"""Showing how far an ingest is: a bar on a terminal, plain lines in a log."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

from graphdb import system
from graphdb.cli.printing import say

if TYPE_CHECKING:
    from graphdb.ingest.summary import Progress

    Show = Callable[[Progress, str], None]

# Seconds between updates. A run that is over sooner shows none.
BAR_INTERVAL = 0.2
LINE_INTERVAL = 5.0
# Until then, starting the workers and creating the database would spoil the rate.
SETTLING_SECONDS = 3.0


@contextmanager
def showing_progress() -> Iterator[Callable[[Progress], None]]:
    with ExitStack() as stack:
        if system.is_terminal(sys.stderr):
            yield _Meter(_Bar(stack), BAR_INTERVAL)
        else:
            yield _Meter(lambda _, text: say(text), LINE_INTERVAL)


class _Meter:
    def __init__(self, show: Show, interval: float) -> None:
        self._show = show
        self._interval = interval
        self._done_at_start: int | None = None  # unchanged files, which would flatter the rate
        self._started = self._shown = 0.0

    def __call__(self, progress: Progress) -> None:
        now = monotonic()
        if self._done_at_start is None:
            self._done_at_start, self._started, self._shown = progress.done, now, now
        elif now - self._shown > self._interval and progress.done < progress.total:
            self._shown = now
            text = f"{progress.done:,} of {progress.total:,} files"
            if progress.failed:
                text += f", {progress.failed:,} failed"
            if now - self._started > SETTLING_SECONDS:
                rate = (progress.done - self._done_at_start) / (now - self._started)
                left = timedelta(seconds=round((progress.total - progress.done) / rate))
                text += f", {rate:,.1f} files/s, {left} left"
            self._show(progress, text)


class _Bar:
    """Appears at its first update, and vanishes when the stack is closed."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._update: Callable[..., None] | None = None

    def __call__(self, progress: Progress, text: str) -> None:
        self._update = self._update or self._appear()
        self._update(completed=progress.done, total=progress.total, description=text, refresh=True)

    def _appear(self) -> Callable[..., None]:
        from functools import partial

        import rich.progress
        from rich.console import Console

        columns = (rich.progress.BarColumn(bar_width=20), "{task.description}")
        bar = rich.progress.Progress(
            *columns, console=Console(stderr=True), transient=True, auto_refresh=False
        )
        self._stack.enter_context(bar)
        return partial(bar.update, bar.add_task(""))
