import copy
import io
import json
import re
import zipfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb import DumpError
from graphdb.ingest.readers.fx import pt2
from graphdb.ingest.readers.fx.pt2.metadata import ModuleStacks
from graphdb.ingest.readers.fx.pt2.schema import number, operand
from graphdb.ingest.sizes.expressions import evaluate
from graphdb.ir import Binding
from tests.loading import assert_loads_or_is_refused, damaged, members, model_rows, models
from tests.paths import DUMPS
from tests.readers.torch_graphs import SEEDED

ARCHIVE = (DUMPS / "mixed-export.pt2").read_bytes()
PRINTED = (DUMPS / "mixed-export.txt").read_text()
PROGRAM, CONFIG = "model/models/model.json", "model/data/weights/model_weights_config.json"
with zipfile.ZipFile(io.BytesIO(ARCHIVE)) as archive:
    FILES = {name: archive.read(name) for name in archive.namelist()}
SIZES = Binding({}, {"x": (5, 4), "extra_0": (3, 4)})


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return buffer.getvalue()


def tables(data, binding=SIZES):
    [model] = models(data, binding=binding)
    return model_rows(model)


def test_an_archive_gives_the_rows_of_its_printed_form():
    def told_by_both(rows):
        tensors = ("name", "dtype", "shape", "role", "first_step", "last_use", "lifetime")
        return (
            [(node["name"], node["op"], node["kind"], node["macs"]) for node in rows["node"] if node["step"]],
            Counter(tuple(tensor[column] for column in tensors) for tensor in rows["tensor"]),
            {tensor["name"] for tensor in rows["tensor"] if tensor["alias_of"] is not None},
            [rows["model"][0][total] for total in ("parameters", "macs", "peak_bytes", "steps")],
        )

    assert told_by_both(tables(ARCHIVE)) == told_by_both(tables(PRINTED))
    assert told_by_both(tables(ARCHIVE))[-1][:2] == [40, 2 * 5 * 4 * 4]


def test_each_op_has_its_module_and_the_users_line():
    [model] = models(ARCHIVE)
    ops = [(node.name, node.scope, node.source) for node in model.graph.nodes if node.scope]
    assert ops == [
        ("linear", (("layers", None), ("0", "Linear")), "models.py:43"),
        ("relu", (("layers", None), ("1", "ReLU")), "models.py:43"),
        ("linear_1", (("layers", None), ("2", "Linear")), "models.py:43"),
    ]
    assert (model.producer, model.notes) == ("pytorch 2.13.0+cpu", [])


def test_only_json_is_read():
    opened = []
    pt2.read_programs(FILES.keys(), lambda name: opened.append(name) or FILES[name])
    assert sorted(opened) == sorted(name for name in FILES if name.endswith(".json"))


def test_weights_that_the_archive_keeps_apart_are_not_tied():
    config = json.loads(FILES[CONFIG])
    config["config"]["layers.0.weight"]["path_name"] = "weight_9"
    assert tables(zipped(FILES | {CONFIG: config}))["model"][0]["parameters"] == 56


def test_fake_weights_all_lie_in_one_file_and_are_not_one_tensor():
    config, program = json.loads(FILES[CONFIG]), json.loads(FILES[PROGRAM])
    for stored in config["config"].values():
        stored["path_name"] = "weight_0"
    _, weight, bias = program["graph_module"]["graph"]["nodes"][0]["inputs"]
    weight["arg"]["as_tensor"]["name"], bias["arg"]["as_tensor"]["name"] = (
        "p_layers_0_weight",
        "p_layers_0_bias",
    )
    assert tables(zipped(FILES | {CONFIG: config, PROGRAM: program}))["model"][0]["parameters"] == 60


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"x": (4, 4)}, "(axis 0 of x): that breaks the guard (L['x'].size()[0] % 3) != 1"),
        ({"extra_0": (101, 4)}, "(axis 0 of extra_0): that breaks the range constraint"),
    ],
)
def test_a_binding_must_keep_the_guards(shapes, cause):
    with pytest.raises(DumpError, match=re.escape(cause)):
        tables(ARCHIVE, Binding({}, shapes))


def as_old(part):
    """As PyTorch 2.1 to 2.5 write it: unions list their other members, and arguments have no kind."""
    if isinstance(part, list):
        return [as_old(item) for item in part]
    if not isinstance(part, dict):
        return part
    others = {"as_other": None} if any(key.startswith("as_") for key in part) else {}
    return others | {key: as_old(item) for key, item in part.items() if key != "kind"}


def test_the_layout_of_early_releases():
    old = zipped({"serialized_exported_program.json": as_old(json.loads(FILES[PROGRAM])), "version": b"7.3"})
    assert tables(old)["flow"] == tables(ARCHIVE)["flow"]
    assert tables(old)["model"][0]["parameters"] == 40


