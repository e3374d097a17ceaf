"""A user's vocabulary file."""

import pickle

import pytest

from graphdb import Error
from graphdb.analysis.analyse import analyse
from graphdb.analysis.vocabulary import Trait, Vocabulary, built_in, parse_own_ops
from tests.loading import read_bytes

TORCH = built_in("torch")
DUMP = b"""
def forward(self, p_w: "f32[8, 3, 3, 3]", p_u: "f32[5, 6]", x: "f32[1, 3, 8, 8]"):
    a: "f32[1, 8, 6, 6]" = torch.ops.mylib.slide.default(x, p_w)
    b: "f32[1, 8, 6, 6]" = torch.ops.mylib.squash_.default(a)
    c: "f32[1, 8, 6, 5]" = torch.ops.mylib.project.default(b, p_u)
    return (c,)
"""


def vocabulary(text, format_file=TORCH):
    return Vocabulary(format_file, parse_own_ops(text, "my.toml"))


def entry(text, op, domain=None, format_file=TORCH):
    return vocabulary(text, format_file).finder(None)(op, domain)


def steps(vocabulary):
    return analyse(read_bytes(DUMP), vocabulary).blocks[0].steps


@pytest.mark.parametrize(
    "name", ["mylib::my_gelu", "torch.ops.mylib.my_gelu.default", "mylib.my_gelu", "MyGelu"]
)
@pytest.mark.parametrize(
    "op", ["mylib::my_gelu", "mylib.my_gelu.default", "mylib.my_gelu.Tensor", "mylib.my_gelu"]
)
def test_an_op_is_named_as_any_dump_prints_it(name, op):
    assert entry(f"kinds.Gelu = ['{name}']", op).kind == "Gelu"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("Foo", "Gelu"),
        ("com.acme::Foo", "Gelu"),
        ("com.acme.Foo", "Gelu"),
        ("org.else::Foo", "Other"),
        ("acme", "Other"),
    ],
)
def test_an_onnx_op_is_named_with_or_without_its_domain(name, kind):
    assert entry(f"kinds.Gelu = '{name}'", "Foo", "com.acme", built_in("onnx")).kind == kind


def test_the_most_exact_name_counts():
    text = "[kinds]\nGelu = 'foo'\nRelu = 'mylib::foo'\nSilu = 'mylib.foo.out'"
    ops = ("other::foo", "mylib.foo.default", "mylib.foo.out", "aten::tanh", "torch.foo.bar")
    assert [entry(text, op).kind for op in ops] == ["Gelu", "Relu", "Silu", "Tanh", "Other"]


def test_a_kind_alone_gives_operands_a_cost_and_the_in_place_twin():
    conv, relu, matmul = steps(vocabulary("[kinds]\nConv = 'slide'\nRelu = 'squash'\nMatMul = 'project'"))
    assert (conv.macs, conv.attributes["kernel"], matmul.macs) == (8 * 6 * 6 * 27, [3, 3], 8 * 6 * 5 * 6)
    assert relu.results[0].alias_of is conv.results[0]


def test_a_trait_of_the_in_place_twin_is_not_the_plain_op_s():
    text = "[kinds]\nRelu = 'mylib::foo mylib::foo_'\n[traits]\nin_place = 'mylib::foo_'"
    assert [entry(text, op).traits for op in ("mylib::foo", "mylib::foo_")] == [set(), {Trait.IN_PLACE}]


def test_another_kind_replaces_all_that_was_known_of_an_op():
    found = entry("kinds.Copy = 'aten::permute'", "aten.permute.default")
    assert (found.kind, found.traits, found.operands) == ("Copy", set(), ())


def test_a_trait_alone_keeps_what_was_known():
    found = entry("traits.view = 'Reshape com.microsoft::FusedConv'", "Reshape", None, built_in("onnx"))
    assert (found.kind, found.traits, found.operands) == ("Reshape", {Trait.VIEW}, ("input", "shape"))


def test_a_library_can_borrow_the_ops_of_a_dialect():
    assert entry("names.borrows.mylib = 'torch'", "mylib::conv2d").operands[:2] == ("input", "weight")


def test_one_vocabulary_leaves_no_trace_in_the_next():
    texts = ("kinds.Conv = 'slide'", "kinds.Relu = 'slide'", "")
    assert [steps(vocabulary(text))[0].kind for text in texts] == ["Conv", "Relu", "Other"]
    assert steps(Vocabulary(TORCH))[0].kind == "Other"


def test_a_vocabulary_can_be_sent_to_a_worker():
    assert steps(pickle.loads(pickle.dumps(vocabulary("kinds.Conv = 'slide'"))))[0].kind == "Conv"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[kinds]\nGelu = foo\n", 2, "not valid TOML: Invalid value"),
        ("[kinds]\nGelu = '''foo\n", 2, "not valid TOML"),
        ("# kind\n\n[kind]\n", 3, "no table 'kind'. Did you mean 'kinds'?"),
        ("Gelu = 'foo'", 1, "no table 'Gelu'. Known: kinds, traits"),
        ("[kinds]\nRelu = 'GELU'\nGELU = 'foo'", 3, "no kind 'GELU'. Did you mean 'Gelu'?"),
        ("[traits]\ninplace = 'relu'", 2, "no trait 'inplace'. Did you mean 'in_place'?"),
        ("kinds = 'foo'", 1, "'kinds' must be a table"),
        ("[kinds]\n\nGelu = 3", 3, "'Gelu' must be a string of names, or a list of strings"),
        ("[kinds]\nGelu = ['a', 3]", 2, "must be a string of names"),
        ("[kinds]\nGelu = 'a, b'", 2, "'a,' has a comma"),
        (
            "[kinds]\nGelu = 'a::f'\nRelu = [\n'b',\n'a.f']",
            5,
            "'a.f' is listed under two kinds, Gelu and Relu",
        ),
        ("[names]\nin_place = '(a'", 2, "'in_place' is no regular expression"),
        ("[names]\nborrow = {}", 2, "Did you mean 'borrows'?"),
        ("[names]\nborrows = { a = 'pytorch' }", 2, "no dialect 'pytorch'. Did you mean 'torch'?"),
        ("[signatures]\nrelu = 'input'\n'gelu silu' = 'input (x)'", 3, "'(x)' is no operand"),
        ("[signatures]\nrelu = 'input a=1x'", 2, "The default in 'a=1x'"),
        ("[signatures]\nrelu = 'input a=b b=a'", 2, "whose default is no value"),
        ("[signatures]\nrelu = 'a'\n'relu gelu' = 'b'", 3, "'relu' has two signatures"),
        ("[kinds]\nGelu = 'my_gelu'\n[traits]\nview = 'my_gleu'", 4, "has no kind. Did you mean 'my_gelu'?"),
        ("[traits]\nview = 'mylib::gather'", 2, "'mylib::gather' has no kind"),
        ("[choices]\nops = 'a'", 1, "with two brackets"),
        ("[[choices]]\nops = 'max'\nby = 'a'\nkinds = {}\n[[choices]]\nops = 'min'", 5, "lacks 'by'"),
        ("[[choices]]\nops = 'max'\nby = 'a'\nkinds = { b = 'Maks' }", 4, "no kind 'Maks'"),
        ("[members]\nvalues = 'first'", 2, "must be a place in a tuple"),
    ],
)
def test_a_mistake_is_reported_at_its_line(text, line, cause):
    with pytest.raises(Error) as raised:
        parse_own_ops(text, "my.toml")
    assert str(raised.value).startswith(f"my.toml:{line}: ")
    assert cause in str(raised.value)
