"""An ONNX graph in the making, whose values can be combined as in a formula."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

COMPARISONS = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")


@dataclass(frozen=True, eq=False)
class Value:
    graph: "Graph"
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...] = ()  # As it was traced. Only an operation's arguments have it.

    def __add__(self, other: "Operand") -> "Value":
        return node("Add", self, other)

    def __sub__(self, other: "Operand") -> "Value":
        return node("Sub", self, other)

    def __mul__(self, other: "Operand") -> "Value":
        return node("Mul", self, other)

    def __truediv__(self, other: "Operand") -> "Value":
        return node("Div", self, other)

    def __matmul__(self, other: "Value") -> "Value":
        return node("MatMul", self, other)


Operand = Value | float | list[int]


class Graph:
    def __init__(self, name: str, dtype: np.dtype[Any]) -> None:
        self.input = Value(self, name, dtype)
        self.nodes: list[NodeProto] = []
        self.constants: dict[object, TensorProto] = {}

    def constant(self, array: np.ndarray) -> Value:
        """Equal arrays are stored once."""
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, f"c{len(self.constants)}")
        return Value(self, self.constants[key].name, array.dtype, array.shape)

    def needed_for(self, output: str) -> tuple[list[NodeProto], list[TensorProto]]:
        """The nodes and constants that lead to `output`. A gradient does not need the value."""
        names, nodes = {output}, []
        for step in reversed(self.nodes):
            if step.output[0] in names:
                names.update(step.input)
                nodes.append(step)
        return nodes[::-1], [c for c in self.constants.values() if c.name in names]


def node(kind: str, *inputs: Operand, dtype: Any = None, **attributes: Any) -> Value:
    """Add an ONNX operator to its inputs' graph.

    Numbers, and by default the result, have the type of the first input that is no condition.
    Lists are axes or sizes.
    """
    values = [value for value in inputs if isinstance(value, Value)]
    first = next((value for value in values if value.dtype != bool), values[0])
    graph = first.graph

    def name(operand: Operand) -> str:
        if isinstance(operand, Value):
            return operand.name
        element = np.int64 if isinstance(operand, list) else first.dtype
        return graph.constant(np.array(operand, element)).name

    output = f"v{len(graph.nodes)}"
    graph.nodes.append(helper.make_node(kind, list(map(name, inputs)), [output], **attributes))
    return Value(graph, output, np.dtype(bool if kind in COMPARISONS else dtype or first.dtype))


def cast(x: Value, dtype: np.dtype[Any]) -> Value:
    if x.dtype == dtype:
        return x
    return node("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype), dtype=dtype)
