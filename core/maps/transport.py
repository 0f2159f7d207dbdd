"""A map as pure numbers: one chain of stages for each direction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from semidual.core.arrays import Array, blocks
from semidual.core.choices import Direction, Side
from semidual.core.maps.stages import (
    Amortised,
    Chain,
    Gradient,
    Linear,
    Scale,
    Shift,
    Splice,
    Stage,
)
from semidual.core.measure.coordinates import Chart, Coordinates
from semidual.core.solver.clouds import oriented
from semidual.core.solver.networks import Players

BLOCK_NUMBERS = 2**20  # In a block's widest activation, which bounds the memory that it takes.
MOST_BLOCK_ROWS, FEWEST_BLOCK_ROWS = 4096, 16


@dataclass(frozen=True)
class Transport:
    forward: Stage
    inverse: Stage

    @torch.inference_mode(False)  # ∇φ needs autograd, whatever the caller has switched off.
    def __call__(self, points: Array, direction: Direction = "forward") -> Array:
        chain, moved = getattr(self, direction), np.empty(points.shape)
        rows = self.block_rows
        for block, out in zip(blocks(points, rows), blocks(moved, rows), strict=True):
            out[:] = chain(torch.from_numpy(np.array(block, np.float64, order="C"))).numpy()
        return moved

    @cached_property
    def block_rows(self) -> int:
        buffers = (*self.forward.buffers(), *self.inverse.buffers())
        widest = max((size for buffer in buffers for size in buffer.shape), default=1)
        return min(max(BLOCK_NUMBERS // widest, FEWEST_BLOCK_ROWS), MOST_BLOCK_ROWS)

    def within(self, change: "Transport") -> "Transport":
        """This map, between a `change` of units and its undoing."""
        forward, inverse = (
            Chain([change.forward, stage, change.inverse]) for stage in (self.forward, self.inverse)
        )
        return Transport(forward, inverse)


def shift(offset: Array) -> Transport:
    return Transport(Shift(offset), Shift(-offset))


def in_units(units: Array) -> Transport:
    return Transport(Scale(1 / units), Scale(units))


def through(
    coordinates: Coordinates, forward: Stage | None = None, inverse: Stage | None = None
) -> Transport:
    """Encode in one cloud's chart, apply a stage if there is one, and decode in the other's."""

    def chain(start: Chart, stage: Stage | None, end: Chart) -> Chain:
        encode = [Shift(-start.mean), Linear(start.encoder)]
        return Chain([*encode, *([stage] if stage else []), Linear(end.decoder), Shift(end.mean)])

    source, target = coordinates.source, coordinates.target
    return Transport(chain(source, forward, target), chain(target, inverse, source))


@dataclass(frozen=True)
class GameMap:
    """The minimax game's own map: its players, and the coordinates that they play in."""

    coordinates: Coordinates
    players: Players
    potential_on: Side

    @cached_property
    def transport(self) -> Transport:
        players, active = self.players, self.coordinates.active
        of_x = Amortised.of(players.architecture, active, players.amortised_weights)
        of_y = Gradient.of(players.architecture, active, players.potential_weights)
        return through(self.coordinates, *oriented((of_x, of_y), self.potential_on))


def spliced(base: Transport, detail: Transport, coordinates: Coordinates, axes: slice) -> Transport:
    """`base`, except that `detail` moves these axes."""

    def splice(direction: Direction, end: Chart) -> Splice:
        stages = getattr(base, direction), getattr(detail, direction)
        return Splice(*stages, end.encoder[:, axes], end.decoder[axes])

    return Transport(splice("forward", coordinates.target), splice("inverse", coordinates.source))
