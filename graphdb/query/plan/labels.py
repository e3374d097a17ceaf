"""Looks up the labels and relationship types that a query names."""

from graphdb.errors import did_you_mean
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.words import ELEMENT_TABLES, LABELS, RELATIONSHIPS, Label
from graphdb.schema.kinds import FAMILY_OF

# Words from frameworks, and the labels for the same thing.
SYNONYMS = {
    **dict.fromkeys(("linear", "gemm", "dense", "addmm", "bmm", "fullyconnected"), "MatMul"),
    **dict.fromkeys(("weight", "initializer", "param"), "Parameter"),
    **dict.fromkeys(("layer", "operation", "operator"), "Op"),
    **dict.fromkeys(("relu6", "hardtanh", "clamp"), "Clip"),
    "embedding": "Gather",
    "view": "Reshape",
    "permute": "Transpose",
    "cat": "Concat",
    "module": "Scope",
}


def find_label(name: syntax.Name) -> Label:
    word = name.text
    if label := LABELS.get(word.lower()):
        return label
    if word.upper() in RELATIONSHIPS:
        advice = f" It is a relationship: (a)-[:{word.upper()}]->(b)."
    else:
        nearest = did_you_mean(SYNONYMS.get(word.lower(), word), (label.name for label in LABELS.values()))
        advice = nearest or f" For a dump's own word, write {{op: '{word}'}}. `graphdb schema` lists labels."
    raise Mistake(f"There is no label '{word}'.{advice}", name.at)


def find_relationship(name: syntax.Name) -> str:
    if name.text.upper() in RELATIONSHIPS:
        return name.text.upper()
    advice = did_you_mean(name.text, RELATIONSHIPS) or f" There are {', '.join(RELATIONSHIPS)}."
    raise Mistake(f"There is no relationship '{name.text}'.{advice}", name.at)


def possible_kinds(labels: syntax.Labels) -> set[str]:
    """The kinds that a node with `labels` can be of, and perhaps more."""
    if isinstance(labels, syntax.Name):
        label = find_label(labels)
        if label.column not in ("kind", "family"):
            return set(FAMILY_OF)
        return {kind for kind, family in FAMILY_OF.items() if label.name in (kind, family)}
    if labels.operator == "NOT":
        return set(FAMILY_OF)
    each = [possible_kinds(operand) for operand in labels.operands]
    return set.intersection(*each) if labels.operator == "AND" else set.union(*each)


def possible_tables(labels: syntax.Labels) -> set[str]:
    """The tables whose rows can have `labels`."""
    if isinstance(labels, syntax.Name):
        return {find_label(labels).table}
    each = [possible_tables(operand) for operand in labels.operands]
    if labels.operator == "NOT":
        negated = labels.operands[0]
        is_table = isinstance(negated, syntax.Name) and find_label(negated).column is None
        return set(ELEMENT_TABLES) - (each[0] if is_table else set())
    if labels.operator == "AND":
        return set.intersection(*each)
    named = set().union(*(tables for tables in each if len(tables) == 1))
    if len(named) > 1:
        cause = f"A variable stands for rows of one table, not of {' and '.join(sorted(named))}."
        raise Mistake(f"{cause} Ask for each, and join the answers with UNION.", labels.at)
    return set().union(*each)
