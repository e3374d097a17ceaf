"""Inductor's generated code: in logs, at dynamic sizes, and broken."""

import pytest

import graphdb
from tests.paths import DUMPS, SHARED, needs_corpus

CODE = (DUMPS / "inductor-cuda.txt").read_text()
DYNAMIC = """def call(args):
    arg0_1, arg1_1 = args
    args.clear()
    s7 = arg0_1
    assert_size_stride(arg1_1, (s7, 8), (8, 1))
    buf0 = empty_strided_cpu((s7 // 2, 8), (8, 1), torch.float32)
    cpp_fused_0(arg1_1, buf0, s7)
    return (buf0, s7, )

def get_args():
    arg0_1 = 6
    arg1_1 = rand_strided((6, 8), (8, 1), device='cpu', dtype=torch.float32)
    return [arg0_1, arg1_1]
"""
GRAPH = 'def forward(self, x: "f32[4]"):\n    sin: "f32[4]" = x.sin()\n    return (sin,)\n'
PEAK = "MATCH (m:Model) RETURN m.peak_bytes"


@pytest.fixture
def db():
    with graphdb.connect() as db:
        yield db


@pytest.fixture
def ingest(db, tmp_path):
    def ingest(text, **options):
        (tmp_path / "log.txt").write_text(text)
        return db.ingest(tmp_path / "log.txt", **options).failures

    return ingest


def in_log(code):
    prefix = "[rank1]:V0102 03:04:05.000000 70 torch/_inductor/graph.py:10] [2/0] [__output_code] "
    return "".join(f"{prefix}{line}\n" for line in ["Output code: ", *code.splitlines()])


def in_trace(code):
    header = (
        '{"inductor_output_code": {}, "rank": 1, "frame_id": 2, "frame_compile_id": 0, "has_payload": "0"}'
    )
    payload = "".join(f"\t{line}\n" for line in code.splitlines())
    return f"V0102 03:04:05.000000 70 torch/_inductor/graph.py:10] {header}\n{payload}"


@pytest.mark.parametrize("logged", [in_log, in_trace])
def test_code_in_a_log_has_its_tags_and_does_not_shift_the_numbers_of_the_graphs(db, ingest, logged):
    assert ingest(GRAPH + logged(CODE) + GRAPH, strict=True) == []
    tags = {"stage": "inductor_output_code", "phase": "forward", "compile_id": "2/0", "rank": "1"}
    assert list(db.query("MATCH (m:Model) RETURN m.format, m.tags, m.peak_bytes ORDER BY m.name")) == [
        ("fx", {}, 16),
        ("fx", {}, 16),
        ("inductor", tags, 512),
    ]


def test_dynamic_sizes_are_unknown_until_they_are_bound(db, ingest):
    assert ingest(DYNAMIC, strict=True) == []
    sizes = db.query("MATCH (t:Tensor) RETURN t.attrs.dims, t.bytes ORDER BY t.name")
    assert list(sizes) == [(["s7", None], None), (["s7 // 2", None], None)]
    assert list(db.query(PEAK)) == [(None,)]
    assert list(db.query(PEAK, dims={"s7": 10})) == [(160,)]
    assert list(db.query(PEAK, shapes={"arg1_1": (20, 8)})) == [(320,)]


@pytest.mark.parametrize(
    "last", ["tl.dot(a", "buf2 = empty_str", "del async_compile", "return (buf3, primals_1", "(4, 3, 3"]
)
@pytest.mark.parametrize("follows", ["", "\n" + CODE], ids=["at the end", "before other code"])
def test_cut_code_is_refused_with_its_line(ingest, last, follows):
    kept = CODE[: CODE.index(last) + len(last)]
    [failure] = ingest(kept + follows)
    assert "cut short" in failure.cause
    assert failure.line - (kept.count("\n") + 1) in (0, 1)


@pytest.mark.parametrize(
    ("size", "cause"),
    [
        ("(" * 300 + "1" + ")" * 300, "nested too deeply"),
        ("1" + " + 1" * 20_000, "nested too deeply"),
        ("-" * 20_000 + "1", "nested too deeply"),
        ("9" * 5000, "more than 400 digits"),
        ("1, " * 400_000 + "1", "longer than 1,000,000 characters"),
    ],
    ids=["brackets", "sum", "signs", "number", "tuple"],
)
def test_an_absurd_statement_is_refused(ingest, size, cause):
    [failure] = ingest(DYNAMIC.replace("s7 // 2", size))
    assert (cause in failure.cause, failure.line) == (True, 6)


def test_the_code_is_not_run(ingest, tmp_path):
    assert ingest(DYNAMIC.replace("s7 = arg0_1", f"open({str(tmp_path / 'made')!r}, 'w')")) == []
    assert not (tmp_path / "made").exists()


def test_other_output_within_the_code_is_a_warning(db, ingest):
    assert ingest(CODE.replace("        del buf2\n", "Epoch 1: loss 0.25 (\n        del buf2\n")) == []
    assert list(db.sql("SELECT code, peak_bytes FROM note, model")) == [("unread-line", 512)]


@needs_corpus
@pytest.mark.parametrize(("name", "peak"), [("forward", 3_369_360), ("backward", 3_434_288 - 4)])
def test_the_peak_is_what_was_allocated(db, name, peak):
    """The backward pass does not see the four bytes of the loss."""
    db.ingest(SHARED / f"corpus-sizes/profiles/inductor/{name}.output_code.py", strict=True)
    assert list(db.query(PEAK, strict=True)) == [(peak,)]
