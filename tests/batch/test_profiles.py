"""Attaching profiles."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphdb
from graphdb.errors import DumpError
from graphdb.ingest.profiles.files import read_profile
from tests import commands
from tests.dynamic import PROJECTION, save
from tests.input.test_unpacking import gzipped, zipped
from tests.loading import damaged
from tests.profiles import ort_profile, torch_trace
from tests.store.helpers import chain, write

LOOP = """
    (float[2, 8] x, int64 turns) => (float[2, 8] y) {
        start = Relu (x)
        y = Loop (turns, , start) <
            body = turn (int64 i, bool go, float[2, 8] h) => (bool again, float[2, 8] next) {
            next = Relu (h)
            again = Identity (go)
        }>
    }"""
EXPORT = """class GraphModule(torch.nn.Module):
    def forward(self, x: "f32[2, 8]"):
        relu: "f32[2, 8]" = torch.ops.aten.relu.default(x);  x = None
        relu_1: "f32[2, 8]" = torch.ops.aten.relu.default(relu);  relu = None
        sin: "f32[2, 8]" = torch.ops.aten.sin.default(relu_1);  relu_1 = None
        return (sin,)
"""


def projection_run(matmul, relu, shape=(2, 5, 8)):
    return [("MatMul_0", "MatMul", matmul, {"shapes": [list(shape)]}), ("Relu_1", "Relu", relu)]


def export_run(*times, shape=(2, 8)):
    ops = ("aten::relu", "aten::relu", "aten::sin")
    return [(op, time_us, [list(shape)]) for op, time_us in zip(ops, times, strict=True)]


@pytest.fixture
def net(dumps):
    return save(dumps / "net.onnx", PROJECTION)


@pytest.fixture
def run(tmp_path):
    return ort_profile(tmp_path / "run.json", [projection_run(*t) for t in ((900, 3), (20, 1), (30, 2))])


def times(db):
    return dict(db.query("MATCH (n:Node) WHERE n.time_us IS NOT NULL RETURN n.name, n.time_us"))


def test_a_time_is_the_median_and_the_profile_gives_the_sizes(db, net, run):
    summary = db.ingest(net, profile=run)
    assert (summary.failures, summary.warnings, times(db)) == ([], [], {"h": 30, "y": 2})
    assert list(db.sql("SELECT macs, attrs -> 'bound', time_us FROM model")) == [(320, {"x": [2, 5, 8]}, 32)]
    assert db.ingest(net, profile=run).unchanged == db.ingest(net).unchanged == ["net"]


def test_a_body_is_told_from_the_main_graph_and_counted_once(db, dumps, tmp_path):
    turn = [("Relu_0", "Relu", 5), ("Identity_1", "Identity", 1)]
    profile = ort_profile(
        tmp_path / "p.json", [[("Relu_0", "Relu", 7), ("Loop_1", "Loop", 2, {"turns": [turn] * 3})]]
    )
    db.ingest(save(dumps / "loop.onnx", LOOP), profile=profile)
    assert times(db) == {"start": 7, "y": 20, "next": 15, "again": 3}
    report = db.time("loop")
    assert report.time_us == sum(row[3] for row in report.ops) == 27
    assert report.caveats == [
        "An op in a loop has the time of all its turns. So it has no bytes here, "
        "and MACs only if the number of turns is known."
    ]
    moved = {name: moved_bytes for name, *_, moved_bytes in report.ops}
    assert (moved["start"], moved["next"]) == (128, None)


def test_a_profile_of_only_some_ops_does_not_pass_for_the_whole(db, net, tmp_path):
    db.ingest(net, shapes={"x": [2, 5, 8]}, profile=write(tmp_path / "p.csv", "name,time_us\ny,2\n"))
    [caveat] = db.time("net").caveats
    assert caveat.startswith("The profile has no time for 1 op with MACs.")


def test_fused_kernels_stay_unmatched_with_a_warning(db, net, tmp_path):
    profile = ort_profile(tmp_path / "p.json", [[("h", "FusedMatMul", 30), ("Relu_1", "Relu", 10)]])
    [warning] = db.ingest(net, profile=profile).warnings
    assert warning.cause.startswith("25.0% of the time")
    assert "optimized_model_filepath" in warning.cause
    assert (times(db), list(db.time("net").unmatched)) == ({"y": 10}, [("h", "FusedMatMul", 30, 0.75)])
    assert not any("of the time" in caveat for caveat in db.memory("net").caveats)


@pytest.mark.parametrize(
    ("kernels", "reason"),
    [
        ([("/conv/Conv", "Conv", 5)], "unknown here, such as /conv/Conv"),
        (projection_run(1, 1, shape=(2, 5, 16)), r"it ran h on [2, 5, 16]"),
        ([("Relu_1", "Relu", 1)], "it never ran h"),
        ([("h_quant", "MatMulInteger", 1), ("Relu_1", "Relu", 1)], "the model is not quantized"),
        ([*projection_run(1, 1), ("MatMul_2", "MatMul", 1)], "it ran MatMul_2, which the model lacks"),
    ],
)
def test_a_profile_of_another_model_is_refused(db, net, tmp_path, kernels, reason):
    [failure] = db.ingest(net, profile=ort_profile(tmp_path / "p.json", [kernels])).failures
    assert "p.json is a profile of another model" in failure.cause
    assert reason in failure.cause
    assert not db.models()


def test_a_profile_at_other_sizes_than_are_given_is_refused(db, net, run):
    [failure] = db.ingest(net, profile=run, dims={"batch": 4, "sequence": 5}).failures
    assert "or of other sizes" in failure.cause


def test_profiles_survive_their_files_and_a_new_reading(db, net, run, tmp_path):
    later = write(tmp_path / "later" / "run.json", "name,time_ms\nh,0.5\n")
    db.ingest(net, profile=run)
    assert db.ingest(net, profile=later).replaced == ["net"]
    run.unlink()
    later.unlink()
    assert db.ingest(save(net, PROJECTION.replace("{1,", "{2,"))).replaced == ["net"]
    assert (times(db), db.time("net").profiles) == ({"h": 500}, ["run.json", "later/run.json"])
    assert db.time("net", profile="run.json").time_us == 32
    with pytest.raises(graphdb.Error, match=r"Did you mean 'run\.json'"):
        db.time("net", profile="run.jsn")


def test_a_model_that_outgrows_its_profile_keeps_the_measurements(db, net, run):
    db.ingest(net, profile=run)
    [warning] = db.ingest(net, dims={"batch": 9, "sequence": 5}).warnings
    assert "does not fit the model as it is now" in warning.cause
    assert (times(db), list(db.sql("SELECT count(*), count(node_id) FROM measurement"))) == ({}, [(2, 0)])
    assert list(db.sql("SELECT m.time_us, p.time_us FROM model m, profile p")) == [(None, 32)]
    db.ingest(net, dims={"batch": 2, "sequence": 5})
    assert times(db) == {"h": 30, "y": 2}


def test_times_without_shapes_do_not_follow_a_model_to_other_sizes(db, net, tmp_path):
    db.ingest(net, profile=write(tmp_path / "p.csv", "name,time_us\nh,5\n"), dims={"batch": 2, "sequence": 5})
    [warning] = db.ingest(net, dims={"batch": 64, "sequence": 5}).warnings
    assert ("when x was [2, 5, 8]" in warning.cause, times(db)) == (True, {})
    db.ingest(net, shapes={"x": [2, 5, 8]})
    assert times(db) == {"h": 5}


def test_a_profile_beside_a_dump_is_taken_when_it_appears_or_changes(db, dumps, net):
    db.ingest(dumps)
    for time_us in (5, 6):
        ort_profile(dumps / "net.profile.json", [projection_run(time_us, 1)])
        assert (db.ingest(dumps).replaced, times(db)) == (["net"], {"h": time_us, "y": 1})
        assert db.ingest(dumps).unchanged == ["net"]
    assert db.time("net").profiles == ["net.profile.json"]


def test_a_wrong_profile_beside_a_dump_is_a_warning(db, dumps, net):
    write(dumps / "net.profile.json", "[{")
    summary = db.ingest(dumps)
    assert (summary.added, summary.failures) == (["net"], [])
    assert "net.profile.json:1: the JSON is damaged or cut short" in summary.warnings[0].cause
    with pytest.raises(graphdb.Error, match=r"the one beside it was not taken: .* the JSON is damaged"):
        db.time(net)


def test_a_profile_beside_a_dump_in_an_archive(db, net, run, tmp_path):
    archive = tmp_path / "zoo.zip"
    archive.write_bytes(
        zipped({"a/net.onnx": net.read_bytes(), "a/net.profile.json": gzipped(run.read_bytes())})
    )
    db.ingest(archive)
    assert list(db.sql("SELECT source, time_us FROM profile")) == [(f"{archive}!a/net.profile.json", 32)]


@pytest.mark.parametrize(("on_gpu", "factor"), [(False, 1), (True, 10)])
def test_a_trace_is_matched_by_order(db, dumps, tmp_path, on_gpu, factor):
    ops = export_run(50, 2, 3) + export_run(10, 2, 5) + export_run(20, 2, 4)
    db.ingest(
        write(dumps / "log.txt", chain(2) + EXPORT), profile=torch_trace(tmp_path / "t.json", ops, on_gpu)
    )
    assert times(db) == {"relu": 20 * factor, "relu_1": 2 * factor, "sin": 4 * factor}
    assert db.time("log#2").runs == 3


@pytest.mark.parametrize(
    ("ops", "reason"),
    [
        (export_run(1, 1, 1)[1:], "it has aten::sin where the model has relu_1"),
        (export_run(1, 1, 1, shape=(4, 8)), "it ran relu on [4, 8]"),
    ],
)
def test_a_trace_that_does_not_align_is_refused(db, dumps, tmp_path, ops, reason):
    [failure] = db.ingest(
        write(dumps / "a.txt", EXPORT), profile=torch_trace(tmp_path / "t.json", ops)
    ).failures
    assert reason in failure.cause


@pytest.mark.parametrize(
    "content",
    [
        b"name,time_us\nh,1500.5\ny,1\nh,1500.5\n",
        b"name,time_us\nh,1500.5\ny,1\nTotal,1501.5\n",
        "\ufeffMeasured today\r\nLayer;Time (ms)\r\n\r\nh;1,5005\r\ny;0,001\r\n".encode(),
        "time_ns\tname\n1500500\th\n1000\ty\n".encode("utf-16"),
        json.dumps(
            [{"count": 9}, {"name": "h", "medianMs": 1.5005}, {"name": "y", "averageMs": 0.001}]
        ).encode(),
    ],
    ids=["plain", "total", "spreadsheet", "tabs", "trtexec"],
)
def test_tables_of_names_and_times(db, net, tmp_path, content):
    (tmp_path / "times").write_bytes(content)
    summary = db.ingest(net, profile=tmp_path / "times")
    assert (summary.failures, summary.warnings) == ([], [])
    assert times(db) == pytest.approx({"h": 1500.5, "y": 1})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,time\nh,1\n", "the columns name and time_us"),
        ("name,time_us\nh,1\ny,fast\n", "p:3: expected a name and a time"),
        ("name,time_us\nh,1\ny\n", "p:3: expected a name and a time: one of them is missing"),
        ("name,time_us\n,1\n", "one of them is missing"),
        ('[{"count": 1}, {"name": "h + y", "medianMs": 1}]', "Ingest the engine's layers"),
        ("name,time_us\nh,-1\n", "-1.0 is no time"),
        ("name;time_us\nh;1,234\n", "thousands or decimals"),
        ("name,time_us\n", "it has no times"),
        ('{"a": 1}', "no profile of"),
        ("", "no profile of"),
    ],
)
def test_a_file_that_is_no_profile(db, net, tmp_path, content, cause):
    [failure] = db.ingest(net, profile=write(tmp_path / "p", content)).failures
    assert cause in failure.cause


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    files = (
        ort_profile(folder / "a", [projection_run(2, 1)]),
        torch_trace(folder / "b", export_run(1, 2, 3), True),
    )
    return [file.read_bytes() for file in files]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_a_damaged_profile_is_read_or_refused(samples, data):
    content = data.draw(st.sampled_from(samples).flatmap(damaged))
    try:
        outcome = read_profile(content, "p", 10**6).name
    except DumpError as error:
        outcome = error.cause
    assert outcome == "p" or outcome.startswith("cannot read the profile p")


def test_a_profile_needs_one_file(db, dumps, net, run):
    with pytest.raises(graphdb.DumpError, match="no such profile"):
        db.ingest(net, profile=dumps / "gone.json")
    with pytest.raises(graphdb.Error, match="belongs to one file"):
        db.ingest([net, write(dumps / "b.txt", EXPORT)], profile=run)


def test_the_report_and_its_command(db, net, run, tmp_path):
    report = db.time(net, profile=run)
    moved = 320 + 128 + 160
    assert next(iter(report.ops)) == ("h", "MatMul", None, 30, 30 / 32, 320, moved)
    assert list(report.kinds)[1] == ("Relu", 1, 2, 2 / 32, 0, 320)
    printed = commands.graphdb("time", net, "--profile", run, "--plot", tmp_path / "t.svg").stdout
    assert "run.json, medians of 3 runs" in printed
    assert "100% of the time" in printed
    assert "30.0 µs, 94%" in (tmp_path / "t.svg").read_text("utf-8")
    assert "has no profile. Attach one" in commands.graphdb("time", net).stderr


def test_runs_at_several_sizes_fit_only_an_unbound_model(db, net, tmp_path):
    runs = [projection_run(10 * length, 1, shape=(2, length, 8)) for length in (1, 5, 9)]
    profile = ort_profile(tmp_path / "p.json", runs)
    [failure] = db.ingest(net, profile=profile, dims={"batch": 7, "sequence": 100}).failures
    assert "it ran h at several sizes" in failure.cause
    [warning] = db.ingest(net, profile=profile).warnings
    assert "had inputs of several sizes" in warning.cause
    assert (times(db), len(db.time("net").caveats)) == ({"h": 50, "y": 1}, 1)


@pytest.mark.parametrize(
    ("shape", "is_taken"), [([2, 1, 6, 6, 8], True), ([2, 6, 6, 4], True), ([2, 1, 9, 9, 8], False)]
)
def test_a_node_that_ran_in_another_layout(db, dumps, tmp_path, shape, is_taken):
    model = """(float[2, 4, 6, 6] x, float[4, 4, 1, 1] w) => (float[2, 4, 6, 6] y) {
        c = Conv (x, w)
        y = Add (c, c)
    }"""
    kernels = [("c_nchwc", "Conv", 9), ("Add_1", "Add", 1, {"shapes": [shape, shape]})]
    summary = db.ingest(save(dumps / "m.onnx", model), profile=ort_profile(tmp_path / "p.json", [kernels]))
    assert (summary.added, times(db)) == (["m"] if is_taken else [], {})


def test_a_quantized_model_refuses_the_profile_of_its_original(db, dumps, run):
    model = """(uint8[2, 5, 8] x, uint8[8, 4] w) => (int32[2, 5, 4] y) {
        h = MatMulInteger (x, w)
        y = Relu (h)
    }"""
    profile = ort_profile(run, [[("h", "MatMul", 5), ("Relu_1", "Relu", 1)]])
    [failure] = db.ingest(save(dumps / "m.onnx", model), profile=profile).failures
    assert "it ran nothing quantized" in failure.cause


def test_a_lookup_moves_only_what_it_takes(db, dumps, tmp_path):
    model = """(float[1000, 8] table, int64[n] ids) => (float[n, 8] y, int64[2] s) {
        y = Gather (table, ids)
        s = Shape (table)
    }"""
    dump, profile = save(dumps / "m.onnx", model), write(tmp_path / "p.csv", "name,time_us\ny,2\ns,1\n")
    assert [row[-1] for row in db.time(dump, profile=profile, dims={"n": 3}).ops] == [2 * 96, 16]
    assert db.time(dump, profile=profile).caveats[0].endswith("--dim n=N")
