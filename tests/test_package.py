"""The wheel, and the names that programs may rely on."""

import inspect
import re
import subprocess
import sys
import zipfile
from collections import defaultdict
from enum import Enum

import pytest
import typer

import graphdb
from graphdb import plugin
from graphdb.cli.app import make_app
from graphdb.query.saved import find_query, library_names
from tests import commands
from tests.paths import EXAMPLES, ROOT


def test_a_wheel_built_from_the_sdist_does_the_main_job(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    [wheel] = tmp_path.glob("nn_graphdb-*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    outside = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path / "site")}}
    where = subprocess.check_output(
        [sys.executable, "-c", "import graphdb; print(graphdb.__file__)"], text=True, **outside
    )
    assert where.startswith(str(tmp_path))
    assert commands.graphdb("ingest", EXAMPLES / "unet-export.txt", **outside).returncode == 0
    assert "conv2d_1" in commands.graphdb("run", "long-lived-convs", **outside).stdout


def test_the_public_surface_changes_only_on_purpose():
    """What is listed in public_surface.txt has been promised: add lines to it, and never change one.

    A later line for the same function or command lists what it has gained: an argument, or a default.
    """
    lines = (ROOT / "tests" / "public_surface.txt").read_text().splitlines()
    assert promises(public_surface()) == promises(lines)


def promises(lines):
    """For each name, what it takes by position, in order, and the set of what it takes by name."""
    found = defaultdict(lambda: ([], set()))
    for line in lines:
        if line.startswith("graphdb "):
            words = line.split()
            length = 3 if words[1] == "run" and words[2] in library_names() else 2
            name, by_position = " ".join(words[:length]), [w for w in words[length:] if not w.startswith("-")]
            by_name = [word for word in words[length:] if word.startswith("-")]
        else:
            name, _, parameters = line.removesuffix(")").partition("(")
            by_position, by_name = (
                re.findall(r"[^, ][^,]*", part) for part in parameters.partition("*")[::2]
            )
        positions, names = found[name]
        for parameter in by_position:
            required = parameter.partition("=")[0]
            if required != parameter and required in positions:
                positions[positions.index(required)] = parameter
            else:
                positions.append(parameter)
        names.update(by_name)
    return dict(found)


def public_surface():
    for name in graphdb.__all__:
        yield from python_surface(name, getattr(graphdb, name))
    for name in plugin.__all__:
        lines = python_surface(f"plugin.{name}", getattr(plugin, name))
        yield from filter(is_on_the_plugin_page, lines)
    yield from command_surface()


def is_on_the_plugin_page(line):
    """The neutral graph has further fields, which only graphdb's own readers may rely on."""
    _, name, *member = line.partition("(")[0].split(".")
    page = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    rows = "".join(re.findall(rf"^\| `{name}\b.*", page, re.MULTILINE))
    return bool(re.search(rf"\b{member[0]}\b", " ".join(re.findall(r"`(.*?)`", rows)))) if member else True


def python_surface(name, member):
    if not inspect.isclass(member):
        yield name + parameters_of(member)
        return
    yield name
    yield from (f"{name}.{field}" for field in inspect.get_annotations(member))
    if issubclass(member, Enum):
        yield from (f"{name}.{choice.name}" for choice in member)
    for key, value in vars(member).items():
        if isinstance(value, property) and name.startswith("plugin."):
            yield f"{name}.{key}"
        if inspect.isfunction(value) and not key.startswith("_"):
            yield f"{name}.{key}{parameters_of(value)}"


def parameters_of(function):
    """A default that is an object of ours is left out."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    bare = [
        p.replace(annotation=p.empty, default=... if "graphdb" in type(p.default).__module__ else p.default)
        for p in parameters
    ]
    return str(inspect.Signature(bare))


def command_surface():
    for name, command in typer.main.get_command(make_app()).commands.items():
        yield " ".join(
            ["graphdb", name, *(option for parameter in command.params for option in parameter.opts)]
        )
    yield from (
        f"graphdb run {name} {' '.join(find_query(name).meanings)}".strip() for name in library_names()
    )


def test_no_call_changes_its_callers_interpreter(tmp_path):
    program = f"""
import gc, sys, graphdb
def state():
    hooks = [hook for hook in sys.meta_path if "graphdb" in type(hook).__module__]
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), hooks, sys.getrecursionlimit()
before, during = state(), set()
for name in ("disable", "freeze", "set_threshold"):
    setattr(gc, name, lambda *_: during.add(sys._getframe(1).f_globals["__name__"]))
with graphdb.connect() as db:
    db.ingest({str(EXAMPLES)!r}, jobs=1)
    assert db.diff("unet-onnx", "unet-openvino") and db.run("long-lived-convs")
import pandas
assert state() == before and not [name for name in during if name.startswith("graphdb")], during
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)


def test_an_empty_list_of_models_is_not_all_of_them(examples):
    with pytest.raises(graphdb.Error, match="list of models is empty"):
        examples.query("MATCH (n) RETURN count(*)", models=[])


def test_a_result_is_true_if_it_has_rows(examples):
    assert examples.query("MATCH (n:Conv) RETURN n.name")
    assert not examples.query("MATCH (n:Loop) RETURN n.name")


def test_memory_names_a_temporary_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with graphdb.connect(":memory:") as db:
        assert db.ingest(EXAMPLES / "unet-export.txt").added == ["unet-export"]
    assert list(tmp_path.iterdir()) == []
