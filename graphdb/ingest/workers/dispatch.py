"""Choosing where files are read, and keeping a bounded number of them in flight."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence

from graphdb.ingest.convert import Outcome, convert_file
from graphdb.ingest.files.find import COMPRESSION_SUFFIXES, InputFile
from graphdb.ingest.options import IngestOptions

Task = tuple[InputFile, IngestOptions]  # a known file keeps some options of its own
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
    if options.scheduler is not None:
        from graphdb.ingest.workers.cluster import Cluster

        with Cluster(options.scheduler) as cluster:
            yield from _in_order(tasks, cluster.start, options.jobs or cluster.threads)
    elif jobs > 1 and sum(_work(file) for file, _ in tasks) >= WORTH_WORKERS:
        from graphdb.ingest.workers.pool import Pool

        with Pool(jobs) as pool:
            yield from _in_order(tasks, pool.start, jobs)
    else:
        yield from (convert_file(*task) for task in tasks)


def _in_order(tasks: Sequence[Task], start: Start, workers: int) -> Iterator[Outcome]:
    in_flight: deque[tuple[int, Callable[[], Outcome]]] = deque()
    work_ahead = 0
    for file, options in tasks:
        in_flight.append((_work(file), start(file, options)))
        work_ahead += _work(file)
        while len(in_flight) > workers and work_ahead > workers * _WORK_AHEAD_PER_WORKER:
            work, wait = in_flight.popleft()
            work_ahead -= work
            yield wait()
    while in_flight:
        yield in_flight.popleft()[1]()


def _work(file: InputFile) -> int:
    packed = file.path.suffix.lower() in (*COMPRESSION_SUFFIXES, ".zip", ".tgz")
    return _WORK_PER_FILE + file.size * (_COMPRESSION_RATIO if packed else 1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
