"""The picture of `time`: the time of each kind, and each op's time against its work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from graphdb.display import format_time
from graphdb.report.labels import shortened
from graphdb.report.plotting import BLUE, FAINT_INK, INK, ORANGE, PALE_BLUE, figure_file

if TYPE_CHECKING:
    from graphdb.report.timing import Timing

_KINDS_SHOWN = 10
_OPS_LABELLED = 3


def render(report: Timing, file_format: str) -> bytes:
    ops = [dict(zip(report.ops.columns, row, strict=True)) for row in report.ops]

    def draw(figure: Figure) -> None:
        panels = figure.subplot_mosaic("kk;mb", height_ratios=(2, 3))
        _plot_kinds(panels["k"], report)
        _plot_work(panels["m"], [op for op in ops if op["macs"]], "macs", "MACs", ORANGE)
        others = [op for op in ops if op["moved_bytes"] and not op["macs"]]
        _plot_work(panels["b"], others, "moved_bytes", "bytes moved, of the ops without MACs", BLUE)

    return figure_file(draw, (9, 6.5), file_format)


def _plot_kinds(axes: Axes, report: Timing) -> None:
    times = [(kind, time_us) for kind, _, time_us, *_ in report.kinds]
    bars = [(kind, time_us, BLUE) for kind, time_us in times[:_KINDS_SHOWN]]
    if rest := times[_KINDS_SHOWN:]:
        bars.append((f"{len(rest)} other kinds", sum(time_us for _, time_us in rest), BLUE))
    if report.unmatched_time_us:
        bars.append(("not matched", report.unmatched_time_us, PALE_BLUE))
    labels, widths, colours = zip(*bars, strict=True)
    drawn = axes.barh(labels, widths, color=colours)
    axes.bar_label(
        drawn, [f"{format_time(width)}, {width / report.time_us:.0%}" for width in widths], padding=4
    )
    axes.invert_yaxis()
    axes.set(xticks=[], xlim=(0, max(widths) * 1.15))
    axes.spines["bottom"].set_visible(False)
    title = f"{shortened(report.model, 40)}: {format_time(report.time_us)} in {shortened(report.profile, 40)}"
    axes.set_title(title, loc="left", fontsize=10.5)


def _plot_work(axes: Axes, ops: list[dict[str, Any]], column: str, label: str, colour: str) -> None:
    """An op far above the others at its place is slow for its work. `ops` come slowest first."""
    timed = [op for op in ops if op["time_us"]]
    axes.set(xlabel=label, ylabel="µs")
    if not timed:
        axes.text(0.5, 0.5, "none is known", ha="center", color=FAINT_INK, transform=axes.transAxes)
        return
    work = [op[column] for op in timed]
    axes.scatter(work, [op["time_us"] for op in timed], s=16, color=colour, alpha=0.8, linewidths=0)
    axes.set(xscale="log", yscale="log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(EngFormatter(sep=""))
        axis.set_minor_formatter(NullFormatter())
    middle = (min(work) * max(work)) ** 0.5
    for rank, op in enumerate(timed[:_OPS_LABELLED]):
        side, offset = ("right", -6) if op[column] > middle else ("left", 6)
        name = shortened(op["name"] or op["kind"], 28)
        point = (op[column], op["time_us"])
        axes.annotate(
            name, point, (offset, 3 - 7 * rank), textcoords="offset points", ha=side, fontsize=7, color=INK
        )
