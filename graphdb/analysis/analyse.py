"""The passes, in order. None asks which format it has, and none recurses."""

from graphdb import ir
from graphdb.analysis.aliases import find_aliases
from graphdb.analysis.attributes import fill_attributes
from graphdb.analysis.calls import add_workspaces, extend_lifetimes
from graphdb.analysis.cost import count_macs
from graphdb.analysis.fingerprints import take_fingerprints
from graphdb.analysis.lifetimes import measure_lifetimes, number_steps
from graphdb.analysis.nesting import connect_bodies
from graphdb.analysis.objects import Analysis
from graphdb.analysis.order import order_nodes
from graphdb.analysis.packing import count_packed_weights
from graphdb.analysis.phases import fill_phases
from graphdb.analysis.roles import assign_roles, name_operands
from graphdb.analysis.scopes import fill_scopes
from graphdb.analysis.tensors import trace_tensors
from graphdb.analysis.totals import add_up
from graphdb.analysis.vocabulary import Vocabulary

PASSES = (
    order_nodes,
    trace_tensors,
    connect_bodies,
    assign_roles,
    fill_attributes,
    find_aliases,
    name_operands,
    number_steps,
    measure_lifetimes,
    extend_lifetimes,
    count_packed_weights,
    count_macs,
    fill_phases,
    fill_scopes,
    take_fingerprints,
    add_workspaces,
    add_up,
)


def analyse(model: ir.Model, vocabulary: Vocabulary | None = None) -> Analysis:
    """Without a vocabulary, ops are looked up in `model.dialect` alone."""
    vocabulary = vocabulary or Vocabulary()
    analysis = Analysis(model, vocabulary.finder(model.dialect), vocabulary.incidental)
    for run_pass in PASSES:
        run_pass(analysis)
    return analysis
