"""Placing the ops of a printed export in modules, and fingerprints."""

import pytest

import graphdb
from graphdb.ir import ScopeLevel
from tests.analysis.building import Builder
from tests.loading import rows
from tests.paths import CORPUS, needs_corpus


def placed(*ops):
    """The scope of each op of a chain. An op is `name`, `name weight`, and may end in `@line`."""
    lines, weights = [], {}
    for number, text in enumerate(ops):
        text, _, line = text.partition("@")
        op, *weight = text.split()
        operands = [f"v{number}", *(weights.setdefault(name, f"p_{len(weights)}") for name in weight)]
        lines.append(f"    # File: model.py:{line or 100 * (number + 1)} in forward, code: pass")
        lines.append(f'    v{number + 1}: "f32[4, 4]" = torch.ops.aten.{op}.default({", ".join(operands)})')
    inputs = ", ".join(f'{name}: "f32[4, 4]"' for name in (*weights.values(), "v0"))
    signature = [f"{name}: PARAMETER target='{path}.weight'" for path, name in weights.items()]
    dump = [
        f"def forward(self, {inputs}):",
        *lines,
        f"    return (v{len(ops)},)",
        "Graph signature:",
        *signature,
    ]
    [model] = rows("\n".join(dump) + "\n")
    paths = {scope["scope_id"]: scope["path"] for scope in model["scope"]}
    return [paths.get(node["scope_id"]) for node in model["node"] if node["step"] is not None]


@pytest.mark.parametrize(
    ("ops", "between"),
    [
        (["linear m.mlp.up", "relu", "linear m.mlp.down"], ["m/mlp"]),
        (["linear a", "relu", "linear b"], [None]),
        # A list of modules is never called, but an item without weights accounts for one op.
        (["linear m.blocks.0.fc", "relu", "linear m.blocks.1.fc"], ["m"]),
        (["linear m.stack.0", "relu", "linear m.stack.2"], ["m/stack"]),
        (["linear m.stack.0", "relu", "sin", "linear m.stack.2"], ["m", "m"]),
        # The module may have been left, and called again.
        (["linear m.up", "linear m.down", "relu", "linear m.up"], ["m/down", None]),
        # The lines that lead up to arithmetic on a weight are its module's own.
        (["linear m.fc", "sin@20", "rsqrt@7", "neg@8", "mul m.norm@9"], ["m", "m/norm", "m/norm"]),
        (["mul m.first@9", "neg@9", "mul m.second@9"], ["m"]),
    ],
)
def test_an_op_between_layers_gets_the_module_that_it_surely_lies_within(ops, between):
    assert placed(*ops)[1:-1] == between


def test_a_weight_that_an_exporter_shares_through_copies_stands_in_its_layer_s_scope():
    graph, scope = Builder(), (ScopeLevel("h.0"), ScopeLevel("fc"))
    weight = graph.stored((4, 4))
    weight.stored_as = "h.0.fc.weight"
    graph.add("Identity", [weight], (4, 4))
    graph.add("MatMul", [graph.input((2, 4)), weight], (2, 4), scope=scope)
    assert graph.analyse().tensor_of[weight].op.scope == scope


def likeness(*blocks):
    """Each block is a function that adds its ops, given a function that adds one and the block's input."""
    graph = Builder()
    x = graph.input((2, 4))
    for number, block in enumerate(blocks):

        def add(op, *operands, shape=(2, 4), scope=f"block{number}", **raw):
            stored = [graph.stored(each) if isinstance(each, tuple) else each for each in operands]
            return graph.add(op, stored, shape, scope=(ScopeLevel(scope),), raw=raw)

        x = block(add, x)
    graph.output(x)
    return list(graph.analyse().likeness.values())


def usual(add, x, activation="Relu", skip=0, width=4, **settings):
    values = [x, add("Gemm", x, (4, 4))]
    values.append(add("Gemm", values[-1], (4, 4)))
    values.append(add(activation, add("Gemm", values[-1], (4, width), shape=(2, width), **settings)))
    return add("Add", values[skip], values[-1])


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({}, None),
        ({"transB": 0}, None),
        ({"transB": 1}, "MatMul has transB 1 for none"),
        ({"activation": "Tanh"}, "has Tanh; lacks Relu"),
        ({"width": 8}, "MatMul has result float32[2, 8] for float32[2, 4]"),
        ({"skip": 1}, "is wired differently, or has other inputs"),
    ],
)
def test_a_near_copy_says_how_it_differs(change, difference):
    first, odd, last = likeness(usual, lambda add, x: usual(add, x, **change), usual)
    assert first == last
    assert (odd.fingerprint == first.fingerprint, odd.difference) == (difference is None, difference)


def test_a_skip_from_another_of_two_equal_ops_is_another_wiring():
    first, second = likeness(*(lambda add, x, skip=skip: usual(add, x, skip=skip) for skip in (1, 2)))
    assert first.fingerprint != second.fingerprint


def test_the_order_of_branches_and_of_the_operands_of_an_add_does_not_count():
    def block(first, second):
        return lambda add, x: add(
            "Add", add(first, add("Gemm", x, (4, 4))), add(second, add("Gemm", x, (4, 4)))
        )

    assert len(set(likeness(block("Relu", "Tanh"), block("Tanh", "Relu")))) == 1


def test_the_first_layer_is_not_odd_for_computing_a_mask_for_all():
    masks = []

    def layer(add, x):
        if not masks:
            masks.append(add("Neg", add("Sign", x)))
        return add("Add", add("Gemm", x, (4, 4)), masks[0])

    assert len(set(likeness(layer, layer, layer))) == 1


@needs_corpus
def test_the_odd_layers_of_a_real_model_and_its_blocks_in_another():
    reports = CORPUS.parent / "corpus-faults" / "reports"
    with graphdb.connect() as db:
        db.ingest([reports / "odd_layers.onnx", reports / "odd_layers_export.txt"])
        db.ingest(reports / "odd_layers.onnx", name="again")
        found = db.sql(
            """SELECT path, difference FROM scope JOIN model USING (model_id)
            WHERE difference IS NOT NULL AND model.name <> 'again' AND path SIMILAR TO 'layers..'
            ORDER BY path"""
        )
        assert [(path, difference.partition(" float")[0]) for path, difference in found] == [
            ("layers.1", "has Relu; lacks Sigmoid, Mul"),
            ("layers.2", "MatMul has result"),
            ("layers.3", "lacks Add"),
            ("layers.4", "LayerNorm has epsilon 0.01 for 1e-05"),
            ("layers/1", "has Relu; lacks Silu"),
            ("layers/2", "MatMul has result"),
            ("layers/4", "LayerNorm has epsilon 0.01 for 1e-05"),
        ]
        copies = """MATCH (a:Scope {model: 'odd_layers', path: 'layers.0'}), (b:Scope {model: 'again'})
            WHERE a.fingerprint = b.fingerprint RETURN b.path ORDER BY b.path"""
        assert list(db.query(copies)) == [("layers.0",), ("layers.5",)]
