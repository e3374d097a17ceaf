import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest

import graphdb
from graphdb.report.draw.elements import Arrow
from graphdb.report.draw.geometry import Rectangle
from graphdb.report.draw.shapes import brief_labels
from tests.paths import SHARED, needs_corpus
from tests.report.dumps import chain, save_onnx


class Page:
    """What an SVG shows, and where."""

    def __init__(self, picture):
        self.picture, self.svg = picture, ElementTree.fromstring(picture.svg())
        self.pixels = [float(self.svg.get(side).removesuffix("pt")) * 96 / 72 for side in ("width", "height")]
        self.groups = {group.get("id"): group for group in self.svg.iterfind(".//{*}g")}
        self.boxes = [self.outline(f"box{number}") for number in range(picture.boxes)]

    def points(self, name, tags=("path", "polygon")):
        shapes = [shape for tag in tags for shape in self.groups[name].iterfind(f"{{*}}{tag}")]
        text = " ".join(shape.get("d") or shape.get("points") for shape in shapes)
        return [(float(x), float(y)) for x, y in re.findall(r"(-?[\d.]+),(-?[\d.]+)", text)]

    def outline(self, name):
        xs, ys = zip(*self.points(name), strict=True)
        return Rectangle(min(xs), min(ys), max(xs), max(ys))

    def labels(self):
        for number in range(len(self.picture.arrows)):
            for text in self.groups[f"arrow{number}"].iterfind("{*}text"):
                if letters := len(text.text.strip()):
                    x, y = float(text.get("x")), float(text.get("y"))
                    yield Rectangle(x + 2, y - 6, x + 3.5 * letters, y)

    def check(self):
        """Nothing hides a box or a label, arrows join their boxes, and frames hold theirs and no others."""
        assert not any(one.overlaps(other) for one, other in combinations([*self.boxes, *self.labels()], 2))
        for number, arrow in enumerate(self.picture.arrows):
            start, tip = self.points(f"arrow{number}")[0], self.points(f"arrow{number}", ["polygon"])[1]
            for (x, y), box in ((start, arrow.tail), (tip, arrow.head)):
                assert Rectangle(x - 3, y - 3, x + 3, y + 3).overlaps(self.boxes[box])
        for frame in self.picture.whole.frames:
            self.check_frame(frame)

    def check_frame(self, frame):
        own = {box.number for box in frame.boxes}.union(*map(self.check_frame, frame.frames))
        outline = self.outline(f"frame{frame.number}")
        assert {number for number, box in enumerate(self.boxes) if box.overlaps(outline)} == own
        return own


def assert_fits_a_slide(picture):
    page = Page(picture)
    width, height = page.pixels
    assert height <= 1080
    assert height < width <= 1920
    page.check()


@pytest.mark.parametrize(
    "model", ["transformer-dynamic", "unet-torchscript", "unet-tensorrt", "alexnet-training-fx"]
)
def test_examples_fit_a_slide(examples, model):
    assert_fits_a_slide(examples.picture(model))


@needs_corpus
@pytest.mark.parametrize(
    "file",
    [
        "real/smol_export_dyn.txt",
        "real/smol4_genai_int4.onnx",
        "minilm.real.onnx",
        "llama_kv.dynamo.onnx",
        "t5.legacy.onnx",
        "vit.dynamo.onnx",
    ],
)
def test_real_transformers_fit_a_slide(empty, file):
    assert_fits_a_slide(empty.picture(SHARED / "corpus-sizes" / file))


def test_a_short_picture_stays_in_one_column(empty, tmp_path):
    page = Page(empty.picture(save_onnx(tmp_path / "m.onnx", chain(["Relu"] * 8))))
    assert len({round(box.middle.real) for box in page.boxes}) == 1


def test_short_matches_are_not_cut(examples):
    picture = examples.picture("unet-onnx", match="MATCH (:ConvTranspose)-->(:Concat)")
    boxes = Page(picture).boxes
    assert all(boxes[arrow.tail].top < boxes[arrow.head].bottom for arrow in picture.arrows)


def labels_of(*labels):
    return brief_labels([Arrow(box, box + 1, label, False, []) for box, label in enumerate(labels)])


def test_long_symbols_are_letters_with_a_legend():
    assert labels_of("[batch, sequence, 8]", "2 tensors") == (["[batch, sequence, 8]", "2 tensors"], "")
    assert labels_of("[batch_size, S, sequence_length]", "[floor(stride/2), s0]", "2 tensors") == (
        ["[B, S, S2]", "[floor(S3/2), s0]", "2 tensors"],
        "B = batch_size,  S2 = sequence_length,  S3 = stride",
    )


def test_the_legend_is_in_the_picture(empty, tmp_path):
    model = save_onnx(tmp_path / "m.onnx", chain(["Relu"]), shape=("batch_size", "sequence_length"))
    picture = empty.picture(model)
    texts = {text.text.strip() for text in ElementTree.fromstring(picture.svg()).iterfind(".//{*}text")}
    assert {"[B, S]", "B = batch_size, S = sequence_length"} <= {" ".join(text.split()) for text in texts}
    assert picture.arrows[0].label == "[batch_size, sequence_length]"


@pytest.fixture
def laborious(tmp_path):
    """A dump that takes Graphviz many seconds."""
    chance = random.Random(0)
    links = (f"a{n}_{i} -> a{n + 1}_{chance.randrange(140)}" for n in range(7) for i in [*range(140)] * 2)
    (tmp_path / "m.dot").write_text("digraph {\n" + "\n".join(links) + "\n}")
    return tmp_path / "m.dot"


def children_of(pid):
    return {
        int(child)
        for task in Path(f"/proc/{pid}/task").glob("*/children")
        for child in task.read_text().split()
    }


def is_laying_out(pid):
    try:
        return "pygraphviz" in Path(f"/proc/{pid}/maps").read_text()
    except (FileNotFoundError, ProcessLookupError):  # it has ended
        return False


needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


@needs_proc
@pytest.mark.parametrize("send", ["killpg", "kill"], ids=["from a terminal", "from a notebook"])
def test_ctrl_c_ends_a_layout(laborious, tmp_path, send):
    command = [sys.executable, "-m", "graphdb", "draw", laborious, "--depth", "1", "--to", "m.svg"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        while not (layouts := list(filter(is_laying_out, children_of(process.pid)))):
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(0.3)
        getattr(os, send)(process.pid, signal.SIGINT)
        _, complaints = process.communicate(timeout=5)
    assert process.returncode == 130
    assert "Traceback" not in complaints
    assert not Path(f"/proc/{layouts[0]}").exists()
    assert list(tmp_path.iterdir()) == [laborious]


@needs_proc
def test_a_layout_ends_at_its_limit_or_when_it_is_stopped(empty, laborious):
    picture, stop = empty.picture(laborious, depth=1), threading.Event()
    before = children_of(os.getpid())
    with pytest.raises(graphdb.Error, match=r"took over 0\.3 s"):
        picture.svg(timeout=0.3)
    threading.Timer(0.3, stop.set).start()
    with pytest.raises(graphdb.Error, match="was stopped"):
        picture.svg(stop=stop)
    assert children_of(os.getpid()) <= before
