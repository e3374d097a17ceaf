"""What a generated pointwise kernel computes, from its lines of code."""

import re
from typing import Any

_STATEMENT = re.compile(r"(?:auto const|const auto) (\w+) = pwgen::i(\w+)\(([\w, ]*)\);")
_MOST_STATEMENTS = 5
_LONGEST_LINE = 100

_NUMBER = r"-?[0-9][0-9.e+-]*"
_SIGMOID = r"(?:Plus\(Mul\(Tanh\(Mul\(0\.5,arg0\)\),0\.5\),0\.5\)|Rcp\(Plus\(Exp\(Neg\(arg0\)\),1\)\))"
_ONE_OP = {
    **{op: op for op in ("Mul", "Div", "Pow", "Max", "Min", "Neg", "Abs", "Sqrt", "Floor", "Ceil")},
    **{op: op for op in ("Exp", "Log", "Erf", "Sin", "Cos", "Tanh")},
    "Plus": "Add",
    "Minus": "Sub",
    "Rcp": "Reciprocal",
}
# The first pattern that matches the whole expression gives the kind.
_KINDS = {
    r"Max\(arg0,0\)": "Relu",
    rf"(?:Min\(Max|Max\(Min)\(arg0,{_NUMBER}\),{_NUMBER}\)": "Clip",
    _SIGMOID: "Sigmoid",
    rf"Mul\(arg0,{_SIGMOID}\)|Mul\({_SIGMOID},arg0\)": "Silu",
    **{rf"{op}\([^()]*\)": kind for op, kind in _ONE_OP.items()},
}


def pointwise_kind(statements: Any, literals: Any) -> str | None:
    """None if the code is a mix of ops that has no kind of its own."""
    expression = _expression(statements, literals if isinstance(literals, list) else [])
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, expression)), None)


def _expression(statements: Any, literals: list[Any]) -> str:
    """The last statement with the others written into it, as `Min(Max(arg0,0),6)`."""
    if not isinstance(statements, list) or len(statements) > _MOST_STATEMENTS:
        return ""
    terms = {f"literal{index}": _number(literal) for index, literal in enumerate(literals)}
    unused: set[str] = set()
    expression = ""
    for statement in statements:
        match = _STATEMENT.fullmatch(str(statement)[:_LONGEST_LINE])
        operands = match[3].split(", ") if match else []
        if not match or len(operands) > 2:
            return ""
        expression = terms[match[1]] = f"{match[2]}({','.join(terms.get(name, name) for name in operands)})"
        unused = unused - set(operands) | {match[1]}
    return expression if len(unused) == 1 else ""


def _number(literal: Any) -> str:
    try:
        return f"{float(str(literal).removesuffix('f')):g}"
    except ValueError:
        return "?"
