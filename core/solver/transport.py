"""A learned map as pure numbers: coordinates and, unless it is affine, two networks."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from semidual.core.arrays import Array
from semidual.core.recipe import Recipe, Side
from semidual.core.solver.conjugate import value_and_gradient
from semidual.core.solver.coordinates import Chart, Coordinates
from semidual.core.solver.networks import Players

Direction = Literal["forward", "inverse"]
BLOCK = 4096  # Rows at a time, which bounds the memory for activations.
ARCHITECTURE = ("networks", "potential_widths", "map_widths", "beta", "sharpness", "potential_on")


@dataclass(frozen=True)
class Transport:
    """∇φ moves the cloud that carries the potential, and the free network moves the other.

    A `narrow` map has the last word on the axes that it magnifies.
    """

    coordinates: Coordinates
    players: Players | None = None
    recipe: Recipe = field(default_factory=Recipe)
    narrow: "Transport | None" = None

    def __call__(self, points: Array, direction: Direction = "forward") -> Array:
        moved = np.empty(points.shape)
        for row in range(0, len(points), BLOCK):
            block, out = points[row : row + BLOCK], moved[row : row + BLOCK]
            codes, end = self._moved_codes(block, direction)
            out[:] = end.decode(codes)
            if self.narrow:
                codes, end = self.narrow._moved_codes(block, direction)
                axes = slice(self.narrow.coordinates.wide, self.narrow.coordinates.active)
                out += (codes - end.encode(out))[:, axes] @ end.decoder[axes]
        return moved

    def _moved_codes(self, points: Array, direction: Direction) -> tuple[Array, Chart]:
        start, end = self.coordinates.source, self.coordinates.target
        if direction == "inverse":
            start, end = end, start
        side: Side = "source" if direction == "forward" else "target"
        codes, active = start.encode(points), self.coordinates.active
        if self.players is not None:
            inputs = torch.from_numpy(codes[:, :active]).float()
            codes[:, :active] = move(self.players, inputs, side == self.recipe.potential_on)
        return codes, end

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Named arrays and JSON values, from which `restored` builds an equal map."""
        arrays = {
            f"{side}.{name}": array
            for side in ("source", "target")
            for name, array in asdict(getattr(self.coordinates, side)).items()
        }
        values: dict[str, Any] = {
            "scale": self.coordinates.scale,
            "active": self.coordinates.active,
        }
        if self.players is not None:
            arrays |= {name: weight.numpy() for name, weight in self.players.state_dict().items()}
            values["architecture"] = {name: getattr(self.recipe, name) for name in ARCHITECTURE}
        if self.narrow:
            inner, values["narrow"] = self.narrow.state()
            values["narrow"]["wide"] = self.narrow.coordinates.wide
            arrays |= {f"narrow.{name}": array for name, array in inner.items()}
        return arrays, values

    @classmethod
    def restored(
        cls, arrays: dict[str, np.ndarray], values: dict[str, Any], prefix: str = ""
    ) -> "Transport":
        source, target = (
            Chart(*(arrays[f"{prefix}{side}.{name}"] for name in ("mean", "encoder", "decoder")))
            for side in ("source", "target")
        )
        sizes = values["scale"], values["active"], values.get("wide", 0)
        coordinates = Coordinates(source, target, *sizes)
        narrow = cls.restored(arrays, values["narrow"], "narrow.") if "narrow" in values else None
        if "architecture" not in values:
            return cls(coordinates, narrow=narrow)
        recipe = Recipe(**values["architecture"])
        players = Players(coordinates.active, recipe).requires_grad_(False)
        weights = {name: torch.tensor(arrays[prefix + name]) for name in players.state_dict()}
        players.load_state_dict(weights)
        return cls(coordinates, players, recipe, narrow)


@torch.no_grad()
def move(players: Players, codes: Tensor, carries_potential: bool) -> Tensor:
    moved: Tensor = (
        value_and_gradient(players.potential, codes)[1] if carries_potential else players.map(codes)
    )
    return moved
