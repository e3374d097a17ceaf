from xml.etree import ElementTree

import pytest

import graphdb
from graphdb.report.draw import loaded
from tests.paths import SHARED, needs_corpus
from tests.report.dumps import chain, residual_blocks, save_onnx

TIMES, TO = "\N{MULTIPLICATION SIGN}", "\N{EN DASH}"


def frames_in(frame):
    return [each for inner in frame.frames for each in (inner, *frames_in(inner))]


def boxes_in(frame):
    return sorted(box for each in (frame, *frames_in(frame)) for box in each.boxes)


def titles(picture):
    return [box.title for box in boxes_in(picture.whole)]


def copies(picture):
    return [frame.title for frame in frames_in(picture.whole) if frame.copies > 1]


def stack(path, layers=10, odd=None, scoped=True):
    """Layers with two projections, a residual add and a computed shape. `odd` alters the fifth."""
    nodes, weights, value = [], {}, "x"
    for layer in range(layers):
        change = odd if layer == 4 else None
        up, down, act, shape, size, view, add = (
            f"/layers.{layer}/{name}" if scoped else f"{name.replace('/', '_')}_{layer}"
            for name in ("up/MatMul", "down/MatMul", "Act", "Shape", "Abs", "Reshape", "Add")
        )
        width = 16 if change == "shape" else 8
        weights |= {f"u{layer}": (4, width), f"d{layer}": (width, 4)}
        nodes += [
            ("MatMul", [value, f"u{layer}"], up),
            (
                "Elu" if change == "op" else "LeakyRelu",
                [up],
                act,
                {"alpha": 0.5 if change == "setting" else 0.1},
            ),
            ("MatMul", [act, f"d{layer}"], down),
            ("Shape", [down], shape),
            ("Abs", [shape], size),
            ("Reshape", [down, size], view),
            ("Add", [view if change == "wiring" else value, view], add),
        ]
        value = add
    return save_onnx(path / "stack.onnx", nodes, weights=weights, shape=("batch", 4))


def test_copies_are_drawn_once_without_their_arithmetic_on_shapes(empty, tmp_path):
    picture = empty.picture(stack(tmp_path))
    assert copies(picture) == [f"layers.0{TO}9 {TIMES} 10"]
    assert {"up", "LeakyRelu", "down", "shapes, masks and constants"} < set(titles(picture))
    assert "[batch, 8]" in [arrow.label for arrow in picture.arrows]
    assert picture.omissions[0] == f"Folded 10 modules that are copies, layers.0{TO}9, into the first."
    assert picture.omissions[1].startswith("Folded away 20 ops on shapes")
    assert "--" not in " ".join(picture.omissions)


@pytest.mark.parametrize("scoped", [True, False])
@pytest.mark.parametrize("odd", ["op", "setting", "shape", "wiring"])
def test_a_near_copy_is_not_passed_off_as_a_copy(empty, tmp_path, odd, scoped):
    empty.ingest(stack(tmp_path, 12, odd, scoped))
    names = dict(empty.sql("SELECT node_id, name FROM node"))
    picture = empty.picture("stack")
    assert TIMES in " ".join([*titles(picture), *copies(picture)])
    changed = {"op": "Act", "setting": "Act", "shape": "up/MatMul", "wiring": "Add"}[odd]
    name = f"/layers.4/{changed}" if scoped else f"{changed.replace('/', '_')}_4"
    [box] = [box for box in boxes_in(picture.whole) if name in map(names.get, box.node_ids)]
    assert [
        names[node] for node in box.node_ids if changed.replace("/", "_") in names[node].replace("/", "_")
    ] == [name]


def test_a_box_of_a_copy_has_the_nodes_of_all(empty, tmp_path):
    empty.ingest(stack(tmp_path))
    names = dict(empty.sql("SELECT node_id, name FROM node"))
    boxes = boxes_in(empty.picture("stack").whole)
    [down] = [box for box in boxes if box.title == "down"]
    assert [names[node] for node in down.node_ids] == [f"/layers.{n}/down/MatMul" for n in range(10)]
    drawn = [node for box in boxes for node in box.node_ids]
    assert len(drawn) == len(set(drawn)) == 72


