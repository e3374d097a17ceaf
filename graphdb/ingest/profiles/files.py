"""Reading a profile's file, whichever profiler wrote it."""

import hashlib
import io
import json
from pathlib import PurePath
from typing import Any

from graphdb.errors import DumpError
from graphdb.ingest.dumps import read_dumps
from graphdb.ingest.files.streams import Allowance, head_of
from graphdb.ingest.files.unpack import decode, decompressed
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.profiles.onnxruntime import read_onnxruntime
from graphdb.ingest.profiles.profile import Profile, Timings
from graphdb.ingest.profiles.pytorch import read_pytorch
from graphdb.ingest.profiles.tables import execution_graph_timings, read_csv, read_trtexec


def read_profile(data: bytes, source: str, max_bytes: int) -> Profile:
    """Raises DumpError with a cause that names the profile's file."""
    try:
        file = io.BytesIO(data)
        text = decode(Allowance(max_bytes).read(decompressed(file, head_of(file)) or file) or b" ")
        timings = _timings(text)
        if not (timings.kernels or timings.sequence):
            raise DumpError("it has no times")
    except DumpError as error:
        raise DumpError(f"cannot read the profile {DumpError(error.cause, error.line, source)}") from None
    return Profile(
        PurePath(source.rpartition("!")[2]).name, source, hashlib.sha256(data).hexdigest(), timings
    )


def _timings(text: str) -> Timings:
    start = text[:1000].lstrip()
    if start.startswith("<"):
        return _of_execution_graph(text)
    if not start.startswith(("[", "{")):
        return read_csv(text)
    try:
        return _of_json(json.loads(text, strict=False))
    except json.JSONDecodeError as error:
        raise DumpError(f"the JSON is damaged or cut short: {error.msg}", error.lineno) from None
    except KeyError as error:
        raise DumpError(f"an entry lacks the key {error}") from None
    except (AttributeError, IndexError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise DumpError(str(error)) from None


def _of_json(document: Any) -> Timings:
    events = document.get("traceEvents") if isinstance(document, dict) else document
    if not isinstance(events, list):
        raise ValueError("this JSON is no profile of ONNX Runtime, torch.profiler or trtexec")
    categories = {event.get("cat") for event in events}
    if "cpu_op" in categories:
        return read_pytorch(events)
    return read_onnxruntime(events) if categories & {"Node", "Session"} else read_trtexec(events)


def _of_execution_graph(text: str) -> Timings:
    for dumps in read_dumps(io.BytesIO(text.encode()), IngestOptions(reader="openvino")):
        if dumps.error:
            raise dumps.error
        if timings := next(filter(None, map(execution_graph_timings, dumps.models)), None):
            return timings
    raise DumpError("it is no execution graph with times. Compile the model with PERF_COUNT, and run it")
