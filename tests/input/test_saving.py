"""However a dump was saved, it gives the rows of the clean file."""

import re
from functools import cache

import pytest

from graphdb.ingest.text.clean import clean
from tests.loading import models, rows
from tests.paths import EXAMPLES

DUMPS = sorted(path.name for path in EXAMPLES.iterdir() if path.suffix in (".dot", ".txt", ".xml", ".ir"))
STAMP = "2025-01-02 03:04:05,678"

# `{n}` is a number that differs from line to line.
KNOWN_PREFIXES = [
    "INFO:root:",
    "DEBUG:train.export:",
    f"{STAMP} - train - INFO - ",
    f"{STAMP} | INFO     | train:main:{{n}} - ",
    "I0102 03:04:05.000000    {n} export.cc:10] ",
    "[rank0]:V0102 03:04:05.{n} 70 torch/x.py:10] [0/0] ",
    f"[{STAMP}] [0/0] torch._dynamo.output_graph: [DEBUG] ",
    "[DUMP graph_fuser.cpp:{n}] ",
    "2025-01-02T03:04:05.{n}Z ",
    "[2025-01-02T03:04:05.{n}Z] ",
    "2025-01-02T03:04:05.{n}+01:00 stdout F ",
    "Jan  2 03:04:05 host train[{n}]: ",
    "INFO 01-02 03:04:05 [runner.py:{n}] ",
    f"[pod/train-0/main] 2025-01-02T03:04:05Z [default0]:{STAMP} [INFO] ",
]
LEARNED_PREFIXES = [
    "> ",
    "> > ",
    "- ",
    "{n}. ",
    "{n:6}\t",
    "{n} ",
    "INFO:train:",
    "trainer-1  | ",
    "(Worker pid={n}) ",
    "#12 {n}.5 ",
    "build\tRun tests\t2025-01-02T03:04:05.{n}Z ",
    f"{STAMP} INFO [MainThread] my-app train.py:{{n}} -- ",
    f"> {STAMP} - train - INFO - ",
]


def each_line(change):
    return lambda text: "".join(change(line, n) + "\n" for n, line in enumerate(text.splitlines(), start=1))


def prefixed(prefix):
    return each_line(lambda line, n: prefix.format(n=n) + line)


