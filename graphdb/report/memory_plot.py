"""The picture of a memory report: live bytes over the steps, and below it a bar for each tensor."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from graphdb.display import counted, format_bytes
from graphdb.report.labels import shortened
from graphdb.report.planner import planner_name
from graphdb.report.plotting import BLUE, FAINT_INK, INK, ORANGE, PALE_BLUE, figure_file, unit_for

if TYPE_CHECKING:
    from graphdb.report.memory import Memory

_LIVE, _AT_PEAK, _OTHER = BLUE, ORANGE, PALE_BLUE
_SHORTEST_LABELLED = 1 / 7  # of the steps
_THINNEST_LABELLED = 1 / 40  # of the stack of bars


def render(report: Memory, file_format: str) -> bytes:
    """The file's content. The report must have a peak."""

    def draw(figure: Figure) -> None:
        above, below = figure.subplots(2, sharex=True, height_ratios=(2, 3))
        _plot_live_bytes(above, report)
        _plot_lifetimes(below, report)

    return figure_file(draw, (9, 6.2), file_format)


def _plot_live_bytes(axes: Axes, report: Memory) -> None:
    peak, peak_step = report.peak_bytes or 0, report.peak_step or 0
    unit_name, unit = unit_for(peak)
    steps = list(report.timeline)
    live = [float("nan") if row[4] is None else row[4] / unit for row in steps]
    edges = [step - 0.5 for step in range(len(steps) + 1)]
    axes.fill_between(edges, [*live, live[-1]], step="post", color=_LIVE, alpha=0.2, linewidth=0)
    axes.step(edges, [*live, live[-1]], where="post", color=_LIVE, linewidth=1.2)
    axes.plot(peak_step, peak / unit, "o", color=_AT_PEAK, markeredgecolor=INK, zorder=4, clip_on=False)
    axes.vlines(peak_step, 0, peak / unit, color=INK, linewidth=0.8, linestyle=":")

    planner = planner_name(report.planner)
    planned = {f"{planner}'s lower bound": report.lower_bound, f"{planner}'s arena": report.arena_bytes}
    for (label, size), dashes in zip(planned.items(), ("--", "-."), strict=True):
        if size is not None:
            text = f"{label}, {format_bytes(size)}"
            axes.axhline(size / unit, color=FAINT_INK, linewidth=0.8, linestyle=dashes, label=text)
    if any(size is not None for size in planned.values()):
        axes.legend(loc="upper right", ncols=2, frameon=False, borderaxespad=0, borderpad=0)
    highest = max(peak, 1, *(size or 0 for size in planned.values()))
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, highest / unit * 1.16), ylabel=f"live {unit_name}")
    axes.set_title(_title(report), loc="left", fontsize=10.5)
    _mark_backward_pass(axes, [row[3] for row in steps])


def _title(report: Memory) -> str:
    op = f"{report.peak_kind} {shortened(report.peak_op or '', 40)}".strip()
    peak = f"{format_bytes(report.peak_bytes or 0)} at step {report.peak_step:,} ({op})"
    left_out = f"\nNot counted: {counted(report.unsized_tensors, 'tensor')} of unknown size"
    return f"{shortened(report.model, 40)}: peak of {peak}{left_out if report.unsized_tensors else ''}"


def _mark_backward_pass(axes: Axes, phases: list[str | None]) -> None:
    """Only where one line parts it from the forward pass."""
    runs = [phase for phase, _ in groupby(p for p in phases if p in ("forward", "backward"))]
    if runs == ["forward", "backward"]:
        start = phases.index("backward") - 0.5
        axes.axvline(start, color=FAINT_INK, linewidth=0.6)
        for text, side in (("forward  ", "right"), ("  backward", "left")):
            axes.text(start, 0.04, text, ha=side, color=FAINT_INK, transform=axes.get_xaxis_transform())


def _plot_lifetimes(axes: Axes, report: Memory) -> None:
    """The bars are stacked in the order of their making, so none hides another."""
    rows = (dict(zip(report.tensors.columns, row, strict=True)) for row in report.tensors)
    tensors = sorted((row for row in rows if row["bytes"]), key=lambda row: row["first_step"])
    total, peak_step = sum(row["bytes"] for row in tensors) or 1, report.peak_step or 0
    steps = len(list(report.timeline))
    bars, colours, top = [], [], 0.0
    for tensor in tensors:
        left, right, bottom = (
            tensor["first_step"] - 0.5,
            tensor["last_step"] + 0.5,
            top + tensor["bytes"] / total,
        )
        bars.append([(left, top), (right, top), (right, bottom), (left, bottom)])
        at_peak = left < peak_step < right
        colours.append(_AT_PEAK if at_peak else _OTHER)
        if bottom - top >= _THINNEST_LABELLED and (at_peak or right - left >= steps * _SHORTEST_LABELLED):
            _label(axes, tensor, (top + bottom) / 2, steps)
        top = bottom
    # An outline parts thick bars. A thin bar would vanish in it, and is widened by one of its own colour.
    outlines = ["white" if row["bytes"] > total / 150 else c for row, c in zip(tensors, colours, strict=True)]
    axes.add_collection(PolyCollection(bars, facecolors=colours, edgecolors=outlines, linewidths=0.4))
    axes.axvline(peak_step, color=INK, linewidth=0.8, linestyle=":")
    axes.set(ylim=(1.01, -0.01), yticks=[], xlabel="step", ylabel="tensors, each as thick as it is large")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=(1, 2, 5, 10), min_n_ticks=1))
    key = [Patch(color=_AT_PEAK, label="live at the peak"), Patch(color=_OTHER, label="other tensors")]
    axes.legend(handles=key, loc="lower left", frameon=False)


def _label(axes: Axes, tensor: dict[str, Any], height: float, steps: int) -> None:
    """Inside the bar if that is long, else on the side with more room."""
    name = shortened(tensor["tensor"] or tensor["producer"] or "", 22)
    text = f" {tensor['producer_kind']} {name}, {format_bytes(tensor['bytes'])} "
    left, right = tensor["first_step"] - 0.5, tensor["last_step"] + 0.5
    if right - left > steps / 3:
        place, side = left, "left"
    else:
        place, side = (left, "right") if left > steps - right else (right, "left")
    axes.text(place, height, text, ha=side, va="center_baseline", fontsize=7, color=INK, clip_on=True)
