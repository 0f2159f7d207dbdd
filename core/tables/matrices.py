"""Tables that hold only numbers: arrays and `.npy` files."""

import io
import math
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables.table import Table


def from_array(array: np.ndarray, names: list[str] | None = None) -> Table:
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InvalidInput(
            f"The array has shape {array.shape} and type {array.dtype}. "
            "It must hold real numbers, with one row for each point."
        )
    if not array.size:
        raise InvalidInput("There are no points. Send at least one row of numbers.")
    matrix = array.astype(np.float64, copy=False).reshape(len(array), -1)
    return Table(matrix, names, flat=array.ndim == 1)


def read_npy(data: bytes, limits: Limits) -> Table:
    """The array is a view of `data`, and its header is believed only as far as the bytes go."""
    stream = io.BytesIO(data)
    try:
        old = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
        flat = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
        array = flat.reshape(shape, order="F" if fortran else "C")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InvalidInput(f"The file is not a whole .npy array of numbers: {error}") from error
    limits.check_shape(shape[0] if shape else 0, math.prod(shape[1:]))
    return from_array(array)


def write_npy(points: Array) -> list[bytes | memoryview]:
    header, points = io.BytesIO(), np.ascontiguousarray(points)
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(points))
    return [header.getvalue(), points.reshape(-1).data.cast("B")]
