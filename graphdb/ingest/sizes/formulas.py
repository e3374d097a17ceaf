"""Arithmetic on sizes that may be symbols. A result is exact, or None."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from graphdb.ir import LARGEST_BIGINT

# A longer formula helps no reader, and repeated multiplication would grow it without end.
_MOST_TERMS = 8
_MOST_FACTORS = 8
# Starts a symbol that only tells one unknown size from another, and is never shown.
UNNAMED = "?"
_CAPPED = re.compile(r"Min\([1-9][0-9]*, (.*)\)")

_Factors = tuple[str, ...]  # symbols, sorted; empty for the constant term


@dataclass(frozen=True, slots=True)
class Formula:
    """A polynomial such as `2*batch*sequence + 1`. Its symbols stand for sizes, so none is negative."""

    terms: tuple[tuple[_Factors, int], ...]

    @property
    def symbols(self) -> set[str]:
        return {name for factors, _ in self.terms for name in factors}

    @property
    def is_named(self) -> bool:
        return not any(UNNAMED in name for name in self.symbols)

    def __str__(self) -> str:
        terms = []
        for factors, coefficient in self.terms:
            parts = factors if factors and abs(coefficient) == 1 else (str(abs(coefficient)), *factors)
            terms.append(("- " if coefficient < 0 else "+ ") + "*".join(parts))
        return " ".join(terms).removeprefix("+ ")


Size = int | Formula | None
Sizes = tuple[Size, ...]


def symbol(name: str) -> Formula:
    return Formula((((name,), 1),))


def add(left: Size, right: Size) -> Size:
    if left is None or right is None:
        return None
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    terms = Counter(_terms(left))
    terms.update(_terms(right))
    return _size(terms)


def subtract(left: Size, right: Size) -> Size:
    return add(left, multiply(right, -1))


def multiply(left: Size, right: Size) -> Size:
    if left == 0 or right == 0:
        return 0
    if left is None or right is None:
        return None
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    terms: Counter[_Factors] = Counter()
    for left_factors, left_coefficient in _terms(left).items():
        for right_factors, right_coefficient in _terms(right).items():
            terms[tuple(sorted(left_factors + right_factors))] += left_coefficient * right_coefficient
    return _size(terms)


def total(sizes: Iterable[Size]) -> Size:
    result: Size = 0
    for size in sizes:
        result = add(result, size)
    return result


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = multiply(result, size)
    return result


def divide(dividend: Size, divisor: Size) -> Size:
    """The quotient, if nothing can remain."""
    if dividend is None or divisor is None or divisor == 0:
        return None
    if isinstance(dividend, int) and isinstance(divisor, int):
        return None if dividend % divisor else dividend // divisor
    divisor_factors, divisor_coefficient = max(_terms(divisor).items(), key=_degree)
    quotient: Size = 0
    rest: Size = dividend
    for _ in range(_MOST_TERMS):  # long division, by the terms of highest degree
        if rest is None or rest == 0:
            break
        factors, coefficient = max(_terms(rest).items(), key=_degree)
        if coefficient % divisor_coefficient or not Counter(divisor_factors) <= Counter(factors):
            return None
        remaining = tuple((Counter(factors) - Counter(divisor_factors)).elements())
        term = _size({remaining: coefficient // divisor_coefficient})
        quotient, rest = add(quotient, term), subtract(rest, multiply(term, divisor))
    return quotient if rest == 0 else None


def floor_divide(dividend: Size, divisor: Size) -> Size:
    if isinstance(dividend, int) and isinstance(divisor, int) and divisor:
        return dividend // divisor
    return divide(dividend, divisor)


def at_least(size: Size, other: Size) -> bool:
    """Whether `size >= other`, whatever sizes the symbols have."""
    difference = subtract(size, other)
    return difference is not None and min(_terms(difference).values()) >= 0


def larger(left: Size, right: Size) -> Size:
    if at_least(left, right):
        return left
    return right if at_least(right, left) else None


def smaller(left: Size, right: Size) -> Size:
    if at_least(left, right):
        return right
    return left if at_least(right, left) else None


def capped(size: Size, cap: Size) -> Size:
    """The smaller of the two, as a symbol of its own if that depends on the symbols."""
    least = smaller(size, cap)
    if least is None and isinstance(size, Formula) and isinstance(cap, int) and "Min(" not in str(size):
        return symbol(f"Min({cap}, {size})")
    return least


def is_capped(size: Size, whole: Size) -> bool:
    """Whether `size` is what `capped` makes of `whole`."""
    parts = _CAPPED.fullmatch(str(size))
    return parts is not None and parts[1] == str(whole)


def _terms(size: int | Formula) -> dict[_Factors, int]:
    return dict(size.terms) if isinstance(size, Formula) else {(): size}


def _degree(term: tuple[_Factors, int]) -> tuple[int, _Factors]:
    return len(term[0]), term[0]


def _size(terms: Mapping[_Factors, int]) -> Size:
    kept = [(factors, coefficient) for factors, coefficient in terms.items() if coefficient]
    if not any(factors for factors, _ in kept):
        return terms.get((), 0)
    if len(kept) > _MOST_TERMS or any(len(f) > _MOST_FACTORS or abs(c) > LARGEST_BIGINT for f, c in kept):
        return None
    return Formula(tuple(sorted(kept, key=lambda term: (-len(term[0]), term[0]))))
