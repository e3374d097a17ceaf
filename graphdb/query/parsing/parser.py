"""Runs the LALR parser, and keeps its tables between runs."""

import zlib
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

import lark
import platformdirs

from graphdb import system
from graphdb.query.mistake import TOO_COMPLEX, Mistake
from graphdb.query.parsing import syntax
from graphdb.query.parsing.messages import bad_character, bad_token
from graphdb.query.parsing.tokens import Tokens
from graphdb.query.parsing.tree import TreeBuilder

MAX_CHARACTERS = 200_000
MAX_DEPTH = 150


@lru_cache(maxsize=64)  # a program asks one query again and again, with other parameters
def parse(text: str, *, needs_return: bool = True) -> syntax.Query:
    """The syntax tree of a query. Unless it `needs_return`, it may end with any clause."""
    if len(text) > MAX_CHARACTERS:
        raise Mistake(
            f"The query is longer than {MAX_CHARACTERS:,} characters. Pass long lists as parameters."
        )
    tree = _parse_tree(text)
    _check_depth(tree)
    try:
        query = TreeBuilder(text, needs_return=needs_return).transform(tree)
    except lark.exceptions.VisitError as error:
        raise error.orig_exc from None
    # The x of `a < x < b` and of `CASE x` stands in the tree more than once, so nesting them multiplies it.
    if sum(1 for _ in islice(syntax.walk(query), MAX_CHARACTERS + 1)) > MAX_CHARACTERS:
        raise Mistake(TOO_COMPLEX)
    return query


def _parse_tree(text: str) -> lark.ParseTree:
    parser = _parser().parse_interactive(text)
    try:
        lexed = list(parser.lexer_thread.lex(parser.parser_state))  # type: ignore[no-untyped-call]
    except lark.UnexpectedCharacters as error:
        raise bad_character(text, error.pos_in_stream or 0) from None
    if not lexed:
        raise Mistake("The query is empty. Try: MATCH (m:Model) RETURN m.name")
    lexed.append(lark.Token("$END", "", lexed[-1].end_pos))
    tokens = Tokens(lexed)
    for index, token in enumerate(lexed):
        token.type = tokens.type_of(index, parser.choices())  # type: ignore[no-untyped-call]
        try:
            tree: lark.ParseTree = parser.feed_token(token)
        except lark.UnexpectedToken:
            raise bad_token(lexed, index, _acceptable(lexed[:index])) from None
    return tree


def _acceptable(tokens: list[lark.Token]) -> set[str]:
    """The token types that can follow `tokens`. A parser that has failed has already forgotten some."""
    parser = _parser().parse_interactive()
    for token in tokens:
        parser.feed_token(token)
    parser.parser_state.value_stack[:] = [None] * len(parser.parser_state.value_stack)
    accepted: set[str] = parser.accepts()  # type: ignore[no-untyped-call]
    return accepted


def _check_depth(tree: lark.ParseTree) -> None:
    """Refuse a tree that is too deep for the later stages and for DuckDB, which recurse."""
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for parent in level for child in parent.children if isinstance(child, lark.Tree)]
    if level:
        raise Mistake(TOO_COMPLEX, level[0].meta.start_pos)


@cache
def _parser() -> lark.Lark:
    grammar = (Path(__file__).with_name("grammar.lark")).read_text(encoding="utf-8")
    folder = _cache_folder()
    name = f"grammar-{zlib.crc32(grammar.encode()):08x}-lark{lark.__version__}.pickle"
    tables = False if folder is None else str(folder / name)
    return lark.Lark(grammar, parser="lalr", lexer="basic", propagate_positions=True, cache=tables)


def _cache_folder() -> Path | None:
    """A folder that only this user can write to. Lark's cache is a pickle, and loading one can run code."""
    try:
        folder = platformdirs.user_cache_path("graphdb", appauthor=False)
        if not folder.is_absolute():
            return None
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    return folder if system.is_private(status) else None
