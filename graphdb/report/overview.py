"""What a model is made of: its totals, ops, modules and notes."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from graphdb.report import caveats
from graphdb.report.inputs import inputs_of, unbound_inputs, unbound_symbols
from graphdb.report.subject import Subject
from graphdb.store.notebook import report_html, total
from graphdb.store.result import Result


@dataclass(frozen=True)
class Overview:
    """The answer of `Database.show`. The fields up to `uncosted_ops` are those of the table `model`."""

    name: str
    format: str
    source: str
    producer: str | None
    tags: dict[str, str]
    steps: int | None
    parameters: int | None
    macs: int | None
    peak_bytes: int | None
    peak_step: int | None
    unsized_tensors: int | None
    uncosted_ops: int | None
    caveats: dict[str, list[str]]
    """For steps, parameters, macs and peak_bytes: what the total leaves out, or why it is unknown."""
    ops: Result
    """kind, family, ops, macs, uncosted_ops: the most frequent kind first."""
    modules: Result
    """scope, name, module, depth, ops, parameters, macs, uncosted_ops: each module before those in it."""
    other_ops: Result
    """op, ops: the ops of kind Other."""
    notes: Result
    """line, severity, code, message."""
    inputs: Result = field(default_factory=lambda: Result((), ()))
    """name, dtype, shape, dims, bytes: the inputs of the main graph."""
    symbols: list[str] = field(default_factory=list)
    """The dynamic dimensions that have no size yet, by the names that `dims` takes."""
    bound: dict[str, Any] = field(default_factory=dict)
    """The sizes that were given: a number for each symbol, and a list for each input."""
    unbound_inputs: list[str] = field(default_factory=list)
    """The inputs that have an open size which no symbol fixes, by the names that `shapes` takes."""

    def _repr_html_(self) -> str:
        facts = {
            "Format": self.format,
            "Source": self.source,
            "Tags": self.tags or None,
            "Sizes": self.bound or None,
            "Steps": total(self.steps),
            "Parameters": total(self.parameters),
            "MACs": total(self.macs, self.uncosted_ops),
            "Peak": total(self.peak_bytes, self.unsized_tensors, is_bytes=True),
        }
        notes = dict.fromkeys(line for lines in self.caveats.values() for line in lines)
        tables = {name: getattr(self, name) for name in ("ops", "inputs", "modules", "other_ops", "notes")}
        return report_html(self.name, facts, notes, tables)


_OF_MODEL = (
    "name format source producer tags steps parameters macs peak_bytes peak_step unsized_tensors uncosted_ops"
)


def overview(subject: Subject) -> Overview:
    return Overview(
        **{column: subject.model[column] for column in _OF_MODEL.split()},
        caveats={
            "steps": caveats.about_steps(subject),
            "parameters": caveats.about_parameters(subject),
            "macs": caveats.about_macs(subject),
            "peak_bytes": caveats.about_peak(subject) + caveats.about_planner(subject),
        },
        ops=subject.result(
            """SELECT kind, family, sum(ops) AS ops,
                   CASE WHEN sum(macs) > 0 OR sum(uncosted_ops) = 0 THEN sum(macs) END AS macs,
                   sum(uncosted_ops) AS uncosted_ops
            FROM v_op_usage WHERE model_id = $model GROUP BY kind, family ORDER BY 3 DESC, kind"""
        ),
        modules=_module_tree(subject),
        other_ops=subject.result(
            """SELECT op, ops FROM v_op_usage WHERE model_id = $model AND kind = 'Other'
            ORDER BY ops DESC, op"""
        ),
        notes=subject.result(
            """SELECT line, severity, code, message FROM note WHERE model_id = $model
            ORDER BY severity DESC, line, message"""
        ),
        inputs=inputs_of(subject),
        symbols=unbound_symbols(subject),
        bound=subject.model["attrs"].get("bound", {}),
        unbound_inputs=unbound_inputs(subject),
    )


def _module_tree(subject: Subject) -> Result:
    """Modules stand in the order of their first op, and what is in no module comes last."""
    costs = subject.result(
        """SELECT scope_id, parent_id, scope, name, module, depth, ops, parameters, macs, uncosted_ops
        FROM v_scope_cost WHERE model_id = $model ORDER BY depth DESC, scope_id"""
    )
    first_op: dict[int, float] = defaultdict(lambda: float("inf"))
    first_op |= subject.rows(
        """SELECT scope_id, min(node_id) FROM node WHERE model_id = $model AND step IS NOT NULL
        GROUP BY scope_id"""
    )
    children: dict[int | None, list[tuple[Any, ...]]] = defaultdict(list)
    unscoped = []
    for row in costs:
        scope_id, parent_id = row[:2]
        if scope_id is None:
            unscoped.append(row[2:])
        else:
            first_op[parent_id] = min(first_op[parent_id], first_op[scope_id])
            children[parent_id].append(row)

    def last_first(parent_id: int | None) -> list[tuple[Any, ...]]:
        return sorted(children[parent_id], key=lambda row: first_op[row[0]])[::-1]

    rows, waiting = [], last_first(None)
    while waiting:
        row = waiting.pop()
        rows.append(row[2:])
        waiting += last_first(row[0])
    return Result(costs.columns[2:], rows + unscoped)
