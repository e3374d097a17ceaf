"""The `run` command."""

from typing import Annotated

import typer

from graphdb.cli import options
from graphdb.cli.answers import print_answer
from graphdb.cli.opening import MemoryLimit, database_or_dumps, still_to_bind
from graphdb.cli.printing import Output, print_result
from graphdb.database import connect
from graphdb.display import printable_lines
from graphdb.query.saved import find_query


def run(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A saved query, or a file of one.")
    ] = None,
    paths: options.DumpPaths = None,
    param: options.Params = None,
    model: options.ModelGlobs = None,
    tag: options.TagFilters = None,
    show: Annotated[bool, typer.Option("--show", help="Print the query in place of running it.")] = False,
    explain: options.Explain = False,
    timeout: options.Timeout = None,
    exit_code: options.ExitCode = False,
    strict: options.Strict = False,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    memory_limit: MemoryLimit = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Answer a saved query. Without a NAME, list them.

    \b
    graphdb run long-lived-convs --param steps=40 examples/
    """
    if name is None:
        with connect() as database:
            print_result(database.saved_queries(), output)
        return
    saved = find_query(name)
    if show:
        print(printable_lines(saved.text.rstrip()))
        return
    params = saved.arguments(options.parameters(param, saved.verbatim))  # before any dump is read
    tags, sizes = options.key_values(tag, "--tag"), options.sizes(dim, shape)
    with database_or_dumps(db, paths, sizes, memory_limit) as database:
        sizes = still_to_bind(paths, sizes)
        if explain:
            print(printable_lines(database.explain(saved, params, models=model or None, tags=tags)))
            return
        result = database.run(saved, params, models=model or None, tags=tags, timeout=timeout, **sizes)
        answer = print_answer(result, output)
    answer.exit(exit_code=exit_code, strict=strict)
