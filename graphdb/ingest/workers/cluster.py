"""Reading files on a Dask cluster. Their bytes travel with the task, so it needs no shared file system."""

import logging
import os
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from graphdb.errors import Error, missing_extra
from graphdb.ingest.convert import Outcome, convert_file, failed
from graphdb.ingest.files.find import InputFile
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.workers.remote import Reply, versions

try:
    from distributed import Client, KilledWorker
    from distributed.versions import VersionMismatchWarning
except ImportError as error:
    raise missing_extra("cluster", "Reading on a cluster") from error

_connect: Callable[..., Any] = Client  # which has no type annotations

CONNECT_SECONDS = 15
WORKER_SECONDS = 120  # for a cluster that grows on demand to start one
_POLL_SECONDS = 2
# A larger file is mostly weights, which take longer to send than to pass over here.
_LARGEST_SENT = 256 * 1024**2
_CLIENT_LOG = logging.getLogger("distributed.client")


def _has_no_traceback(record: logging.LogRecord) -> bool:
    """Dask logs one when it loses its scheduler, which we report in a line of our own."""
    return not record.exc_info


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        self._call = _guarded_call(versions())
        self._without_workers_since: float | None = None
        with self._reporting(), warnings.catch_warnings():
            warnings.simplefilter("ignore", VersionMismatchWarning)  # what matters is checked below
            self._client = _connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
        _CLIENT_LOG.addFilter(_has_no_traceback)
        try:
            with self._reporting():
                self.threads = max(sum(self._client.nthreads().values()), 2)
                self._check_workers()
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._client.close(timeout=_POLL_SECONDS)
        _CLIENT_LOG.removeFilter(_has_no_traceback)

    def start(
        self, file: InputFile, options: IngestOptions, siblings: Mapping[str, bytes] | None = None
    ) -> Callable[[], Outcome]:
        if file.size > _LARGEST_SENT:
            return partial(convert_file, file, options)
        try:
            with file.open() as stream:
                sent = file._replace(content=stream.read())
            profile = options.profile.read_bytes() if options.profile else None
        except OSError as error:
            return partial(failed, file, error.strerror or str(error))
        # Scattered bytes would be lost with their worker. Inside the task, the scheduler can send them again.
        task = pickle.dumps((sent, replace(options, profile_content=profile), siblings or {}))
        with self._reporting(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(partial(self._call, task), pure=False)
        return partial(self._outcome, file, options, siblings or {}, future)

    def _outcome(
        self, file: InputFile, options: IngestOptions, siblings: Mapping[str, bytes], future: Any
    ) -> Outcome:
        """If a reader asked for files beside the dump that are there, the task is sent again with them."""
        try:
            answer = self._wait_for(future)
        except KilledWorker:
            return failed(file, "every worker of the cluster that tried to read it died")
        if isinstance(answer, str):
            raise self._unfit("a worker", answer)
        reply: Reply = pickle.loads(answer)
        wanted = list(filter(os.path.isfile, (file.path.parent / name for name in reply.lacking)))
        if not wanted:
            return reply.outcome
        with suppress(OSError):
            if sum(path.stat().st_size for path in wanted) <= _LARGEST_SENT:
                return self.start(file, options, {**siblings, **{p.name: p.read_bytes() for p in wanted}})()
        return convert_file(file, options)

    def _wait_for(self, future: Any) -> bytes | str:
        with self._reporting():
            while True:
                with suppress(TimeoutError):
                    answer: bytes | str = future.result(timeout=_POLL_SECONDS)
                    return answer
                self._check_not_deserted()

    def _check_not_deserted(self) -> None:
        if self._client.nthreads():
            self._without_workers_since = None
        elif self._without_workers_since is None:
            self._without_workers_since = time.monotonic()
            message = "The cluster at %s has no workers. Waiting up to %d s for one."
            logging.getLogger("graphdb").warning(message, self._address, WORKER_SECONDS)
        elif time.monotonic() - self._without_workers_since > WORKER_SECONDS:
            raise Error(f"The cluster at {self._address} has no workers. Start some, and run this again.")

    def _check_workers(self) -> None:
        """Python comes first: a function that is sent to another version of it can crash there."""
        installed = self._client.get_versions(check=False)
        machines = {"the scheduler": installed["scheduler"]}
        machines |= {
            f"the worker {address}": of_worker for address, of_worker in installed["workers"].items()
        }
        ours = "{}.{}".format(*sys.version_info)
        for machine, of_machine in machines.items():
            if not (theirs := of_machine["host"]["python"]).startswith(f"{ours}."):
                raise self._unfit(machine, f"has Python {theirs}, and this is {ours}")
        for address, answer in self._client.run(partial(self._call, None)).items():
            if answer:
                raise self._unfit(f"the worker {address}", answer)

    def _unfit(self, machine: str, fault: str) -> Error:
        return Error(f"In the cluster at {self._address}, {machine} {fault}. Install the same there as here.")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (Error, KilledWorker):
            raise
        except (Exception, CancelledError) as error:  # Dask has many errors for a connection that is lost
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise Error(f"Cannot use the Dask scheduler at {self._address}: {cause}") from error


def _guarded_call(expected: dict[str, str]) -> Callable[[bytes | None], bytes | str]:
    """The function that runs a task, or says what the worker lacks. Without a task it only checks.

    A nested function is sent as code, and the task as bytes. So the scheduler needs no graphdb, and a worker
    without it answers instead of dying while Dask unpickles the task.
    """

    def call(task: bytes | None) -> bytes | str:
        try:
            from graphdb.ingest.workers import remote

            found = remote.versions()
        except Exception as error:
            return f"lacks graphdb, or has another release of graphdb ({type(error).__name__}: {error})"
        for part in sorted(expected.keys() | found.keys()):
            if found.get(part) != expected.get(part):
                theirs, ours = found.get(part, "missing"), expected.get(part, "missing")
                return (
                    f"has another release of graphdb or of a plug-in: {part} is {theirs} there, {ours} here"
                )
        return b"" if task is None else pickle.dumps(remote.convert_sent(*pickle.loads(task)))

    return call
