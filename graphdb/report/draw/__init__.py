"""Pictures of a model, of one scope, or of what a query matches."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from graphdb.errors import Error
from graphdb.query.run import Elements
from graphdb.report.draw.fitting import Sheet, fitted
from graphdb.report.draw.languages import as_dot, as_markdown, as_mermaid
from graphdb.report.draw.loaded import load
from graphdb.report.draw.matches import find_matches
from graphdb.report.draw.picture import Picture
from graphdb.report.draw.rendering import render
from graphdb.report.draw.selection import select_matches, select_scope
from graphdb.report.files import picture_format, write_whole
from graphdb.report.subject import Subject

_LANGUAGES = {"dot": as_dot, "mmd": as_mermaid, "md": as_markdown}
_MERMAID_ARROWS, _MERMAID_CHARACTERS = 500, 50_000  # its default limits


class View(NamedTuple):
    """Which part of a model to show, and how deep. The fields are the options of `Database.picture`."""

    match: str | None = None
    params: Mapping[str, Any] | None = None
    scope: str | None = None
    depth: int | None = None
    opened: Collection[str] = ()
    closed: Collection[str] = ()
    focus: tuple[Iterable[int], Iterable[int]] | None = None
    reveal: Iterable[int] = ()


def draw(subject: Subject, view: View, to: Path) -> list[str]:
    """Write the picture, and return what it leaves out."""
    file_format = picture_format(to, ("svg", "png", *_LANGUAGES))
    if to.resolve() == Path(subject.model["source"]).resolve():
        raise Error(f"{to} is the dump itself. Draw to another file.")
    language = _LANGUAGES.get(file_format)
    picture = picture_of(subject, view, for_layout=language is None, file_format=file_format)
    content = language(picture).encode() if language else render(picture, file_format)
    write_whole(to, content)
    is_mermaid = file_format in ("mmd", "md")
    if is_mermaid and (len(picture.arrows) > _MERMAID_ARROWS or len(content) > _MERMAID_CHARACTERS):
        advice = "The picture is beyond Mermaid's default limits. Narrow it with a scope, a match or a depth."
        return [*picture.omissions, advice]
    return picture.omissions


def picture_of(
    subject: Subject, view: View, *, for_layout: bool = False, file_format: str | None = None
) -> Picture:
    """With `for_layout`, the picture is kept to a size that Graphviz can lay out."""
    if view.match is not None and view.scope is not None:
        raise Error("Give a match or a scope, not both. A match can test n.scope.")
    if view.focus is not None and (view.match is not None or view.scope is not None):
        raise Error("Give a focus without a match or a scope.")
    if view.depth is not None and view.depth < 1:
        raise Error(f"The depth must be at least 1, not {view.depth}.")
    model, title = load(subject), subject.model["name"]
    if view.match is not None:
        selection = select_matches(model.places, find_matches(subject, view.match, view.params or {}))
    elif view.focus is not None:
        selection = select_matches(model.places, Elements(set(view.focus[0]), set(view.focus[1])))
        if not selection.places:
            raise Error(f"{title} has none of the nodes and tensors in focus.")
    elif view.scope is not None:
        selection, title = select_scope(model.places, title, view.scope), f"{title}: {view.scope}"
    else:
        selection = model.everything
    if not selection.places:
        raise Error(f"{title} has no ops to draw.")
    reveal = set(view.reveal)
    revealed = {node for node in selection.places if node.id in reveal}
    sheet = Sheet(model, selection, title, set(view.opened), set(view.closed), revealed, file_format)
    picture = fitted(sheet, view.depth, for_layout=for_layout)
    picture.omissions.extend([*selection.omissions, *subject.reading_caveats()])
    return picture
