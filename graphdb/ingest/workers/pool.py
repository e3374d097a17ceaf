"""Worker processes on this machine. Run as a program, this module is one of them.

The standard library's pool will not do. Forking is unsafe beside DuckDB's threads, spawning runs the user's
script again unless it has a main guard, and one worker that dies fails the files of all the others.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Self

from graphdb import system
from graphdb.errors import Error
from graphdb.ingest.convert import Outcome, convert_file, failed
from graphdb.ingest.files.find import InputFile
from graphdb.ingest.options import IngestOptions

# A collection in the middle of a dump would trace its growing graph, and find nothing to free.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000
_SIGKILL = 9  # which has no name on Windows


class Pool:
    """Each thread hands files to a process of its own, and starts another if that one dies."""

    def __init__(self, size: int) -> None:
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="graphdb-worker")
        self._workers: dict[int, _Worker] = {}
        self._changing = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._changing:
            self._closed = True
            for worker in self._workers.values():
                worker.kill()
        self._threads.shutdown()
        for worker in self._workers.values():
            worker.close()

    def start(self, file: InputFile, options: IngestOptions) -> Callable[[], Outcome]:
        future = self._threads.submit(lambda: self._own_worker().read(file, options))
        return lambda: _result_of(future)

    def _own_worker(self) -> "_Worker":
        thread = threading.get_ident()
        with self._changing:
            worker = self._workers.get(thread)
            if worker is None or not worker.is_alive():
                if self._closed:
                    raise Error("The ingest was stopped.")
                if worker is not None:
                    worker.close()
                worker = self._workers[thread] = _Worker()
            return worker


def _result_of(future: Future[Outcome]) -> Outcome:
    while not wait([future], timeout=0.1).done:  # on Windows, Ctrl-C ends no wait
        pass
    return future.result()


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # It imports what we do, and starts no BLAS thread for every core.
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
                "OPENBLAS_NUM_THREADS": "1",
            },
            **system.OWN_PROCESS_GROUP,  # Ctrl-C is for us to handle
        )

    def read(self, file: InputFile, options: IngestOptions) -> Outcome:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump((file, options), self._process.stdin)
            self._process.stdin.flush()
            outcome: Outcome = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            return failed(file, f"the worker that was reading it {_cause_of_death(self._process.wait())}")
        return outcome

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:  # its pipe is broken
            pass
        self._process.wait()


def _cause_of_death(status: int) -> str:
    if status == -_SIGKILL:
        return "was killed, perhaps for lack of memory"
    return f"died: {signal.strsignal(-status)}" if status < 0 else f"ended with status {status}"


def _serve() -> None:
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the replies
    # On Windows, a library that looks at standard input while it loads would wait behind our reading of it.
    received = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: SimpleQueue[tuple[InputFile, IngestOptions]] = SimpleQueue()

    def receive() -> None:
        try:
            while True:
                requests.put(pickle.load(received))
        finally:
            os._exit(0)  # the pipe closes when the parent dies, even by kill -9

    threading.Thread(target=receive, daemon=True).start()
    while True:
        outcome = convert_file(*requests.get())
        try:
            pickle.dump(outcome, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except OSError:  # the parent has died
            os._exit(0)
        del outcome
        gc.collect(0)  # frees the graphs of that file while they are still in the cache


if __name__ == "__main__":
    _serve()