def test_copies_are_found_without_modules(empty, tmp_path):
    picture = empty.picture(save_onnx(tmp_path / "m.onnx", residual_blocks(50)))
    assert copies(picture) == [f"steps 0{TO}149 {TIMES} 50"]
    assert titles(picture) == ["x", "Tanh", "Relu", "Add", "n149"]


def test_keys_open_and_close_and_outlast_other_sizes(empty, tmp_path):
    empty.ingest(stack(tmp_path))
    [frame] = frames_in(empty.picture("stack").whole)
    assert f"layers.0{TO}9 {TIMES} 10" in titles(empty.picture("stack", closed=[frame.key]))
    unrolled = empty.picture("stack", opened=[frame.unroll_key, "layers.3", "unknown"], dims={"batch": 2})
    assert [each.key for each in frames_in(unrolled.whole)] == [frame.unroll_key, "layers.3"]
    assert {"layers.2", "up", "layers.4"} < set(titles(unrolled))
    assert "[2, 8]" in [arrow.label for arrow in unrolled.arrows]


def test_reveal_and_focus(empty, tmp_path):
    empty.ingest(stack(tmp_path))
    [(node,)] = empty.sql("SELECT node_id FROM node WHERE name = '/layers.7/Abs'")
    [(other,)] = empty.sql("SELECT node_id FROM node WHERE name = '/layers.7/Act'")
    revealed = [box.node_ids for box in boxes_in(empty.picture("stack", reveal=[node, other]).whole)]
    assert [node] in revealed
    assert [other] in revealed
    focused = boxes_in(empty.picture("stack", focus=([other], [])).whole)
    assert [(box.title, box.highlighted) for box in focused] == [
        ("MatMul", False),
        ("LeakyRelu", True),
        ("MatMul", False),
    ]
    with pytest.raises(graphdb.Error, match="none of the nodes"):
        empty.picture("stack", focus=([-1], []))


def test_runs_of_steps_open_down_to_every_op(empty, tmp_path):
    nodes = [(*node, {"alpha": float(place)}) for place, node in enumerate(chain(["Elu"] * 2000))]
    empty.ingest(save_onnx(tmp_path / "m.onnx", nodes))
    picture, opened = empty.picture("m"), []
    assert len(titles(picture)) == 12
    assert all(title.startswith("steps ") for title in titles(picture))
    while folded := [box for box in boxes_in(picture.whole) if box.key]:
        opened += (box.key for box in folded)
        picture = empty.picture("m", opened=opened)
    assert picture.boxes == 2002


FUSED = """HloModule m

fused {
  p = f32[4] parameter(0)
  e = f32[4] exponential(p)
  ROOT t = f32[4] tanh(e)
}

ENTRY main {
  x = f32[4] parameter(0)
  ROOT f = f32[4] fusion(x), kind=kLoop, calls=fused
}
"""


def test_a_fusion_is_one_box_until_it_is_opened(empty, tmp_path):
    (tmp_path / "m.hlo").write_text(FUSED)
    picture = empty.picture(tmp_path / "m.hlo")
    _, fusion, _ = boxes_in(picture.whole)
    assert (fusion.title, fusion.lines) == ("f (Fusion)", ["2 ops: Tanh, Exp"])
    opened = empty.picture(tmp_path / "m.hlo", opened=[fusion.key])
    assert {"Exp", "Tanh"} < set(titles(opened))
    assert len(opened.arrows) == opened.boxes - 1


def test_a_model_is_loaded_once_until_it_is_replaced(empty, tmp_path, monkeypatch):
    loads, load_nodes = [], loaded.load_nodes
    monkeypatch.setattr(loaded, "load_nodes", lambda subject: loads.append(1) or load_nodes(subject))
    empty.ingest(save_onnx(tmp_path / "m.onnx", chain(["Relu"])))
    assert titles(empty.picture("m")) == titles(empty.picture("m", depth=2)) == ["Input", "Relu", "Output"]
    empty.ingest(save_onnx(tmp_path / "m.onnx", chain(["Sigmoid"])))
    assert titles(empty.picture("m")) == ["Input", "Sigmoid", "Output"]
    assert len(loads) == 2


