"""What a generated kernel's source and name tell: what it writes, in which types, and its origins."""

import re
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

Access = Literal["read", "write", "update"]

# Our dtype, then how C++ and Triton spell it.
_SPELLINGS = {
    "bool": "bool i1 u1",
    **{f"int{bits}": f"int{bits}_t i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"uint{bits}_t u{bits}" for bits in (8, 16, 32, 64)},
    "float16": "half Half fp16",
    "bfloat16": "bfloat16 BFloat16 bf16",
    "float32": "float fp32",
    "float64": "double fp64",
    "float8_e4m3fn": "Float8_e4m3fn fp8e4nv",
    "float8_e5m2": "Float8_e5m2 fp8e5",
}
_DTYPES = {spelling: dtype for dtype, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_ACCESS: dict[str, Access] = {"in_out_ptr": "update", "out_ptr": "write", "in_ptr": "read", "arg_": "read"}

_CPP_FUNCTION = re.compile(r'extern "C"[\s\w]{0,80}+\(([^()]*+)\)')
_CPP_POINTER = re.compile(r"\s*+(const )?(?:\w++::)*+(\w++) ?\*[\w ]*+")
_TRITON_FUNCTION = re.compile(r"^def (\w++)\(([^()]*+)\)", re.MULTILINE)
_TRITON_SIGNATURE = re.compile(r"'signature': \{([^{}]*+)\}")
_TRITON_POINTER = re.compile(r"'?\b(\w++)'?: '\*(\w++)'")
_WORD = re.compile(r"\w++")

_LOOPS = re.compile(r"(?:cpp|triton_(?:poi|red|per|spl|for))_fused_((?:\w*_)?)[0-9]++")
_TEMPLATE = re.compile(r"gemm|tl\.dot\(")
# Inductor turns small products into loops. A conv or attention it never does: its loops only add the bias.
_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "addbmm", "mv", "addmv", "dot", "vdot", "matmul", "linear"}
_MOST_WORDS = 10  # in the name of an ATen op


class Parameter(NamedTuple):
    access: Access | None
    dtype: str | None


class Kernel(NamedTuple):
    parameters: list[Parameter]
    is_template: bool


def read_kernel(name: str, source: str) -> Kernel:
    return Kernel(_cpp_parameters(source) or _triton_parameters(name, source), bool(_TEMPLATE.search(source)))


def _cpp_parameters(source: str) -> list[Parameter]:
    function = _CPP_FUNCTION.search(source)
    parameters = []
    for text in function[1].split(",") if function else ():
        if pointer := _CPP_POINTER.match(text):
            access: Access = "read" if pointer[1] else "update" if "in_out_ptr" in text else "write"
            parameters.append(Parameter(access, _DTYPES.get(pointer[2])))
        else:
            parameters.append(Parameter(None, None))
    return parameters


def _triton_parameters(name: str, source: str) -> list[Parameter]:
    functions = dict(_TRITON_FUNCTION.findall(source))
    signature = _TRITON_SIGNATURE.search(source)
    types = dict(_TRITON_POINTER.findall(signature[1])) if signature else {}  # by name, or until 2.5 by place
    parameters = []
    for place, text in enumerate((functions.get(name) or functions.get("triton_", "")).split(",")):
        word = next(iter(_WORD.findall(text)), "")
        access = next((access for start, access in _ACCESS.items() if word.startswith(start)), None)
        parameters.append(Parameter(access, _DTYPES.get(types.get(word) or types.get(str(place), ""))))
    return parameters


def has_no_macs(name: str, kernel: Kernel | None, origins: list[str]) -> bool:
    if kernel is None or kernel.is_template or not _LOOPS.fullmatch(name):
        return False
    return _PRODUCTS.isdisjoint(re.split(r"[._ ]", " ".join([name, *origins]).replace("scaled_dot", "")))


def origins_in(name: str) -> list[str]:
    """A kernel is named after its ops in alphabetical order. Empty unless the name is all ATen ops."""
    loops = _LOOPS.fullmatch(name)
    words = loops[1].split("_")[:-1] if loops else []
    ops: list[str] = []
    start = 0
    while start < len(words):
        ends = range(min(start + _MOST_WORDS, len(words)), start, -1)
        end = next((end for end in ends if "_".join(words[start:end]) in _aten_ops()), None)
        if end is None:
            return []
        ops.append("_".join(words[start:end]))
        start = end
    return [f"aten.{op}" for op in ops] if ops == sorted(ops) else []


@cache
def _aten_ops() -> frozenset[str]:
    lines = Path(__file__).with_name("aten_ops.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(op for line in lines if not line.startswith("#") for op in line.split())
