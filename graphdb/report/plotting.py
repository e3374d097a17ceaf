"""What the plots share: their style and colours, and saving a figure. Importing this needs matplotlib."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, PALE_BLUE, INK, FAINT_INK = "#3b6ea5", "#f2a461", "#b4c4d6", "#222222", "#666666"

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # or a $ in a name would start a formula
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "graphdb",
}


def figure_file(draw: Callable[[Figure], None], inches: tuple[float, float], file_format: str) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=inches, layout="constrained")
        draw(figure)
        figure.savefig(content, format=file_format, dpi=110, metadata={"Date": None})
    return content.getvalue()


def unit_for(size: int) -> tuple[str, int]:
    """The unit in which to plot sizes up to this one, and its bytes."""
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return _UNITS[power], 1024**power
