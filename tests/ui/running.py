"""A `graphdb ui` of the test's own, and requests to it."""

import json
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil

ENDLESS_SQL = "SELECT count(*) FROM range(1000000000000) a (i) WHERE hash(i) = 7"
ENDLESS_QUERY = (
    "MATCH (a:Op), (b:Op), (c:Op), (d:Op), (e:Op), (f:Op) "
    "RETURN sum(a.step * b.step * c.step % (1 + d.step + e.step + f.step))"
)


class Refused(Exception):
    def __init__(self, body):
        super().__init__(body["message"])
        self.place = body.get("line"), body.get("column")


class Explorer:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        assert self.url, process.stderr.read()
        self.port, self.prefix = urlsplit(self.url).port, urlsplit(self.url).path

    def request(self, method, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.headers, response.read().decode()

    def call(self, name, **arguments):
        status, _, body = self.request("POST", f"{self.prefix}api/{name}", json.dumps(arguments))
        assert status in (200, 400), body
        if status == 400:
            raise Refused(json.loads(body))
        return json.loads(body)

    def sql(self, text):
        return self.call("answer", question={"language": "sql", "text": text})

    def is_working(self):
        return psutil.Process(self.process.pid).cpu_percent(0.3) > 8

    def stop(self):
        """Press Ctrl-C, and give the exit status."""
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)


@contextmanager
def exploring(*arguments, options=("--no-browser",), **popen_options):
    command = [sys.executable, "-m", "graphdb", "ui", "--port", "0", *options, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes, **popen_options) as process:
        try:
            yield Explorer(process)
        finally:
            process.kill()
        assert "Traceback" not in (complaints := process.stderr.read()), complaints
