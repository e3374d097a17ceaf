"""Reading the sections of a SOMAS dump. Any white space parts the fields, as pasting loses tabs."""

import re
from collections.abc import Callable

from graphdb.errors import DumpError
from graphdb.ingest.readers.somas.plan import Buffer, Kernel, Parameter, Plan
from graphdb.ingest.text.text import Text

_NUMBER = "([0-9]{1,18})"
_LINE = re.compile(r"[^\n]+")
_TITLE = re.compile(r"All ([A-Za-z ]{1,60}):")
_PARAMETER = re.compile(rf"(%[0-9]+P)\s+#{_NUMBER}S(?:\s+&\S+)?(?:\s+(\S.*))?")
_BUFFER = re.compile(
    rf"(%[0-9]+C?T)\s+#{_NUMBER}S\s+#{_NUMBER}S\s+&{_NUMBER}(?:\s+&\S+)?\s+(\w+)\s+(\w+)"
    rf"(?:\s+{_NUMBER}\s+{_NUMBER}(?:\s.*)?)?"
)
_KERNEL_HEAD = re.compile(rf"\${_NUMBER}\s+(\S.*)\s[0-9]")
_LIST = re.compile(r"\s*(\w+)\[([^\[\]]*)\]")
_TENSOR_ID = re.compile(r"%[0-9]+T")
_SHARING = re.compile(r"union tensors:|refnode input-output:")
# Column headings, and rows about where the planner put things.
_NOT_NEEDED = re.compile(r"index:|start_offset:|contiguous tensors:|stm[0-9]|[0-9]+\s+[0-9]+$")
_LAST_LINE = "Total Memory Size after reused:"
_OPENING_SECTIONS = ("Parameters", "Tensors")
# After this many lines of something else in a row, the dump is over.
_MOST_STRAY_LINES = 20


def read_plan(text: Text, offset: int) -> Plan:
    plan = Plan(text.line_at(offset))
    strays: list[tuple[int, str]] = []
    for match in _LINE.finditer(text.content, offset):
        row, line = match[0].strip(), text.line_at(match.start())
        if not row:
            continue
        if title := _TITLE.fullmatch(row):
            if title[1] in _OPENING_SECTIONS and ("Tensors" in plan.sections or title[1] in plan.sections):
                break  # the next dump
            plan.sections.append(title[1])
        elif not (row.startswith(_LAST_LINE) or _read_row(plan, row, line)):
            strays.append((line, row))
            if len(strays) > _MOST_STRAY_LINES and "Nodes" in plan.sections:
                break
            continue
        plan.stray_lines += strays
        strays.clear()
        plan.end, plan.last_line = match.end(), line
        if row.startswith(_LAST_LINE):
            break
    plan.end = max(plan.end, offset + 1)
    return plan


def _read_row(plan: Plan, row: str, line: int) -> bool:
    section = plan.sections[-1] if plan.sections else ""
    if section in _ROW_READERS and _ROW_READERS[section](plan, row, line):
        return True
    if _SHARING.match(row):
        plan.unions.append(_TENSOR_ID.findall(row))
        return True
    return bool(_NOT_NEEDED.match(row)) and (row[0].isalpha() or section == "Merged Blocks")


def _read_parameter(plan: Plan, row: str, line: int) -> bool:
    if match := _PARAMETER.fullmatch(row):
        name = match[3] and match[3].rsplit(None, 1)[0]  # less the producer's output index
        plan.parameters[match[1]] = Parameter(line, int(match[2]), name)
    return bool(match)


def _read_buffer(plan: Plan, row: str, line: int) -> bool:
    if match := _BUFFER.fullmatch(row):
        name, padded_size, size, offset, type_, lifelong, start, end = match.groups()
        life = (int(start), int(end)) if start else None
        if not name.endswith("CT"):
            plan.buffers[name] = Buffer(line, int(padded_size), int(size), int(offset), type_, lifelong, life)
    return bool(match)


def _read_kernel(plan: Plan, row: str, line: int) -> bool:
    head, inputs, rest = row.partition("inputs[")
    match = _KERNEL_HEAD.fullmatch(head.rstrip())
    lists, position, rest = {}, 0, inputs + rest
    while found := _LIST.match(rest, position):
        lists[found[1]], position = found[2].replace(",", " ").split(), found.end()
    if not match or "outputs" not in lists or "streamID" not in lists:
        return False
    if int(match[1]) != len(plan.kernels):
        raise DumpError(f"node ${len(plan.kernels)} is missing or broken, so lifetimes would be wrong", line)
    plan.kernels.append(Kernel(line, match[2].rstrip(), lists))
    return True


_ROW_READERS: dict[str, Callable[[Plan, str, int], bool]] = {
    "Parameters": _read_parameter,
    "Tensors": _read_buffer,
    "Nodes": _read_kernel,
}
