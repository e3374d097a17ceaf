"""What the name of a file in XLA's dump folder tells of the module in it."""

import re

from graphdb.ingest.source import Place

_MODULE = re.compile(r"module_(\d++)\.")
_PASS = re.compile(r"\.(\d{4,})\.[^.]*+\.after_([^.]++)\.before_[^.]*+\.\w++$")
_STAGE = re.compile(r"[._]((?:before|after)_[\w-]++)\.\w++$")


def tags_of_file(place: Place) -> dict[str, str]:
    """One function that is compiled twice has one `module`, and two values of `module_id`."""
    module = _MODULE.search(place.name)
    if module is None:
        return {}
    tags = {"module_id": module[1]}
    if after_pass := _PASS.search(place.name):
        tags |= {"pass": after_pass[2], "pass_number": after_pass[1]}
    elif stage := _STAGE.search(place.name):
        tags["stage"] = stage[1]
    return tags
