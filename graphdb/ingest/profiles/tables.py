"""Profiles that are a table of names and times: trtexec's, OpenVINO's execution graph, and CSV."""

import csv
import io
import re
from collections import defaultdict
from math import isclose
from statistics import median
from typing import Any

from graphdb.errors import DumpError
from graphdb.ingest.profiles.profile import Kernel, Timings, duration
from graphdb.ir import Model

_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "µs": 1.0, "μs": 1.0, "ms": 1e3, "s": 1e6}
_NAME_COLUMN = re.compile(r"(?:(?:node|layer|op)[ _]?)?name|node|layer", re.IGNORECASE)
_TIME_COLUMN = re.compile(
    rf"(?:time|duration|latency)[ _(\[]*({'|'.join(_MICROSECONDS)})[)\]]?", re.IGNORECASE
)
_TOTAL_ROW = re.compile(r"(?:grand )?total|sum", re.IGNORECASE)
_LINES_BEFORE_HEADER = 10


def read_trtexec(rows: list[dict[str, Any]]) -> Timings:
    runs = next((int(row["count"]) for row in rows if "count" in row), None)
    kernels = [
        Kernel(str(row["name"]), None, duration(row["medianMs" if "medianMs" in row else "averageMs"]) * 1e3)
        for row in rows
        if "name" in row
    ]
    return Timings("tensorrt", runs, kernels)


def execution_graph_timings(model: Model) -> Timings | None:
    """The times in an execution graph of OpenVINO's, if it was run with its counters on."""
    kernels = []
    for node in model.graph.nodes:
        raw = node.raw or {}
        if isinstance(time_us := raw.get("execTimeMcs"), int | float) and 0 <= time_us < 1e18:
            is_fused = str(raw.get("originalLayersNames", node.name)) != node.name
            kernels.append(Kernel(node.name, None, float(time_us), is_fused=is_fused))
    return Timings("openvino", None, kernels) if kernels else None


def read_csv(text: str) -> Timings:
    """A name that stands in several rows was measured in several runs."""
    delimiter, header_line, name_column, time_column, unit = _header(text)
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    times = defaultdict(list)
    try:
        for row in rows:
            if rows.line_num > header_line and any(cell.strip() for cell in row):
                if len(row) <= max(name_column, time_column) or not row[name_column].strip():
                    raise ValueError("one of them is missing")
                cell = row[time_column] if delimiter == "," else row[time_column].replace(",", ".")
                if delimiter != "," and re.fullmatch(r"\s*[1-9][0-9]{0,2},[0-9]{3}\s*", row[time_column]):
                    raise ValueError(f"the comma in {row[time_column]} may part thousands or decimals")
                times[row[name_column].strip()].append(duration(float(cell)) * unit)
    except (ValueError, csv.Error) as error:
        raise DumpError(f"expected a name and a time: {error}", rows.line_num) from None
    whole = sum(map(sum, times.values()))
    for name in filter(_TOTAL_ROW.fullmatch, list(times)):
        if len(times) > 2 and isclose(2 * sum(times[name]), whole, rel_tol=0.01):
            del times[name]  # the sum of the other rows, and no node of that name
    counts = {len(measured) for measured in times.values()}
    kernels = [Kernel(name, None, median(measured)) for name, measured in times.items()]
    return Timings("csv", counts.pop() if len(counts) == 1 else None, kernels)


def _header(text: str) -> tuple[str, int, int, int, float]:
    """The delimiter, the header's line, the places of the two columns, and the unit in microseconds."""
    for line, content in enumerate(text.splitlines()[:_LINES_BEFORE_HEADER], 1):
        for delimiter in ",;\t":
            cells = [cell.strip(' "') for cell in content.split(delimiter)]
            names = [place for place, cell in enumerate(cells) if _NAME_COLUMN.fullmatch(cell)]
            times = [
                (place, unit[1]) for place, cell in enumerate(cells) if (unit := _TIME_COLUMN.fullmatch(cell))
            ]
            if names and times:
                return delimiter, line, names[0], times[0][0], _MICROSECONDS[times[0][1].lower()]
    raise DumpError(
        "this is no profile of ONNX Runtime, torch.profiler, trtexec or OpenVINO, "
        "and no CSV file with the columns name and time_us (or time_ms, time_ns, time_s)"
    )
