"""The devices that take part in a collective."""

import re
from typing import Any

_GROUP = re.compile(r"[\[{]([-\d,\s]++)[\]}]")
_DEVICE = re.compile(r"(?<![-\d])\d++")  # MLIR fills a short group with -1


def parse_groups(text: str) -> list[list[str]]:
    """The groups in HLO's `{{0,1},{2,3}}` or MLIR's `[[0, 1], [2, 3]]`."""
    return [devices for group in _GROUP.findall(text) if (devices := _DEVICE.findall(group))]


def group_attributes(groups: list[list[str]]) -> dict[str, Any]:
    """No group at all stands for one of all devices."""
    text = ",".join("{" + ",".join(group) + "}" for group in groups)
    size = {"group_size": max(map(len, groups))} if groups else {}
    return {"replica_groups": "{" + text + "}", **size}
