"""--dim and --shape: storing a model at given sizes, and asking a stored one at others."""

import json

import pytest

import graphdb
from tests import commands
from tests.dynamic import BLOCKS, FIXED, PROJECTION, save
from tests.paths import EXAMPLES
from tests.store.helpers import chain, write

TOTALS = "MATCH (m:Model) RETURN m.name, m.macs ORDER BY m.name"
SIZES = {"batch": 2, "sequence": 5}


@pytest.fixture
def net(dumps):
    return save(dumps / "net.onnx", PROJECTION)


def bound(db):
    return dict(db.query("MATCH (m:Model) RETURN m.name, m.attrs.bound"))


@pytest.mark.parametrize(
    ("given", "record"),
    [({"dims": SIZES}, SIZES), ({"shapes": {"x": (2, 5, 8)}}, {"x": [2, 5, 8]})],
    ids=["dims", "shapes"],
)
def test_a_bound_model_has_plain_numbers_and_keeps_its_binding(db, net, given, record):
    db.ingest(net, **given)
    assert db.ingest(net, **given).unchanged == db.ingest(net).unchanged == ["net"]
    assert db.ingest(save(net, PROJECTION.replace("Relu", "Tanh"))).replaced == ["net"]
    assert list(db.sql("SELECT macs, peak_bytes, input_bytes FROM model")) == [(320, 320, 320)]
    assert bound(db) == {"net": record}


def test_other_sizes_replace_the_model_and_a_name_keeps_both(db, net):
    db.ingest(net)
    assert db.ingest(net, dims=SIZES).replaced == ["net"]
    assert db.ingest(net, dims={"batch": 0, "sequence": 5}, name="empty").added == ["empty"]
    assert list(db.query(TOTALS)) == [("empty", 0), ("net", 320)]


def test_sizes_without_a_name_leave_a_named_binding_alone(db, net):
    db.ingest(net, dims=SIZES, name="small")
    assert db.ingest(net, dims={"batch": 4, "sequence": 5}).added == ["net"]
    assert list(db.query(TOTALS)) == [("net", 640), ("small", 320)]


def test_in_a_batch_a_name_applies_where_it_occurs(db, dumps, net):
    db.ingest(save(dumps / "blocks.onnx", BLOCKS), dims={"length": 32})
    save(dumps / "fixed.onnx", FIXED)
    write(dumps / "trace.txt", chain(3))
    summary = db.ingest(dumps, dims=SIZES)
    assert (summary.added, summary.unchanged) == (["fixed", "net", "trace"], ["blocks"])
    assert bound(db) == {"blocks": {"length": 32}, "fixed": None, "net": SIZES, "trace": None}
    assert len(db.ingest(dumps, dims=SIZES).unchanged) == 4


@pytest.mark.parametrize("known", [False, True])
def test_a_name_that_nothing_has_changes_nothing(db, dumps, net, known, monkeypatch):
    monkeypatch.setattr("graphdb.ingest.commit.writer.BATCH_SECONDS", 0)
    if known:
        db.ingest(dumps)
    before = list(db.query(TOTALS))
    with pytest.raises(
        graphdb.Error, match=r"'bach'.*Did you mean 'batch'.*batch, sequence.*--shape can name: x"
    ):
        db.ingest(dumps, dims={"bach": 2, "sequence": 5})
    assert list(db.query(TOTALS)) == before


def test_a_format_that_cannot_be_bound_says_so(db, dumps):
    with pytest.raises(graphdb.Error, match="cannot be bound in the format torchscript"):
        db.ingest(write(dumps / "trace.txt", chain(3)), dims={"batch": 2})


def test_a_binding_that_cannot_run_fails_and_keeps_the_model(db, dumps):
    blocks = save(dumps / "blocks.onnx", BLOCKS)
    db.ingest(blocks, dims={"length": 32})
    [failure] = db.ingest(blocks, dims={"length": 33}).failures
    assert "Reshape" in failure.cause
    assert bound(db) == {"blocks": {"length": 32}}
    with pytest.raises(graphdb.DumpError, match=r"blocks: .*Reshape"):
        db.show("blocks", dims={"length": 33})


@pytest.mark.parametrize("size", [-1, 2.0, "2", True, 2**63, None])
def test_what_is_no_size(db, net, size):
    with pytest.raises(graphdb.Error, match="must be a whole number"):
        db.ingest(net, dims={"batch": size})


def test_a_shape_needs_the_name_of_its_input(db, net):
    with pytest.raises(graphdb.Error, match="shapes must be a dict"):
        db.show(net, shapes=[2, 5, 8])


