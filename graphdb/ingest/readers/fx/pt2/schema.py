"""The values of torch.export's schema, written as FX prints them. A misshapen one raises a built-in error."""

import ast
from functools import lru_cache
from typing import Any

# By the schema's own number, which is not c10's: as an annotation and as an operand.
_DTYPES = {
    1: ("u8", "uint8"),
    2: ("i8", "int8"),
    3: ("i16", "int16"),
    4: ("i32", "int32"),
    5: ("i64", "int64"),
    6: ("f16", "float16"),
    7: ("f32", "float32"),
    8: ("f64", "float64"),
    9: ("c32", "complex32"),
    10: ("c64", "complex64"),
    11: ("c128", "complex128"),
    12: ("b8", "bool"),
    13: ("bf16", "bfloat16"),
    28: ("u16", "uint16"),
    29: ("f8e4m3fn", "float8_e4m3fn"),
    30: ("f8e5m2", "float8_e5m2"),
    31: ("f8e4m3fnuz", "float8_e4m3fnuz"),
    32: ("f8e5m2fnuz", "float8_e5m2fnuz"),
    33: ("f8e8m0fnu", "float8_e8m0fnu"),
    34: ("u32", "uint32"),
    35: ("u64", "uint64"),
}
_UNKNOWN_DTYPE = ("x0", "unknown")
_ENUMS = {
    "as_scalar_type": {number: name for number, (_, name) in _DTYPES.items()},
    "as_memory_format": {
        1: "contiguous_format",
        2: "channels_last",
        3: "channels_last_3d",
        4: "preserve_format",
    },
    "as_layout": dict(
        enumerate(
            ["sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc", "_mkldnn", "strided"], 1
        )
    ),
}

_LONGEST_EXPRESSION = 100_000
_INFIX = {
    "Add": " + ",
    "Mul": "*",
    "Pow": "**",
    "FloorDiv": "//",
    "Rational": "/",
    "GreaterThan": " >= ",
    "LessThan": " <= ",
    "StrictGreaterThan": " > ",
    "StrictLessThan": " < ",
}
_RENAMED = {"Equality": "Eq", "Unequality": "Ne"}


def text(value: object) -> str:
    """A string of the archive. JSON can hold half of a surrogate pair, which no database can."""
    if not isinstance(value, str):
        raise TypeError
    return value if value.isascii() else value.encode(errors="replace").decode()


def union(value: dict[str, Any]) -> tuple[str, Any]:
    """The member that is set. PyTorch 2.1 lists the others as null, and 2.2 names it apart."""
    if "$type" in value:
        return text(value["$type"]), value["$value"]
    [member] = value.items() if len(value) == 1 else [pair for pair in value.items() if pair[1] is not None]
    return member


def operand(value: Any) -> str:
    """An argument, or any part of one."""
    if isinstance(value, list):
        return f"[{', '.join(map(operand, value))}]"
    if not isinstance(value, dict):
        return repr(value)
    if "name" in value:  # of a tensor, a graph or an object
        return name_of(value["name"])
    sort, item = union(value)
    match sort:
        case "as_none":
            return "None"
        case "as_name":
            return name_of(item)
        case "as_float" | "as_floats":  # an infinity is a string
            floats = [repr(float(each)) for each in (item if isinstance(item, list) else [item])]
            return f"[{', '.join(floats)}]" if isinstance(item, list) else floats[0]
        case "as_complex":
            return repr(complex(float(item["real"]), float(item["imag"])))
        case "as_device":
            return repr(_device(item))
        case "as_string_to_argument":
            return f"{{{', '.join(f'{key!r}: {operand(each)}' for key, each in item.items())}}}"
        case "as_tensor" if isinstance(item, str):  # an optional one, until PyTorch 2.2
            return name_of(item)
    return f"torch.{_ENUMS[sort].get(item, 'unknown')}" if sort in _ENUMS else operand(item)


def name_of(value: object) -> str:
    name = text(value)
    if not name.isidentifier():
        raise ValueError
    return name


def tensor_annotation(tensor: dict[str, Any]) -> str:
    """`f32[s0, 3][3, 1]cpu`."""
    meta = tensor.get("meta", tensor)  # PyTorch 2.1 wraps it
    sizes, strides = (", ".join(map(number, meta[key])) for key in ("sizes", "strides"))
    return f"{_DTYPES.get(meta['dtype'], _UNKNOWN_DTYPE)[0]}[{sizes}][{strides}]{_device(meta['device'])}"


def number(symbolic: dict[str, Any]) -> str:
    """A size, or another number or condition that may be an expression."""
    if type(size := symbolic.get("as_int")) is int:
        return str(size)
    sort, item = union(symbolic)
    if sort == "as_expr":
        return _expression(text(item["expr_str"]))
    if not isinstance(item, int | float):
        return repr(float(item))
    return repr(item)


def _device(device: dict[str, Any]) -> str:
    index = device.get("index")
    return name_of(device["type"]) + ("" if index is None else f":{index:d}")


@lru_cache(maxsize=4096)
def _expression(srepr: str) -> str:
    """`2*s0` for sympy's `Mul(Integer(2), Symbol('s0'))`, which is parsed and never evaluated."""
    if len(srepr) > _LONGEST_EXPRESSION:
        raise ValueError
    try:
        return _printed(ast.parse(srepr, mode="eval").body)
    except (SyntaxError, MemoryError) as error:
        raise ValueError from error


def _printed(node: ast.expr, within: str = "") -> str:
    """`within` is the function whose operand the node is, if that is written as an operator."""
    match node:
        case ast.Call(func=ast.Name(id="Symbol"), args=[ast.Constant(value=name)]):
            return name_of(name)
        case ast.Call(func=ast.Name(id="Float"), args=[ast.Constant(value=digits)]):
            printed = repr(float(str(digits)))
        case ast.Call(func=ast.Name(id="Integer"), args=[integer]):
            printed = _printed(integer)
        case ast.Call(func=ast.Name(id=name), args=parts) if name in _INFIX:
            printed = _INFIX[name].join(_printed(part, name) for part in parts)
            # A term that starts with a minus is a number or a product, since a quotient has brackets.
            printed = printed.replace(" + -1*", " - ").replace(" + -", " - ")
            is_bare = not within or (name == "Mul" and within == "Add")
            return printed if is_bare else f"({printed})"
        case ast.Call(func=ast.Name(id=name), args=parts):
            return f"{_RENAMED.get(name, name)}({', '.join(map(_printed, parts))})"
        case _:  # a number, or the plain expression that the first releases wrote
            printed = ast.unparse(node)
            if any(mark in printed for mark in "[]'\""):
                raise ValueError
    return f"({printed})" if within == "Pow" and printed.startswith("-") else printed
