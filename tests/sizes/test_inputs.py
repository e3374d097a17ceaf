import re

import pytest

from graphdb import DumpError
from graphdb.ingest.sizes.inputs import bind_inputs, shape_text
from graphdb.ir import Binding

INPUTS = {
    "mask": ["batch", "past + new"],
    "ids": ["batch", "new"],
    "cache": ["batch", 4, "past"],
    "pairs": ["2*half", None],
    "anything": None,
}


def shapes_at(dims=None, **shapes):
    bound = bind_inputs(Binding(dims or {}, shapes), INPUTS)
    return {name: shape_text(shape) for name, shape in bound.shapes.items()}


def test_a_shape_fixes_its_symbols_for_the_other_inputs():
    assert shapes_at(mask=(2, 9), ids=(2, 9))["cache"] == "[2, 4, 0]"
    assert shapes_at({"past": 0}, ids=(2, 9))["mask"] == "[2, 9]"


def test_a_partial_binding_leaves_the_rest_open():
    assert shapes_at({"new": 1}, anything=(3,)) == {
        "mask": "[batch, past + 1]",
        "ids": "[batch, 1]",
        "cache": "[batch, 4, past]",
        "pairs": "[2*half, ?]",
        "anything": "[3]",
    }


def test_only_the_names_of_the_model_are_reported_as_bound():
    binding = Binding({"batch": 1, "height": 2}, {"pairs": (6, 5), "image": (1,)})
    bound = bind_inputs(binding, INPUTS)
    assert bound.values == {"batch": 1, "half": 3}
    assert bound.report(lambda: b"kept") == (
        ("batch", "past", "new", "half"),
        tuple(INPUTS),
        Binding({"batch": 1}, {"pairs": (6, 5)}),
        b"kept",
    )
    assert bind_inputs(binding, {"x": [1, 2]}).report(lambda: b"kept").weightless is None


@pytest.mark.parametrize(
    ("dims", "shapes", "message"),
    [
        ({}, {"ids": (2,)}, "ids is [batch, new] and cannot be [2]: its rank is 2"),
        ({}, {"cache": (2, 5, 1)}, "axis 1 is fixed at 4"),
        ({"batch": 3}, {"ids": (2, 1)}, "ids has 2 for batch, which is 3 by --dim batch=3"),
        ({}, {"ids": (2, 1), "cache": (3, 4, 1)}, "which is 2 by batch=2 in the shape of ids"),
        ({}, {"pairs": (7, 1)}, "has 7 for 2*half, which no size of half gives"),
        ({"new": 5}, {"mask": (1, 4)}, "which no size of past gives"),
        ({"batch": -1}, {}, "is negative"),
        ({"half": 2**62}, {}, "the input pairs, of shape [2*half, ?], would have the size"),
    ],
)
def test_a_binding_that_does_not_fit_is_refused(dims, shapes, message):
    with pytest.raises(DumpError, match=re.escape(message)):
        shapes_at(dims, **shapes)


def test_where_shapes_may_disagree_the_symbol_has_no_value():
    binding = Binding({}, {"ids": (2, 1), "cache": (3, 4, 1)})
    assert shape_text(bind_inputs(binding, INPUTS, shapes_may_disagree=True).shapes["mask"]) == "[batch, 2]"
