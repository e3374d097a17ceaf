"""Long lists go to the browser a page at a time."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import Field

T = TypeVar("T")
Count = Annotated[int, Field(ge=0, lt=2**31)]  # the number of a page, row, step, node or tensor

PAGE_ROWS = 100


def paging(total: int, page: int) -> dict[str, int]:
    """Where a page starts and stops. One beyond the last stands for the last."""
    page = min(page, max(total - 1, 0) // PAGE_ROWS)
    return {
        "page": page,
        "start": page * PAGE_ROWS,
        "stop": min(total, (page + 1) * PAGE_ROWS),
        "total": total,
    }


def paged(rows: Sequence[T], page: int) -> tuple[Sequence[T], dict[str, int]]:
    place = paging(len(rows), page)
    return rows[place["start"] : place["stop"]], place