def test_each_program_of_an_archive_is_a_model():
    found = models(zipped(FILES | {"model/models/decoder.json": FILES[PROGRAM]}))
    assert [model.tags for model in found] == [{"program": "decoder"}, {"program": "model"}]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"m/archive_format": b"pt2", "m/data/aotinductor/model/a.so": b""},
            "holds compiled code and no graph",
        ),
        ({"m/archive_format": b"pt2"}, "holds no exported program"),
        (FILES | {PROGRAM: FILES[PROGRAM][:999]}, "model.json is damaged: it is no JSON"),
        (FILES | {PROGRAM: b"[" * 100_000}, "model.json is damaged: it is no JSON"),
        (FILES | {PROGRAM: {}}, "'graph_module' is missing"),
        (FILES | {PROGRAM: {"schema_version": {"major": 9}}}, "has schema version 9"),
    ],
)
def test_refusals(files, cause):
    [member] = members(zipped(files))
    assert cause in member.error.cause


S0 = "Symbol('s0', positive=True, integer=True)"


@pytest.mark.parametrize(
    ("srepr", "printed", "at_seven"),
    [
        (f"Add(Mul(Integer(2), {S0}), Integer(-1))", "2*s0 - 1", 13),
        (f"Add(Integer(9), FloorDiv(Mul(Integer(-1), {S0}), Integer(2)))", "9 + ((-1*s0)//2)", 5),
        (f"Add(Integer(9), Mul(Integer(-1), FloorDiv({S0}, Integer(2))))", "9 - (s0//2)", 6),
        (f"Mul(Integer(3), Pow(Add({S0}, Integer(1)), Integer(2)))", "3*((s0 + 1)**2)", 192),
        (f"TruncToInt(Mul(Float('1.5', precision=53), ToFloat({S0})))", "TruncToInt(1.5*ToFloat(s0))", 10),
        ("s0 // 2", "s0 // 2", 3),
        ("exit(1)", "exit(1)", None),
    ],
)
def test_sympy_is_parsed(srepr, printed, at_seven):
    assert number({"as_expr": {"expr_str": srepr}}) == printed
    assert evaluate(printed, {"s0": 7}) == at_seven


@pytest.mark.parametrize(
    ("argument", "printed"),
    [
        ({"as_optional_tensors": [{"as_none": True}, {"as_tensor": {"name": "i"}}]}, "[None, i]"),
        ({"as_sym_ints": [{"as_name": "n"}, {"as_int": -1}]}, "[n, -1]"),
        ({"$type": "as_ints", "$value": [1, 2]}, "[1, 2]"),
        ({"as_float": "-Infinity"}, "-inf"),
        ({"as_memory_format": 2}, "torch.channels_last"),
        ({"as_device": {"type": "cuda", "index": 1}}, "'cuda:1'"),
    ],
)
def test_operands(argument, printed):
    assert operand(argument) == printed


def test_the_module_stack_of_the_first_release():
    stacks = ModuleStacks()
    stack = (
        "L__self___a_0:(L['self'].a[0],nn.Sequential);"
        "L__self___a_0_1:(getattr(L['self'].a[0], '1'),nn.Conv2d)"
    )
    assert stacks.innermost(stack) == "a.0.1"
    assert stacks.modules["a.0.1"].class_name == "Conv2d"
    assert stacks.stored_name("L__self___a_0_1.weight") == "a.0.1.weight"


def places(part):
    """Every dict or list in a JSON value, with each of its keys."""
    if isinstance(part, dict | list):
        for key in list(part) if isinstance(part, dict) else range(len(part)):
            yield part, key
            yield from places(part[key])


ODD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1e400,
    "",
    "x",
    "\ud800",
    "a b",
    "output",
    "[",
    [],
    [[]],
    {},
    {"name": "x"},
]


@settings(SEEDED, max_examples=300)
@given(st.data())
def test_a_damaged_program_loads_or_is_refused(data):
    saved = {name: json.loads(FILES[name]) for name in (PROGRAM, CONFIG)}
    found = [place for part in saved.values() for place in places(part)]
    parent, key = found[data.draw(st.integers(0, len(found) - 1))]
    other, other_key = found[data.draw(st.integers(0, len(found) - 1))]
    parent[key] = copy.deepcopy(data.draw(st.sampled_from([*ODD_VALUES, other[other_key]])))
    for member in members(zipped(FILES | saved), binding=SIZES):
        for model in member.models:
            json.dumps(model_rows(model), ensure_ascii=False, allow_nan=False).encode()


@settings(SEEDED, max_examples=100)
@given(damaged(ARCHIVE))
def test_a_damaged_archive_loads_or_is_refused(data):
    assert_loads_or_is_refused(data)
