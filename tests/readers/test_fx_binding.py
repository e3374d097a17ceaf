import re

import pytest

import graphdb
from graphdb import DumpError
from graphdb.ingest.readers.base import Source
from graphdb.ingest.readers.fx import FORMAT
from graphdb.ingest.readers.fx.guards import holds, printed_ranges
from graphdb.ir import Binding
from tests.loading import model_rows, models


def code(inputs, *statements):
    body = "".join(f"        {statement}\n" for statement in statements)
    head = f"class GraphModule(torch.nn.Module):\n    def forward(self, {inputs}):\n"
    return f"{head}{body}        return (y,)\n"


def unary(inputs, shape):
    return code(inputs, f'y: "f32[{shape}]" = torch.ops.aten.sin.default({inputs.partition(":")[0]})')


def logged(compile_id, title, text, rank=0):
    prefix = f"[rank{rank}]:I0102 03:04:05.000000 70 torch/a.py:10] [{compile_id}] [__aot_graphs] "
    return "".join(f"{prefix}{line}\n" for line in [f"===== {title} =====", *text.splitlines()])


def bound(text, dims=None, **shapes):
    """The models at a binding, which must also be what their weightless forms give."""
    binding = Binding(dims or {}, shapes)
    found = models(text, binding=binding)
    for unbound, model in zip(models(text), models(text, binding=binding), strict=True):
        if unbound.sizes and unbound.sizes.weightless:
            again = FORMAT.rebind(unbound.sizes.weightless, Source(binding=binding))
            assert (model_rows(again), again.sizes) == (model_rows(model), model.sizes)
    return found


def results(found):
    return [model.graph.nodes[-1].inputs[0].value.type.shape for model in found]


def test_sizes_are_worked_out_and_those_of_data_stay_unknown():
    text = unary('x: "f32[s0, s1]"', "2*s0, (((s1 - 1)//2)) + 1, TruncToInt(1.5*ToFloat(s1)), u0 + s0")
    assert results(bound(text, x=(3, 7))) == results(bound(text, {"s0": 3, "s1": 7})) == [(6, 4, 10, None)]
    [partial] = bound(text, {"s0": 3})
    assert partial.graph.nodes[1].outputs[0].type.dims[::3] == (None, "u0 + 3")
    assert partial.sizes.symbols == ("s0", "s1")


@pytest.mark.parametrize(("rows", "copies"), [(1, False), (2, True)])
def test_strides_decide_whether_a_reshape_copies(rows, copies):
    text = code('x: "f32[s0, 3][1, s0]cpu"', 'y: "f32[3*s0][1]cpu" = torch.ops.aten.reshape.default(x, [-1])')
    [model] = bound(text, x=(rows, 3))
    assert model.graph.nodes[0].outputs[0].type.strides == (1, rows)
    assert (model_rows(model)["tensor"][1]["alias_of"] is None) == copies


def test_a_size_is_known_where_its_symbols_are_not():
    assert results(bound(unary('x: "f32[s0*s1]"', "s0*s1, s0"), x=(6,))) == [(6, None)]


@pytest.mark.parametrize("name", ["x", "l_x_", "L_x_"])
def test_an_input_of_dynamo_has_the_users_name_too(name):
    assert results(bound(unary('L_x_: "f32[s0]"', "s0"), **{name: (5,)})) == [(5,)]


def test_a_name_that_two_inputs_could_have_is_not_offered():
    [model] = bound(unary('L_x_: "f32[s0]", L_kwargs_x_: "f32[s1]"', "s0"))
    assert model.sizes.inputs == ("L_x_", "l_x_", "L_kwargs_x_", "l_kwargs_x_")


RANGES = "Graph signature:\nRange constraints: {s0: VR[2, 64], s1: VR[4, int_oo]}\n"
TWO = 'x: "f32[s0, 4]", z: "f32[s1, 4]"'


