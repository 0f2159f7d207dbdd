"""A device that computes on the CPU, but refuses what CUDA refuses and notes every wait.

Its tensors cannot meet the CPU's in one operation, nor become numpy arrays, nor be filled from the
CPU's generator. Importing this registers it with torch for good, so it needs a process of its own.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("fakegpu")
DEVICE, aten = torch.device("fakegpu", 0), torch.ops.aten

INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
waits = []  # The operations for which a real GPU's host would have had to wait.


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=DEVICE, **layout
        )
        self.held = values
        return self

    def __repr__(self):
        return f"OnDevice({self.held})"

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        kwargs, kind = dict(kwargs or {}), operation.overloadpacket
        # CUDA lets indices, single numbers and the source of a copy stay on the CPU.
        operands = tree_leaves((args[0], args[2:]) if kind in INDEXING else (args, kwargs))
        strays = [t for t in operands if type(t) is torch.Tensor and t.dim()]
        if (strays and kind is not aten.copy_) or kwargs.get("generator"):
            raise RuntimeError(f"{operation} expected everything to be on {DEVICE}")

        goes_home = kwargs.get("device") == torch.device("cpu")
        masked = kind in INDEXING and any(i is not None and i.dtype == torch.bool for i in args[1])
        if goes_home or masked or kind in (aten._local_scalar_dense, aten.nonzero):
            waits.append(operation)

        if "device" in kwargs:
            kwargs["device"] = torch.device("cpu")
        held, kwargs = tree_map_only(OnDevice, lambda tensor: tensor.held, (args, kwargs))
        result = operation(*held, **kwargs)
        if operation._schema.is_mutable:
            return args[0]
        return result if goes_home else tree_map_only(torch.Tensor, OnDevice, result)


class _Arrivals(TorchFunctionMode):
    """Catches the calls that make a tensor on the device, or send one there."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.to and not isinstance(args[0], OnDevice):
            if any(_is_ours(where) for where in args[1:2]):
                return OnDevice(args[0].detach().clone())
        elif function is torch.Tensor.new_tensor and isinstance(args[0], OnDevice):
            return OnDevice(args[0].held.new_tensor(*args[1:]))
        elif _is_ours(kwargs.get("device")):
            if kwargs.get("generator"):
                raise RuntimeError(f"Expected a generator on {DEVICE}")
            return OnDevice(function(*args, **kwargs | {"device": "cpu"}))
        return function(*args, **kwargs)


def _is_ours(where):
    return str(where).startswith(DEVICE.type)


_kernels = torch.library.Library("aten", "IMPL")
_kernels.impl(
    "empty.memory_format",
    lambda size, dtype=None, **_: OnDevice(torch.empty(size, dtype=dtype)),
    "PrivateUse1",
)
_kernels.impl(
    "empty_strided",
    lambda size, stride, dtype=None, **_: OnDevice(torch.empty_strided(size, stride, dtype=dtype)),
    "PrivateUse1",
)


@contextmanager
def plugged_in():
    with _Arrivals(), torch.autograd.set_multithreading_enabled(False):
        yield DEVICE
