"""A map as pure numbers: one chain of stages for each direction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semidual.core.arrays import Array
from semidual.core.choices import Direction, Side, Transform
from semidual.core.maps.stages import (
    Amortised,
    Chain,
    Elementwise,
    Gradient,
    Linear,
    Scale,
    Shift,
    Snap,
    Stage,
)
from semidual.core.measure.coordinates import Chart, Coordinates
from semidual.core.measure.domain import Domain
from semidual.core.solver.clouds import oriented
from semidual.core.solver.networks import Players


@dataclass(frozen=True)
class Transport:
    forward: Stage
    inverse: Stage

    def __call__(self, points: Array, direction: Direction = "forward") -> Array:
        return (self.forward if direction == "forward" else self.inverse).move(points)

    def then(self, other: "Transport") -> "Transport":
        return Transport(Chain([self.forward, other.forward]), Chain([other.inverse, self.inverse]))

    def within(self, change: "Transport") -> "Transport":
        """This map, between a `change` of units and its undoing."""
        forward, inverse = (
            Chain([change.forward, stage, change.inverse]) for stage in (self.forward, self.inverse)
        )
        return Transport(forward, inverse)


AS_GIVEN = Transport(Chain(), Chain())


def shift(offset: Array) -> Transport:
    return Transport(Shift(offset), Shift(-offset))


def in_units(units: Array) -> Transport:
    return Transport(Scale(1 / units), Scale(units))


def transformed(transform: Transform, cofactor: float, dim: int) -> Transport:
    if transform == "log1p":
        return Transport(Elementwise("log1p"), Elementwise("expm1"))
    if transform == "asinh":
        asinh = Transport(Elementwise("asinh"), Elementwise("sinh"))
        return in_units(np.full(dim, cofactor, float)).then(asinh)
    return AS_GIVEN


def snapping(domain: Domain) -> list[Stage]:
    """The stage that keeps values inside a domain, if one is needed."""
    return [Snap(domain.low, domain.high, domain.atoms)] if domain.restricted.any() else []


def within_domains(transport: Transport, source: Domain, target: Domain) -> Transport:
    forward = Chain([transport.forward, *snapping(target)])
    return Transport(forward, Chain([transport.inverse, *snapping(source)]))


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
