"""torch's basic operations in ONNX's, under the names and with the arguments that ATen gives them.

These are the ones that stages, networks and the networks' gradients use. ONNX has no log1p, expm1
or searchsorted, and onnxruntime has sinh and asinh only in single precision, so they are formulas.
"""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch

from semidual.core.maps.export.graph import Operand, Value, cast, node

END = 2**63 - 1


def numpy_type(dtype: torch.dtype) -> np.dtype[Any]:
    return np.dtype(str(dtype).removeprefix("torch."))


def _times(x: Any, factor: float) -> Any:
    return x if factor == 1 else x * factor


def _add_product(x: Value, a: Value, b: Value, beta: float = 1, alpha: float = 1) -> Any:
    return _times(x, beta) + _times(a @ b, alpha)


def _clamp(x: Value, low: Operand | None = None, high: Operand | None = None) -> Value:
    x = x if low is None else node("Max", x, low)
    return x if high is None else node("Min", x, high)


def _log1p(x: Value) -> Value:
    """Kahan's formula, in which the rounding of 1 + x cancels."""
    u = x + 1
    return node("Where", node("Equal", u, 1), x, node("Log", u) * (x / (u - 1)))


def _expm1(x: Value) -> Value:
    return node("Tanh", x / 2) * (node("Exp", x) + 1)


def _asinh(x: Value) -> Value:
    return node("Sign", x) * _log1p(node("Abs", x) + x * x / (node("Sqrt", x * x + 1) + 1))


def _elu_backward(
    slope: Value, alpha: float, scale: float, input_scale: float, is_result: bool, x: Value
) -> Value:
    assert not is_result, "Only an ELU in place keeps its result instead of its input."
    below = node("Exp", x * input_scale) * (alpha * input_scale)
    return slope * scale * node("Where", node("Greater", x, 0), 1, below)


def _reduce(kind: str, x: Value, axes: list[int] | None = None, keep: bool = False) -> Value:
    return node(kind, x, axes or [], keepdims=int(keep))


def _norm(x: Value, order: int, axes: list[int], keep: bool = False) -> Value:
    assert order == 2
    return node("Sqrt", _reduce("ReduceSum", x * x, axes, keep))


def _distances(a: Value, b: Value) -> Value:
    squares = _reduce("ReduceSum", a * a, [1], True) + _reduce("ReduceSum", b * b, [1])
    return node("Sqrt", node("Max", squares - a @ node("Transpose", b + b), 0))


def _least(x: Value, axis: int) -> list[Value]:
    where = node("ArgMin", x, axis=axis, keepdims=0, dtype=np.int64)
    return [_reduce("ReduceMin", x, [axis]), where]


def _searchsorted(knots: Value, x: Value, right: bool = False) -> Value:
    """By bisection, which builds the count of the knots before x from its highest bit down."""
    size = knots.shape[1]
    count = node("Expand", [0], node("Shape", x, dtype=np.int64))
    for bit in reversed(range(size.bit_length())):
        trial = node("Min", count + 2**bit, size)
        knot = node("GatherElements", knots, trial - 1, axis=1)
        count = node("Where", node("LessOrEqual" if right else "Less", knot, x), trial, count)
    return count


def _slice(x: Value, axis: int = 0, start: int = 0, end: int = END, step: int = 1) -> Value:
    return node("Slice", x, [start], [end], [axis], [step])


def _split(x: Value, sizes: list[int], axis: int = 0) -> list[Value]:
    return [_slice(x, axis, start, end) for start, end in pairwise([0, *accumulate(sizes)])]


def _split_evenly(x: Value, size: int, axis: int = 0) -> list[Value]:
    return [_slice(x, axis, start, start + size) for start in range(0, x.shape[axis], size)]


def _view(x: Value, sizes: list[int]) -> Value:
    return node("Reshape", x, [-1, *sizes[1:]])


def _expand(x: Value, sizes: list[int]) -> Value:
    """The first size is that of the rows, which only the graph's input knows."""
    rows = node("Shape", x.graph.input, end=1, dtype=np.int64)
    return node("Expand", x, node("Concat", rows, sizes[1:], axis=0))


def _one(like: Value) -> Value:
    return like.graph.constant(np.ones((), like.dtype))


OPERATIONS: dict[str, Callable[..., Value | list[Value]]] = {
    # Arithmetic
    "add": lambda a, b, alpha=1: a + _times(b, alpha),
    "sub": lambda a, b, alpha=1: a - _times(b, alpha),
    "rsub": lambda a, b: node("Sub", b, a),
    "mul": partial(node, "Mul"),
    "div": partial(node, "Div"),
    "pow": partial(node, "Pow"),
    "neg": partial(node, "Neg"),
    "abs": partial(node, "Abs"),
    "addcmul": lambda x, a, b, value=1: x + _times(a * b, value),
    "lerp": lambda a, b, share: a + (b - a) * share,
    "mm": partial(node, "MatMul"),
    "mv": partial(node, "MatMul"),
    "addmm": _add_product,
    "addmv": _add_product,
    # Functions, and their derivatives
    "log1p": _log1p,
    "expm1": _expm1,
    "asinh": _asinh,
    "sinh": lambda x: (_expm1(x) - _expm1(node("Neg", x))) / 2,
    "relu": partial(node, "Relu"),
    "silu": lambda x: x * node("Sigmoid", x),
    "celu": lambda x, alpha=1.0: node("Celu", x, alpha=float(alpha)),
    "elu_backward": _elu_backward,
    "softplus": lambda x, beta=1: node("Softplus", x * beta) / beta,
    "softplus_backward": lambda slope, x, beta, _: slope * node("Sigmoid", x * beta),
    "_softmax": lambda x, axis, _: node("Softmax", x, axis=axis),
    # Choices
    "lt": partial(node, "Less"),
    "le": partial(node, "LessOrEqual"),
    "gt": partial(node, "Greater"),
    "bitwise_and": partial(node, "And"),
    "where": partial(node, "Where"),
    "clamp": _clamp,
    "searchsorted": _searchsorted,
    "gather": lambda x, axis, indices: node("GatherElements", x, indices, axis=axis),
    "index": lambda x, indices: node("Gather", x, *indices),
    # Reductions
    "sum": partial(_reduce, "ReduceSum"),
    "amax": partial(_reduce, "ReduceMax"),
    "min": _least,
    "linalg_vector_norm": _norm,
    "_euclidean_dist": _distances,
    # Shapes and types
    "cat": lambda parts, axis=0: node("Concat", *parts, axis=axis),
    "slice": _slice,
    "split": _split_evenly,
    "split_with_sizes": _split,
    "permute": lambda x, axes: node("Transpose", x, perm=axes),
    "unsqueeze": lambda x, axis: node("Unsqueeze", x, [axis]),
    "view": _view,
    "_unsafe_view": _view,
    "expand": _expand,
    "new_ones": lambda x, sizes, **_: _expand(_one(x), sizes),
    "ones_like": lambda x, **_: _expand(_one(x), list(x.shape)) if x.shape else _one(x),
    "_to_copy": lambda x, dtype, **_: cast(x, numpy_type(dtype)),
    "alias": lambda x: x,
    "clone": lambda x, **_: x,
    "detach": lambda x: x,
}
