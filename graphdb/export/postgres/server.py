"""Connecting to a server without ever repeating a password.

libpq parses the URL. Its messages and the server's quote the host, the user and the database, into which a
mistyped password can spill. So a URL that cannot be right is refused without being quoted, and where one
may be right or mistyped, a failure to connect is told without the names.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from graphdb.errors import Error

Connection = psycopg.Connection[tuple[Any, ...]]

# In postgresql://HOST?user=a@b, libpq would take all before the @ for a login. A / after HOST prevents that.
_HOST_BEFORE_SETTINGS = re.compile(r"^postgresql://(\[[^]]*\]|[^/?@:]*)(:[0-9]+)?(?=\?\w+=)")
_AT_IN_PATH = re.compile(r"postgresql://[^/]*/[^?]*@")
_CAUSE_WITHOUT_NAMES = re.compile(
    "password authentication failed|no password supplied|does not exist|no pg_hba.conf entry"
    "|Connection refused|failed to resolve host|timeout expired"
)
_PASSWORD_SETTING = re.compile(r"(password|pwd)\s*[=:]", re.IGNORECASE)
_LAST_PORT = 65_535


@contextmanager
def transaction_at(url: str) -> Iterator[Connection]:
    """A connection whose work is committed when the block ends, or rolled back if it raises."""
    settings = settings_of(url) | {"client_encoding": "UTF8", "fallback_application_name": "graphdb"}
    try:
        with _connect(settings) as connection:
            # Whatever the server's default: after waiting for another export, we must see its work.
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            yield connection
    except psycopg.Error as error:
        # Not chained, since psycopg's error holds the connection, and that the password.
        raise Error(f"Cannot export to PostgreSQL: {_cause(error)}") from None
    except UnicodeError as error:  # from a host such as a..b, before any look-up
        raise Error(f"Cannot export to PostgreSQL: the host's name is not valid: {error}") from None


def settings_of(url: str) -> dict[str, str]:
    """The libpq settings that a postgresql:// URL stands for."""
    try:
        parsed = conninfo_to_dict(_HOST_BEFORE_SETTINGS.sub(r"\g<0>/", url))
        settings = {key: str(value) for key, value in parsed.items()}
    except (psycopg.Error, UnicodeError):
        settings = None
    if settings is None or "\0" in url or _AT_IN_PATH.match(url) or _has_spilled_password(settings):
        raise Error(
            "The URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE?SETTING=VALUE. "
            "Within a part, write @ as %40, / as %2F, ? as %3F, & as %26, % as %25 and a space as %20; "
            "or leave the password to PGPASSWORD or ~/.pgpass."
        )
    return settings


def address_of(connection: Connection) -> str:
    info = connection.info
    return f"database {info.dbname} at {info.host}:{info.port}"


def _connect(settings: dict[str, str]) -> Connection:
    try:
        # Prepared statements do not survive a connection pooler.
        return psycopg.connect(make_conninfo(**settings), prepare_threshold=None)
    except psycopg.Error as error:
        if not _may_have_spilled_password(settings):
            raise
        cause = _CAUSE_WITHOUT_NAMES.search(str(error))
        raise Error(
            f"Cannot export to PostgreSQL: the connection failed{f' ({cause[0]})' if cause else ''}. "
            "The names in the URL are not shown, since one has a : or ; and may hold a password."
        ) from None


def _may_have_spilled_password(settings: dict[str, str]) -> bool:
    """Whether a name has the form USER:PASSWORD, which a true name may have too."""
    hosts = [host for host in settings.get("host", "").split(",") if not re.fullmatch("[0-9a-f:.]*", host)]
    names = [settings.get("user", ""), settings.get("dbname", ""), *hosts]
    return any(":" in name or ";" in name for name in names)


def _has_spilled_password(settings: dict[str, str]) -> bool:
    ports = [port for port in settings.get("port", "").split(",") if port]
    quotable = [value for key, value in settings.items() if not key.endswith(("password", "secret"))]
    return (
        not all(re.fullmatch(r"[0-9]{1,5}", port) and int(port) <= _LAST_PORT for port in ports)
        or "@" in settings.get("host", "")[1:]  # at the start, it names an abstract socket
        or any(_PASSWORD_SETTING.search(value) for value in quotable)
    )


def _cause(error: psycopg.Error) -> str:
    if error.diag.message_primary is None:  # it comes from the client
        return " ".join(str(error).partition("\nMultiple connection attempts")[0].split())
    detail = error.diag.message_detail
    return error.diag.message_primary + (f" ({'; '.join(detail.splitlines())})" if detail else "")
