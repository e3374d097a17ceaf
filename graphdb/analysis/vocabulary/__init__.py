"""What each op name means. The knowledge is in the TOML files beside this one, one for each dialect."""

from graphdb.analysis.vocabulary.dialect import Dialect
from graphdb.analysis.vocabulary.entry import OTHER, Entry, SameAs, Trait
from graphdb.analysis.vocabulary.files import built_in, incidental_settings
from graphdb.analysis.vocabulary.vocabulary import Vocabulary, parse_own_ops

__all__ = [
    "OTHER",
    "Dialect",
    "Entry",
    "SameAs",
    "Trait",
    "Vocabulary",
    "built_in",
    "incidental_settings",
    "parse_own_ops",
]
