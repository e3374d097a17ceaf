"""What training keeps in memory: pairing torch.compile's graphs, and the two saved queries."""

import tarfile

import pytest

import graphdb
from tests.paths import EXAMPLES, SHARED, needs_corpus

X, W, H = '"f32[4, 8]"', '"f32[8, 16]"', '"f32[4, 16]"'
DYNAMO = f"""def forward(self, L_x_: {X}, L_self_modules_fc_parameters_weight_: {W}):
    y: {H} = L_x_ @ L_self_modules_fc_parameters_weight_
    return (y,)
"""
OPS = f"""    # File: /app/net.py:7 in forward, code: h = x @ w
    mm: {H} = torch.ops.aten.mm.default(primals_1, primals_2)
    # File: /app/net.py:20 in forward, code: return h.sin().exp()
    sin: {H} = torch.ops.aten.sin.default(mm)
    exp: {H} = torch.ops.aten.exp.default(sin)
"""
JOINT = f"""def forward(self, primals_1: {X}, primals_2: {W}, tangents_1: {H}):
{OPS}    mul: {H} = torch.ops.aten.mul.Tensor(tangents_1, sin)
    return [exp, mul]
"""
FORWARD = f"""def forward(self, primals_1: {X}, primals_2: {W}):
{OPS}    t: "f32[16, 4]" = torch.ops.aten.t.default(mm)
    return (exp, primals_1, primals_2, mm, t, sin)
"""
SAVED = f'primals_1: {X}, primals_2: {W}, mm: {H}, t: "f32[16, 4]", sin: {H}'


def backward(saved=SAVED):
    return f"""def forward(self, {saved}, tangents_1: {H}):
    neg: {H} = torch.ops.aten.neg.default(tangents_1)
    mul: {H} = torch.ops.aten.mul.Tensor(neg, mm)
    return (None, mul)
"""


def logged(title, code, compile_id="0/0", rank=0):
    lines = [f" ===== {title} =====", " class GraphModule(torch.nn.Module):"]
    lines += [f"    {line}" for line in code.splitlines()]
    prefix = f"[rank{rank}]:I0102 03:04:05.000000 70 torch/x.py:10] [{compile_id}] [__aot_graphs] "
    return "".join(f"{prefix}{line}\n" for line in lines)


def split(saved=SAVED, **place):
    return logged("Forward graph 0", FORWARD, **place) + logged("Backward graph 0", backward(saved), **place)


def answer(path, query="kept-for-backward", **options):
    with graphdb.connect() as db:
        assert db.ingest(path).failures == []
        result = db.run(query, **options)
        return list(result), result.warnings


@pytest.fixture
def ask(tmp_path):
    def ask(log, *arguments, **options):
        (tmp_path / "log.txt").write_text(log)
        return answer(tmp_path / "log.txt", *arguments, **options)

    return ask


def test_a_forward_graph_keeps_what_its_backward_graph_takes_and_each_memory_once(ask):
    assert ask(logged("Joint graph 0", JOINT) + split()) == (
        [
            ("log#2", "mm", "MatMul", 256, 3, 1, None, "/app/net.py:7"),
            ("log#2", "sin", "Sin", 256, 2, None, None, "/app/net.py:20"),
        ],
        [],
    )


def test_the_graph_before_aotautograd_tells_inputs_from_weights_and_names_modules(ask):
    rows, _ = ask(logged("__compiled_fn_1", DYNAMO) + split())
    assert [(row[1], row[6]) for row in rows] == [("mm", "fc"), ("sin", None), ("primals_1", None)]


def test_a_graph_with_other_inputs_names_nothing(ask):
    rows, _ = ask(logged("__compiled_fn_1", DYNAMO.replace("[4, 8]", "[5, 8]")) + split())
    assert [(row[1], row[6]) for row in rows] == [("mm", None), ("sin", None)]


def test_the_forward_graph_of_a_log_answers_alone(ask):
    rows, warnings = ask(split(), models="log#1")
    assert ([row[1] for row in rows], warnings) == (["mm", "sin"], [])


def test_ranks_compiles_and_runs_of_one_log_pair_apart(ask):
    only_mm = f"mm: {H}"
    interleaved = [logged("Forward graph 0", FORWARD, rank=rank) for rank in (0, 1)]
    interleaved += [logged("Backward graph 0", backward(only_mm), rank=0)]
    interleaved += [logged("Backward graph 0", backward(), rank=1)]
    rows, warnings = ask("".join(interleaved) + split(compile_id="1/0") + split(only_mm))
    assert sorted(row[:2] for row in rows) == [
        ("log#1", "mm"),
        *(("log#2", "mm"), ("log#2", "sin")),
        *(("log#5", "mm"), ("log#5", "sin")),
        ("log#7", "mm"),
    ]
    assert warnings == []


