"""Writing small OpenVINO networks, with their .bin."""

from itertools import count
from typing import NamedTuple

import numpy as np

_NUMPY = {"f32": "<f4", "f16": "<f2", "i64": "<i8", "i32": "<i4", "boolean": "?"}


class Port(NamedTuple):
    layer: int
    id: int


def _attributes(pairs):
    return " ".join(f'{key}="{value}"' for key, value in pairs.items())


class Net:
    """A shape is written as in OpenVINO, `?,3,1..8`. Those of several results have `;` between them."""

    def __init__(self, outer=None):
        self.bin = outer.bin if outer else bytearray()
        self._ids, self._layers, self._edges = count(), [], []

    def layer(self, op, name, operands, shapes, dtype="f32", inside="", opset=13, names=None, **data):
        layer = next(self._ids)
        inputs = "".join(f'<port id="{port}"/>' for port in range(len(operands)))
        results = [] if shapes is None else shapes.split(";")
        outputs = ""
        for port, shape in enumerate(results, len(operands)):
            dims = "".join(
                f"<dim>{size if size.isdigit() else -1}</dim>" for size in shape.split(",") if size
            )
            tensor = names or (name if port == len(operands) else f"{name}.{port - len(operands)}")
            outputs += f'<port id="{port}" precision="{dtype}" names="{tensor}">{dims}</port>'
        self._layers.append(
            f'<layer id="{layer}" name="{name}" type="{op}" version="opset{opset}">'
            f"<data {_attributes(data)}/><input>{inputs}</input><output>{outputs}</output>{inside}</layer>\n"
        )
        for port, source in enumerate(operands):
            start = f'from-layer="{source.layer}" from-port="{source.id}"'
            self._edges.append(f'<edge {start} to-layer="{layer}" to-port="{port}"/>')
        return Port(layer, len(operands))

    def input(self, name, shape, dtype="f32", names=None):
        return self.layer("Parameter", name, [], shape, dtype, names=names, shape=shape, element_type=dtype)

    def constant(self, values, dtype="i64"):
        array = np.asarray(values, _NUMPY[dtype])
        place = {"offset": len(self.bin), "size": array.nbytes}
        self.bin += array.tobytes()
        shape = ",".join(map(str, array.shape))
        return self.layer("Const", f"c{place['offset']}", [], shape, dtype, shape=shape, **place)

    def weight(self, *shape):
        return self.constant(np.full(shape, 0.375), "f32")

    def result(self, port):
        return self.layer("Result", f"result{port.layer}", [port], None)

    def as_body(self, inputs, outputs, back_edges=(), prefix=""):
        """`inputs` and `outputs` list (outer port id, inner layer, further attributes)."""
        links = [
            f'<{side} external_port_id="{outer}" internal_layer_id="{inner.layer}" '
            f"{_attributes(dict(*more))}/>"
            for side, entries in (("input", inputs), ("output", outputs))
            for outer, inner, *more in entries
        ]
        edges = "".join(f'<edge from-layer="{a.layer}" to-layer="{b.layer}"/>' for a, b in back_edges)
        return (
            f"<{prefix}port_map>{''.join(links)}</{prefix}port_map><back_edges>{edges}</back_edges>"
            f"<{prefix}body>{self._content()}</{prefix}body>"
        )

    def _content(self):
        return f"<layers>\n{''.join(self._layers)}</layers><edges>{''.join(self._edges)}</edges>"

    @property
    def xml(self):
        return f'<?xml version="1.0"?>\n<net name="net" version="11">{self._content()}</net>'
