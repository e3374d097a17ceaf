"""HLO beyond its cases: dump folders, agreement with XLA and between forms, limits, and damaged text."""

import gzip
import json
import re
import tarfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphdb
from graphdb.analysis.vocabulary import Vocabulary, built_in
from graphdb.errors import DumpError
from tests.loading import assert_loads_or_is_refused, damaged, members, models, rows
from tests.paths import DUMPS, ROOT, SHARED, needs_corpus

# One training step of a small recurrent net, with donated weights, as JAX 0.10.2 writes it.
COMPILED = (DUMPS / "rnn-step-hlo.txt").read_text()
TABLE = (DUMPS / "rnn-step-hlo-buffer-assignment.txt").read_text()
FORMS = ["rnn-step-hlo.txt", "rnn-step-lowered.hlo", "rnn-step-stablehlo.mlir", "rnn-step-generic.mlir"]
MEMORY_ANALYSIS = (
    1796,
    672,
    368,
    352,
)  # temp, argument, output and alias, as the compiled function told them
FIGURES = "m.attrs.arena_bytes, m.attrs.argument_bytes, m.attrs.output_bytes, m.attrs.donated_bytes"
STEM = "module_0004.jit_step"
XLA_CORPUS = SHARED / "corpus-xla"


def test_every_opcode_has_a_kind():
    opcodes = Path(__file__).with_name("hlo_opcodes.txt").read_text().partition("\n")[2].split()
    look_up = Vocabulary(built_in("xla")).finder(None)
    assert len(opcodes) > 130
    assert [opcode for opcode in opcodes if look_up(opcode, None).kind == "Other"] == []


@pytest.mark.parametrize("name", FORMS)
def test_all_forms_of_one_program_agree(name):
    [every_turn] = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "xla.md").read_text("utf-8"), re.DOTALL)
    with graphdb.connect() as db:
        assert db.ingest(DUMPS / name, strict=True).failures == []
        assert list(db.query("MATCH (m:Model) RETURN m.parameters, m.macs")) == [(88, 528)]
        assert sorted(db.query("MATCH (n:MatMul) RETURN n.scope, n.phase, sum(n.macs)")) == [
            ("head", "backward", 2 * 48),
            ("head", "forward", 48),
            ("rnn", "backward", 2 * 128),
            ("rnn", "forward", 128),
        ]
        assert list(db.query("MATCH (n:Loop) RETURN n.attrs.trip_count")) == [(5,), (5,)]
        assert list(db.query("MATCH (t:Tensor) WHERE t.attrs.donated RETURN sum(t.bytes)")) == [(352,)]
        assert [macs for _, macs in db.sql(every_turn)] == [3 * 48 + 5 * 3 * 128]


@pytest.fixture
def folder(tmp_path):
    lowered = (DUMPS / "rnn-step-lowered.hlo").read_text()
    files = {
        f"{STEM}.before_optimizations.txt": lowered,
        f"{STEM}.0007.simplification.after_algsimp.before_simplify-sorts.txt": lowered,
        f"{STEM}.sm_9.0_gpu_after_optimizations.txt": COMPILED,
        f"{STEM}.sm_9.0_gpu_after_optimizations-buffer-assignment.txt": TABLE,
        f"{STEM}.ir-with-opt.ll": "; ModuleID = 'jit_step'\n",
    }
    (tmp_path / "dump").mkdir()
    for name, text in files.items():
        (tmp_path / "dump" / name).write_text(text)
    return tmp_path / "dump"


@pytest.mark.parametrize("saved_as", ["folder", "gzipped files", "tar"])
def test_a_dump_folder_gives_tagged_modules_with_xlas_figures(folder, saved_as):
    path = folder
    if saved_as == "gzipped files":
        for file in list(folder.iterdir()):
            file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()
    elif saved_as == "tar":
        path = folder.with_suffix(".tar.gz")
        with tarfile.open(path, "w:gz") as archive:
            archive.add(folder, "dump")
    with graphdb.connect() as db:
        assert db.ingest(path, strict=True).failures == []
        tags = "m.tags.module, m.tags.module_id, m.tags.stage, m.tags.pass, m.tags.pass_number"
        assert set(db.query(f"MATCH (m:Model) RETURN {tags}, {FIGURES}")) == {
            ("jit_step", "0004", "before_optimizations", None, None, None, None, None, None),
            ("jit_step", "0004", None, "algsimp", "0007", None, None, None, None),
            ("jit_step", "0004", "after_optimizations", None, None, *MEMORY_ANALYSIS),
        }


