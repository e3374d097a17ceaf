"""The list of models, and what one of them is made of."""

import re
from collections.abc import Iterable
from typing import Literal

from graphdb.ui.api.paging import PAGE_ROWS, Count, paging
from graphdb.ui.visit import Model, Record, Sizes, Visit, as_records, remembered

_MOST_TAGS, _MOST_NOTES = 500, 20
_SIZE_OPTIONS = re.compile(r": --(dim|shape) .*")
_CHOSEN = """FROM model
    WHERE (contains(lower(name), lower($search)) OR lower(name) GLOB lower($search))
      AND $format IN ('', format)
      AND ($tag = '' OR model_id IN (SELECT model_id FROM v_tag WHERE key || '=' || value = $tag))"""


def models(
    visit: Visit,
    search: str = "",
    format: str = "",
    tag: str = "",
    sort: Literal["name", "format", "steps", "parameters", "macs", "peak_bytes", "time_us"] = "name",
    descending: bool = False,
    page: Count = 0,
) -> Record:
    """A page of the models that pass the filters, the totals of them all, and the filters' choices."""
    filters = {"search": search, "format": format, "tag": tag}
    [totals] = visit.records(
        f"""SELECT count(*) AS models, count(time_us) AS timed,
            sum(steps) AS steps, count(steps) < count(*) AS partial_steps,
            sum(parameters) AS parameters, count(parameters) < count(*) AS partial_parameters,
            sum(macs) AS macs, count(macs) < count(*) OR sum(uncosted_ops) > 0 AS partial_macs,
            max(peak_bytes) AS peak_bytes,
            count(peak_bytes) < count(*) OR sum(unsized_tensors) > 0 AS partial_peak_bytes
        {_CHOSEN}""",
        **filters,
    )
    place = paging(totals["models"], page)
    rows = visit.records(
        f"""SELECT name, format, steps, parameters, macs, uncosted_ops, peak_bytes, unsized_tensors, time_us,
            tags {_CHOSEN}
        ORDER BY {sort} {"DESC" if descending else "ASC"} NULLS LAST, name
        LIMIT {PAGE_ROWS} OFFSET {place["start"]}""",
        **filters,
    )
    return {"rows": rows, "paging": place, "totals": totals, **_choices(visit)}


@remembered(1)
def _choices(visit: Visit) -> Record:
    formats = visit.records("SELECT format AS value, count(*) AS models FROM model GROUP BY 1 ORDER BY 1")
    tags = visit.records(
        f"""SELECT * FROM (SELECT key || '=' || value AS value, count(*) AS models FROM v_tag
        GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MOST_TAGS}) ORDER BY value"""
    )
    return {"formats": formats, "tags": tags}


def readings(visit: Visit, models: list[str]) -> dict[str, str]:
    """For each of these models that exists, a text that changes when it is read again."""
    rows = visit.records(
        """SELECT name, concat(model_id, ' ', ingested_at) AS reading FROM model
        WHERE name IN CAST($names AS VARCHAR[])""",
        names=models,
    )
    return {row["name"]: row["reading"] for row in rows}


def overview(visit: Visit, model: str, sizes: Sizes | None = None) -> Record:
    """`Database.show`, and the sizes that the model takes."""
    return _overview(visit.model(model, sizes)) | {"bindable": _bindable(visit.model(model))}


@remembered(16)
def _overview(model: Model) -> Record:
    shown = model.visit.db.show(model.name)
    plain = "name format source producer tags steps parameters macs peak_bytes uncosted_ops unsized_tensors"
    inputs, notes = as_records(shown.inputs), as_records(shown.notes)
    return {
        **{field: getattr(shown, field) for field in (*plain.split(), "symbols", "unbound_inputs", "bound")},
        **model.records("SELECT time_us FROM model WHERE model_id = $model")[0],
        "caveats": for_the_page(caveat for some in shown.caveats.values() for caveat in some),
        "ops": as_records(shown.ops),
        "inputs": inputs[:PAGE_ROWS],
        "more_inputs": len(inputs[PAGE_ROWS:]),
        "notes": notes[:_MOST_NOTES],
        "more_notes": len(notes[_MOST_NOTES:]),
    }


def for_the_page(caveats: Iterable[str]) -> list[str]:
    """Each once, and pointing to the form where the command line has options."""
    return list(dict.fromkeys(_SIZE_OPTIONS.sub(" in the form above.", caveat) for caveat in caveats))


def _bindable(stored: Model) -> list[Record]:
    """A field for each open symbol, for each input that symbols cannot fix, and for each stored size."""
    shown = _overview(stored)
    shapes = {tensor["name"]: tensor["shape"] for tensor in shown["inputs"]}
    fields = {symbol: {"is_shape": False, "hint": None} for symbol in shown["symbols"]}
    fields |= {name: {"is_shape": True, "hint": shapes.get(name)} for name in shown["unbound_inputs"]}
    for name, size in shown["bound"].items():
        fields[name] = {"is_shape": isinstance(size, list), "hint": size}
    return [{"name": name, **field} for name, field in fields.items()]
