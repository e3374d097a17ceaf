"""Binding dynamic OpenVINO networks."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphdb
from graphdb import DumpError
from graphdb.ingest.readers.base import Source
from graphdb.ingest.readers.openvino import FORMAT
from graphdb.ingest.readers.openvino.network import all_nodes
from graphdb.ingest.text.text import Text
from graphdb.ir import MAX_DEPTH, Binding
from tests.loading import damaged, model_rows
from tests.paths import DUMPS, SHARED, needs_corpus
from tests.readers.openvino_networks import Net

MISSING = object()


def read(net, dims=None, *, xml=None, bin=None, reads=None, **shapes):
    xml, bin = xml or net.xml, bytes(net.bin) if bin is None else bin

    def sibling(name, offset=0, size=None):
        if reads is not None:
            reads.append((name, offset, size))
        return None if bin is MISSING else bin[offset : offset + size]

    source = Source("net.xml", None, Binding(dims or {}, shapes), sibling)
    found = FORMAT.readers[0].read(Text(xml), max(xml.find("<net"), 0), source)
    return found and found.model


def shapes_of(model, *names):
    shapes = {value.name: value.type.shape for node in all_nodes(model.graph) for value in node.outputs}
    return [shapes[name] for name in names]


def totals(model):
    [row] = model_rows(model)["model"]
    return row["macs"], row["uncosted_ops"], row["unsized_tensors"]


def notes(model):
    return [(note.severity, note.code) for note in model.notes]


def classifier():
    net = Net()
    image = net.input("image", "?,3,4..64,?", names="x,pixels")
    conv = net.layer("Convolution", "conv", [image, net.weight(8, 3, 3, 3)], "?,8,?,?", strides="2,2")
    scale = net.layer("Convert", "scale", [net.constant([1.5, 2], "f16")], "2")
    operands = [conv, scale, net.constant([2, 3])]
    grown = net.layer("Interpolate", "grown", operands, "?,8,?,?", shape_calculation_mode="scales")
    pooled = net.layer("ReduceMean", "pooled", [grown, net.constant([2, 3])], "?,8,1,1", keep_dims="true")
    flat = net.layer("Reshape", "flat", [pooled, net.constant([0, -1])], "?,8", special_zero="true")
    logits = net.layer("MatMul", "logits", [flat, net.weight(5, 8)], "?,5", transpose_b="true")
    net.result(net.layer("Add", "biased", [logits, net.weight(1, 5)], "?,5"))
    return net


CLASSIFIER_MACS = 2 * 8 * 4 * 5 * 27 + 2 * 8 * 5  # at 2,3,9,11


@pytest.mark.parametrize("name", ["image", "x", "pixels"])
def test_an_input_is_bound_by_any_of_its_names(name):
    model = read(classifier(), **{name: (2, 3, 9, 11)}, other=(1,))
    assert shapes_of(model, "conv", "grown", "biased") == [(2, 8, 4, 5), (2, 8, 6, 10), (2, 5)]
    assert (totals(model), model.notes) == ((CLASSIFIER_MACS, 0, 0), [])
    assert model.sizes.bound == Binding({}, {name: (2, 3, 9, 11)})
    assert model.graph.nodes[0].outputs[0].type.dims is None


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (
            (1, 3, 65, 9),
            r"x is \[\?, 3, 4..64, \?\] and cannot be \[1, 3, 65, 9\]: axis 2 is bounded to 4..64",
        ),
        ((1, 3, 3, 9), "axis 2 is bounded"),
        ((1, 4, 9, 9), "axis 1 is fixed at 3"),
        ((1, 3, 9, 2), r"conv \(Convolution\) gets \[1, 3, 9, 2\], \[8, 3, 3, 3\]: the kernel is larger"),
    ],
)
def test_a_binding_at_which_it_cannot_run_is_refused(shape, message):
    with pytest.raises(DumpError, match=message):
        read(classifier(), x=shape)


def test_only_what_shapes_need_is_read_and_in_order():
    net, reads = classifier(), []
    read(net, reads=reads)
    assert reads == [("net.bin", *span) for span in [(864, 4), (868, 16), (884, 16), (900, 16), (1095, 2)]]


def test_a_static_model_is_left_as_it_is():
    xml, reads = (DUMPS / "elman-openvino.xml").read_text(), []
    plain = read(Net(), xml=xml, reads=reads)
    [name, *_], shape = plain.sizes.inputs, plain.graph.nodes[0].outputs[0].type.shape
    assert model_rows(read(Net(), xml=xml, reads=reads, **{name: shape})) == model_rows(plain)
    assert (reads, plain.sizes.weightless) == ([], None)
    with pytest.raises(DumpError, match="its rank is"):
        read(Net(), xml=xml, **{name: (1,)})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: MISSING, "net.bin is not beside the XML"),
        (lambda data: data[:-1], "net.bin does not have the 1,096 bytes"),
        (lambda data: data + b"\0", "net.bin does not have the 1,096 bytes"),
        (lambda data: data[8:] + data[:8], "net.bin has values that do not fit the layer on line"),
    ],
)
def test_without_its_own_bin_the_xml_gives_what_it_can(spoil, cause):
    net = classifier()
    model = read(net, bin=spoil(bytes(net.bin)), x=(2, 3, 9, 11))
    assert shapes_of(model, "conv", "grown") == [(2, 8, 4, 5), (None, 8, None, None)]
    [note] = model.notes
    assert note.severity == "warning"
    assert note.message.startswith(cause)


def test_stated_shapes_tell_axes_and_targets():
    net = Net()
    ids = net.input("ids", "?,?", "i64")
    rows = net.layer("Gather", "rows", [net.weight(32, 6), ids, net.constant(0)], "?,?,6")
    mean = net.layer("ReduceMean", "mean", [rows, net.constant([2])], "?,?")
    net.layer("Reshape", "flat", [rows, net.constant([-1, 3])], "?,3")
    net.layer("Unsqueeze", "column", [mean, net.constant([2])], "?,?,1")
    assert notes(read(net, bin=MISSING, ids=(2, 7))) == [("info", "no-constants")]
    net.layer("Transpose", "either", [rows, net.constant([2, 1, 0])], "6,?,?")
    found = shapes_of(read(net, bin=MISSING, ids=(2, 7)), "rows", "mean", "flat", "column", "either")
    assert found == [(2, 7, 6), (2, 7), (28, 3), (2, 7, 1), (6, None, None)]


def test_stated_shapes_do_not_tell_an_axis_that_is_an_input():
    net = Net()
    operands = [net.input("x", "32,?"), net.input("ids", "?", "i64"), net.input("axis", "", "i64")]
    net.layer("Gather", "picked", operands, "?,?")
    assert shapes_of(read(net, x=(32, 5), ids=(7,)), "picked") == [(None, None)]


def test_an_unknown_op_costs_only_what_lies_behind_it():
    net = Net()
    x = net.input("x", "?,4")
    net.layer("ReLU", "behind", [net.layer("Mystery", "mystery", [x], "?,4")], "?,4")
    net.layer("ReLU", "beside", [x], "?,4")
    assert shapes_of(read(net, x=(3, 4)), "behind", "beside") == [(None, 4), (3, 4)]


def test_the_ops_win_over_sizes_that_an_edit_left_behind():
    net = Net()
    weight = net.layer("Reshape", "weight", [net.weight(2, 2, 5), net.constant([4, 5])], "4,5")
    product = net.layer("MatMul", "product", [net.input("x", "?,4"), weight], "1,5")
    net.layer("Mystery", "mystery", [product], "1,5")
    model = read(net, bin=MISSING, x=(3, 4))
    assert shapes_of(model, "weight", "product", "mystery") == [(4, 5), (3, 5), None]
    assert ("warning", "contradicted-shapes") in notes(model)


def decoder():
    """A KV cache as optimum-intel keeps it: a state that starts empty, reordered by `beam_idx`."""
    net = Net()
    query, beams = net.input("query", "?,2,?,8"), net.input("beam_idx", "?", "i32")
    sizes = net.layer("ShapeOf", "sizes", [query], "4", "i64")
    batch = net.layer("Gather", "batch", [sizes, net.constant([0]), net.constant(0)], "1", "i64")
    target = net.layer("Concat", "target", [batch, net.constant([2, 0, 8])], "4", "i64", axis=0)
    empty = net.layer("Broadcast", "empty", [net.constant(0, "f32"), target], "?,2,0,8")
    cache = net.layer("ReadValue", "cache", [empty], "?,2,?,8", variable_id="kv")
    past = net.layer("Gather", "past", [cache, beams, net.constant(0)], "?,2,?,8")
    keys = net.layer("Concat", "keys", [past, query], "?,2,?,8", axis=-2)
    net.layer("Assign", "kept", [keys], "?,2,?,8", variable_id="kv")
    net.result(net.layer("ScaledDotProductAttention", "attention", [query, keys, keys], "?,2,?,8"))
    return net


@pytest.mark.parametrize(
    ("dims", "state", "keys", "warnings"),
    [
        ({}, {}, 5, [("warning", "first-call")]),
        ({"past": 0}, {}, 5, []),
        ({"past": 70}, {}, 75, []),
        ({}, {"cache": (3, 2, 9, 8)}, 14, []),
    ],
)
def test_a_state_starts_empty_or_has_the_length_that_is_given(dims, state, keys, warnings):
    model = read(decoder(), dims, query=(3, 2, 5, 8), beam_idx=(3,), **state)
    assert shapes_of(model, "kept") == [(3, 2, keys, 8)]
    assert (totals(model), notes(model)) == ((2 * 3 * 2 * 5 * 8 * keys, 0, 0), warnings)


def test_every_cache_takes_memory_at_every_step():
    net = Net()
    x = net.input("x", "?")
    for layer in range(10):
        cache = net.layer("ReadValue", f"cache{layer}", [], "?")
        net.layer(
            "Assign", f"kept{layer}", [net.layer("Concat", f"keys{layer}", [cache, x], "?", axis=0)], None
        )
    [row] = model_rows(read(net, x=(0,), **{f"cache{layer}": (25,) for layer in range(10)}))["model"]
    assert row["peak_bytes"] == 10 * 100 + 100  # and one layer's longer copy


def test_a_tensor_iterator_runs_once_for_each_slice():
    net = Net()
    body = Net(net)
    step, state = body.input("step", "?,1,4"), body.input("state", "?,1,4")
    mixed = body.layer("MatMul", "mixed", [state, body.weight(4, 4)], "?,1,4")
    new = body.result(body.layer("Add", "new", [mixed, step], "?,1,4"))
    backwards = {"axis": 1, "start": -1, "end": 0, "stride": -1}
    inside = body.as_body([(0, step, backwards), (1, state)], [(2, new), (3, new, backwards)], [(new, state)])
    operands = [net.input("x", "?,?,4"), net.input("h", "?,1,4")]
    net.layer("TensorIterator", "rnn", operands, "?,1,4;?,?,4", inside=inside)
    model = read(net, x=(2, 7, 4), h=(2, 1, 4))
    assert shapes_of(model, "step", "rnn", "rnn.1") == [(2, 1, 4), (2, 1, 4), (2, 7, 4)]
    assert totals(model) == (7 * 2 * 4 * 4, 0, 0)


def doubling_loop(trips, is_endless=False):
    net = Net()
    body = Net(net)
    turn, rows = body.input("turn", "", "i64"), body.input("rows", "?,4")
    more = body.result(body.layer("Concat", "more", [rows, rows], "?,4", axis=0))
    goes_on = body.result(body.layer("Less", "goes_on", [turn, body.constant(trips - 1)], "", "boolean"))
    inputs = [(-1, turn, {"purpose": "current_iteration"}), (2, rows)]
    inside = body.as_body(
        inputs, [(3, more), (-1, goes_on, {"purpose": "execution_condition"})], [(more, rows)]
    )
    operands = [net.constant(-1 if is_endless else 2), net.constant(True, "boolean"), net.input("x", "?,4")]
    net.layer("Loop", "loop", operands, "?,4", inside=inside)
    return net


@pytest.mark.parametrize(("is_endless", "rows"), [(True, 3 * 2**5), (False, 3 * 2**2)])
def test_a_loop_ends_by_its_condition_or_its_trip_count(is_endless, rows):
    net = doubling_loop(5, is_endless)
    assert shapes_of(read(net, x=(3, 4)), "loop", "more") == [(rows, 4), (None, 4)]
    assert shapes_of(read(net, bin=MISSING, x=(3, 4)), "loop") == [(None, 4)]


@pytest.mark.parametrize("result_id", [0, 2])
@pytest.mark.parametrize(("rows", "shape", "macs"), [(1, (1, 4), 0), (3, (3, 5), 3 * 4 * 5)])
def test_an_if_follows_a_known_condition(rows, shape, macs, result_id):
    net = Net()
    x = net.input("x", "?,4")
    count = net.layer(
        "ReduceProd", "count", [net.layer("ShapeOf", "sizes", [x], "2", "i64"), net.constant(0)], "", "i64"
    )
    is_long = net.layer("Greater", "is_long", [count, net.constant(4)], "", "boolean")
    then, otherwise = Net(net), Net(net)
    a, b = then.input("a", "?,4"), otherwise.input("b", "?,4")
    product = then.result(then.layer("MatMul", "product", [a, then.weight(4, 5)], "?,5"))
    inside = then.as_body([(1, a)], [(result_id, product)], prefix="then_")
    inside += otherwise.as_body([(1, b)], [(result_id, otherwise.result(b))], prefix="else_")
    net.layer("If", "if", [is_long, x], "?,?", inside=inside)
    model = read(net, x=(rows, 4))
    assert (shapes_of(model, "if"), totals(model)) == ([shape], (macs, 0, 0))
    assert shapes_of(read(net, bin=MISSING, x=(rows, 4)), "if") == [(rows, None)]


@pytest.mark.parametrize(("levels", "shape"), [(32, (3, 4)), (MAX_DEPTH, (None, 4))])
def test_nested_loops_are_followed_to_a_limit(levels, shape):
    net = Net()
    outer_result = outer_input = inner = None
    for depth in range(levels, -1, -1):
        graph = Net(net) if depth else net
        x = last = graph.input(f"x{depth}", "?,4")
        if inner:
            inside = inner.as_body([(2, outer_input)], [(3, outer_result)], [(outer_result, outer_input)])
            operands = [graph.constant(1), graph.constant(True, "boolean"), x]
            last = graph.layer("Loop", f"loop{depth}", operands, "?,4", inside=inside)
        inner, outer_input, outer_result = graph, x, graph.result(last)
    assert shapes_of(read(net, x0=(3, 4)), "loop0") == [shape]


@pytest.mark.parametrize("bin", [None, MISSING])
def test_the_weightless_form_gives_the_rows_that_the_files_do(bin):
    net = classifier()
    weightless = read(net, bin=bin, x=(1, 3, 5, 5)).sizes.weightless
    from_files = read(net, bin=bin, x=(2, 3, 9, 11))
    again = FORMAT.rebind(weightless, Source(binding=from_files.sizes.bound))
    assert (model_rows(again), again.sizes) == (model_rows(from_files), from_files.sizes)


def test_a_stored_model_is_bound_without_its_files(tmp_path):
    net, folder = classifier(), tmp_path / "models"
    folder.mkdir()
    (folder / "net.xml").write_text(net.xml)
    (folder / "net.bin").write_bytes(net.bin)
    with graphdb.connect() as db:
        db.ingest(folder)
        shutil.rmtree(folder)
        result = db.query("MATCH (m:Model) RETURN m.macs", shapes={"image": [2, 3, 9, 11]})
        assert list(result) == [(CLASSIFIER_MACS,)]


@pytest.mark.parametrize(
    ("net", "shapes"),
    [
        (classifier(), {"x": (2, 3, 9, 11)}),
        (decoder(), {"query": (3, 2, 5, 8), "beam_idx": (3,)}),
        (doubling_loop(3), {"x": (3, 4)}),
    ],
)
@settings(derandomize=True, max_examples=100, deadline=None)
@given(data=st.data())
def test_damaged_files_are_bound_or_refused(net, shapes, data):
    files = {"xml": net.xml.encode(), "bin": bytes(net.bin)}
    victim = data.draw(st.sampled_from(sorted(files)))
    files[victim] = data.draw(damaged(files[victim]))
    try:
        model = read(net, xml=files["xml"].decode(errors="replace"), bin=files["bin"], **shapes)
    except DumpError:
        return
    assert model is None or model_rows(model)["node"]


@needs_corpus
@pytest.mark.parametrize("name", ["alexnet", "binarynet", "loopnet", "resnet50", "unet"])
def test_conv_nets_cost_what_their_static_twins_do_without_a_bin(name):
    dynamic, static = (
        (SHARED / f"corpus/generated/openvino/{name}.{form}.xml").read_text()
        for form in ("dynamic_fp16", "static")
    )
    twin, input = read(Net(), xml=static), read(Net(), xml=dynamic, bin=MISSING).sizes.inputs[0]
    model = read(Net(), xml=dynamic, bin=MISSING, **{input: twin.graph.nodes[0].outputs[0].type.shape})
    assert totals(model)[:2] == totals(twin)[:2]
