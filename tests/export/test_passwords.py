"""No output or error repeats a password, whatever is wrong with the URL."""

import socket
import traceback

import psycopg
import pytest

import graphdb
from graphdb.export.postgres.server import settings_of
from tests import commands


def refusal(db, url):
    """All that a program which logs the error would print."""
    with pytest.raises(graphdb.Error) as caught:
        db.export(url)
    return "".join(traceback.format_exception(caught.value))


@pytest.fixture
def no_connections(monkeypatch):
    monkeypatch.setattr(psycopg, "connect", lambda *_, **__: pytest.fail("the URL was not refused"))


@pytest.mark.usefixtures("no_connections")
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter/2secret@127.0.0.1/db",
        "postgresql://me:77/hunter2secret@127.0.0.1/db",
        "postgresql://me:hunter@2secret@127.0.0.1/db",
        "postgresql://me:hunter%2secret@127.0.0.1/db",
        "postgresql://me:hunter%ff2secret@127.0.0.1/db",
        "postgresql://me:hunter%002secret@127.0.0.1/db",
        "postgresql://me:hunter\0002secret@127.0.0.1/db",
        "postgresql://me:hunter\udcff2secret@127.0.0.1/db",
        "postgresql://me:hunter 2secret@127.0.0.1/db",
        "postgresql://me:hunter2secret@[::1/db",
        "postgresql://me:hunter2secret@127.0.0.1:port/db",
        "postgresql://me:hunter2secret@127.0.0.1/db?nonsense=1",
        "postgresql://me:hunter2secret",
        "//me:hunter2secret@127.0.0.1/db",
        "postgresql://me:hunter2secret%40127.0.0.1/db",
        "postgresql://me%3Ahunter2secret%40127.0.0.1/db",
        "postgresql:///me:hunter2secret@127.0.0.1/db",
        "postgresql://127.0.0.1@me:hunter2secret/db",
        "postgresql://127.0.0.1/db?password=hunter&2secret",
        "postgresql://127.0.0.1/db?password=hunter=2secret",
        "postgresql://127.0.0.1/db&password=hunter2secret",
        "postgresql://127.0.0.1/db;pwd=hunter2secret",
        "postgresql://127.0.0.1/db?sslmode=require?password=hunter2secret",
        "postgresql:/me:hunter2secret@127.0.0.1/db",
        "postgresql//me:hunter2secret@127.0.0.1/db",
        "postgresql:me:hunter2secret",
        "postgresq://me:hunter2secret@127.0.0.1/db",
        " postgresql://me:hunter2secret@127.0.0.1/db",
        "jdbc:postgresql://127.0.0.1/db?password=hunter2secret",
        "mysql://me:hunter2secret@127.0.0.1/db.duckdb",
        "me:hunter2secret@127.0.0.1/db",
        "host=127.0.0.1 password=hunter2secret",
    ],
)
def test_a_mistyped_url_is_refused_without_being_repeated(examples, tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    text = refusal(examples, url)
    assert "postgresql://USER" in text
    assert "hunter" not in text
    assert "2secret" not in text
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("url", "settings"),
    [
        ("postgresql://", {}),
        ("postgresql://h/db?user=a@b.c", {"user": "a@b.c", "host": "h", "dbname": "db"}),
        ("postgresql://h:5?user=a@b.c", {"user": "a@b.c", "host": "h", "port": "5"}),
        ("postgresql://h?password=a@b", {"password": "a@b", "host": "h"}),
        ("postgresql://me:a?b=c@h", {"user": "me", "password": "a?b=c", "host": "h"}),
        ("postgresql://a%3Ab@h/c%3Ad", {"user": "a:b", "host": "h", "dbname": "c:d"}),
        (
            "postgresql://me%40corp:a%2F%40:b@h/db",
            {"user": "me@corp", "password": "a/@:b", "host": "h", "dbname": "db"},
        ),
        (
            "postgresql://[::1]:5433,h?sslmode=require",
            {"host": "::1,h", "port": "5433,", "sslmode": "require"},
        ),
        ("postgresql:///db?host=/run&password=pwd:1", {"dbname": "db", "host": "/run", "password": "pwd:1"}),
    ],
)
def test_what_libpq_takes_is_taken(url, settings):
    assert settings_of(url) == settings


@pytest.mark.parametrize(
    ("wrong", "query", "cause"),
    [
        ({"password": "hunter2secret"}, "", "password authentication failed"),
        ({"database": "absent"}, "", 'database "absent" does not exist'),
        ({}, "?sslmode=sometimes", "invalid sslmode"),
        ({}, "?connect_timeout=soon", "connect_timeout"),
    ],
)
def test_the_servers_refusal_is_passed_on(examples, server, wrong, query, cause):
    address = server._replace(**wrong)
    text = refusal(examples, address.url + query)
    assert cause in text
    assert address.password not in text


@pytest.mark.parametrize("separator", ["%3A", ";"])
def test_a_name_that_may_hold_a_password_is_tried_but_not_repeated(examples, server, separator):
    text = refusal(examples, server._replace(user=f"me{separator}hunter2secret").url)
    assert "password authentication failed" in text
    assert "hunter" not in text


def test_a_user_may_have_an_at_sign_and_a_colon(db, postgres):
    postgres.sql(f"CREATE ROLE \"a:b@c.d\" SUPERUSER LOGIN PASSWORD '{postgres.password}'")
    address = f"127.0.0.1:{postgres.port}/{postgres.database}"
    assert db.export(f"postgresql://{address}?user=a%3Ab@c.d&password={postgres.password}").written


def test_a_host_that_cannot_be_spelled_is_an_error(examples, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(str(host.encode("idna"))))
    text = refusal(examples, "postgresql://me:hunter2secret@a..b/db")
    assert "Cannot export to PostgreSQL" in text
    assert "hunter" not in text


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["URL"], 1, "Connection refused"),
        (["graphs.duckdb", "URL"], 2, "give one TARGET"),
        (["out", "--db", "URL"], 2, "A URL goes in TARGET"),
    ],
)
def test_the_command_does_not_repeat_it(examples_file, tmp_path, arguments, status, cause):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgres://me:hunter2secret@127.0.0.1:{deaf.getsockname()[1]}/db"
        arguments = [url if argument == "URL" else argument for argument in arguments]
        run = commands.graphdb("export", *arguments, cwd=tmp_path, env={"GRAPHDB_DB": str(examples_file)})
    assert run.returncode == status
    assert cause in run.stderr
    assert "hunter" not in run.stdout + run.stderr
