"""The figures of a memory planner that a dump may state, which reports show beside graphdb's own."""

from collections.abc import Collection, Mapping
from typing import Any

# Keys of `model.attrs`, with their titles.
PLANNER_FIGURES = {
    "lower_bound": "Lower bound",
    "arena_bytes": "Arena",
    "argument_bytes": "Arguments",
    "output_bytes": "Outputs",
    "donated_bytes": "Donated",
    "allocated_bytes": "Allocated",
}

# Each planner, by a figure that only it states.
_PLANNERS = {"lower_bound": "MindSpore", "allocated_bytes": "XLA"}


def planner_name(figures: Collection[str]) -> str:
    return next((name for key, name in _PLANNERS.items() if key in figures), "The planner")


def planner_figures(attrs: Mapping[str, Any]) -> dict[str, int]:
    return {key: attrs[key] for key in PLANNER_FIGURES if key in attrs}
