"""What each total of a model leaves out, in words."""

from graphdb.display import counted, format_bytes
from graphdb.ir import LARGEST_BIGINT
from graphdb.report.inputs import inputs_of, options_to_add
from graphdb.report.planner import PLANNER_FIGURES, planner_figures, planner_name
from graphdb.report.subject import Subject

_KINDS_NAMED = 4
_LOOPS_AND_BRANCHES = "SELECT 1 FROM node WHERE model_id = $model AND kind IN ('If', 'Loop', 'Scan')"
_SIZED_ACTIVATIONS = """SELECT 1 FROM tensor JOIN graph USING (model_id, graph_id)
    WHERE model_id = $model AND depth = 0 AND role = 'activation' AND alias_of IS NULL AND bytes > 0"""
_READ_BY_AN_OLDER_RELEASE = (
    "SELECT 1 FROM graphdb_origin WHERE model_id = $model AND analysis_version IS NULL"
)

_DOUBT = "Are the sizes right?"
_DUMPS_WITH_SIZES = (
    "Dumps that tell sizes are ONNX, OpenVINO, torch.export, make_fx printed with print_readable(), a traced "
    "TorchScript graph, HLO, StableHLO, TFLite, TensorRT's detailed layers, and SOMAS."
)


def about_steps(subject: Subject) -> list[str]:
    [(nested,)] = subject.rows(
        """SELECT count(step) FROM node JOIN graph USING (model_id, graph_id)
        WHERE model_id = $model AND depth > 0"""
    )
    return [f"Kinds and modules also count {counted(nested, 'op')} in nested graphs."] if nested else []


def about_parameters(subject: Subject) -> list[str]:
    if subject.model["parameters"] is not None:
        return []
    [(weights, unsized, elements)] = subject.rows(
        """SELECT count(*), count(*) - count(elements), coalesce(sum(elements), 0)
        FROM tensor t JOIN node n USING (model_id, node_id)
        WHERE model_id = $model AND role = 'weight' AND alias_of IS NULL AND kind = 'Parameter'"""
    )
    if unsized:
        return [f"The dump gives no shape for {unsized:,} of its {counted(weights, 'weight')}."]
    if elements > LARGEST_BIGINT:
        return [f"The weights have more than 2^63 elements. {_DOUBT}"]
    if weights:
        return [f"The dump declares {counted(weights, 'weight')}, but its ops use others that it does not."]
    return ["The dump declares no weights: it leaves them out, or does not tell them from inputs."]


def about_macs(subject: Subject) -> list[str]:
    kinds = subject.rows(
        """SELECT kind, count(*) AS ops FROM node WHERE model_id = $model AND macs IS NULL
        GROUP BY kind ORDER BY ops DESC, kind"""
    )
    caveats = []
    if kinds:
        named = [f"{count:,} {kind}" for kind, count in kinds[:_KINDS_NAMED]]
        listed = ", ".join([*named, "..."] if len(kinds) > _KINDS_NAMED else named)
        caveats.append(f"Not counted: {counted(sum(n for _, n in kinds), 'op')} of unknown cost ({listed}).")
    if subject.rows(f"{_LOOPS_AND_BRANCHES} AND macs IS NULL LIMIT 1"):
        caveats.append("Ops in every branch count, taken or not. A loop of unknown trip count counts once.")
    return caveats


def about_peak(subject: Subject) -> list[str]:
    model = subject.model
    unsized = model["unsized_tensors"]
    if model["peak_bytes"] is None and not unsized:
        if subject.rows(f"{_SIZED_ACTIVATIONS} LIMIT 1"):
            return [f"The live tensors come to more than 2^63 bytes. {_DOUBT}"]
        return ["No op of the main graph makes a tensor that owns memory."]
    [(dynamic,)] = subject.rows(
        """SELECT count(*) FROM tensor JOIN graph USING (model_id, graph_id)
        WHERE model_id = $model AND depth = 0 AND role = 'activation' AND alias_of IS NULL AND bytes IS NULL
          AND list_count(shape) < len(shape)"""
    )
    cause = f" ({dynamic:,} with dynamic dimensions)" if dynamic else ""
    options = options_to_add(subject)
    if model["peak_bytes"] is None:
        advice = "Export the model with fixed input shapes." if dynamic else _DUMPS_WITH_SIZES
        if options:
            advice = f"Give the inputs their sizes: {options}"
        return [f"No size is known for {counted(unsized, 'activation')}{cause}.", advice]
    caveats = []
    if unsized:
        caveats.append(
            f"Not counted: {counted(unsized, 'tensor')} of unknown size{cause}. The true peak may be higher."
        )
        if options:
            caveats.append(f"Give the inputs their sizes: {options}")
    if subject.rows(f"{_LOOPS_AND_BRANCHES} LIMIT 1"):
        caveats.append("Not counted: the tensors inside the nested graphs of loops and branches.")
    if model["schedule"] == "derived":
        caveats.append("The dump states no order of ops. Another order may have another peak.")
    return caveats


def about_planner(subject: Subject) -> list[str]:
    figures = planner_figures(subject.model["attrs"])
    listed = ", ".join(
        f"{PLANNER_FIGURES[key].lower()} {format_bytes(size)}" for key, size in figures.items()
    )
    return [f"{planner_name(figures)}'s own figures: {listed}."] if figures else []


def about_footprint(subject: Subject) -> list[str]:
    """Why a figure of `fit` is unknown."""
    model, caveats = subject.model, []
    is_peak_known = model["peak_bytes"] is not None and not model["unsized_tensors"]
    is_outdated = bool(subject.rows(_READ_BY_AN_OLDER_RELEASE))
    if is_outdated:
        caveats.append(
            "An older release read this model, and stored no weight_bytes or input_bytes. Ingest it again."
        )
    elif "resident_bytes" in model["attrs"]:
        caveats.append("The dump does not tell weights from inputs. total_bytes has both.")
    elif model["weight_bytes"] is None:
        causes = about_parameters(subject) or ["The size of a stored tensor is not known."]
        caveats.append(" ".join(["weight_bytes is unknown.", *causes]))
    if model["input_bytes"] is None and "resident_bytes" not in model["attrs"] and not is_outdated:
        names = [name or "an input" for name, *_, size in inputs_of(subject) if size is None] or ["an input"]
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        options = options_to_add(subject)
        advice = f" Give the inputs their sizes: {options}" if options and is_peak_known else ""
        caveats.append(f"input_bytes is unknown: no size is known for {names[0]}{others}.{advice}")
    if not is_peak_known:
        known = "" if model["peak_bytes"] is None else f", and at least {format_bytes(model['peak_bytes'])}"
        caveats.append(" ".join([f"peak_bytes is unknown{known}.", *about_peak(subject)]))
    if model["uncosted_ops"]:
        known = f", and at least {model['macs']:,}" if model["macs"] else ""
        caveats.append(" ".join([f"macs is unknown{known}.", *about_macs(subject)]))
    return caveats
