"""Timing functions and whole processes, and the rows of the report."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil


class Figure(NamedTuple):
    what: str
    ours: str
    beside: str
    theirs: str
    ratio: str
    target: str
    met: bool


def at_most(
    limit: float, what: str, ours: float, beside: str, theirs: float, unit: Callable[[float], str]
) -> Figure:
    ratio = ours / theirs
    return Figure(what, unit(ours), beside, unit(theirs), f"{ratio:.2f}", f"at most {limit}", ratio <= limit)


def faster(times: float, what: str, ours: float, beside: str, theirs: float) -> Figure:
    ratio = theirs / ours
    return Figure(
        what,
        seconds(ours),
        beside,
        seconds(theirs),
        f"{ratio:.2f} as fast",
        f"at least {times}",
        ratio >= times,
    )


def seconds(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def megabytes(value: float) -> str:
    return f"{value / 1e6:,.0f} MB"


def require_same(what: str, *answers: object) -> None:
    """A race between different answers means nothing."""
    if any(answer != answers[0] for answer in answers):
        raise SystemExit(
            f"{what}: the answers differ: " + " | ".join(str(answer)[:300] for answer in answers)
        )


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race(actions: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """The best time of each. They take turns, so that a busy moment does not fall on one alone."""
    return [
        min(times)
        for times in zip(*([timed(action) for action in actions] for _ in range(rounds)), strict=True)
    ]


def python(*arguments: object) -> str:
    """Run Python to its end, and return what it printed."""
    run = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(f"{' '.join(map(str, arguments))} failed:\n{run.stderr[-2000:]}")
    return run.stdout


def graphdb(*arguments: object) -> str:
    return python("-m", "graphdb", *arguments)


def graphdb_with_memory(*arguments: object, sample_seconds: float = 0.2) -> tuple[float, int]:
    """The seconds that a command takes, and the most resident memory that all its processes have at once."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "graphdb", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, sum(member.memory_info().rss for member in (process, *process.children(True))))
        with suppress(psutil.TimeoutExpired):
            if process.wait(sample_seconds):
                raise SystemExit(f"graphdb {arguments[0]} failed")
            return time.perf_counter() - start, peak
