"""Serving the page and its API on 127.0.0.1."""

import asyncio
import logging
import mimetypes
import os
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import duckdb
import uvicorn
from pydantic import ValidationError, validate_call
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from graphdb import Database, Error, QueryError, Sandbox
from graphdb.ui.api import CALLS
from graphdb.ui.guard import Guard
from graphdb.ui.visit import Stop, visiting

_ADDRESS = "127.0.0.1"
_PAGE = Path(__file__).with_name("page")
_POLL_SECONDS = 0.05
_FAULT = "graphdb met a fault of its own. The terminal in which `graphdb ui` runs has the details."


class Explorer:
    """It listens as soon as it is made, and answers once it is run. `timeout` limits each request."""

    def __init__(self, database: Database, title: str, port: int, timeout: float) -> None:
        self._database, self._title, self._timeout = database, title, timeout
        Sandbox(database).close()  # a file that is no database fails here, and not in the browser
        try:
            self._listener = socket.create_server((_ADDRESS, port))
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise Error(f"Cannot listen on port {port}: {cause}. --port 0 takes any that is free.") from None
        port, token = self._listener.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://{_ADDRESS}:{port}/{token}/"
        mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
        routes = [
            Route("/api/state", self._state, methods=["POST"]),
            *(Route(f"/api/{call.__name__}", self._endpoint(call), methods=["POST"]) for call in CALLS),
            Mount("/", StaticFiles(directory=_PAGE, html=True)),
        ]
        app = Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), port, token)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Answer until Ctrl-C."""
        with self._listener:
            self._server.run([self._listener])

    def _state(self, request: Request) -> Response:
        """The page asks this again and again to learn of new models, so it opens nothing."""
        try:
            return JSONResponse({"title": self._title, "version": self._database.version()})
        except Error as error:
            return _failure(str(error))

    def _endpoint(self, call: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
        checked_call = validate_call(config={"arbitrary_types_allowed": True})(call)

        def work(arguments: dict[str, Any], stop: Stop) -> Response:
            try:
                with visiting(self._database, stop) as visit:
                    return Response(to_json(checked_call(visit, **arguments)), media_type="application/json")
            except ValidationError as error:
                first = error.errors()[0]
                return _failure(f"The address has a wrong value for '{first['loc'][0]}': {first['msg']}.")
            except QueryError as error:
                return _failure(error.cause, line=error.line, column=error.column)
            except Error as error:
                return _failure(str(error))
            except duckdb.Error as error:
                return _failure(f"Cannot read the database: {error}")
            except Exception:
                logging.getLogger("uvicorn.error").exception("%s failed", call.__name__)
                return _failure(_FAULT, status=500)

        async def endpoint(request: Request) -> Response:
            try:
                arguments = dict(await request.json())
                to_json(arguments)  # refuses half a surrogate pair, which DuckDB cannot take
            except (TypeError, ValueError, RecursionError):
                return _failure("The request must be a JSON object of valid text.")
            stop = Stop()
            working = asyncio.create_task(asyncio.to_thread(work, arguments, stop))
            return await self._watched(request, working, stop)

        return endpoint

    async def _watched(self, request: Request, working: asyncio.Task[Response], stop: Stop) -> Response:
        """Stop the work when its time is up, when the page no longer waits for it, and on Ctrl-C."""
        deadline = time.monotonic() + self._timeout
        while True:
            await asyncio.wait([working], timeout=min(_POLL_SECONDS, self._timeout))
            if working.done():
                break
            is_late = time.monotonic() > deadline
            if is_late or self._server.should_exit or await request.is_disconnected():
                stop.set()  # at every turn, since DuckDB forgets an interrupt between two statements
        if self._server.should_exit:
            return _failure("The explorer has stopped.")
        if stop.is_set():
            return _failure(
                f"This was stopped at the time limit of {self._timeout:g} s. "
                "Ask for less, or start `graphdb ui` with a longer --timeout."
            )
        return working.result()


def _failure(message: str, status: int = 400, **place: int | None) -> Response:
    return JSONResponse({"message": message, **place}, status)
