"""The boxes, arrows and frames of a picture, and their colours."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Look = Literal["op", "folded", "outside"]

INK, FAINT_INK, FRAME, FRAME_FILL, HIGHLIGHT = "#222222", "#666666", "#b8b8b8", "#fafafa", "#d62728"
FOLDED_FILL, PLAIN_FILL = "#e4e9f2", "#ececec"

FAMILIES_OF_FILL = {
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
FILL_OF_FAMILY = {family: fill for fill, families in FAMILIES_OF_FILL.items() for family in families.split()}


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
