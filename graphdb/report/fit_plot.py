"""The picture of `fit`: a bar for each binding, of weights, inputs and peak, beside the budget."""

from typing import Any

from matplotlib.figure import Figure

from graphdb.display import format_bytes
from graphdb.report.labels import format_binding, shortened
from graphdb.report.plotting import BLUE, INK, ORANGE, PALE_BLUE, figure_file, unit_for

_PARTS = {
    "weight_bytes": ("weights", PALE_BLUE),
    "input_bytes": ("inputs", BLUE),
    "peak_bytes": ("peak of activations", ORANGE),
}
_TALLEST = 40  # inches


def _part(row: dict[str, Any], column: str) -> int:
    """Weights that the dump does not tell from its inputs are drawn as inputs."""
    if column == "input_bytes":
        return int(row["total_bytes"] - row["peak_bytes"] - (row["weight_bytes"] or 0))
    return int(row[column] or 0)


def render(name: str, rows: list[dict[str, Any]], budget: int | None, file_format: str) -> bytes:
    """The file's content. Every row must have a total."""
    first = rows[0]["dims"]
    fixed = {
        key: size
        for key, size in first.items()
        if len(rows) > 1 and all(r["dims"].get(key) == size for r in rows)
    }
    labels = [format_binding({k: size for k, size in row["dims"].items() if k not in fixed}) for row in rows]
    highest = max(1, budget or 0, *(row["total_bytes"] for row in rows))
    unit_name, unit = unit_for(highest)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        starts = [0.0] * len(rows)
        for column, (label, colour) in _PARTS.items():
            widths = [_part(row, column) / unit for row in rows]
            bars = axes.barh(range(len(rows)), widths, height=0.6, left=starts, color=colour, label=label)
            starts = [start + width for start, width in zip(starts, widths, strict=True)]
        axes.bar_label(bars, [format_bytes(row["total_bytes"]) for row in rows], padding=4)
        if budget is not None:
            label = f"budget, {format_bytes(budget)}"
            axes.axvline(budget / unit, color=INK, linewidth=0.9, linestyle="--", label=label)
        axes.set_yticks(range(len(rows)), [shortened(label, 50) for label in labels])
        axes.set(xlim=(0, highest / unit * 1.12), ylim=(len(rows) - 0.4, -0.6), xlabel=unit_name)
        title = f"{name} at {format_binding(fixed)}" if fixed else name
        axes.set_title(shortened(title, 100), loc="left", fontsize=10.5)
        figure.legend(loc="outside lower center", ncols=4, frameon=False)

    return figure_file(draw, (9, min(1.6 + 0.35 * len(rows), _TALLEST)), file_format)
