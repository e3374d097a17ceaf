"""The messages of syntax errors: what was found, what would fit, and the usual cause."""

from collections.abc import Sequence

from lark import Token

from graphdb.errors import did_you_mean
from graphdb.query.mistake import Mistake
from graphdb.query.parsing.tokens import CLOSERS

WRITING = {
    "CREATE",
    "MERGE",
    "DELETE",
    "DETACH",
    "SET",
    "REMOVE",
    "DROP",
    "INSERT",
    "UPDATE",
    "FOREACH",
    "LOAD",
}

# By the text of the token that does not fit, alone or with the one before or after it.
ADVICE = {
    ("SELECT",): "This looks like SQL, which `graphdb sql` runs. A query starts with MATCH.",
    ("EXPLAIN",): "To see the SQL of a query, pass --explain.",
    ("PROFILE",): "To see the SQL of a query, pass --explain.",
    ("GROUP", "BY"): "There is no GROUP BY: rows are grouped by the columns that hold no aggregate.",
    ("HAVING",): "There is no HAVING. Aggregate in WITH, and put WHERE after it.",
    ("LIKE",): "There is no LIKE. Use CONTAINS, STARTS WITH, ENDS WITH or =~.",
    ("BETWEEN",): "There is no BETWEEN. Write low <= x <= high.",
    ("NULLS",): "NULLS FIRST and NULLS LAST follow a key of ORDER BY, after its DESC.",
    ("WHERE",): "WHERE follows MATCH or WITH, once. To filter on a result, work it out in WITH first.",
    ("ORDER",): "ORDER BY follows the columns of WITH or RETURN, and comes before SKIP and LIMIT.",
    ("SKIP",): "SKIP follows the columns of WITH or RETURN, and comes before LIMIT.",
    ("LIMIT",): "LIMIT follows the columns of WITH or RETURN.",
    ("SHORTEST",): "Write p = ANY SHORTEST (a)-[*]->(b), or ALL SHORTEST.",
    ("=", "="): "Compare with a single =.",
    ("&", "&"): "Write AND.",
    ("|", "|"): "Write OR for logic, and + to join strings or lists.",
    ("-", ">"): "An arrow has two dashes: (a)-->(b) or (a)-[:FEEDS]->(b).",
    (".", "*"): "To get all properties, return the variable itself, or x {.*}.",
}
# What to offer, most useful first. Operators are left out: one fits after every expression.
OFFERS = {
    "RPAR": "')'",
    "RSQB": "']'",
    "RBRACE": "'}'",
    "COMMA": "','",
    "_BAR": "'|'",
    **{word: word for word in ("AS", "BY", "THEN", "WHEN", "END", "WHERE", "MATCH", "WITH", "RETURN")},
    "UNWIND": "UNWIND",
    "ORDER": "ORDER BY",
    "LIMIT": "LIMIT",
    "$END": "the end of the query",
}
KEYWORDS = {
    *("MATCH", "OPTIONAL", "WHERE", "WITH", "UNWIND", "RETURN", "UNION", "ORDER", "SKIP", "LIMIT", "DESC"),
    *("AND", "CONTAINS", "STARTS", "ENDS", "WHEN", "THEN", "ELSE", "END"),
}
LAST_OFFERS = {"NAME": "a name", "LPAR": "'('", "COLON": "':'", "MINUS": "'-'", "NULL": "NULL", "IN": "IN"}


def bad_character(text: str, at: int) -> Mistake:
    """The mistake of a character that starts no token."""
    character = text[at]
    if character in "'\"`":
        return Mistake(f"This {character} is never closed.", at)
    if character == "$":
        return Mistake("A parameter needs a name, as in $model.", at)
    advice = " A comment starts with //." if character == "#" else ""
    shown = character if character.isprintable() else ascii(character)[1:-1]  # such as a zero-width space
    return Mistake(f"Unexpected character '{shown}'.{advice}", at)


def bad_token(tokens: Sequence[Token], index: int, acceptable: set[str]) -> Mistake:
    """The mistake of a token that the grammar has no place for."""
    token = tokens[index]
    before = tokens[index - 1].upper() if index else ""
    word, after = token.upper(), tokens[min(index + 1, len(tokens) - 1)].upper()
    if word in WRITING:
        cause = f"The query language is read-only, so it has no {word}."
        return Mistake(f"{cause} Use `graphdb ingest` and `graphdb remove`.", token.start_pos)
    if "LBRACE" in acceptable and before == "CALL":
        cause = "There are no procedures: see `graphdb schema`. A subquery is written CALL (m) { ... }."
        return Mistake(cause, token.start_pos)
    if before == ";":
        return Mistake("Only one query can be run at a time.", token.start_pos)
    if "/*" in (before + word, word + after):
        return Mistake("This comment is never closed.", token.start_pos)
    if not token and (opener := _unclosed(tokens)):
        return Mistake(f"This '{opener}' is never closed.", opener.start_pos)
    if word == "(" and index > 2 and tokens[index - 2] == ".":
        return Mistake(
            "No function has a dot in its name, and values have no methods.", tokens[index - 1].start_pos
        )
    if word == "UNION" and "RBRACE" in acceptable:
        return Mistake("A subquery cannot hold UNION. Join two subqueries with OR or +.", token.start_pos)
    if acceptable == {"LPAR", "EQUAL", "SHORTEST"}:
        return Mistake(f"A node stands in parentheses: ({tokens[index - 1]}).", tokens[index - 1].start_pos)
    found = f"Unexpected '{token[:40]}'." if token else "The query ends too soon."
    advice = ADVICE.get((word,)) or ADVICE.get((word, after)) or ADVICE.get((before, word))
    if token.type in KEYWORDS and "$END" not in acceptable and "RBRACE" not in acceptable:
        advice = None  # the keyword may be in its place, with something missing before it
    nearest = did_you_mean(token, KEYWORDS & acceptable).strip() if token.type == "NAME" else ""
    return Mistake(f"{found} {advice or nearest or _expected(acceptable)}".strip(), token.start_pos)


def _unclosed(tokens: Sequence[Token]) -> Token | None:
    opened = []
    for token in tokens:
        if token in CLOSERS:
            opened.append(token)
        elif token in CLOSERS.values():
            opened.pop()
    return opened[-1] if opened else None


def _expected(acceptable: set[str]) -> str:
    if "STRING" in acceptable:
        return "Expected an expression."
    offers = [text for kind, text in OFFERS.items() if kind in acceptable]
    if not offers or "NAME" in acceptable:
        offers = [text for kind, text in LAST_OFFERS.items() if kind in acceptable] + offers
    if len(offers) > 1:
        return f"Expected {', '.join(offers[:-1])} or {offers[-1]}."
    return f"Expected {offers[0]}." if offers else ""
