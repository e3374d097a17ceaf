"""MATCH: the order in which the parts of its patterns are joined and filtered."""

from itertools import combinations

from graphdb.query import syntax
from graphdb.query.expressions.comparison import equal
from graphdb.query.expressions.compiler import restrict
from graphdb.query.mistake import Mistake
from graphdb.query.patterns import uniqueness
from graphdb.query.patterns.demand import Demand
from graphdb.query.patterns.joins import Joins
from graphdb.query.patterns.overlaps import Overlaps
from graphdb.query.patterns.paths import constrain_search, list_variables, path_value
from graphdb.query.patterns.repeats import Repeats
from graphdb.query.patterns.shape import UNNAMED, Chain, Hop, Place, Shape
from graphdb.query.scope import Scope
from graphdb.query.values import Value

MAX_NODES = 60


def match(scope: Scope, clause: syntax.Match, demand: Demand) -> dict[str, Value]:
    """Join the clause's patterns to the scope's SELECT, and give the variables that they introduce."""
    if sum(len(pattern.nodes) for pattern in clause.patterns) > MAX_NODES:
        raise Mistake(
            f"One MATCH holds at most {MAX_NODES} nodes. For a long chain, repeat a hop with *.", clause.at
        )
    found = _Match(scope, Shape(scope, clause), demand).run()
    written = syntax.variables(clause) | {pattern.path.text for pattern in clause.patterns if pattern.path}
    return {name: value for name, value in found.items() if name in written}


class _Match:
    def __init__(self, scope: Scope, shape: Shape, demand: Demand) -> None:
        self._scope, self._shape, self._demand = scope, shape, demand
        self._joins = Joins(scope, shape)
        self._repeats = Repeats(self._joins)
        self._chain_of = {hop: chain for chain in shape.chains for hop in chain.hops}
        self._in_conditions = syntax.variables(tuple(shape.conditions))
        self._repeated = [hop for hop in shape.hops if hop.repeat]
        # A shortest path is searched for on its own, and so may share relationships with the rest.
        apart = [hop for hop in shape.hops if not self._chain_of[hop].written.shortest]
        self._walks = [hop for hop in apart if hop.repeat and not self._is_listed(hop)]
        settled = [hop for hop in apart if hop not in self._walks]
        self._overlaps = Overlaps(self._joins, self._repeats, self._walks, settled)

    def run(self) -> dict[str, Value]:
        paths = {chain.written.path.text: chain for chain in self._shape.chains if chain.written.path}
        late_names = set(paths).union(*(hop.inner_names for hop in self._repeated))
        late = [c for c in self._shape.conditions if syntax.variables(c) & late_names]
        for chain in self._shape.chains:
            for condition in late if chain.written.shortest else ():
                constrain_search(chain, condition)
        loose = {hop: end for hop in self._repeated if (end := self._loose_end(hop))}
        self._joins.join_single_hops()
        for place in self._shape.places.values():
            if place not in loose.values():
                self._joins.scan(place)
        # These come before the walks, which then start from no more rows than they must.
        waiting = late_names | {end.name for end in loose.values()}
        early = [c for c in self._shape.conditions if not syntax.variables(c) & waiting]
        for condition in sorted(early, key=_has_subquery):
            restrict(self._joins.scope(), condition)
        self._join_repeats(loose)
        self._keep_relationships_apart()
        self._overlaps.rule_out()
        found = self._joins.variables()
        for hop in self._repeats.nodes:
            found.update(list_variables(hop, self._joins, self._repeats))
        for name, chain in paths.items():
            found[name] = path_value(chain, self._joins, self._repeats, whole=self._wants_whole(chain))
        for condition in late:
            restrict(self._scope.adding(found), condition)
        return found

    def _join_repeats(self, loose: dict[Hop, Place]) -> None:
        pending, rivals = list(self._repeated), self._overlaps.rivals
        while pending:
            # A hop with rivals comes last, since it needs to know their relationships.
            hop = min(pending, key=lambda hop: (bool(rivals(hop)), self._repeats.share(hop)))
            pending.remove(hop)
            chain = self._chain_of[hop]
            if chain.written.shortest:
                traced = self._wants_whole(chain) or self._wants_lists(hop)
                self._repeats.join_shortest(hop, every=chain.written.shortest == "all", traced=traced)
            elif self._is_listed(hop):
                self._repeats.join_paths(hop)
            elif hop in loose:
                self._repeats.join_from_any(hop, loose[hop], self._conditions_on(loose[hop]))
            else:
                self._repeats.join_ends(hop, rivals(hop))

    def _keep_relationships_apart(self) -> None:
        links = {
            hop: value for hop, value in self._joins.links.items() if not self._chain_of[hop].written.shortest
        }
        for a, b in combinations(links, 2):
            if uniqueness.may_coincide(a, b):
                self._scope.select.where(uniqueness.different(links[a], links[b]))
        for hop, value in links.items():
            if hop.name in self._scope.variables:
                self._scope.select.where(equal(value, self._scope.variables[hop.name]).sql)

    def _wants_whole(self, chain: Chain) -> bool:
        path = chain.written.path
        return path is not None and (self._demand.everything or path.text in self._demand.whole)

    def _wants_lists(self, hop: Hop) -> bool:
        named = {name for name in hop.inner_names if not name.startswith(UNNAMED)}
        return bool(named if self._demand.reads_all else named & (self._demand.later | self._in_conditions))

    def _is_listed(self, hop: Hop) -> bool:
        """Whether each path of a repeated hop is a row, rather than each pair of its ends."""
        return self._chain_of[hop].written.path is not None or self._wants_lists(hop)

    def _loose_end(self, hop: Hop) -> Place | None:
        """An end that only has to exist, as in `WHERE (n)-[*]->(:Output)`. Nothing asks which it is."""
        demand = self._demand
        plain = hop in self._walks and not self._overlaps.concern(hop)
        if demand.repeats_matter or demand.everything or not plain:
            return None
        ends = [end for other in self._shape.hops for end in (other.left, other.right)]
        varying = {name for name, value in self._scope.variables.items() if not value.is_constant}
        varying |= {
            *self._shape.places,
            *(name for h in self._shape.hops for name in (h.name, *h.inner_names)),
        }
        varying |= {chain.written.path.text for chain in self._shape.chains if chain.written.path}
        in_paths = {chain.first for chain in self._shape.chains if chain.written.path}
        for end in (hop.left, hop.right):
            unasked = end.name not in demand.later and end not in self._joins.rows and end not in in_paths
            alone = syntax.variables(tuple(self._conditions_on(end))) & varying <= {end.name}
            if unasked and alone and ends.count(end) == 1:
                return end
        return None

    def _conditions_on(self, place: Place) -> list[syntax.Expression]:
        return [
            condition for condition in self._shape.conditions if place.name in syntax.variables(condition)
        ]


def _has_subquery(condition: syntax.Expression) -> bool:
    return any(isinstance(node, syntax.Subquery) for node in syntax.walk(condition))