@pytest.mark.parametrize(
    "other",
    [
        "",
        logged("Backward graph 0", backward(), compile_id="1/0"),
        logged("Backward graph 0", backward(f"mm: {H}, cos: {H}")),
    ],
    ids=["none", "of another compile", "with other inputs"],
)
def test_a_forward_graph_without_its_backward_graph_warns(ask, other):
    rows, [warning] = ask(logged("Forward graph 0", FORWARD) + other)
    assert rows == []
    assert warning.startswith("what is saved is unknown in a forward graph without its backward graph (log")


def test_graphs_that_a_backend_printed_pair_only_if_there_is_one_of_each(ask):
    assert [row[1] for row in ask(FORWARD + backward())[0]] == ["mm", "sin"]
    assert ask(FORWARD + FORWARD + backward() + backward())[0] == []


@pytest.mark.parametrize("query", ["kept-for-backward", "recompute-candidates"])
def test_a_joint_graph_warns(ask, query):
    rows, [warning] = ask(logged("Joint graph 0", JOINT), query)
    assert [row[1] for row in rows] == ["sin"]
    assert warning.startswith("the partitioner has not yet chosen what to save in a joint graph (log)")
    with pytest.raises(graphdb.IncompleteError):
        ask(logged("Joint graph 0", JOINT), query, strict=True)


def test_the_joint_graph_of_an_attempt_that_was_given_up_is_left_out(ask):
    rows, warnings = ask(logged("Joint graph 0", JOINT) + logged("Joint graph 1", JOINT) + split())
    assert ({row[0] for row in rows}, warnings) == ({"log#3"}, [])


@pytest.mark.parametrize("as_archive", [False, True])
def test_debug_folders_pair_by_run_and_number(tmp_path, as_archive):
    files = {
        "run_a/model__0_forward_1.0": FORWARD,
        "run_a/model__0_backward_4.3": backward(),
        "run_a/model__1_forward_2.1": FORWARD,
        "run_a/model__1_backward_3.2": backward(f"mm: {H}"),
        "run_b/model__0_forward_1.0": FORWARD,
    }
    path = tmp_path / "debug"
    for folder, code in files.items():
        (path / folder).mkdir(parents=True)
        (path / folder / "fx_graph_readable.py").write_text(code)
    if as_archive:
        with tarfile.open(tmp_path / "debug.tar.gz", "w:gz") as archive:
            archive.add(path, "debug")
        path = tmp_path / "debug.tar.gz"
    rows, [warning] = answer(path)
    assert [(row[0].removesuffix("/fx_graph_readable"), row[1]) for row in rows] == [
        ("model__1_forward_2.1", "mm"),
        ("run_a/model__0_forward_1.0", "mm"),
        ("run_a/model__0_forward_1.0", "sin"),
    ]
    assert "(run_b/model__0_forward_1.0/fx_graph_readable)" in warning


def test_recomputing_starts_from_what_else_is_kept(ask):
    rows, _ = ask(split(), "recompute-candidates")
    assert [row[1:8] for row in rows] == [
        ("sin", "Sin", 256, 1, 0, 256, 0.0),
        ("mm", "MatMul", 256, 1, 4 * 8 * 16, 256, 2.0),
    ]
    rows, _ = ask(split(f"sin: {H}").replace("mm, t, sin)", "sin)"), "recompute-candidates")
    assert [row[1:8] for row in rows] == [("sin", "Sin", 256, 2, 4 * 8 * 16, 512, 2.0)]


@pytest.mark.parametrize("op", ["mylib.wander.default", "aten.rand_like.default"])
def test_work_that_is_unknown_or_cannot_be_repeated_is_null_and_last(ask, op):
    rows, _ = ask(split().replace("aten.sin.default", op), "recompute-candidates")
    assert [(row[1], row[5]) for row in rows] == [("mm", 512), ("sin", None)]


def test_a_somas_dump_without_scopes_keeps_what_is_made_before_the_first_gradient():
    rows, _ = answer(next(EXAMPLES.glob("resnet-training-somas*")))
    assert (len(rows), sum(row[3] for row in rows)) == (45, 5_118_208)


@needs_corpus
@pytest.mark.parametrize(
    ("pattern", "tensors", "size"),
    [
        ("corpus-sizes/real/llama_train_debug.tar.xz", 38, 11_393_060),
        ("corpus-faults/*/saved_for_backward.log", 2, 131_072),
        ("corpus-sizes/profiles/inductor/torch_trace.log", 19, 3_169_668 + 49_216),  # and the two inputs
    ],
)
def test_what_pytorch_really_saved(pattern, tensors, size):
    rows, warnings = answer(next(SHARED.glob(pattern)))
    assert (len(rows), sum(row[3] for row in rows), warnings) == (tensors, size, [])