def test_a_table_belongs_to_the_module_above_it():
    without, with_table = models(COMPILED + COMPILED + TABLE)
    assert "arena_bytes" not in without.attrs
    assert with_table.attrs["arena_bytes"] == MEMORY_ANALYSIS[0]


def test_other_memories_are_not_part_of_the_arena():
    number = TABLE.count("\nallocation ")
    [model] = models(f"{COMPILED}{TABLE}allocation {number}: size 4096, color 1, preallocated-temp:\n")
    assert model.attrs["arena_bytes"] == MEMORY_ANALYSIS[0]
    assert model.attrs["allocated_bytes"] > 4096


@pytest.mark.parametrize(
    "table", [TABLE[: TABLE.index("preallocated-temp")], TABLE.replace("fusion", "other")]
)
def test_a_cut_or_foreign_table_gives_a_warning_and_no_figures(table):
    [model] = models(COMPILED + table)
    assert [note.code for note in model.notes] == ["unread-buffers"]
    assert "arena_bytes" not in model.attrs


def misplaced_aliases(module, table):
    """The aliases that XLA's table has elsewhere than their owners, and how many it lists."""
    [found] = rows(module + table)
    places = [json.loads(tensor["attrs"] or "{}").get("raw", {}) for tensor in found["tensor"]]
    places = [(place.get("allocation"), place.get("offset")) if place else None for place in places]
    pairs = [(t["tensor_id"], t["alias_of"]) for t in found["tensor"] if t["alias_of"] is not None]
    pairs = [(alias, owner) for alias, owner in pairs if places[alias] and places[owner]]
    return [pair for pair in pairs if places[pair[0]] != places[pair[1]]], len(pairs)


def test_each_alias_lies_where_xla_put_its_owner():
    misplaced, listed = misplaced_aliases(COMPILED, TABLE)
    assert (misplaced, listed > 5) == ([], True)


@needs_corpus
def test_so_does_each_alias_of_the_corpus():
    tables = sorted(XLA_CORPUS.rglob("*-buffer-assignment.txt"))
    assert len(tables) > 10
    for table in tables:
        module = table.with_name(table.name.replace("-buffer-assignment", ""))
        assert misplaced_aliases(module.read_text(), table.read_text())[0] == [], table


@needs_corpus
def test_the_ops_of_real_dumps_have_a_kind():
    with graphdb.connect() as db:
        assert (
            db.ingest(
                [XLA_CORPUS / "public", XLA_CORPUS / "generated" / "dump" / "mixed"], strict=True
            ).failures
            == []
        )
        [(known, ops)] = db.query("MATCH (n:Op) RETURN count(nullIf(n.kind, 'Other')), count(*)")
    assert known / ops >= 0.99


@pytest.mark.parametrize(
    ("name", "stored_as"),
    [
        ("params['fc']['kernel']", "fc.kernel"),
        ("variables['params']['fc']['kernel']", "fc.kernel"),
        ("state.params['params']['fc']['kernel'].value", "fc.kernel.value"),
        ("weights[0][1]", "0.1"),
        ("state_params__Dense_0____kernel__", "Dense_0.kernel"),
        ("params_0__1_", "0.1"),
        ("opt_state[0].mu['params']['fc']['kernel']", None),
        ("opt_state_0__mu__params____fc____kernel__", None),
        ("ema_params['fc']['kernel']", None),
        ("params['batch_stats']['mean']", None),
        ("batch['weights']", None),
        ("layer1_weights", None),
        ("Arg_0", None),
    ],
)
def test_a_weight_is_told_by_the_name_of_its_argument(name, stored_as):
    parameter = f'p = f32[2] parameter(0), metadata={{op_name="{name}"}}'
    if name.isidentifier():
        parameter = f"{name}.1 = f32[2] parameter(0)"
    [model] = models(f"HloModule m\nENTRY e {{\n{parameter}\n}}")
    assert model.graph.nodes[0].outputs[0].stored_as == stored_as
    assert model.weights_among_inputs == (stored_as is None)


