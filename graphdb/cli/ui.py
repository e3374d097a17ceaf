"""The `ui` command."""

import threading
import webbrowser
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

import typer

from graphdb.cli import options
from graphdb.cli.opening import database_or_dumps
from graphdb.cli.printing import say
from graphdb.errors import missing_extra

_EXTRA = ("cachetools", "pydantic", "pygraphviz", "starlette", "uvicorn")


def ui(
    paths: options.DumpPaths = None,
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="The port, or 0 for any free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
    timeout: Annotated[
        float, typer.Option("--timeout", metavar="SECONDS", min=0.001, help="Stop a query after this long.")
    ] = 60,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Explore the database, or dumps, in the browser: graphs, queries, memory and diffs.

    \b
    graphdb ui examples/
    """
    if not all(map(find_spec, _EXTRA)):
        raise missing_extra("ui", "The explorer")
    from graphdb.ui.server import Explorer

    if (dim or shape) and not paths:
        raise typer.BadParameter("--dim and --shape are for dumps. The page has a form for stored models.")
    with database_or_dumps(db, paths, options.sizes(dim, shape)) as database:
        explorer = Explorer(database, " ".join(paths or [str(db)]), port, timeout)
        print(explorer.url, flush=True)
        say("The explorer runs until you press Ctrl-C.")
        if not no_browser:  # in a thread, since a terminal's browser returns only when it is closed
            threading.Thread(target=webbrowser.open, args=[explorer.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            explorer.run()