def test_a_stored_model_is_asked_at_other_sizes_without_its_file(new_database, dumps, net):
    with graphdb.connect(new_database) as db:
        db.ingest([net, save(dumps / "fixed.onnx", FIXED)], tags={"run": "1"})
        net.unlink()
        stored = new_database.read_bytes()
        assert list(db.query(TOTALS, dims=SIZES, tags={"run": "1"})) == [("fixed", 0), ("net", 320)]
        assert list(db.sql("SELECT sum(macs) FROM v_op", shapes={"x": [1, 1, 8]})) == [(32,)]
        assert 320 in next(iter(db.run("costliest-ops", dims=SIZES)))
        assert (db.show("net", dims=SIZES).macs, db.memory("net", dims=SIZES).peak_bytes) == (320, 320)
        assert db.picture("net", dims=SIZES).arrows[0].label == "[2, 5, 8]"
        assert ("macs", 320, 0, -320) in list(db.diff("net", "fixed", dims=SIZES).totals)
        with pytest.raises(graphdb.Error, match="No model has a dimension named 'batch'"):
            db.query(TOTALS, dims=SIZES, models="fixed")
        with pytest.raises(graphdb.DumpError, match=r"fixed shape \[2, 8\], not \[3, 8\]"):
            db.show("fixed", shapes={"image": [3, 8]})
        assert list(db.query(TOTALS)) == [("fixed", 0), ("net", None)]
    assert new_database.read_bytes() == stored


def test_stored_sizes_hold_for_the_names_that_are_not_asked_for(db, net):
    db.ingest(net, dims=SIZES)
    report = db.show("net", dims={"batch": 1})
    assert (report.bound, report.macs) == ({"batch": 1, "sequence": 5}, 160)


MASKED = """(float[batch, length] x, float[batch, length] mask, float[rows, 2] extra) => (float[?, ?] y) {
    y = Mul (x, mask)
}"""


@pytest.mark.parametrize(
    ("stored", "asked", "shapes"),
    [
        ({"shapes": {"x": [2, 5], "extra": [3, 2]}}, {"dims": {"batch": 7}}, [[7, 5], [7, 5], [3, 2]]),
        ({"shapes": {"x": [2, 5], "mask": [2, 5]}}, {"shapes": {"x": [4, 9]}}, [[4, 9], [4, 9], [None, 2]]),
        ({"dims": {"batch": 2, "length": 5, "rows": 3}}, {"shapes": {"x": [4, 9]}}, [[4, 9], [4, 9], [3, 2]]),
    ],
)
def test_stored_sizes_hold_whichever_option_gave_them(db, dumps, stored, asked, shapes):
    db.ingest(save(dumps / "net.onnx", MASKED), **stored)
    assert [row[2] for row in db.show("net", **asked).inputs] == shapes


def test_a_size_that_the_file_starts_with_is_no_obstacle(db):
    db.ingest(EXAMPLES / "unet-tflite-int8.tflite", name="unet", dims={"batch": 5})
    [(name, _, shape, _, _)] = db.show("unet").inputs
    assert db.show("unet", shapes={name: [3, *shape[1:]]}).macs * 5 == db.show("unet").macs * 3


def test_a_large_result_at_other_sizes_outlives_the_call(db, net):
    db.ingest(net)
    assert len(list(db.sql("SELECT macs FROM model, range(50000)", dims=SIZES))) == 50_000


def test_show_names_the_symbols_and_the_options_to_add(net):
    unbound = commands.graphdb("show", net).stdout
    assert "x: float32[batch, sequence, 8]" in unbound
    assert "--dim batch=N --dim sequence=N" in unbound
    assert "sizes: --dim sequence=N\n" in commands.graphdb("show", net, "--dim", "batch=2").stdout
    report = json.loads(commands.graphdb("show", net, "--shape", "x=2x5x8", "-o", "json").stdout)
    assert (report["macs"], report["symbols"], report["bound"]) == (320, [], {"x": [2, 5, 8]})


def test_an_axis_without_a_name_needs_a_shape(db, dumps):
    report = db.show(save(dumps / "net.onnx", PROJECTION.replace("batch,", "?,")))
    assert report.caveats["peak_bytes"][-1].endswith("--shape x=N,N,8")


@pytest.mark.parametrize("option", ["--dim=batch", "--dim=batch=-1", "--dim=batch=1,2", "--shape=x=2,a"])
def test_an_option_that_is_no_size_is_wrong_usage(net, option):
    assert commands.graphdb("show", net, option).returncode == 2


def test_a_glob_names_a_model_if_only_one_matches(db, dumps, net):
    db.ingest([net, save(dumps / "next.onnx", FIXED)])
    assert db.show("*et", dims=SIZES).name == "net"
    with pytest.raises(graphdb.Error, match=r"'ne\*' matches 2 models. Choose one:\n  net\n  next"):
        db.show("ne*")
