"""The links of a map's chain. Each is a torch module from rows of doubles to rows of doubles.

The export to ONNX traces them, so none may branch on its rows or change a tensor in place.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semidual.core.arrays import Array, blocks
from semidual.core.solver.networks import Weights, networks
from semidual.core.solver.settings import Architecture

BLOCK_NUMBERS = 2**20  # In a block's widest activation, which bounds the memory that it takes.
MOST_BLOCK_ROWS, FEWEST_BLOCK_ROWS = 4096, 16
ROUNDING = 1e-12  # The relative error that a change of units and its undoing can leave.
FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "log1p": torch.log1p,
    "expm1": torch.expm1,
    "asinh": torch.asinh,
    "sinh": torch.sinh,
}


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

    def move(self, points: Array) -> Array:
        """Apply the stage to an array, a block of rows at a time."""
        moved, rows = np.empty(points.shape), self._block_rows
        for block, out in zip(blocks(points, rows), blocks(moved, rows), strict=True):
            out[:] = self(torch.from_numpy(np.array(block, np.float64, order="C"))).numpy()
        return moved

    @cached_property
    def _block_rows(self) -> int:
        widest = max((size for buffer in self.buffers() for size in buffer.shape), default=1)
        return min(max(BLOCK_NUMBERS // widest, FEWEST_BLOCK_ROWS), MOST_BLOCK_ROWS)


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
        moved = self.network(weights, x[:, : self.active].to(next(self.buffers()).dtype))
        return torch.cat([moved.to(x.dtype), x[:, self.active :]], dim=1)

    def network(self, weights: Weights, x: Tensor) -> Tensor:
        raise NotImplementedError


class Gradient(_Network):
    """∇φ, which moves the cloud that carries the potential."""

    def network(self, weights: Weights, x: Tensor) -> Tensor:
        differentiable = x.requires_grad and torch.is_grad_enabled()
        with torch.inference_mode(False), torch.enable_grad():
            # Autograd takes a tensor that was made in inference mode only as a copy.
            weights = {name: w.clone() if w.is_inference() else w for name, w in weights.items()}
            x = x if differentiable else x.detach().clone().requires_grad_()
            total = self.potential.given(weights)(x).sum()
            return torch.autograd.grad(total, x, create_graph=differentiable)[0]


class Amortised(_Network):
    """T, which moves the other cloud."""

    def network(self, weights: Weights, x: Tensor) -> Tensor:
        return self.amortised.given(weights)(x)


class Splice(Stage):
    """`base`, except along some axes, where `detail` has the last word. Format 2 has such maps."""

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


class Blend(Stage):
    """(1 − share) × `base` + share × `other`. A blend of convex gradients is one too."""

    base: Stage
    other: Stage
    share: float

    def __init__(self, base: Stage, other: Stage, share: float) -> None:
        super().__init__(base=base, other=other, share=share)

    def forward(self, x: Tensor) -> Tensor:
        return torch.lerp(self.base(x), self.other(x), self.share)


class Monotone(Stage):
    """A piecewise linear function of each column, through the points (`inputs`, `outputs`).

    All three arrays have a row for each column. `tails` has the two slopes beyond the last points.
    """

    inputs: Tensor
    outputs: Tensor
    tails: Tensor

    def __init__(self, inputs: Array, outputs: Array, tails: Array) -> None:
        super().__init__(inputs=inputs, outputs=outputs, tails=tails)

    def forward(self, x: Tensor) -> Tensor:
        runs, rises = self.inputs.diff(), self.outputs.diff()
        slopes = torch.cat(
            [self.tails[:, :1], rises / runs.where(runs > 0, 1), self.tails[:, 1:]], 1
        )
        columns = x.T.contiguous()
        piece = torch.searchsorted(self.inputs, columns.detach(), right=True)
        start = (piece - 1).clamp(min=0)
        beyond = columns - self.inputs.gather(1, start)
        return torch.addcmul(self.outputs.gather(1, start), beyond, slopes.gather(1, piece)).T


class Snap(Stage):
    """Clips each column to its bounds, and undoes rounding errors at its `atoms`. NaN is none."""

    low: Tensor
    high: Tensor
    atoms: Tensor

    def __init__(self, low: Array, high: Array, atoms: Array) -> None:
        super().__init__(low=low, high=high, atoms=atoms)

    def forward(self, x: Tensor) -> Tensor:
        for atom in self.atoms:
            x = torch.where((x - atom).abs() <= ROUNDING * atom.abs(), atom, x)
        x = torch.where(x < self.low, self.low, x)
        return torch.where(x > self.high, self.high, x)


class Gather(Stage):
    """Brings points that lie between some balls into the nearest one. Points beyond all stay.

    A point counts as inside a ball up to its `reach`, and is brought in to its `radius`.
    """

    centres: Tensor
    reaches: Tensor
    radii: Tensor

    def __init__(self, centres: Array, reaches: Array, radii: Array) -> None:
        super().__init__(centres=centres, reaches=reaches, radii=radii)

    def forward(self, x: Tensor) -> Tensor:
        origin = self.centres.mean(dim=0)
        points, centres = x - origin, self.centres - origin
        distances = torch.cdist(points.detach(), centres, compute_mode="use_mm_for_euclid_dist")
        shortfall, nearest = (distances - self.reaches).min(dim=1)
        outward = points - centres[nearest]
        between = (outward @ centres.T).amax(dim=1) > (outward * points).sum(dim=1)
        stranded = between & (shortfall > 0)
        excess = 1 - self.radii[nearest] / outward.norm(dim=1).where(stranded, 1)
        return torch.addcmul(x, outward, excess.where(stranded, 0)[:, None], value=-1)


class Local(Stage):
    """Shifts and stretches each column, by amounts that change smoothly between neighbourhoods.

    A point belongs to the neighbourhoods by softmax(x·slopes + offsets), and each of those has a
    row of `centres`, `shifts` and `stretches`. A stretch acts only within `reach` of the centre.
    The move fades out over the last `ramp` above a column's `floor`, so that zeros stay zeros.
    """

    slopes: Tensor
    offsets: Tensor
    centres: Tensor
    shifts: Tensor
    stretches: Tensor
    reach: Tensor
    floor: Tensor
    ramp: Tensor

    def __init__(self, **arrays: Array) -> None:
        super().__init__(**arrays)

    def forward(self, x: Tensor) -> Tensor:
        shares = torch.addmm(self.offsets, x, self.slopes).softmax(dim=1)
        away = (x - shares @ self.centres).clamp(-self.reach, self.reach)
        move = torch.addcmul(shares @ self.shifts, shares @ self.stretches, away)
        return torch.addcmul(x, move, ((x - self.floor) / self.ramp).clamp(0, 1))


class Undo(Stage):
    """The inverse of a `stage` that is close to the identity, by fixed-point iteration."""

    stage: Stage
    iterations: int

    def __init__(self, stage: Stage, iterations: int) -> None:
        super().__init__(stage=stage, iterations=iterations)

    def forward(self, y: Tensor) -> Tensor:
        x = y
        for _ in range(self.iterations):
            x = x + (y - self.stage(x))
        return x


class Elementwise(Stage):
    """One of the `FUNCTIONS`, by its name."""

    function: str

    def __init__(self, function: str) -> None:
        super().__init__(function=function)
        self.apply_function = FUNCTIONS[function]

    def forward(self, x: Tensor) -> Tensor:
        return self.apply_function(x)
