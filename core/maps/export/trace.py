"""Writes down what a stage does to a few rows, as an ONNX model for any number of them.

torch's own exporter patches the whole process while it traces, which a service with other
requests cannot allow. A dispatch mode sees only its own thread, and sees autograd's work too.
"""

import threading
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from onnx import helper
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from semidual.core.arrays import Array
from semidual.core.maps.export.graph import Graph, Value, cast
from semidual.core.maps.export.operations import OPERATIONS, numpy_type
from semidual.core.maps.stages import Stage

OPSET = 18
INPUT, OUTPUT = "points", "moved"
COARSEST_STEP = 1e-4  # Between neighbouring floats, as a share of a column's range.
_ONE_AT_A_TIME = threading.Lock()  # A mode sets flags of torch's compiler, and then restores them.


def to_onnx(stage: Stage, ranges: Array, metadata: dict[str, str]) -> bytes:
    """`ranges` are a map's, and decide the type of the input and the output."""
    dim, dtype = ranges.shape[-1], _type_for(ranges)
    graph = Graph(INPUT, dtype)
    moved = cast(_traced(stage, cast(graph.input, np.dtype(np.float64)), dim), dtype)
    graph.nodes.append(helper.make_node("Identity", [moved.name], [OUTPUT]))

    nodes, constants = graph.needed_for(OUTPUT)
    element = helper.np_dtype_to_tensor_dtype(dtype)
    start, end = (helper.make_tensor_value_info(n, element, ["rows", dim]) for n in (INPUT, OUTPUT))
    model = helper.make_model_gen_version(
        helper.make_graph(nodes, "map", [start], [end], constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="semidual",
    )
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


@np.errstate(over="ignore", invalid="ignore")
def _type_for(ranges: Array) -> np.dtype[Any]:
    """Single precision, as runtimes expect, unless it cannot tell a column's values apart."""
    widths = np.ptp(ranges, axis=1)
    steps = np.spacing(np.abs(ranges).max(axis=1).astype(np.float32))
    enough = np.isfinite(steps) & ((steps <= COARSEST_STEP * widths) | (widths == 0))
    return np.dtype(np.float32 if enough.all() else np.float64)


@torch.inference_mode(False)
def _traced(stage: Stage, points: Value, dim: int) -> Value:
    rows = torch.zeros(2, dim, dtype=torch.float64, device="cpu")  # No stage branches on values.
    recorder = _Recorder(rows, points)
    with _ONE_AT_A_TIME, recorder:
        moved = stage(rows)
    return recorder.value_of(moved)


class _Recorder(TorchDispatchMode):
    """Translates each operation that depends on the rows. Others only yield constants."""

    def __init__(self, rows: Tensor, points: Value) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.graph, self.values = points.graph, {rows: points}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch would import its compiler, which takes seconds.

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs := kwargs or {}))
        if any(isinstance(arg, Tensor) and arg in self.values for arg in tree_leaves(args)):
            translate = OPERATIONS[func.overloadpacket.__name__]
            values = translate(*tree_map_only(Tensor, self.value_of, args), **kwargs)
            self.values.update(zip(tree_leaves(result), tree_leaves(values), strict=True))
        return result

    def value_of(self, tensor: Tensor) -> Value:
        if tensor not in self.values:
            return self.graph.constant(tensor.numpy(force=True))
        shape, dtype = tuple(tensor.shape), numpy_type(tensor.dtype)
        return replace(self.values[tensor], shape=shape, dtype=dtype)
