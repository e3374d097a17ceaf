"""The explorer lets nobody else in, and reaches nothing but its database."""

import json
from pathlib import Path

import psutil
import pytest

from tests.paths import EXAMPLES, ROOT
from tests.store.helpers import write
from tests.ui.running import ENDLESS_QUERY, ENDLESS_SQL, Refused, exploring


def test_it_listens_on_the_loopback_address_alone(explorer):
    listening = [
        c.laddr for c in psutil.Process(explorer.process.pid).net_connections() if c.status == "LISTEN"
    ]
    assert listening == [("127.0.0.1", explorer.port)]


@pytest.mark.parametrize("prefix", ["/", "/wrong/", "/%C3%A9/", "{cut}/", "{whole}x/", "/x{whole}/"])
@pytest.mark.parametrize(("method", "path"), [("GET", ""), ("GET", "js/main.js"), ("POST", "api/models")])
def test_every_path_needs_the_token(explorer, prefix, method, path):
    assert explorer.request(method, explorer.prefix + path, "{}")[0] == 200
    wrong = prefix.format(whole=explorer.prefix[:-1], cut=explorer.prefix[:-2])
    status, _, body = explorer.request(method, wrong + path, "{}")
    assert (status, "lacks the explorer's token" in body) == (403, True)


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "localhost:{port}", 200),
        ("Host", "example.invalid:{port}", 403),
        ("Host", "127.0.0.1.example.invalid:{port}", 403),
        ("Host", "127.0.0.1", 403),
        ("Origin", "http://127.0.0.1:{port}", 200),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "http://example.invalid", 403),
        ("Origin", "null", 403),
    ],
)
def test_host_and_origin_must_be_its_own(explorer, header, value, status):
    headers = {header: value.format(port=explorer.port)}
    assert explorer.request("POST", explorer.prefix + "api/models", "{}", headers)[0] == status


def test_every_response_has_the_content_security_policy(explorer):
    for path in ("/", explorer.prefix, explorer.prefix + "missing", explorer.prefix + "api/models"):
        policy = explorer.request("GET", path)[1]["Content-Security-Policy"]
        sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
        assert ("default-src 'none'" in policy, sources) == (True, {"'none'", "'self'"})


@pytest.mark.parametrize("path", ["../server.py", "%2e%2e/server.py", str(ROOT / "README.md")])
def test_it_serves_no_file_but_the_pages(explorer, path):
    assert explorer.request("GET", explorer.prefix + path)[0] == 404


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('times.csv')",
        "FROM 'times.csv'",
        "FROM read_blob('graphs.duckdb')",
        "FROM glob('*')",
        "FROM read_duckdb('graphs.duckdb', table_name = 'model')",
    ],
)
@pytest.mark.parametrize("sizes", [{}, {"batch": 2}])
def test_sql_reads_no_file(explorer, sql, sizes):
    question = {"language": "sql", "text": sql, "models": "transformer-dynamic", "sizes": sizes}
    with pytest.raises(Refused, match="SQL cannot use files"):
        explorer.call("answer", question=question)


@pytest.mark.parametrize(
    "sql", ["DELETE FROM model", "COPY model TO 'a.csv'", "SET enable_external_access = true"]
)
def test_sql_changes_nothing(explorer, sql):
    with pytest.raises(Refused, match="Only SQL that reads"):
        explorer.sql(sql)


@pytest.mark.parametrize("path", ["timed.onnx", str(EXAMPLES / "unet-onnx.onnx"), "-"])
@pytest.mark.parametrize("call", ["overview", "picture", "timeline", "diff"])
def test_a_models_name_is_never_a_path(explorer, call, path):
    with pytest.raises(Refused, match="There is no model named"):
        explorer.call(call, **({"before": path, "after": path} if call == "diff" else {"model": path}))


def test_a_file_does_not_stand_in_for_the_model_of_its_name(explorer):
    write(
        Path(psutil.Process(explorer.process.pid).cwd(), "unet-nncf"),
        (EXAMPLES / "unet-export.txt").read_text(),
    )
    assert explorer.call("overview", model="unet-nncf")["format"] == "nncf"


def test_a_saved_querys_name_and_a_parameter_are_never_paths(explorer, tmp_path):
    own = write(tmp_path / "own.query", "RETURN 1")
    with pytest.raises(Refused, match="There is no saved query named"):
        explorer.call("answer", question={"saved": str(own)})
    question = {"text": "RETURN $x", "params": {"x": "@times.csv"}}
    assert explorer.call("answer", question=question)["rows"] == [["@times.csv"]]


def test_an_answer_stops_at_the_row_limit_and_says_so(explorer):
    answer = explorer.sql("FROM range(1000000000000)")
    assert (len(answer["rows"]), answer["paging"]["total"], answer["is_cut"]) == (100, 100_000, True)
    assert not explorer.sql("FROM range(100000)")["is_cut"]


def test_dumps_are_explored_under_the_same_guards_and_a_time_limit(explorer):
    with exploring(EXAMPLES / "unet-export.txt", EXAMPLES / "unet-nncf.dot", "--timeout", "2") as dumps:
        assert dumps.prefix != explorer.prefix
        for question in ({"language": "sql", "text": ENDLESS_SQL}, {"text": ENDLESS_QUERY}):
            with pytest.raises(Refused, match="stopped at the time limit of 2 s"):
                dumps.call("answer", question=question)
            assert not dumps.is_working()
        with pytest.raises(Refused, match="SQL cannot use files"):
            dumps.sql(f"FROM read_text('{ROOT / 'README.md'}')")
        assert dumps.sql("SELECT count(*) FROM model")["rows"] == [["2"]]


@pytest.mark.parametrize(
    ("call", "body", "cause"),
    [
        ("models", "{", "must be a JSON object"),
        ("models", "[1]", "must be a JSON object"),
        ("models", '{"search": "\\ud800"}', "valid text"),
        ("models", '{"sort": "name; DROP TABLE model"}', "wrong value for 'sort'"),
        ("models", '{"page": -1}', "wrong value for 'page'"),
        ("overview", '{"model": "timed", "profile": "times.csv"}', "wrong value for 'profile'"),
        ("overview", '{"model": "transformer-dynamic", "sizes": {"batch": -1}}', "must be a whole number"),
        ("overview", '{"model": "transformer-dynamic", "sizes": {"bach": 1}}', "Did you mean 'batch'?"),
        ("node", '{"model": "timed", "node": 1e30}', "wrong value for 'node'"),
        ("node", '{"model": "timed", "node": 5000}', "timed has no node 5000"),
    ],
)
def test_a_bad_request_is_refused_in_words(explorer, call, body, cause):
    status, _, answer = explorer.request("POST", f"{explorer.prefix}api/{call}", body)
    assert status == 400
    assert cause in json.loads(answer)["message"]
