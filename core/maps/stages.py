"""The links of a map's chain. Each is a torch module from rows of doubles to rows of doubles."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semidual.core.arrays import Array
from semidual.core.solver.networks import Weights, networks
from semidual.core.solver.settings import Architecture


class Stage(nn.Module):
    """It keeps its constructor's `arguments`, which are all that its file needs.

    Arrays among them become buffers, and stages become children.
    """

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self._names = list(arguments)
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                self.register_buffer(name, torch.tensor(np.ascontiguousarray(value)))
            elif isinstance(value, Tensor):
                self.register_buffer(name, value)
            else:
                setattr(self, name, value)

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}


class Chain(Stage):
    """One stage after another. With none, it is the identity."""

    stages: nn.ModuleList

    def __init__(self, stages: Sequence[Stage] = ()) -> None:
        super().__init__(stages=nn.ModuleList(stages))

    def forward(self, x: Tensor) -> Tensor:
        for stage in self.stages:
            x = stage(x)
        return x


class Shift(Stage):
    offset: Tensor

    def __init__(self, offset: Array) -> None:
        super().__init__(offset=offset)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.offset


class Scale(Stage):
    factors: Tensor

    def __init__(self, factors: Array) -> None:
        super().__init__(factors=factors)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factors


class Linear(Stage):
    matrix: Tensor

    def __init__(self, matrix: Array) -> None:
        super().__init__(matrix=matrix)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.matrix


class _Network(Stage):
    """It moves the first `active` axes, in the precision of its weights, and leaves the rest."""

    active: int

    def __init__(self, architecture: Mapping[str, Any], active: int, **weights: Any) -> None:
        super().__init__(architecture=architecture, active=active, **weights)
        self.potential, self.amortised = networks(Architecture(**architecture))

    @classmethod
    def of(cls, architecture: Architecture, active: int, weights: Weights) -> Stage:
        return cls(asdict(architecture), active, **weights)

    def forward(self, x: Tensor) -> Tensor:
        weights = dict(self.named_buffers())
        moved = self.move(weights, x[:, : self.active].to(next(self.buffers()).dtype))
        return torch.cat([moved.to(x.dtype), x[:, self.active :]], dim=1)

    def move(self, weights: Weights, x: Tensor) -> Tensor:
        raise NotImplementedError


class Gradient(_Network):
    """∇φ, which moves the cloud that carries the potential."""

    def move(self, weights: Weights, x: Tensor) -> Tensor:
        differentiable = x.requires_grad
        with torch.enable_grad():
            x = x if differentiable else x.detach().requires_grad_()
            total = self.potential(weights, x).sum()
            return torch.autograd.grad(total, x, create_graph=differentiable)[0]


class Amortised(_Network):
    """T, which moves the other cloud."""

    def move(self, weights: Weights, x: Tensor) -> Tensor:
        return self.amortised(weights, x)


class Splice(Stage):
    """`base`, except along some axes, where `detail` has the last word."""

    base: Stage
    detail: Stage
    encoder: Tensor
    decoder: Tensor

    def __init__(self, base: Stage, detail: Stage, encoder: Array, decoder: Array) -> None:
        super().__init__(base=base, detail=detail, encoder=encoder, decoder=decoder)

    def forward(self, x: Tensor) -> Tensor:
        moved: Tensor = self.base(x)
        return torch.addmm(moved, (self.detail(x) - moved) @ self.encoder, self.decoder)


class Barycentre(Stage):
    """Σⱼ wⱼ(x) yⱼ over the `points` y, with w(x) = softmax(x·slopes + offsets)."""

    slopes: Tensor
    offsets: Tensor
    points: Tensor

    def __init__(self, slopes: Tensor, offsets: Tensor, points: Tensor) -> None:
        super().__init__(slopes=slopes, offsets=offsets, points=points)

    def forward(self, x: Tensor) -> Tensor:
        logits = torch.addmm(self.offsets, x.to(self.slopes.dtype), self.slopes)
        return (logits.softmax(dim=1) @ self.points).to(x.dtype)
