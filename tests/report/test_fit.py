import json

import duckdb
import pytest

import graphdb
from graphdb.report.fit import parse_budget
from tests.commands import graphdb as run
from tests.dynamic import BLOCKS, PROJECTION, SEARCH, save
from tests.paths import EXAMPLES

BRANCH = """
    (float[batch] x, bool flag) => (float[batch] y) {
        y = If (flag) <
            then_branch = left () => (float[batch] a) { t = Relu (x)  a = Tanh (t) },
            else_branch = right () => (float[batch] b) { b = Neg (x) }>
    }"""


@pytest.fixture
def net(tmp_path):
    return save(tmp_path / "net.onnx", PROJECTION)


def records(result):
    return [dict(zip(result.columns, row, strict=True)) for row in result]


def test_a_row_for_each_binding(empty, net):
    result = empty.fit(net, dims={"batch": [1, 2], "sequence": range(4, 6)}, budget=640)
    assert result.columns == [
        "dims",
        "weight_bytes",
        "input_bytes",
        "peak_bytes",
        "total_bytes",
        "macs",
        "fits",
    ]
    assert list(result) == [
        ({"batch": 1, "sequence": 4}, 128, 128, 128, 384, 128, True),
        ({"batch": 1, "sequence": 5}, 128, 160, 160, 448, 160, True),
        ({"batch": 2, "sequence": 4}, 128, 256, 256, 640, 256, True),
        ({"batch": 2, "sequence": 5}, 128, 320, 320, 768, 320, False),
    ]
    assert result.warnings == []


@pytest.mark.parametrize(
    ("budget", "batch"), [(128 + 640, 1), (128 + 640 * 13 - 1, 12), (128 + 640 * 13, 13)]
)
def test_the_largest_size_that_fits(empty, net, budget, batch):
    [row] = records(empty.fit(net, dims={"sequence": 10}, budget=budget, largest="batch"))
    assert (row["dims"]["batch"], row["fits"]) == (batch, True)


def test_the_largest_of_a_model_that_runs_only_at_some_sizes(empty, tmp_path):
    result = empty.fit(save(tmp_path / "blocks.onnx", BLOCKS), budget=16 + 8 * 110, largest="length")
    assert [row["dims"] for row in records(result)] == [{"length": 96}]
    assert "does not run at length=97" in result.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dims": {"sequence": 10}, "budget": 700, "largest": "batch"}, "No size fits.*batch=1.*768 B"),
        ({"budget": "1GB", "largest": "batch"}, "(?s)cannot be told whether.*--dim sequence=N"),
        ({"largest": "batch"}, "give a budget"),
        ({"budget": 1, "largest": "bach"}, "Did you mean 'batch'"),
        ({"dims": {"batch": 1}, "budget": 1, "largest": "batch"}, "cannot be given too"),
        ({"dims": {"batch": range(100), "sequence": range(100)}}, "10,000 bindings"),
        ({"dims": {"batch": []}}, "is given no size"),
        ({"budget": "8G"}, "such as 8GiB"),
    ],
)
def test_what_cannot_be_answered(empty, net, options, message):
    with pytest.raises(graphdb.Error, match=message):
        empty.fit(net, **options)


@pytest.mark.parametrize(("budget", "fits"), [("1TB", None), (100, False)])
def test_a_partial_total_never_fits(empty, tmp_path, budget, fits):
    result = empty.fit(save(tmp_path / "search.onnx", SEARCH), dims={"batch": 4}, budget=budget)
    [row] = records(result)
    assert (row["input_bytes"], row["peak_bytes"], row["total_bytes"], row["fits"]) == (128, None, None, fits)
    assert result.warnings[0].startswith("peak_bytes is unknown")


@pytest.mark.parametrize(("spare", "fits"), [(-1, False), (0, None), (3 * 40, True)])
def test_a_model_fits_only_with_room_for_its_branches(empty, tmp_path, spare, fits):
    total = 40 + 1 + 40
    result = empty.fit(save(tmp_path / "if.onnx", BRANCH), dims={"batch": 10}, budget=total + spare)
    [row] = records(result)
    assert (row["total_bytes"], row["fits"]) == (total, fits)


