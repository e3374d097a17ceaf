"""The memory peak of a model, and the tensors that make it up."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from graphdb.errors import Error, missing_extra
from graphdb.report.caveats import about_peak
from graphdb.report.files import picture_format, write_whole
from graphdb.report.planner import PLANNER_FIGURES, planner_figures
from graphdb.report.subject import Subject
from graphdb.schema.views import TAKES_MEMORY
from graphdb.store.notebook import report_html, total
from graphdb.store.result import Result

_TENSORS = f"""
    SELECT t.name AS tensor, t.bytes, t.dtype, t.shape, t.role,
           t.first_step, p.name AS producer, p.kind AS producer_kind, p.phase,
           t.last_step, k.name AS kept_by, k.kind AS kept_by_kind,
           bool_or(t.returned) OVER (PARTITION BY coalesce(t.alias_of, t.tensor_id)) AS returned,
           CAST(t.attrs -> 'dims' AS VARCHAR[]) AS dims, s.path AS scope, p.attrs ->> 'source' AS source
    FROM tensor t
    JOIN graph g ON g.model_id = t.model_id AND g.graph_id = t.graph_id AND g.depth = 0
    JOIN node p ON p.model_id = t.model_id AND p.node_id = t.node_id
    LEFT JOIN scope s ON s.model_id = t.model_id AND s.scope_id = p.scope_id
    LEFT JOIN node k ON k.model_id = t.model_id AND k.node_id = t.kept_by
    WHERE t.model_id = $model
    QUALIFY {TAKES_MEMORY}
    ORDER BY t.bytes DESC NULLS LAST, t.first_step, t.tensor_id"""


@dataclass(frozen=True)
class Memory:
    """The answer of `Database.memory`. It counts the activations and workspaces of the main graph."""

    model: str
    peak_bytes: int | None
    """None if no size is known, as are the next three."""
    peak_step: int | None
    peak_op: str | None
    """The name of the node at `peak_step`."""
    peak_kind: str | None
    unsized_tensors: int
    lower_bound: int | None
    """The peak according to the dump's own planner, of padded sizes."""
    arena_bytes: int | None
    """The size of the arena that the dump's own planner laid out."""
    caveats: list[str]
    """What the peak leaves out, or why it is unknown."""
    at_peak: Result
    """The rows of `tensors` that are live at `peak_step`."""
    tensors: Result
    """Every tensor that owns memory, largest first, with its producer and the last op that needs it."""
    timeline: Result
    """step, name, kind, phase, live_bytes, live_tensors, unsized_tensors: a row for each step."""
    planner: dict[str, int] = field(default_factory=dict)
    """All the figures of the dump's own planner, by their keys in `model.attrs`."""

    def _repr_html_(self) -> str:
        facts = {
            "Peak": total(self.peak_bytes, self.unsized_tensors, is_bytes=True),
            "At step": self.peak_step,
            "Op": self.peak_kind and f"{self.peak_op or ''} ({self.peak_kind})",
            **{PLANNER_FIGURES[key]: total(size, is_bytes=True) for key, size in self.planner.items()},
        }
        tables = {"at_peak": self.at_peak, "tensors": self.tensors, "timeline": self.timeline}
        return report_html(f"Memory of {self.model}", facts, self.caveats, tables)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the live bytes and the tensors' lifetimes to an .svg or .png file."""
        file_format = picture_format(Path(path), ("svg", "png"))
        if self.peak_bytes is None:
            raise Error(f"There is nothing to plot for {self.model}. {' '.join(self.caveats)}")
        try:
            from graphdb.report.memory_plot import render

            content = render(self, file_format)
        except ImportError:
            raise missing_extra("viz", "Plotting") from None
        write_whole(Path(path), content)


def memory(subject: Subject) -> Memory:
    facts, step = subject.model, subject.model["peak_step"]
    tensors = subject.result(_TENSORS)
    timeline = subject.result(
        """SELECT step, name, kind, phase, live_bytes, live_tensors, unsized_tensors
        FROM v_memory_timeline WHERE model_id = $model ORDER BY step"""
    )
    caveats = about_peak(subject) + subject.reading_caveats()
    first, last = map(tensors.columns.index, ("first_step", "last_step"))
    at_peak = [row for row in tensors if step is not None and row[first] <= step <= row[last]]
    name, kind = next((row[1:3] for row in timeline if row[0] == step), (None, None))
    return Memory(
        model=facts["name"],
        peak_bytes=facts["peak_bytes"],
        peak_step=step,
        peak_op=name,
        peak_kind=kind,
        unsized_tensors=facts["unsized_tensors"] or 0,
        lower_bound=facts["attrs"].get("lower_bound"),
        arena_bytes=facts["attrs"].get("arena_bytes"),
        caveats=caveats,
        at_peak=Result(tensors.columns, at_peak, tensors.byte_columns),
        tensors=tensors,
        timeline=timeline,
        planner=planner_figures(facts["attrs"]),
    )
