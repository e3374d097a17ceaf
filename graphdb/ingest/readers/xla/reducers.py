"""A word for the function that a reduction, scatter or collective combines elements with."""

_CASTS = {"convert", "bitcast", "copy"}
_CHOOSING = {"compare", "select", "and", "or", "maximum", "minimum"}
_INDEX_OF = {"GT": "argmax", "GE": "argmax", "LT": "argmin", "LE": "argmin"}


def reducer_name(opcodes: list[str], directions: list[str | None], gives_pair: bool) -> str:
    """Its one op, `argmax` or `argmin` if it picks a value with its index, `replace` or else `other`.

    `opcodes` has the ops of the function, and `directions` the direction of each that is a comparison.
    """
    opcodes = [opcode for opcode in opcodes if opcode not in _CASTS]
    if len(opcodes) < 2:
        return opcodes[0] if opcodes else "replace"
    if gives_pair and "select" in opcodes and _CHOOSING.issuperset(opcodes):
        # The values are compared before the indices that break a tie.
        return next((_INDEX_OF[direction] for direction in directions if direction in _INDEX_OF), "other")
    return "other"