SAME_LINES = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CRLF twice": lambda text: text.replace("\n", "\r\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-8 mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16LE": lambda text: text.encode("utf-16-le"),
    "UTF-16BE": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Latin-1": lambda text: (text + "\ngröße\n").encode("latin-1"),
    "tabs as spaces": lambda text: text.expandtabs(4),
    "no-break spaces": lambda text: re.sub("[ \t]", "\u00a0", text),
    "trailing spaces": each_line(lambda line, n: line + "  "),
    "no last line end": str.rstrip,
    "colours": each_line(lambda line, n: f"\x1b[1;32m{line[:3]}\x1b[0m{line[3:]}\x1b[K"),
    "quoted, then trimmed": each_line(lambda line, n: f"> {line}".rstrip()),
    "first line logged": lambda text: f"{STAMP} INFO train: {text}",
    "after a progress bar": lambda text: f" 50%|#  | 1/2\r100%|###| 2/2 [9it/s]\r{text}",
    "fence on the same lines": lambda text: f"```{text.rstrip()}```\n",
    **{prefix: prefixed(prefix) for prefix in KNOWN_PREFIXES + LEARNED_PREFIXES},
}
MOVED_LINES = {
    "blank lines": (lambda text: text.replace("\n", "\n\n"), lambda line: (line + 1) // 2),
    "fence": (lambda text: f"See:\n```text\n{text}\n```\nAny idea?\n", lambda line: line - 2),
    "other output": (lambda text: f"Loading...\n{text}\nDone in 3 s.\n", lambda line: line - 1),
    "quoted fence": (
        lambda text: prefixed("> ")(f"```\n{text}\n```\n") + "\nThanks\n",
        lambda line: line - 1,
    ),
}


@cache
def clean_file(name):
    text = (EXAMPLES / name).read_text(encoding="utf-8")
    found = rows(text)
    assert found
    return text, found


@pytest.mark.parametrize("name", DUMPS)
@pytest.mark.parametrize("way", SAME_LINES)
def test_same_rows(name, way):
    text, expected = clean_file(name)
    assert rows(SAME_LINES[way](text)) == expected


@pytest.mark.parametrize("name", DUMPS)
@pytest.mark.parametrize("way", MOVED_LINES)
def test_same_rows_on_other_lines(name, way):
    text, expected = clean_file(name)
    save, line_of = MOVED_LINES[way]
    assert rows(save(text), line_of) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16", "utf-16-be"])
def test_names_beyond_ascii(encoding):
    [model] = models("digraph {\n größe -> café\n}\n".encode(encoding))
    assert [node.name for node in model.graph.nodes] == ["größe", "café"]


@pytest.mark.parametrize("stray", [b"\xff\xd8", b"\x81\x9d"])
def test_a_file_with_bytes_that_are_not_utf_8_is_read_as_windows_1252(stray):
    [model] = models(stray + " progress\ndigraph {\n größe -> b\n}\n".encode("cp1252"))
    assert [node.name for node in model.graph.nodes] == ["größe", "b"]


@pytest.mark.parametrize("prefix", KNOWN_PREFIXES)
def test_a_prefix_is_kept_and_so_is_the_indentation_after_it(prefix):
    prefix = prefix.format(n=7)
    text = clean(f"plain\n{prefix}    indented\n\tpayload\n")
    assert text.content == "plain\n    indented\n\tpayload\n"
    assert [text.prefix(line) for line in (1, 2, 3)] == ["", prefix, ""]


@pytest.mark.parametrize("margin", ["", "> ", "trainer-1  | "])
def test_rank_and_stage_reach_the_reader(margin):
    log = "[rank3]:V0102 03:04:05.000000 70 torch/x.py:10] [0/0] [__aot_graphs] "
    [model] = models(prefixed(margin + log)(clean_file("alexnet-training-fx.txt")[0]))
    assert model.tags["rank"] == "3"
    assert "aot" in model.tags["stage"]


@pytest.mark.parametrize("mark", KNOWN_PREFIXES + LEARNED_PREFIXES)
@pytest.mark.parametrize("before", ["", "INFO:root:", "> digraph {\n> x -> y\n> }\n"])
def test_what_looks_like_a_prefix_in_a_label_stays(mark, before):
    label = "Op\n" + "\n".join(mark.format(n=n) + "row" for n in (1, 2, 3))
    model = models(f'{before}digraph {{\na [label="{label}"]\n}}\n')[-1]
    assert model.graph.nodes[0].raw["label"].split() == label.split()


def test_a_time_in_an_html_label_stays():
    [model] = models(f"digraph {{\na [label=<<table><tr><td>\n{STAMP} run\n</td></tr></table>>]\n}}\n")
    assert model.graph.nodes[0].op == f"{STAMP} run"


def test_nodes_named_like_log_levels_and_line_numbers_stay():
    found = models("1 digraph {\n2 a -> b\n3 }\n\ndone\ndigraph {\nERROR:out:s -> INFO\n4 -> 5\n}\n")
    assert [[node.name for node in model.graph.nodes] for model in found] == [
        ["a", "b"],
        ["ERROR", "INFO", "4", "5"],
    ]


def test_a_quoted_graph_with_its_brace_on_the_next_line():
    [model] = models("> digraph G\n> {\n> a -> b\n> }\n")
    assert [node.name for node in model.graph.nodes] == ["a", "b"]


def test_a_graph_in_a_comment_is_no_dump():
    assert models(prefixed("# ")(clean_file("unet-nncf.dot")[0])) == []


def test_dumps_behind_different_prefixes_in_one_file():
    parts = [
        prefixed(prefix)(clean_file(name)[0]) for prefix, name in zip(LEARNED_PREFIXES, DUMPS, strict=False)
    ]
    expected = [model["node"][-1]["name"] for name in DUMPS for model in clean_file(name)[1]]
    assert [model["node"][-1]["name"] for model in rows("\n".join(parts))] == expected
