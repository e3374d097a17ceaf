"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest

from tests.store.helpers import wait_until


class Address(NamedTuple):
    port: int
    password: str
    user: str = "owner"
    database: str = "postgres"

    @property
    def url(self):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{self.database}"

    def connect(self):
        return psycopg.connect(self.url, autocommit=True, options="-c search_path=graphdb")

    def sql(self, text):
        with self.connect() as connection:
            cursor = connection.execute(text)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def running_server():
    folder_of_programs = programs()
    # Not under pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="graphdb-postgres-") as folder:
        address = Address(_free_port(), secrets.token_hex(8))
        Path(folder, "password").write_text(address.password)
        options = {"cwd": folder}
        if os.geteuid() == 0:  # the server refuses to run as root
            options["user"] = "nobody"
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, "nobody")
        setup = f"-D data -U {address.user} --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync"
        subprocess.run([folder_of_programs / "initdb", *setup.split()], check=True, **options)
        serve = [
            folder_of_programs / "postgres",
            "-D",
            "data",
            "-F",
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-p",
            str(address.port),
        ]
        with subprocess.Popen([*serve, "--log_min_messages=fatal"], **options) as process:
            try:
                wait_until(lambda: process.poll() is not None or _answers(address))
                assert process.poll() is None, "PostgreSQL did not start"
                yield address
            finally:
                process.send_signal(signal.SIGINT)


def programs():
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    for initdb in [*on_path, *Path("/usr/lib/postgresql").glob("*/bin/initdb")]:
        if initdb.with_name("postgres").exists():
            return initdb.parent
    pytest.skip("no PostgreSQL server is installed (on Debian: apt-get install postgresql)")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _answers(address):
    with suppress(psycopg.OperationalError):
        return address.sql("SELECT 1")
    return False
