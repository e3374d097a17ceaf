"""MATCH: the order in which the parts of its patterns are joined and filtered.

Single hops come first, then the conditions on them, then the repeats, and last whatever needs a whole path.

    MATCH (a)<--(r:Relu)-->(b) RETURN id(a), id(b)

becomes

    SELECT flow_1.dst_id AS "id(a)", flow_2.dst_id AS "id(b)"
    FROM flow AS flow_1
    JOIN flow AS flow_2 ON flow_2.src_id = flow_1.src_id
    WHERE flow_2.src_kind = 'Relu'
      AND flow_1.src_kind = 'Relu'
      AND flow_1.flow_id <> flow_2.flow_id

The last condition keeps the two arrows from matching the same relationship.
"""

from itertools import combinations

from graphdb.query.catalog import both
from graphdb.query.parsing import syntax
from graphdb.query.plan import cautions
from graphdb.query.plan.demand import Demand
from graphdb.query.plan.graph import UNNAMED, Hop, Vertex
from graphdb.query.plan.pattern import Chain, MatchPlan
from graphdb.query.plan.shortest import constrain_search
from graphdb.query.plan.uniqueness import may_coincide
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.comparison import equal
from graphdb.query.sql.expressions.compiler import restrict
from graphdb.query.sql.patterns.joins import Joins
from graphdb.query.sql.patterns.overlaps import Overlaps
from graphdb.query.sql.patterns.paths import list_variables, path_length, whole_path
from graphdb.query.sql.patterns.relationships import disjoint
from graphdb.query.sql.patterns.repeats import Repeats
from graphdb.query.sql.values import Value


def match(env: Env, clause: syntax.Match, demand: Demand) -> dict[str, Value]:
    """Join the clause's patterns to the SELECT of `env`, and give the variables that they introduce."""
    bound = {name: value.type for name, value in env.variables.items()}
    # Fewer rows of a subquery could make for more rows of the query, as under NOT EXISTS.
    sample = None if env.select.outer else env.statement.sample
    plan = MatchPlan(clause, bound, env.statement.parameters, sample)
    env.statement.cautions += cautions.in_pattern(plan)
    found = _Match(env, plan, demand).run()
    written = syntax.variables(clause) | {chain.path_name for chain in plan.chains}
    return {name: value for name, value in found.items() if name in written}