@pytest.mark.parametrize(
    ("text", "sizes", "cause"),
    [
        (unary(TWO, "s0 - 5"), (3, 4), "at s0=3 (axis 0 of x): y, of shape [s0 - 5], would have the size -2"),
        (unary(TWO, "s0") + RANGES, (65, 4), "breaks the range constraint s0 <= 64"),
        (unary(TWO, "s0") + RANGES, (2, 3), "s1=3 (axis 0 of z): that breaks the range constraint s1 >= 4"),
        (
            code(
                TWO,
                'eq: "Sym(Eq(Mod(s0, 2), 0))" = x.f()',
                "y = torch.ops.aten._assert_scalar.default(eq, '')",
            ),
            (3, 4),
            "line 4: the model cannot run at s0=3 (axis 0 of x): y asserts Eq(Mod(s0, 2), 0)",
        ),
        (
            code(TWO, 'y: "f32[s0, 4]" = x + z'),
            (1, 5),
            "y (operator.add) cannot make [1, 4] of [1, 4] and [5, 4]",
        ),
        (code(TWO, 'y: "f32[s0, 8]" = torch.ops.aten.cat.default([x, z], 1)'), (2, 3), "cannot make [2, 8]"),
        (code(TWO, 'y: "f32[(s0//2), 8]" = x.view(-1, 8)'), (3, 3), "y (view) cannot make [1, 8] of [3, 4]"),
        (
            code(TWO, 'y: "f32[s1, 4]" = torch.ops.aten.slice.Tensor(x, 0, 0, 9)'),
            (3, 4),
            "cannot make [4, 4]",
        ),
        (code(TWO, 't: "f32[4, s0]" = x.t()', 'y: "f32[4, 4]" = t @ z'), (2, 3), "of [4, 2] and [3, 4]"),
        (code(TWO, 'y: "f32[1, 1, s0 - 2]" = torch.conv1d(x, z)'), (2, 3), "cannot make [1, 1, 0]"),
    ],
)
def test_sizes_at_which_the_model_cannot_run_are_refused(text, sizes, cause):
    with pytest.raises(DumpError, match=re.escape(cause)):
        bound(text, x=(sizes[0], 4), z=(sizes[1], 4))
    bound(text, x=(6, 4), z=(6, 4))


@pytest.mark.parametrize(
    ("arange", "added", "longest"),
    [
        ("default(n)", 0, 64),
        ("default(n, device = device(type='cpu'))", 2, 62),
        ("start(4, n)", 0, 60),
        ("start_step(0, n, 1)", 0, 64),
        ("start_step(n, 0, -1)", -200, None),
    ],
)
def test_a_sequence_longer_than_its_table_of_positions_is_refused(arange, added, longest):
    text = code(
        'x: "i64[1, s0]", table: "f32[64, 4]"',
        'n: "Sym(s0)" = torch.ops.aten.sym_size.int(x, 1)',
        f'arange: "i64[s0]" = torch.ops.aten.arange.{arange}',
        f'add: "i64[s0]" = torch.ops.aten.add.Tensor(arange, {added})',
        'ids: "i64[1, s0]" = torch.ops.aten.unsqueeze.default(add, 0)',
        'y: "f32[1, s0, 4]" = torch.ops.aten.embedding.default(table, ids)',
    )
    assert results(bound(text, x=(1, longest or 200)))[-1] == (1, longest or 200, 4)
    if longest:
        with pytest.raises(DumpError, match="y looks up position 64 in a table of 64 rows"):
            bound(text, x=(1, longest + 1))


def test_positions_that_are_clamped_in_place_are_not_judged():
    inputs = 'x: "i64[1, s0]", table: "f32[64, 4]"'
    positions = ['n: "Sym(s0)" = x.size(1)', 'ids: "i64[s0]" = torch.arange(n)']
    look_up = 'y: "f32[s0, 4]" = torch.nn.functional.embedding(ids, table)'
    with pytest.raises(DumpError, match="position 99"):
        bound(code(inputs, *positions, look_up), x=(1, 100))
    clamped = code(inputs, *positions, 'same: "i64[s0]" = ids.clamp_(0, 63)', look_up)
    assert results(bound(clamped, x=(1, 100)))[-1] == (100, 4)


