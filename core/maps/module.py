"""One direction of a map, as a module for users' own torch code."""

import copy
from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from semidual.core.errors import InvalidInput
from semidual.core.maps.stages import Stage


class MapModule(nn.Module):
    """Moves points of the shape (…, `dim`), and answers in their dtype. It has no parameters.

    It computes in double precision, also after `.float()` or `.half()`: rounding its constants
    would ruin a map between columns that lie far from zero.
    """

    @torch.inference_mode(False)  # Tensors that are made in that mode cannot be differentiated.
    def __init__(self, stage: Stage, dim: int) -> None:
        super().__init__()
        self.stage, self.dim = copy.deepcopy(stage).double(), dim

    def forward(self, points: Tensor) -> Tensor:
        if points.shape[-1:] != (self.dim,):
            raise InvalidInput(
                f"The map takes rows of {self.dim} numbers, but the tensor has the shape "
                f"{tuple(points.shape)}. Put the columns last."
            )
        moved: Tensor = self.stage(points.reshape(-1, self.dim).double()).reshape(points.shape)
        return moved.to(points.dtype) if points.is_floating_point() else moved

    @torch.inference_mode(False)
    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Every conversion comes through here, also a parent module's. Only the device changes."""

        def keeping_precision(buffer: Tensor) -> Tensor:
            converted = fn(buffer)
            return converted if converted.dtype == buffer.dtype else buffer.to(converted.device)

        super()._apply(keeping_precision, recurse)  # type: ignore[no-untyped-call]
        return self
