import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.expressions import evaluate, substitute, symbols_in


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("16", 16),
        ("h", 150),
        ("4*(((h + 3)//4))", 152),
        ("w**2 - 1", 48),
        ("Min(160, h) + Max(0, w - 9)", 150),
        ("TruncToInt(0.7*ToFloat(h))", 105),
        ("floor(h/4 + 1/2)", 38),
        ("CeilToInt(IntTrueDiv(h, w))", 22),
        ("h/w", None),
        ("h + u0", None),
        ("h//(w - 7)", None),
        ("Unheard(h)", None),
        ("(-w)**0.5", None),
        ("1e999", None),
    ],
)
def test_a_printed_size_is_worked_out(text, size):
    assert evaluate(text, {"h": 150, "w": 7}) == size


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9**9",
        "((h**99)**99)**99",
        "(" * 900 + "h" + ")" * 900,
        "-" * 9000 + "h",
        "h+" * 4000 + "h",
        "1" * 9000,
        "open('x', 'w')",
        "h.real",
        "1if h else 2",
    ],
    ids=lambda text: text[:12],
)
def test_what_is_too_costly_or_no_arithmetic_has_no_value(text):
    assert evaluate(text, {"h": 150}) is None


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("Min(b, 2*a) + b", ("b", "a")),
        ("batch size", ("batch size",)),
        ("batch-size", ("batch-size",)),
        ("p2o.DynamicDimension.0", ("p2o.DynamicDimension.0",)),
        ("12", ()),
    ],
)
def test_the_symbols_of_a_size(text, symbols):
    assert symbols_in(text) == symbols


def test_symbols_without_a_value_stay():
    assert str(substitute("2*(past + new)*batch - 1", {"new": 3})) == "2*batch*past + 6*batch - 1"


POLYNOMIALS = st.recursive(
    st.sampled_from(["a", "b", "1", "2", "6"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None)
@given(POLYNOMIALS, POLYNOMIALS, st.integers(0, 9), st.integers(0, 9))
def test_formulas_agree_with_numbers(left, right, a, b):
    values = {"a": a, "b": b}
    first, second = substitute(left, {}), substitute(right, {})
    both = formulas.multiply(first, second)
    assert evaluate(str(both), values) == evaluate(left, values) * evaluate(right, values)
    assert formulas.divide(both, second) == (None if second == 0 else first)
    assert not formulas.at_least(first, second) or evaluate(left, values) >= evaluate(right, values)