@pytest.mark.parametrize("size", [0, 1])
def test_a_lower_bound_of_two_forbids_nothing(size):
    assert results(bound(unary(TWO, "s0") + RANGES, x=(size, 4))) == [(size,)]


def test_the_ranges_of_early_releases():
    text = "{s0: ValueRanges(lower=3, upper=oo, is_bool=False), s1: RangeConstraint(min_val=2, max_val=9)}"
    assert [guard.condition for guard in printed_ranges(text)] == ["s0 >= 3", "s1 <= 9"]


@pytest.mark.parametrize(
    ("condition", "truth"),
    [
        ("2 <= s0 < 4", False),
        ("Ne(s0, 1) & (s0 > 3)", True),
        ("Eq(s0, 1) | (u0 > 3)", None),
        ("s0 % 2 == 0 or u0 > 3", True),
        ("not min(s0, 3) == 3", False),
        ("exit(1) == 0", None),
        ("(" * 500, None),
    ],
)
def test_conditions(condition, truth):
    assert holds(condition, {"s0": 4}) is truth


FORWARD = unary('primals_1: "f32[s0, s1]"', "s0, s1")
BACKWARD = unary('tangents_1: "f32[s0*s1]", n: "Sym(s0)", saved: "i64[u0]"', "s0, s1")
LOG = "".join(
    [
        logged("0/0", "Forward graph 0", unary('primals_1: "f32[2, 2]"', "2, 2")),
        logged("0/1", "__compiled_fn_1", unary('L_x_: "f32[s0, s1]"', "s0, s1")),
        logged("0/1", "Forward graph 1", FORWARD),
        logged("1/0", "Forward graph 2", FORWARD),
        logged("0/1", "Forward graph 1", unary('primals_1: "f32[s1, s0]"', "s1, s0"), rank=1),
        logged("1/0", "Backward graph 2", BACKWARD),
        logged("0/1", "Backward graph 1", BACKWARD),
    ]
)
UNKNOWN = (None, None)


def test_a_shape_binds_the_graphs_of_its_own_compile():
    size = (3, 5)
    assert results(bound(LOG, primals_1=size)) == [(2, 2), size, size, UNKNOWN, size, UNKNOWN, size]
    assert results(bound(LOG, x=size)) == [(2, 2), size, size, UNKNOWN, UNKNOWN, UNKNOWN, size]
    after_break = results(bound(LOG, **{"1/0:primals_1": size}))
    assert after_break == [(2, 2), UNKNOWN, UNKNOWN, size, UNKNOWN, size, UNKNOWN]


def test_a_symbol_that_two_functions_have_is_bound_with_a_warning():
    found = bound(LOG, {"s0": 3})
    assert [model.tags["compile_id"] for model in found if model.notes] == ["1/0", "1/0"]
    assert found[-1].sizes.symbols == ("s0", "s1")


def test_a_shape_that_does_not_fit_says_how_to_name_one_compile():
    with pytest.raises(DumpError, match=r"its rank is 2\. To mean one compile's input, write it as 0/1:NAME"):
        bound(LOG, x=(3,))


def test_graphs_without_a_log_are_bound_together_only_if_there_is_one_forward_graph():
    assert results(bound(FORWARD + BACKWARD, primals_1=(3, 5))) == [(3, 5), (3, 5)]
    assert results(bound(FORWARD * 2 + BACKWARD, primals_1=(3, 5)))[-1] == UNKNOWN


def test_the_weightless_form_does_not_grow_with_the_log():
    def last_form(compiles):
        log = "".join(logged(f"{number}/0", "Forward graph 0", FORWARD) for number in range(10, compiles))
        return models(log)[-1].sizes.weightless

    assert len(last_form(99)) <= len(last_form(30)) + 10


def test_a_stored_backward_graph_is_bound_by_the_forward_graphs_input(tmp_path):
    (tmp_path / "log.txt").write_text(LOG)
    with graphdb.connect() as db:
        db.ingest(tmp_path / "log.txt")
        query = "MATCH (t:Tensor {name: 'y'}) RETURN t.shape"
        assert list(db.query(query, models="log#7", shapes={"x": [3, 5]})) == [([3, 5],)]
