"""The process in which Graphviz runs. To start fast, it imports nothing of graphdb.

It reads graphs in DOT and writes their pictures, with a zero byte between any two.
"""

import faulthandler
import sys

_LONGEST_SIDE, _MOST_PIXELS = 30_000, 60e6
_DPI = 96
_GRACE = 5  # seconds


def main(program: str, file_format: str, effort: str, timeout: str) -> None:
    # If the parent is killed, nothing else ends a layout. This timer works while C code holds the GIL.
    faulthandler.dump_traceback_later(min(float(timeout), 1e6) + _GRACE, exit=True)
    sources = sys.stdin.buffer.read().decode().split("\0")
    sys.stdout.buffer.write(b"\0".join(_drawn(source, program, file_format, effort) for source in sources))


def _drawn(source: str, program: str, file_format: str, effort: str) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    if effort == "hasty":
        graph.graph_attr.update(nslimit=0.5, mclimit=0.2)
    if file_format == "png":
        graph.layout(program)
        width, height = (float(size) / 72 + 1 for size in graph.graph_attr["bb"].split(",")[2:])
        graph.graph_attr["dpi"] = min(
            _DPI, _LONGEST_SIDE / max(width, height), (_MOST_PIXELS / width / height) ** 0.5
        )
    return bytes(graph.draw(format=file_format, prog=None if file_format == "png" else program))


if __name__ == "__main__":
    main(*sys.argv[1:])
