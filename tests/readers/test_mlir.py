"""MLIR beyond its cases: the vocabulary, where a dump starts and ends, limits, and damaged text."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb.analysis.vocabulary import Vocabulary, built_in
from graphdb.errors import DumpError
from tests.loading import assert_loads_or_is_refused, damaged, members, models, rows
from tests.paths import DUMPS

PRETTY = (DUMPS / "rnn-step-stablehlo.mlir").read_text()
GENERIC = (DUMPS / "rnn-step-generic.mlir").read_text()
both_forms = pytest.mark.parametrize("text", [PRETTY, GENERIC], ids=["pretty", "generic"])


def test_every_op_of_xlas_dialects_has_a_kind():
    ops = Path(__file__).with_name("mlir_ops.txt").read_text().partition("\n")[2].split()
    look_up = Vocabulary(built_in("mlir")).finder("xla")
    assert len(ops) > 300
    assert [op for op in ops if look_up(op, None).kind == "Other"] == []


def test_the_two_forms_give_the_same_graph():
    def essence(text):
        [found] = rows(text)
        nodes = [(n["op"], n["kind"], n["scope_id"], n["phase"], n["step"], n["macs"]) for n in found["node"]]
        tensors = [(t["role"], t["dtype"], t["shape"], t["lifetime"]) for t in found["tensor"]]
        return nodes, tensors, found["edge"], found["flow"], [scope["path"] for scope in found["scope"]]

    assert essence(PRETTY) == essence(GENERIC)


def test_dumps_in_a_row_keep_their_own_locations():
    renamed = PRETTY.replace("head", "tail")
    scopes = [{scope["name"] for scope in found["scope"]} for found in rows(PRETTY + renamed + PRETTY)]
    assert scopes == [{"rnn", "head"}, {"rnn", "tail"}, {"rnn", "head"}]


@both_forms
@pytest.mark.parametrize("prefix", ["", "> ", "2026-01-05 10:00:00,123 INFO jax: "])
def test_a_log_around_a_module_changes_nothing(text, prefix):
    quoted = "".join(prefix + line for line in text.splitlines(keepends=True))
    assert rows(f"Lowering...\n{quoted}\n(done) loss = 0.5 }}\n", lambda line: line - 1) == rows(text)


@pytest.mark.parametrize(
    "text",
    [
        "The module @jit_f holds a `func.func @main(%arg0: tensor<4xf32>)`, which takes one argument.\nMore.",
        "val app = module {\n  single { Service() }\n}",
        "func.func private @declared(tensor<4xf32>) -> tensor<4xf32>\n",
        "module {\n  sdy.mesh @mesh = <[]>\n}",
        repr(PRETTY),
    ],
    ids=["prose", "Kotlin", "a declaration", "no function", "a string's repr"],
)
def test_other_texts_are_no_dumps(text):
    assert models(text) == []


def nested_calls(depth, calls):
    functions = ["func.func private @f0() {\nreturn\n}"]
    for level in range(depth):
        body = f"call @f{level}() : () -> ()\n" * calls
        functions.append(f"func.func private @f{level + 1}() {{\n{body}return\n}}")
    return "\n".join(functions)


def nested_regions(depth):
    return "func.func @main() {\n" + "scf.execute_region {\n" * depth + "scf.yield\n}\n" * depth + "return\n}"


def test_limits():
    assert rows(nested_calls(100, calls=1))
    assert rows(nested_regions(99))
    for too_deep in (nested_calls(2000, calls=1), nested_regions(2000)):
        with pytest.raises(DumpError, match="nested more than 100 deep"):
            models(too_deep)
    pairs = "".join(f"!t{level + 1} = tuple<!t{level}, !t{level}>\n" for level in range(30))
    for too_large in (
        nested_calls(60, calls=2),
        "func.func @main() {\n%0:999999999 = my.op : tensor<f32>\n}",
        pairs + "func.func @main() {\n%0 = my.op : !t30\n}",
    ):
        with pytest.raises(DumpError, match="more than 2,000,000 ops, operands and results"):
            models(too_large)


@both_forms
@given(data=st.data())
@settings(max_examples=40, deadline=None)
def test_a_cut_anywhere_is_refused_with_its_line(text, data):
    """Only between the module and its table of locations does it look like a paste without that table."""
    start, table = text.index("\n", text.index("module")), text.index("\n#loc", text.index("module"))
    end = data.draw(st.integers(start, text.rindex("\n}")) | st.integers(table + 30, text.rindex("\n#loc")))
    [member] = members(text[:end])
    assert "cut short" in member.error.cause
    assert member.error.line >= text[:end].rstrip().count("\n")


@given(damaged(PRETTY.encode()) | damaged(GENERIC.encode()))
@settings(max_examples=80, deadline=None)
def test_a_damaged_module_loads_or_is_refused(data):
    assert_loads_or_is_refused(data)
