"""Reading a result, small or large, and stopping a query."""

import os
import signal
import subprocess
import sys

import pytest

import graphdb
from graphdb.store.execution import BATCH_ROWS

LARGE = f"UNWIND range(1, {2 * BATCH_ROWS + 5}) AS i RETURN i"
ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 0"


@pytest.fixture
def db():
    with graphdb.connect() as database:
        yield database


def test_a_small_result_can_be_read_again_and_outlives_its_database(db):
    result = db.query("RETURN 1 AS a, {k: [1, 'x']} AS A")
    db.close()
    assert result.columns == ["a", "A"]
    assert list(result) == list(result) == [(1, {"k": [1, "x"]})]


def test_a_large_result_can_be_read_again(db):
    result, expected = db.query(LARGE), list(range(1, 2 * BATCH_ROWS + 6))
    assert next(iter(result)) == (1,)
    assert [i for (i,) in result] == [i for (i,) in result] == result.arrow()["i"].to_pylist() == expected


def test_a_large_result_is_never_cut_short_in_silence(db):
    result = db.query(LARGE)
    with pytest.raises(graphdb.QueryError, match="twice at once"):
        list(zip(result, result, strict=True))
    result = db.query(LARGE)
    db.close()
    with pytest.raises(graphdb.QueryError, match="database was closed"):
        list(result)


def test_rows_stream(db):
    assert next(iter(db.sql("FROM range(1000000000000000)"))) == (0,)


def test_a_failure_late_in_a_stream_is_a_query_error(db):
    with pytest.raises(graphdb.QueryError, match="zero"):
        list(db.sql("SELECT 1 // (range - 300000) FROM range(400000)"))


def test_json_is_decoded_at_any_depth(db):
    result = db.sql(
        "SELECT '[1]'::JSON, ['2'::JSON, NULL], {'a': '{}'::JSON, 'JSON': '3'}, MAP {'k': '4'::JSON}"
    )
    assert list(result) == [([1], [2, None], {"a": {}, "JSON": "3"}, {"k": 4})]


def test_arrow_keeps_types_even_without_rows(db):
    table = db.query("MATCH (t:Tensor) RETURN t.shape AS shape, t.bytes AS bytes, null AS nothing").arrow()
    assert table.column_names == ["shape", "bytes", "nothing"]
    assert (str(table["shape"].type.value_type), str(table["bytes"].type), len(table)) == (
        "int64",
        "int64",
        0,
    )
    assert db.query("RETURN [1, null] AS l, {k: 1} AS m").arrow().to_pylist() == [
        {"l": [1, None], "m": '{"k":1}'}
    ]


def test_a_data_frame_keeps_large_integers_beside_null(db):
    frame = db.query("UNWIND [9007199254740993, null] AS n RETURN n, [1] AS l").df()
    assert (list(frame.columns), frame["n"][0], frame["l"][0]) == (["n", "l"], 9007199254740993, [1])


def test_a_data_frame_needs_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(graphdb.Error, match="pip install pandas"):
        graphdb.Result(["a"], [(1,)]).df()


def test_a_result_from_rows_in_memory():
    result = graphdb.Result(["a", "b"], iter([(1, "x"), (2, 3)]))
    assert list(result) == list(result) == [(1, "x"), (2, 3)]
    assert result.arrow().to_pydict() == {"a": [1, 2], "b": ["x", "3"]}


@pytest.mark.parametrize("seconds", [0.000001, 0.05])
def test_a_timeout_stops_the_query_and_nothing_else(db, seconds):
    with pytest.raises(graphdb.QueryError, match="stopped at its timeout"):
        db.sql(ENDLESS, timeout=seconds)
    assert list(db.query("RETURN 1", timeout=60)) == [(1,)]


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_is_a_keyboard_interrupt():
    code = f"""if True:
        import graphdb, os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        db = graphdb.connect()
        db.sql("SELECT 1")
        threading.Timer(0.3, os.kill, (os.getpid(), {signal.SIGINT:d})).start()
        try:
            db.sql("{ENDLESS}")
        except KeyboardInterrupt:
            print(list(db.sql("SELECT 1")))"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("[(1,)]\n", "")
