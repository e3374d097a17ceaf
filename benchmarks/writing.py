"""How fast the one writer of a run can take rows, which no number of workers can raise."""

import pickle
import shutil
import time
from collections.abc import Iterator

from benchmarks.measuring import Figure, require_same
from benchmarks.workspace import BATCH_NODES, Workspace, count_nodes
from graphdb.ingest.commit.merge import ConvertedFile
from graphdb.ingest.commit.writer import Writer
from graphdb.ingest.files.find import Finder
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.summary import IngestSummary
from graphdb.ingest.workers.dispatch import convert_files
from graphdb.store.store import Store

ROUNDS = 5


def writer(space: Workspace) -> Iterator[Figure]:
    """It gets the replies of workers that are never late: one batch, again and again under new paths."""
    options, summary = IngestOptions(), IngestSummary()
    files = Finder(options, ()).find([str(space.zoo(BATCH_NODES))])
    replies = [pickle.dumps(outcome) for outcome in convert_files([(f, options) for f in files], options)]
    path = shutil.copyfile(space.small_database, space.folder / "written.duckdb")
    store = Store(path)
    store.prepare_to_write()
    start, writing = time.perf_counter(), Writer(store, options, summary)
    for number in range(ROUNDS):
        for file, reply in zip(files, replies, strict=True):
            moved = file.path.with_stem(f"{file.path.stem}-{number}")
            writing.add(
                ConvertedFile(file._replace(path=moved, key=str(moved)), options, pickle.loads(reply), 1)
            )
    writing.flush()
    seconds = time.perf_counter() - start
    store.close()
    require_same("the models written", len(summary.added), ROUNDS * len(files))
    nodes, batch = count_nodes(path) - count_nodes(space.small_database), space.database(BATCH_NODES)
    alone, whole = nodes / seconds, batch.nodes / batch.seconds
    what = f"nodes a second that the writer takes, over {nodes:,}"
    yield Figure(
        what, f"{alone:,.0f}", "a whole ingest", f"{whole:,.0f}", f"{alone / whole:.1f} as fast", "none", True
    )
    path.unlink()
