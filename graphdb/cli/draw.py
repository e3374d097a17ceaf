"""The command that draws a model."""

from pathlib import Path
from typing import Annotated

import typer

from graphdb.cli import options, reporting
from graphdb.database import connect


def draw(
    model: reporting.Model,
    to: Annotated[
        Path, typer.Option(metavar="FILE", help="The picture: .svg, .png, .dot, or Mermaid as .mmd or .md.")
    ],
    match: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Draw what this query returns. It needs no RETURN.")
    ] = None,
    param: options.Params = None,
    scope: Annotated[str | None, typer.Option(metavar="PATH", help="Draw this module alone.")] = None,
    depth: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Draw each module of level N as one box. Default: what fits a slide."
        ),
    ] = None,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Draw a model, one module of it, or what a query matches.

    \b
    graphdb draw examples/unet-onnx.onnx --match "MATCH (:ConvTranspose)-->(:Concat)" --to skips.svg
    """
    if match is not None and scope is not None:
        raise typer.BadParameter("give --match or --scope, not both")
    params, sizes = options.parameters(param), options.sizes(dim, shape)
    with connect(db) as database:
        omissions = database.draw(model, to, match=match, params=params, scope=scope, depth=depth, **sizes)
    reporting.say_caveats(omissions)
