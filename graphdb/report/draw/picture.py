"""A picture as boxes, arrows and frames, before it is written in any one language."""

from dataclasses import dataclass, field
from threading import Event
from typing import Literal, NamedTuple

TIME_LIMIT = 30.0  # seconds for a layout

Look = Literal["op", "folded", "outside"]

INK, FAINT_INK, FRAME, FRAME_FILL, HIGHLIGHT = "#222222", "#666666", "#b8b8b8", "#fafafa", "#d62728"
FOLDED_FILL, PLAIN_FILL = "#e4e9f2", "#ececec"

_FAMILIES_OF_FILL = {
    "#a9cbee": "Convolution",
    "#c6b9ea": "Product Recurrent",
    "#fbd5a5": "Activation",
    "#b7e1cd": "Norm",
    "#c9e5a4": "Pool Reduction Resampling",
    "#fff2b3": "Elementwise Numerics",
    "#e3d5c5": "Layout Indexing",
    "#f6bfdc": "Quantization Conversion",
    "#f4b8ae": "Gradient Training",
    "#aee3e8": "Control Collective State",
    "#ffffff": "Boundary Stored",
}
FILL_OF_FAMILY = {family: fill for fill, families in _FAMILIES_OF_FILL.items() for family in families.split()}


class Box(NamedTuple):
    number: int
    title: str
    lines: list[str]
    fill: str
    look: Look
    highlighted: bool
    node_ids: list[int]  # those that it shows, and then their twins in other copies
    key: str | None = None  # opens it, if it is folded


class Arrow(NamedTuple):
    """From the box numbered `tail` to the box numbered `head`."""

    tail: int
    head: int
    label: str
    highlighted: bool
    tensor_ids: list[int]


@dataclass
class Frame:
    """An open module, nested graph or run. The outermost frame is the picture itself, and is not drawn."""

    number: int
    title: str
    boxes: list[Box] = field(default_factory=list)
    frames: "list[Frame]" = field(default_factory=list)
    key: str | None = None  # closes it
    copies: int = 1  # how many blocks it stands for
    unroll_key: str | None = None  # opens it into each of those


class Picture(NamedTuple):
    """The answer of `Database.picture`. All its texts are printable and short, but not yet escaped."""

    whole: Frame
    arrows: list[Arrow]
    boxes: int  # how many the frames hold
    omissions: list[str]  # what is folded or left out, in words

    def svg(self, timeout: float = TIME_LIMIT, stop: Event | None = None) -> str:
        """Lay it out, unless that takes over `timeout` seconds or another thread sets `stop`.

        Elements have ids such as box3, frame1 and arrow0, by their numbers or their places in `arrows`.
        """
        from graphdb.report.draw.rendering import render

        return render(self, "svg", timeout, stop).decode()

    def _repr_svg_(self) -> str:
        from graphdb.report.draw.rendering import render

        return render(self, "svg", with_omissions=True).decode()

    def __repr__(self) -> str:
        return f"<graphdb.Picture of {self.whole.title}>"