def test_a_static_model_of_any_format(examples):
    [onnx], [export] = (records(examples.fit(name)) for name in ("unet-onnx", "unet-export"))
    assert onnx["weight_bytes"] == export["weight_bytes"] == 121_730 * 4
    assert onnx["total_bytes"] == onnx["weight_bytes"] + 2 * 3 * 64 * 64 * 4 + onnx["peak_bytes"]
    [somas] = records(examples.fit(EXAMPLES / "resnet-training-somas.ir"))
    assert (somas["peak_bytes"], somas["arena_bytes"]) == (5_466_564, 6_875_136)


@pytest.mark.parametrize(
    ("text", "size"),
    [("8GiB", 8 << 30), ("1.5 GB", 1_500_000_000), ("512kib", 512 << 10), (1e9, 10**9), (7, 7)],
)
def test_budgets(text, size):
    assert parse_budget(text) == size


def test_the_command(net, tmp_path):
    plot = tmp_path / "growth.svg"
    done = run("fit", net, "--dim", "batch=1", "--dim", "sequence=4,16", "--budget", "1KiB", "--plot", plot)
    assert done.stdout.splitlines()[-1].split()[-2:] == ["512", "no"]
    assert "A runtime that fuses or reorders" in done.stderr
    assert all(text in plot.read_text() for text in ("net at batch=1", "sequence=16", "budget, 1.0 KiB"))
    [row] = json.loads(run("fit", net, "--shape", "x=1,4,8", "-o", "json").stdout)
    assert (row["dims"], row["total_bytes"]) == ({"x": [1, 4, 8]}, 384)
    assert run("fit", net, "--largest", "batch").returncode == 2


def test_a_sweep_names_the_binding_that_cannot_run(empty, tmp_path):
    with pytest.raises(graphdb.DumpError, match=r"at length=17, .* cannot run"):
        empty.fit(save(tmp_path / "blocks.onnx", BLOCKS), dims={"length": [16, 17]})


def test_an_input_without_a_size_is_named_with_its_option(empty, tmp_path):
    model = "(float[2] x, float[heads, 8] cache) => (float[2] y) { y = Relu (x) }"
    assert empty.fit(save(tmp_path / "m.onnx", model)).warnings == [
        "input_bytes is unknown: no size is known for cache. Give the inputs their sizes: --dim heads=N"
    ]


def test_a_peak_that_overflows_is_explained_and_never_fits(empty, tmp_path):
    model = "(float[n, n] x) => (float[n, n] y) { a = Relu (x)  b = Neg (x)  c = Abs (x)  y = Sum (a, b, c) }"
    result = empty.fit(save(tmp_path / "m.onnx", model), dims={"n": 2**30}, budget="1GB")
    assert [(row["peak_bytes"], row["fits"]) for row in records(result)] == [(None, False)]
    assert "more than 2^63 bytes" in result.warnings[0]


def test_a_size_can_follow_from_others(empty, net):
    result = empty.fit(net, dims={"sequence": "2*batch-1"}, budget=128 + 64 * 15, largest="batch")
    assert [row["dims"] for row in records(result)] == [{"batch": 3, "sequence": 5}]
    printed = run("fit", net, "--dim", "batch=1,2", "--dim", "sequence=batch+1", "-o", "json").stdout
    assert [row["macs"] for row in json.loads(printed)] == [32 * 2, 32 * 6]
    with pytest.raises(graphdb.Error, match=r"other sizes that are given \(batch\), not 'past\+1'"):
        empty.fit(net, dims={"batch": 1, "sequence": "past+1"})


def test_a_model_of_an_older_release_asks_to_be_read_again(tmp_path):
    path = tmp_path / "graphs.duckdb"
    with graphdb.connect(path) as db:
        db.ingest(save(tmp_path / "net.onnx", PROJECTION), dims={"batch": 1, "sequence": 1})
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE graphdb_origin SET analysis_version = NULL")
        connection.execute("UPDATE model SET weight_bytes = NULL, input_bytes = NULL")
    with graphdb.connect(path) as db:
        result = db.fit("net", budget="1GB")
    [warning] = result.warnings
    assert (warning.startswith("An older release"), records(result)[0]["fits"]) == (True, None)
