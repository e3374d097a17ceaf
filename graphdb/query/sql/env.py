"""The environment of an expression: the variables that it can see, and the SELECT that it stands in."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from graphdb.errors import did_you_mean
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.sql.select import Select
from graphdb.query.sql.statement import Statement
from graphdb.query.sql.values import Value


class Env(NamedTuple):
    select: Select
    variables: Mapping[str, Value]
    # Clauses hold expressions and expressions hold clauses. The way back to clauses is handed in here.
    compile_subquery: "Callable[[Env, syntax.Subquery], Value]"
    # Expressions that are already worked out, such as aggregates, by their fingerprint.
    computed: Mapping[str, tuple[syntax.Expression, Value]] = {}
    # For names that cannot be used here, the reason.
    hidden: Mapping[str, str] = {}
    # For the variable of a loop or a repeat, all the tables that it runs over. Empty means any.
    loop_members: Mapping[str, frozenset[str]] = {}
    # Whether an odd number of NOTs stands around the expression.
    negated: bool = False
    # The condition that is being compiled as a whole part of WHERE, so that rows which fail it are dropped.
    must_hold: syntax.Expression | None = None

    @property
    def statement(self) -> Statement:
        return self.select.statement

    def lookup(self, variable: syntax.Variable) -> Value:
        name = variable.name
        if name in self.variables:
            return self.variables[name]
        if name in self.hidden:
            raise Mistake(f"'{name}' {self.hidden[name]}", variable.at)
        owners = [known for known, value in self.variables.items() if value.row and known.isidentifier()]
        advice = did_you_mean(name, filter(str.isidentifier, self.variables))
        if not advice and owners and len(name) > 2:
            advice = f" A property is written {owners[0]}.{name}, and a string '{name}'."
        raise Mistake(f"The variable '{name}' is not defined.{advice}", variable.at)

    def members(self, name: str) -> frozenset[str]:
        """The tables that a variable can come from. Empty if any test of that is fair."""
        value = self.variables.get(name)
        return self.loop_members.get(name, value.type.members) if value else frozenset()

    def constants(self) -> dict[str, Value]:
        return {name: value for name, value in self.variables.items() if value.is_constant}

    def with_variables(self, variables: Mapping[str, Value]) -> "Env":
        """With more variables, which hide those of the same names."""
        still_valid = {
            key: (node, value)
            for key, (node, value) in self.computed.items()
            if syntax.variables(node).isdisjoint(variables)
        }
        return self._replace(variables={**self.variables, **variables}, computed=still_valid)

    def with_loop_variables(self, variables: Mapping[str, Value]) -> "Env":
        """As `with_variables`, for those of a loop, which may fairly ask what an item is."""
        members = {**self.loop_members, **dict.fromkeys(variables, frozenset[str]())}
        return self.with_variables(variables)._replace(loop_members=members)

    def with_computed(self, pairs: Iterable[tuple[syntax.Expression, Value]]) -> "Env":
        more = {syntax.fingerprint(node): (node, value) for node, value in pairs}
        return self._replace(computed={**self.computed, **more})

    def for_subquery(self) -> "Env":
        """The same variables, in a new SELECT within this one."""
        return self._replace(select=Select(self.statement, self.select), negated=False)

    def restart(
        self, select: Select, variables: Mapping[str, Value], hidden: Mapping[str, str] = {}
    ) -> "Env":
        """An environment that has only these variables."""
        return Env(select, variables, self.compile_subquery, hidden=hidden)
