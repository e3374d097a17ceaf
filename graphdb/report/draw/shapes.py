"""The shapes on the arrows of a picture that is laid out, where each takes room."""

import re
from collections.abc import Sequence
from itertools import count
from textwrap import fill

from graphdb.report.draw.elements import Arrow

_WIDTH = 24  # characters
_LONG_SYMBOL = re.compile(r"\b[A-Za-z_]\w{4,}\b(?!\()")  # a name before a bracket is a function's
_WORD = re.compile(r"\w+")


def brief_labels(arrows: Sequence[Arrow]) -> tuple[list[str], str]:
    """A label for each arrow, and a legend of the letters that stand for long symbols in them."""
    letters = _letters([arrow.label for arrow in arrows if is_shape(arrow.label)])
    labels, said = [""] * len(arrows), set()
    for number, (tail, _, label, _, _) in sorted(enumerate(arrows), key=lambda each: each[1].head):
        if is_shape(label):
            if (tail, label) in said:  # on the arrow to a nearer box
                continue
            said.add((tail, label))
            label = _LONG_SYMBOL.sub(lambda found: letters.get(found[0], found[0]), label)
        labels[number] = in_lines(label)
    return labels, ",  ".join(f"{letter} = {symbol}" for symbol, letter in letters.items())


def is_shape(label: str) -> bool:
    """Other labels are a size in bytes or a number of tensors."""
    return label.startswith("[")


def in_lines(label: str) -> str:
    return fill(label, _WIDTH, break_long_words=False) if len(label) > _WIDTH else label


def _letters(shapes: list[str]) -> dict[str, str]:
    """If any shape is long, its initial for each long symbol, with a number if that is taken."""
    if all(len(shape) <= _WIDTH for shape in shapes):
        return {}
    text = " ".join(shapes)
    taken, letters = set(_WORD.findall(text)), {}
    for symbol in dict.fromkeys(_LONG_SYMBOL.findall(text)):
        initial = (symbol.lstrip("_") or "x")[0].upper()
        names = (initial + (str(number) if number > 1 else "") for number in count(1))
        letters[symbol] = next(name for name in names if name not in taken)
        taken.add(letters[symbol])
    return letters
