"""Choosing where files are read, and keeping a bounded number of them in flight."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from heapq import heappop, heappush

from graphdb.ingest.convert import Outcome, convert_file
from graphdb.ingest.files.find import COMPRESSION_SUFFIXES, InputFile
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.workers.copies import Copies, Task

# Starts to convert a file, and returns the function that waits for the outcome.
Start = Callable[[InputFile, IngestOptions], Callable[[], Outcome]]

# Work is counted in bytes of text. With less than this, workers take longer to start than they save.
WORTH_WORKERS = 4 * 1024**2
_WORK_PER_FILE = 64 * 1024
_COMPRESSION_RATIO = 15
# Enough to keep a worker busy while the writer commits.
_WORK_AHEAD_PER_WORKER = 24 * 1024**2


def convert_files(tasks: Sequence[Task], options: IngestOptions) -> Generator[Outcome, None, None]:
    """The outcomes in the order of the files, so that ids and names do not depend on who read them."""
    jobs = min(options.jobs or _cores(), len(tasks))
    with closing(Copies(tasks)) as copies:
        if options.scheduler is not None:
            from graphdb.ingest.workers.cluster import Cluster

            with Cluster(options.scheduler) as cluster:
                yield from _in_order(tasks, copies, cluster.start, options.jobs or cluster.threads)
        elif jobs > 1 and sum(_work(file) for file, _ in tasks) >= WORTH_WORKERS:
            from graphdb.ingest.workers.pool import Pool

            with Pool(jobs) as pool:
                yield from _in_order(tasks, copies, pool.start, jobs)
        else:
            yield from _in_order(tasks, copies, lambda *task: partial(convert_file, *task), workers=1)


def _in_order(tasks: Sequence[Task], copies: Copies, start: Start, workers: int) -> Iterator[Outcome]:
    """A copy is started only if its original's outcome turns out not to hold for it."""
    unstarted = list(copies.originals)  # a heap of places in `tasks`
    in_flight: dict[int, Callable[[], Outcome]] = {}
    work_ahead = 0
    for place, (file, _) in enumerate(tasks):
        while unstarted:
            is_full = len(in_flight) > workers and work_ahead > workers * _WORK_AHEAD_PER_WORKER
            if is_full and unstarted[0] > place + workers:
                break
            following = heappop(unstarted)
            in_flight[following] = start(*tasks[following])
            work_ahead += _work(tasks[following][0])
        if place in in_flight:
            work_ahead -= _work(file)
            outcome = in_flight.pop(place)()
        else:
            outcome = copies.outcome_of(place)
        for copy in copies.share(place, outcome):
            heappush(unstarted, copy)
        yield outcome


def _work(file: InputFile) -> int:
    packed = file.path.suffix.lower() in (*COMPRESSION_SUFFIXES, ".zip", ".tgz")
    return _WORK_PER_FILE + file.size * (_COMPRESSION_RATIO if packed else 1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
