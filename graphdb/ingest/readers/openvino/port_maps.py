"""How a body is joined to the ports of the layer that owns it."""

from typing import NamedTuple

from graphdb.ingest.readers.openvino.document import Element
from graphdb.ingest.readers.openvino.values import attribute_value
from graphdb.ir import Node


class Link(NamedTuple):
    """One entry of a port map."""

    inner: Node  # a Parameter or Result of the body
    outer: int | None  # which operand or result of the owner
    attributes: dict[str, object]  # such as `purpose`, and the `axis` along which a loop cuts or joins


class PortMap(NamedTuple):
    inputs: list[Link]
    outputs: list[Link]
    back_edges: dict[Node, Node]  # for a Parameter, the Result that it takes in the next turn


def port_map_of(owner: Element, tag: str, nodes: dict[str | None, Node]) -> PortMap:
    """`nodes` are the body's, by the ids of their layers."""
    links = {}
    for side in ("input", "output"):
        entries = [e for e in owner.iterfind(f"{tag}/{side}") if e.get("internal_layer_id") in nodes]
        places = {port.get("id"): place for place, port in enumerate(owner.iterfind(f"{side}/port"))}
        if side == "output" and "0" not in places and any(e.get("external_port_id") == "0" for e in entries):
            places = {str(place): place for place in places.values()}  # as older releases write an If
        links[side] = [
            Link(
                nodes[entry.get("internal_layer_id")],
                places.get(entry.get("external_port_id")),
                {key: attribute_value(text) for key, text in entry.items()},
            )
            for entry in entries
        ]
    ends = ((edge.get("to-layer"), edge.get("from-layer")) for edge in owner.iterfind("back_edges/edge"))
    back_edges = {nodes[to]: nodes[source] for to, source in ends if to in nodes and source in nodes}
    return PortMap(links["input"], links["output"], back_edges)
