"""Pictures of a model, of one scope, or of what a query matches."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from graphdb.display import counted
from graphdb.errors import Error
from graphdb.report.draw.folding import fold, levels_of, readable_depth
from graphdb.report.draw.languages import as_dot, as_markdown, as_mermaid
from graphdb.report.draw.matches import find_matches
from graphdb.report.draw.picture import Picture
from graphdb.report.draw.rendering import LONG_ARROW, is_too_large, render, without_long_arrows
from graphdb.report.draw.selection import Selection, select_all, select_matches, select_scope
from graphdb.report.files import picture_format, write_whole
from graphdb.report.graph import load_nodes
from graphdb.report.subject import Subject

_LANGUAGES = {"dot": as_dot, "mmd": as_mermaid, "md": as_markdown}
_MERMAID_ARROWS, _MERMAID_CHARACTERS = 500, 50_000  # its default limits


class View(NamedTuple):
    """Which part of a model to show, and how deep."""

    match: str | None
    params: Mapping[str, Any] | None
    scope: str | None
    depth: int | None


def draw(subject: Subject, view: View, to: Path) -> list[str]:
    """Write the picture, and return what it leaves out."""
    file_format = picture_format(to, ("svg", "png", *_LANGUAGES))
    if to.resolve() == Path(subject.model["source"]).resolve():
        raise Error(f"{to} is the dump itself. Draw to another file.")
    language = _LANGUAGES.get(file_format)
    picture = picture_of(subject, view, for_layout=language is None)
    content = language(picture).encode() if language else render(picture, file_format)
    write_whole(to, content)
    is_mermaid = file_format in ("mmd", "md")
    if is_mermaid and (len(picture.arrows) > _MERMAID_ARROWS or len(content) > _MERMAID_CHARACTERS):
        advice = "The picture is beyond Mermaid's default limits. Narrow it with --scope, --match or --depth."
        return [*picture.omissions, advice]
    return picture.omissions


def picture_of(subject: Subject, view: View, *, for_layout: bool = False) -> Picture:
    """With `for_layout`, the picture is kept to a size that Graphviz can lay out."""
    if view.match is not None and view.scope is not None:
        raise Error("Give a match or a scope, not both. A match can test n.scope.")
    if view.depth is not None and view.depth < 1:
        raise Error(f"The depth must be at least 1, not {view.depth}.")
    nodes, title = load_nodes(subject), subject.model["name"]
    if view.match is not None:
        selection = select_matches(subject, nodes, find_matches(subject, view.match, view.params or {}))
    elif view.scope is not None:
        selection, title = select_scope(subject, nodes, view.scope), f"{title}: {view.scope}"
    else:
        selection = select_all(subject, nodes)
    if not selection.places:
        raise Error(f"{title} has no ops to draw.")
    picture = _fitted(selection, view.depth, title, for_layout=for_layout)
    picture.omissions.extend([*selection.omissions, *subject.reading_caveats()])
    return picture


def _fitted(selection: Selection, depth: int | None, title: str, *, for_layout: bool) -> Picture:
    """Matches are what the user asked to see, so they are folded only if they must be."""
    chosen = depth or (levels_of(selection) if any(selection.matches) else readable_depth(selection))
    picture = fold(selection, chosen, title)
    while for_layout and not depth and chosen > 1 and is_too_large(without_long_arrows(picture)):
        chosen -= 1
        picture = fold(selection, chosen, title)
    if not for_layout or not is_too_large(picture):
        return picture
    lighter = without_long_arrows(picture)
    if is_too_large(lighter):
        raise _too_large(selection, picture, chosen)
    long_arrows = counted(len(picture.arrows) - len(lighter.arrows), "arrow")
    lighter.omissions.append(
        f"Left out: {long_arrows} that would pass over {LONG_ARROW} rows. A .dot file has all."
    )
    return lighter


def _too_large(selection: Selection, picture: Picture, depth: int) -> Error:
    has_modules = levels_of(selection) > 1
    ways = []
    if has_modules and depth > 1:
        ways.append("fold it with a smaller --depth")
    if any(selection.matches):
        ways.append("narrow the query, or end it with RETURN * LIMIT 20")
    else:
        if has_modules:
            ways.append("draw one module with --scope")
        ways.append('draw a part with --match "MATCH (n:Op) WHERE n.step < 100"')
    return Error(
        f"A picture of {picture.boxes:,} boxes and {counted(len(picture.arrows), 'arrow')} is too large "
        f"to lay out. You can {'; '.join(ways)}; or write it whole to a .dot file."
    )