class _Match:
    def __init__(self, env: Env, plan: MatchPlan, demand: Demand) -> None:
        self._env, self._plan, self._demand = env, plan, demand
        self._joins = Joins(env, plan)
        self._repeats = Repeats(self._joins)
        self._chain_of = {hop: chain for chain in plan.chains for hop in chain.hops}
        self._paths = {chain.path_name: chain for chain in plan.chains if chain.path_name}
        self._in_conditions = syntax.variables(tuple(plan.conditions))
        self._repeated = [hop for hop in plan.hops if hop.repeat]
        # A shortest path is searched for on its own, and so may share relationships with the rest.
        self._exclusive = [hop for hop in plan.hops if not self._chain_of[hop].written.shortest]
        self._unlisted = [hop for hop in self._exclusive if hop.repeat and not self._is_listed(hop)]
        listed = [hop for hop in self._exclusive if hop not in self._unlisted]
        self._overlaps = Overlaps(self._joins, self._repeats, self._unlisted, listed)

    def run(self) -> dict[str, Value]:
        self._check_models()
        # These variables exist only once the repeats are joined.
        late_names = set(self._paths).union(*(hop.inner_names for hop in self._repeated))
        late = [test for test in self._plan.conditions if syntax.variables(test) & late_names]
        for chain in self._plan.chains:
            if chain.written.shortest and not chain.written.filters_afterwards:
                for test in late:
                    constrain_search(chain, test)
        existential = {hop: end for hop in self._repeated if (end := self._existential_end(hop))}
        self._joins.join_single_hops()
        for vertex in self._plan.vertices.values():
            if vertex not in existential.values():
                self._joins.scan(vertex)
        # The early conditions come before the walks, which then start from no more rows than they must.
        waiting = late_names | {end.name for end in existential.values()}
        early = [test for test in self._plan.conditions if not syntax.variables(test) & waiting]
        for test in sorted(early, key=syntax.has_subquery):
            restrict(self._joins.env(), test)
        self._join_repeats(existential)
        self._keep_relationships_apart()
        self._overlaps.rule_out()
        found = self._variables()
        for test in late:
            restrict(self._env.with_variables(found), test)
        return found

    def _check_models(self) -> None:
        statement = self._env.statement
        for vertex, models in self._joins.models.items():
            if models == frozenset():
                statement.caution("This never matches: no relationship leads to another model.", vertex.at)
                return
            if models and not both(models, statement.models):
                statement.caution("This never matches: its model is not among those chosen.", vertex.at)
                return

    def _join_repeats(self, existential: dict[Hop, Vertex]) -> None:
        pending, conflicts = list(self._repeated), self._overlaps.conflicts
        while pending:
            # A hop with conflicts comes last, since it needs to know their relationships.
            hop = min(pending, key=lambda hop: (bool(conflicts(hop)), self._repeats.selectivity(hop)))
            pending.remove(hop)
            chain = self._chain_of[hop]
            if chain.written.shortest:
                traced = self._wants_whole(chain) or self._wants_lists(hop)
                self._repeats.join_shortest(hop, every=chain.written.shortest == "all", traced=traced)
            elif self._is_listed(hop):
                self._repeats.join_paths(hop)
            elif end := existential.get(hop):
                self._repeats.join_from_any(hop, end, self._conditions_on(end))
            else:
                self._repeats.join_ends(hop, conflicts(hop))

    def _keep_relationships_apart(self) -> None:
        """No relationship is used twice, and one that has an earlier variable's name is that one."""
        found = {hop: value for hop, value in self._joins.relationships.items() if hop in self._exclusive}
        for a, b in combinations(found, 2):
            if may_coincide(a, b):
                self._env.select.where(disjoint(found[a], found[b]))
        for hop, value in found.items():
            if hop.name in self._env.variables:
                self._env.select.where(equal(value, self._env.variables[hop.name]).sql)

    def _variables(self) -> dict[str, Value]:
        found = self._joins.variables()
        for hop in self._repeats.nodes:
            found |= list_variables(hop, self._joins, self._repeats)
        for name, chain in self._paths.items():
            if self._wants_whole(chain):
                found[name] = whole_path(chain, self._joins, self._repeats)
            else:
                found[name] = path_length(chain, self._repeats)
        return found

    def _wants_whole(self, chain: Chain) -> bool:
        """Whether the query asks more of a chain's path than its length."""
        name = chain.path_name
        return name is not None and (self._demand.passes_all or name in self._demand.whole)

    def _wants_lists(self, hop: Hop) -> bool:
        """Whether a variable from inside a repeated hop is used outside it."""
        named = {name for name in hop.inner_names if not name.startswith(UNNAMED)}
        if self._demand.reads_all:
            return bool(named)
        return bool(named & (self._demand.later | self._in_conditions))

    def _is_listed(self, hop: Hop) -> bool:
        """Whether each path of a repeated hop is a row, rather than each pair of its ends."""
        return self._chain_of[hop].path_name is not None or self._wants_lists(hop)

    def _existential_end(self, hop: Hop) -> Vertex | None:
        """An end that only has to exist, as in `WHERE (n)-[*]->(:Output)`. Nothing asks which it is."""
        plan, demand = self._plan, self._demand
        if demand.duplicates_matter or demand.passes_all:
            return None
        if hop not in self._unlisted or self._overlaps.involve(hop):
            return None
        varying = self._env.variables.keys() - self._env.constants().keys()
        varying |= {*plan.vertices, *self._paths}
        varying |= {name for other in plan.hops for name in (other.name, *other.inner_names)}
        all_ends = [end for other in plan.hops for end in other.ends]
        path_starts = {chain.first for chain in self._paths.values()}
        for end in hop.ends:
            is_unused = (
                end.name not in demand.later and end not in self._joins.rows and end not in path_starts
            )
            is_tested_alone = syntax.variables(tuple(self._conditions_on(end))) & varying <= {end.name}
            if is_unused and is_tested_alone and all_ends.count(end) == 1:
                return end
        return None

    def _conditions_on(self, vertex: Vertex) -> list[syntax.Expression]:
        return [test for test in self._plan.conditions if vertex.name in syntax.variables(test)]
