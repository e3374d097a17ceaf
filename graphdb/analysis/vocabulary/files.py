"""The vocabulary files that are installed: graphdb's own, which lie in this folder, and those of plug-ins."""

from functools import cache
from pathlib import Path

from graphdb.analysis.vocabulary.dialect import Dialect
from graphdb.analysis.vocabulary.parsing import DialectParser
from graphdb.errors import Error, did_you_mean

_FOLDER = Path(__file__).parent


@cache
def built_in_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def built_in(name: str) -> Path:
    """The file of one of graphdb's own dialects."""
    if name not in built_in_names():
        raise Error(f"There is no dialect '{name}'.{did_you_mean(name, built_in_names())}")
    return _FOLDER / f"{name}.toml"


@cache
def load_dialect(path: Path) -> Dialect:
    """Only for installed files, which stay as they are while a process runs."""
    try:
        text = path.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError) as error:
        raise Error(f"The vocabulary {path} cannot be read: {error}") from None
    return DialectParser(text, str(path), built_in_names()).parse()


@cache
def dialect_named(name: str) -> Dialect:
    return load_dialect(built_in(name))


@cache
def incidental_settings() -> frozenset[str]:
    """The keys of a node's `raw` that only name or place it, in any built-in dialect."""
    return frozenset(word for name in built_in_names() for word in dialect_named(name).incidental)