def test_the_elements_of_an_svg_have_their_numbers(empty, tmp_path):
    picture = empty.picture(stack(tmp_path))
    ids = {element.get("id") for element in ElementTree.fromstring(picture.svg()).iter()}
    boxes, arrows = range(picture.boxes), range(len(picture.arrows))
    assert ids - {None, "graph0"} == {"frame1", *(f"box{n}" for n in boxes), *(f"arrow{n}" for n in arrows)}


def test_a_module_that_is_called_twice_makes_no_cycle(empty, tmp_path):
    names = ["/drop/Neg", *(f"n{place}" for place in range(3)), "/drop/Neg_1", "end"]
    picture = empty.picture(
        save_onnx(tmp_path / "m.onnx", chain(["Neg", "Elu", "Exp", "Erf", "Neg", "Abs"], names))
    )
    assert [arrow[:2] for arrow in picture.arrows] == [(box, box + 1) for box in range(7)]
    assert frames_in(picture.whole) == []


def test_a_forward_pass_that_is_not_marked_is_not_drawn_as_backward(examples):
    query = "SELECT node_id FROM node WHERE phase = 'backward'"
    [frame] = [
        each
        for each in frames_in(examples.picture("resnet-training-somas").whole)
        if each.title == "backward"
    ]
    assert {node for box in boxes_in(frame) for node in box.node_ids} <= {
        node for (node,) in examples.sql(query)
    }


def test_advice_to_python_names_no_flags(empty, tmp_path):
    model = stack(tmp_path)
    assert empty.draw(model, tmp_path / "m.dot")[-1].endswith("Look inside with a scope, a depth or a match.")
    assert empty.draw(model, tmp_path / "m.dot", depth=1)[-1].endswith("Look inside with depth 2 or a scope.")


def test_arrows_that_hide_the_boxes_are_left_out_and_counted(empty, tmp_path):
    links = (f"a{n}_{i} -> a{n + 1}_{j}" for n in range(4) for i in range(40) for j in range(40))
    (tmp_path / "m.dot").write_text("digraph {\n" + "\n".join(links) + "\n}")
    picture = empty.picture(tmp_path / "m.dot")
    assert len(picture.arrows) < 2 * picture.boxes < 40
    assert picture.whole.title.endswith("arrows left out)")
    assert picture.omissions[-1].startswith("Left out:")


@needs_corpus
@pytest.mark.parametrize(
    ("file", "block", "layer"),
    [
        ("corpus-sizes/real/smol_export_dyn.txt", f"layers/0{TO}29 {TIMES} 30", "q_proj"),
        ("corpus-sizes/minilm.real.onnx", f"encoder/layer.0{TO}5 {TIMES} 6", "query"),
        ("corpus-sizes/gpt2_kv.legacy.onnx", f"h.0{TO}1 {TIMES} 2", "past_key_values.*.key"),
        ("corpus-xla/generated/mlir/transformer.stablehlo_debug.mlir", f"block0{TO}2 {TIMES} 3", "embed"),
    ],
)
def test_real_transformers_are_drawn_by_their_blocks(empty, file, block, layer):
    picture = empty.picture(SHARED / file)
    assert copies(picture) == [block]
    assert layer in titles(picture)


@pytest.mark.parametrize("name", ["unet-tensorrt", "unet-onnx"])
def test_every_box_lies_on_a_way_to_the_output(examples, name):
    """TensorRT's concats take no step, since their operands are written side by side."""
    picture = examples.picture(name)
    ends = set(range(picture.boxes)) - {arrow.tail for arrow in picture.arrows}
    assert [box.title for box in boxes_in(picture.whole) if box.number in ends] == ["Output"]
