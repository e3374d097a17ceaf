"""Reading files on a Dask cluster. Their bytes travel with the task, so it needs no shared file system."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from graphdb.errors import Error, missing_extra
from graphdb.ingest.commit.ledger import ANALYSIS_VERSION
from graphdb.ingest.convert import Outcome, convert_file, failed
from graphdb.ingest.files.find import InputFile
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.registry import load_formats

try:
    from distributed import Client, KilledWorker
except ImportError as error:
    raise missing_extra("cluster", "Reading on a cluster") from error

_connect: Callable[..., Any] = Client  # which has no type annotations

CONNECT_SECONDS = 15
# A larger file is mostly weights, which take longer to send than to pass over here.
_LARGEST_SENT = 256 * 1024**2


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        with self._reporting():
            self._client = _connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
            # A cluster that grows on demand has no workers yet.
            self.threads = max(sum(self._client.nthreads().values()), 2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def start(self, file: InputFile, options: IngestOptions) -> Callable[[], Outcome]:
        if file.size > _LARGEST_SENT or options.profile is not None:
            return partial(convert_file, file, options)
        try:
            with file.open() as stream:
                sent = file._replace(content=stream.read())
        except OSError as error:
            return partial(failed, file, error.strerror or str(error))
        # Scattered bytes would be lost with their worker. Inside the task, the scheduler can send them again.
        task = partial(_convert_remotely, sent, options, _versions())
        with self._reporting(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(task, pure=False)
        return partial(self._outcome, file, options, future)

    def _outcome(self, file: InputFile, options: IngestOptions, future: Any) -> Outcome:
        with self._reporting():
            try:
                outcome: Outcome | None = future.result()
            except KilledWorker:
                return failed(file, "every worker of the cluster that tried to read it died")
        return outcome or convert_file(file, options)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise Error(f"The cluster at {self._address} needs graphdb installed: {error}") from error
        except (OSError, ValueError, RuntimeError, CancelledError) as error:
            raise Error(f"Cannot use the Dask scheduler at {self._address}: {error}") from error


def _versions() -> tuple[int, dict[str, int]]:
    return ANALYSIS_VERSION, {declared.name: declared.version for declared in load_formats()}


def _convert_remotely(file: InputFile, options: IngestOptions, versions: object) -> Outcome | None:
    """None if a reader asks for a file beside the dump, which only the client has."""
    if versions != _versions():
        raise Error(
            "The cluster's workers have another release of graphdb, or other plug-ins. Install ours there."
        )
    asked_for: list[str] = []
    outcome = convert_file(file, options, open_beside=asked_for.append)
    return None if asked_for else outcome
