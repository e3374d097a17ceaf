"""The values of named paths, and of the variables inside a repeat.

    MATCH p = (a)-->(b) RETURN size(nodes(p)) AS n

becomes

    SELECT len(struct_extract(
      {nodes: [flow_1.src_id] || [flow_1.dst_id], relationships: [flow_1.flow_id]}, 'nodes'
    )) AS "n"
    FROM flow AS flow_1
"""

from graphdb.query import types
from graphdb.query.plan.graph import Hop
from graphdb.query.plan.pattern import Chain
from graphdb.query.sql.fragment import join, sql, struct
from graphdb.query.sql.patterns.joins import Joins
from graphdb.query.sql.patterns.relationships import as_list
from graphdb.query.sql.patterns.repeats import Repeats
from graphdb.query.sql.values import Value, node_value, unify

NO_RELATIONSHIPS = Value(sql("[]::BIGINT[]"), types.list_of(types.NULL))


def path_length(chain: Chain, repeats: Repeats) -> Value:
    """Stands for a path of which the query wants only the length."""
    lengths = [repeats.lengths[hop] for hop in chain.hops if hop.repeat]
    single_hops = len(chain.hops) - len(lengths)
    return Value(sql("({})", join(" + ", [*lengths, single_hops])), types.PATH_LENGTH)


def whole_path(chain: Chain, joins: Joins, repeats: Repeats) -> Value:
    nodes = [as_list(node_value(joins.rows[chain.first]))]
    for hop in chain.hops:
        if walked := repeats.nodes.get(hop):
            nodes.append(_all_but_first(walked))
        else:
            nodes.append(as_list(node_value(joins.rows[hop.right])))
    relationships = [as_list(joins.relationships[hop]) for hop in chain.hops] or [NO_RELATIONSHIPS]
    node_lists, node_type = unify(nodes)
    relationship_lists, relationship_type = unify(relationships)
    path = struct({"nodes": join(" || ", node_lists), "relationships": join(" || ", relationship_lists)})
    return Value(path, types.path_of(node_type, relationship_type))


def list_variables(hop: Hop, joins: Joins, repeats: Repeats) -> dict[str, Value]:
    """Outside a repeated hop, each of its variables is a list with an item for every repetition."""
    variables = {hop.name: joins.relationships[hop]}
    if hop.inner_ends:
        left, right = hop.inner_ends
        variables[left.name] = _all_but_last(repeats.nodes[hop])
        variables[right.name] = _all_but_first(repeats.nodes[hop])
    return variables


def _all_but_first(nodes: Value) -> Value:
    return nodes.held_in(sql("{}[2:]", nodes.sql))


def _all_but_last(nodes: Value) -> Value:
    return nodes.held_in(sql("{}[:-2]", nodes.sql))
