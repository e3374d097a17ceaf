"""The columns that hold a size or a cost, and how to tell the rows in which they are unknown or partial."""

from string import Formatter
from typing import NamedTuple

from graphdb.schema.tables import FLOW_ENDS


class Figure(NamedTuple):
    """Columns that are incomplete for one reason, and so share a warning.

    Only a model that has a row of `table` which meets `suspect` can lack the figure. That test is cheap: it
    reads a count of the model, or DuckDB answers it from its statistics.
    """

    state: str
    table: str
    suspect: str
    depends_on_inputs: bool = True  # and so on their dynamic sizes, and on every op on the way
    only_if_named: bool = False  # and not as a part of a whole row
    since_0002: bool = False  # unknown in every model that was stored under schema revision 0001


COSTS = Figure("unknown or partial", "model", "uncosted_ops > 0 OR macs IS NULL")
PEAKS = Figure("unknown or partial", "model", "unsized_tensors > 0 OR peak_bytes IS NULL")
BYTES = Figure("unknown for some tensors", "tensor", "bytes IS NULL")
SHAPES = Figure("unknown or dynamic for some tensors", "tensor", "elements IS NULL")
INPUTS = Figure("unknown", "model", "input_bytes IS NULL", since_0002=True)
PARAMETERS = Figure("unknown", "model", "parameters IS NULL", depends_on_inputs=False)
WEIGHTS = Figure("unknown", "model", "weight_bytes IS NULL", depends_on_inputs=False, since_0002=True)
TIMES = Figure("partial", "model", "true", only_if_named=True)
FINGERPRINTS = Figure(
    "unknown",
    "graphdb_origin",
    "analysis_version IS NULL",
    only_if_named=True,
    since_0002=True,
)
ENDS = Figure("unknown", "flow", "src_kind IS NULL", only_if_named=True, since_0002=True)


class Gap(NamedTuple):
    """`test` holds for a row whose figure is incomplete. In it, `{name}` stands for a column of that row."""

    figure: Figure
    test: str

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for _, name, _, _ in Formatter().parse(self.test) if name))


_COSTS_SUMMED = Gap(COSTS, "{uncosted_ops} > 0 OR {macs} IS NULL")
_PEAK = Gap(PEAKS, "{unsized_tensors} > 0 OR {peak_bytes} IS NULL")
_PARAMETERS = Gap(PARAMETERS, "{parameters} IS NULL")
# Of nodes. A model's own time_us has the unmatched time in it, and is whole.
_TIME = Gap(TIMES, "{model_id} IS NOT NULL")
_SHAPE = Gap(SHAPES, "{elements} IS NULL")

_OF_MODEL = {
    "macs": _COSTS_SUMMED,
    "peak_bytes": _PEAK,
    "peak_step": _PEAK,
    "parameters": _PARAMETERS,
    "time_us": Gap(TIMES, "{time_us} IS NULL"),
    "weight_bytes": Gap(WEIGHTS, "{weight_bytes} IS NULL"),
    "input_bytes": Gap(INPUTS, "{input_bytes} IS NULL"),
}
_OF_TENSOR = {"bytes": Gap(BYTES, "{bytes} IS NULL"), "elements": _SHAPE, "shape": _SHAPE}
_OUTPUT_SHAPE = Gap(
    SHAPES, "{output_elements} IS NULL AND ({output_shape} IS NOT NULL OR {unsized_tensors} > 0)"
)

# By table or view, then by column.
GAPS: dict[str, dict[str, Gap]] = {
    "model": _OF_MODEL,
    "node": {"macs": Gap(COSTS, "{macs} IS NULL AND {step} IS NOT NULL"), "time_us": _TIME},
    "tensor": _OF_TENSOR,
    "scope": {"fingerprint": Gap(FINGERPRINTS, "{fingerprint} IS NULL")},
    "flow": dict.fromkeys(FLOW_ENDS, Gap(ENDS, "{src_kind} IS NULL")),
    "v_model": _OF_MODEL,
    "v_op": {
        "macs": Gap(COSTS, "{macs} IS NULL"),
        "time_us": _TIME,
        "output_bytes": Gap(BYTES, "{unsized_tensors} > 0"),
        "output_elements": _OUTPUT_SHAPE,
        "output_shape": _OUTPUT_SHAPE,
    },
    "v_tensor": _OF_TENSOR,
    "v_flow": {
        "tensor_bytes": Gap(BYTES, "{tensor_bytes} IS NULL"),
        "tensor_shape": Gap(SHAPES, "{tensor_shape} IS NULL OR contains({tensor_shape}, 'NULL')"),
    },
    "v_op_usage": {"macs": _COSTS_SUMMED},
    "v_scope_cost": {"macs": _COSTS_SUMMED, "parameters": _PARAMETERS, "time_us": _TIME},
    "v_memory_timeline": {"live_bytes": Gap(PEAKS, "{unsized_tensors} > 0 OR {live_bytes} IS NULL")},
}

# A statement that takes only the length of `tensor.shape`, or one axis, needs no more than that to be known.
RANK = Gap(SHAPES, "{shape} IS NULL")


def axis_gap(index: int) -> Gap:
    """`index` is DuckDB's: from 1 at the front, or from -1 at the back."""
    return Gap(
        SHAPES, f"{{shape}} IS NULL OR (len({{shape}}) >= {abs(index)} AND {{shape}}[{index}] IS NULL)"
    )
