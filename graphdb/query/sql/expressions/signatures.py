"""How a function is declared, and how the arguments of a call are checked against that."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.sql.expressions.dynamic import LIST, NUMBERS, dispatch, mismatch
from graphdb.query.sql.fragment import (
    Sql,
)
from graphdb.query.sql.values import NULL, Value, let, wrong_type
from graphdb.query.types import ANY, Type

# The words for parameters in a signature, and the types that each takes. `value` takes all.
ACCEPTS: dict[str, tuple[Type, ...]] = {
    "number": NUMBERS,
    "integer": (types.INTEGER,),
    "string": (types.STRING,),
    "boolean": (types.BOOLEAN,),
    "list": (LIST,),
    "map": (types.MAP,),
    "node": (Type("node"),),
    "relationship": (Type("relationship"),),
    "path": (Type("path"),),
}
NEVER_IN_JSON = ("node", "relationship", "path")


class Function(NamedTuple):
    """`parameters` is like `string, integer, integer?`. A `|` gives a choice and `...` repeats the last."""

    name: str
    parameters: str
    comment: str
    build: Callable[..., Value]

    @property
    def signature(self) -> str:
        return f"{self.name}({self.parameters})"

    def words(self, count: int) -> list[str]:
        """The parameter for each of `count` arguments."""
        words = self.parameters.split(", ") if self.parameters else []
        if words[-1:] == ["..."]:
            words.pop()
            words += [words[-1]] * (count - len(words))
        required = [word for word in words if not word.endswith("?")]
        if not len(required) <= count <= len(words):
            raise Mistake(f"Wrong number of arguments. Write {self.signature}.")
        return [word.rstrip("?") for word in words[:count]]


def checked_call(function: Function, arguments: Sequence[Value], build: Callable[..., Value]) -> Value:
    """`build(*arguments)`, once each has the type of its parameter. A null argument makes the result null."""
    words = function.words(len(arguments))
    what = f"{function.name}()"
    dynamic: tuple[int, list[Type], Sql] | None = None
    for index, (word, argument) in enumerate(zip(words, arguments, strict=True)):
        if word == "value" or argument.type == types.NULL:
            continue
        choices = [type_ for choice in word.split("|") for type_ in ACCEPTS[choice]]
        wanted = " or ".join(f"{'an' if choice == 'integer' else 'a'} {choice}" for choice in word.split("|"))
        in_json = [choice for choice in choices if choice.kind not in NEVER_IN_JSON]
        if argument.type == ANY and in_json:
            dynamic = (index, in_json, mismatch(what, wanted))
        elif all(choice.kind != argument.type.kind for choice in choices):
            raise wrong_type(what, wanted, argument.type)
    if any(word != "value" and arg.type == types.NULL for word, arg in zip(words, arguments, strict=True)):
        return NULL
    if dynamic is None:
        return build(*arguments)
    index, choices, otherwise = dynamic

    def by_type(*named: Value) -> Value:
        def call(typed: Value) -> Value:
            return checked_call(function, [*named[:index], typed, *named[index + 1 :]], build)

        return dispatch(named[index], choices, call, otherwise)

    return let(arguments, by_type)
