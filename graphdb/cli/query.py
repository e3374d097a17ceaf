"""The commands that answer a query: query and sql."""

from typing import Annotated

import typer

from graphdb.cli import options
from graphdb.cli.answers import print_answer
from graphdb.cli.opening import MemoryLimit, database_or_dumps, still_to_bind
from graphdb.cli.printing import Output
from graphdb.display import printable_lines

Text = Annotated[str | None, typer.Argument(metavar="TEXT", help="The text, or - for standard input.")]


def query(
    text: Text = None,
    paths: options.DumpPaths = None,
    file: options.TextFile = None,
    param: options.Params = None,
    model: options.ModelGlobs = None,
    tag: options.TagFilters = None,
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
    """Answer a query, from the database or straight from dumps.

    \b
    graphdb query "MATCH (c:Conv)-->(t:Tensor) WHERE t.lifetime > 20 RETURN c.name" examples/
    """
    statement, paths = options.text_and_paths(text, paths, file)
    params, tags = options.parameters(param), options.key_values(tag, "--tag")
    sizes = options.sizes(dim, shape)
    with database_or_dumps(db, paths, sizes, memory_limit) as database:
        sizes = still_to_bind(paths, sizes)
        if explain:
            print(printable_lines(database.explain(statement, params, models=model or None, tags=tags)))
            return
        result = database.query(statement, params, models=model or None, tags=tags, timeout=timeout, **sizes)
        answer = print_answer(result, output)
    answer.exit(exit_code=exit_code, strict=strict)


def sql(
    text: Text = None,
    paths: options.DumpPaths = None,
    file: options.TextFile = None,
    param: options.Params = None,
    timeout: options.Timeout = None,
    exit_code: options.ExitCode = False,
    strict: options.Strict = False,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    memory_limit: MemoryLimit = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Answer one read-only SQL statement. It may read CSV and Parquet files.

    \b
    graphdb sql "SELECT kind, count(*) AS ops FROM v_op GROUP BY kind ORDER BY ops DESC"
    """
    statement, paths = options.text_and_paths(text, paths, file)
    sizes = options.sizes(dim, shape)
    with database_or_dumps(db, paths, sizes, memory_limit) as database:
        sizes = still_to_bind(paths, sizes)
        result = database.sql(statement, options.parameters(param) or None, timeout=timeout, **sizes)
        answer = print_answer(result, output)
    answer.exit(exit_code=exit_code, strict=strict)