def test_a_users_vocabulary_can_name_a_kernel(tmp_path):
    (tmp_path / "ops.toml").write_text('[kinds]\nGelu = "my_gelu"')
    call = 'b = f32[2] custom-call(a), custom_call_target="my_gelu"'
    (tmp_path / "m.hlo").write_text(f"HloModule m\nENTRY e {{\na = f32[2] parameter(0)\n{call}\n}}")
    with graphdb.connect() as db:
        db.ingest(tmp_path / "m.hlo", vocabulary=tmp_path / "ops.toml")
        assert list(db.query("MATCH (n:Op) RETURN n.kind, n.macs")) == [("Gelu", 0)]


def nested_calls(depth, calls):
    lines = ["HloModule deep", "f0 { a = f32[] parameter(0) }"]
    for level in range(depth):
        body = " ".join(f"c{call} = f32[] call(a), to_apply=f{level}" for call in range(calls))
        lines.append(f"f{level + 1} {{ a = f32[] parameter(0) {body} }}")
    return "\n".join([*lines[:-1], f"ENTRY {lines[-1]}"])


def test_limits():
    assert rows(nested_calls(100, calls=1))
    with pytest.raises(DumpError, match="nested more than 100 deep"):
        models(nested_calls(2000, calls=1))
    each_level = " ".join(f"c{level} = f32[] call(a), to_apply=f{level}" for level in range(2000))
    with pytest.raises(DumpError, match="nested more than 100 deep"):
        models(
            nested_calls(2000, calls=1).replace("ENTRY ", "")
            + f"\nENTRY e {{ a = f32[] iota() {each_level} }}"
        )
    with pytest.raises(DumpError, match="more than 2,000,000 ops, operands and results"):
        models(nested_calls(60, calls=2))
    with pytest.raises(DumpError, match="nest more than 32 deep"):
        models(f"HloModule m\nENTRY e {{\na = {'(' * 5000}{')' * 5000} parameter(0)\n}}")


@pytest.mark.parametrize(
    "text",
    [
        "An HloModule is a list of computations.\nOne is the ENTRY computation (or main).",
        "HloModule module(name, config);\nif (ok) {\n  x = 1;\n}",
        repr(COMPILED),
        TABLE,
        "// CHECK-LABEL: HloModule m, is_scheduled=true\n// CHECK: ENTRY %main () -> f32[] {\n",
    ],
    ids=["prose", "code", "a string's repr", "a table", "a comment"],
)
def test_other_texts_are_no_dumps(text):
    assert models(text) == []


@pytest.mark.parametrize(
    "head",
    [
        "HloModule jit_f, entry_computation_layout={()->f32[]}",
        "module @jit_f attributes {mhlo.num_replicas = 1 : i32} {",
        "func.func public @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {",
    ],
)
def test_a_log_that_only_quotes_a_head_keeps_its_other_dumps(head):
    found = models(f"{head}\n...\ndigraph {{\n a -> b\n}}\n{head}\n...\n")
    assert [model.format for model in found] == ["dot"]


@pytest.mark.parametrize("prefix", ["", "> ", "I1225 13:14:08.123456   77 dump.cc:42] "])
def test_a_log_around_a_module_changes_nothing(prefix):
    quoted = "".join(prefix + line for line in COMPILED.splitlines(keepends=True))
    assert rows(f"Compiling...\n{quoted}loss = 0.5 }}\n", lambda line: line - 1) == rows(COMPILED)


@given(st.integers(COMPILED.index("\n"), COMPILED.rindex("}")))
@settings(max_examples=60, deadline=None)
def test_a_cut_anywhere_is_refused_with_its_line(end):
    [member] = members(COMPILED[:end])
    assert "cut short" in member.error.cause
    assert member.error.line == COMPILED[:end].rstrip().count("\n") + 1


@given(damaged((COMPILED + TABLE).encode()))
@settings(max_examples=60, deadline=None)
def test_a_damaged_module_loads_or_is_refused(data):
    assert_loads_or_is_refused(data)
