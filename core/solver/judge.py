"""Scores a round's networks on held-out rows, and says when a difference counts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vecdot

from semidual.core.arrays import Array
from semidual.core.recipe import Side
from semidual.core.solver.conjugate import conjugate
from semidual.core.solver.networks import Players
from semidual.core.solver.samples import Cloud
from semidual.core.solver.scores import SemiDual, sliced_w2_squared
from semidual.core.solver.transport import move

CLEAR_MISMATCH = 2


@dataclass(frozen=True)
class Score:
    """The semi-dual value ranks potentials finely, but can miss a map that scatters new points.

    The distance from the moved rows to the target is coarse, but does not miss that. It and the
    inner gap are relative to the variance of the clouds. The round trip, |T(∇φ(y)) − y|², is the
    error that the free network adds to the potential's.
    """

    held_out: SemiDual
    distance: float
    inner_gap: float
    round_trip: float

    def exploded(self) -> bool:
        """Useless by any standard, however short the training or small the networks."""
        return not (math.isfinite(self.held_out.value + self.inner_gap) and self.distance < 100)

    def broke_from(self, before: "Score", trained_on_held_out: bool) -> bool:
        """The free network lost the potential, or the game went backwards in a way that
        overfitting does not explain."""
        backwards = self.held_out.excess_over(before.held_out) > 3
        scattered = self.distance > 3 * before.distance
        return self.inner_gap > 0.1 or (backwards and (trained_on_held_out or scattered))

    def overfits(self, earlier: "Score", affine: "Score") -> bool:
        """Clearly worse than an earlier round. A doubtful loss is no reason to stop, as the last
        round has more rows and usually makes up for it."""
        worse = self.held_out.excess_over(earlier.held_out) > 2.5
        return worse or self.distance > 2 * max(earlier.distance, affine.distance)

    def beats(self, affine: "Score", mismatch: float, rounds: list["Score"]) -> bool:
        """A clear gain, or a clear `mismatch` left by the closed form, need only not be
        contradicted. A modest gain arises by chance from few rows, so everything must agree.

        A firm gain in any of the `rounds` counts too, since short ones have the least noise.
        """
        evidence, *others = (-s.held_out.excess_over(affine.held_out) for s in (self, *rounds))
        if evidence > 4 or (mismatch > CLEAR_MISMATCH and evidence > -1):
            return self.distance < 1.5 * affine.distance
        gains = (evidence > 1 and mismatch > 0.8) or max(others) > 2
        return gains and self.distance < affine.distance

    def summary(self, affine: "Score") -> dict[str, float]:
        """Relative to the closed-form map, so below zero and below one are better."""
        return {
            "semi_dual": self.held_out.value - affine.held_out.value,
            "distance": self.distance / (affine.distance or 1),
            "inner_gap": self.inner_gap,
            "round_trip": self.round_trip,
        }


@torch.no_grad()
def judge(players: Players | None, potential_on: Side, clouds: Mapping[Side, Cloud]) -> Score:
    """No players stand for the identity, which is the closed-form map in these coordinates."""
    source, target = clouds["source"], clouds["target"]
    if players is None:
        values = [vecdot(cloud.probe, cloud.probe) / 2 for cloud in (source, target)]
        moved, inner_gap, round_trip = source.held_out, 0.0, 0.0
    else:
        y, x = (source.probe, target.probe)[:: 1 if potential_on == "source" else -1]
        reply = players.map(x)
        best = conjugate(players.potential, x, reply, iterations=15, tolerance=0.02)
        inner_gap = (best - vecdot(x, reply) + players.potential(reply)).mean().item()
        values = [players.potential(y), best][:: 1 if potential_on == "source" else -1]
        moved = move(players, source.held_out, potential_on == "source")
        start = clouds[potential_on].held_out
        back = players.map(move(players, start, carries_potential=True))
        round_trip = (back - start).square().sum(dim=1).mean().item()
    held_out = SemiDual(
        _array(values[0][: len(source.held_out)]), _array(values[1][: len(target.held_out)])
    )
    distance = sliced_w2_squared(_array(moved), _array(target.probe))
    variance = max(1, *(cloud.probe.square().mean().item() for cloud in (source, target)))
    inner_gap /= variance * moved.shape[1]
    return Score(held_out, distance / variance, inner_gap, round_trip)


def mismatch(clouds: Mapping[Side, Cloud], first_axis: int = 0) -> float:
    """The distance between the clouds, over that between random halves of their union.

    Their moments were matched, so with nothing left to learn this is about a half.
    """
    x, y = (_array(cloud.probe[:, first_axis:]) for cloud in clouds.values())
    rng, union = np.random.default_rng(0), np.vstack([x, y])
    halves = (np.split(rng.permutation(union), [len(x)]) for _ in range(8))
    chance = fmean(sliced_w2_squared(a, b, directions=64) for a, b in halves)
    return sliced_w2_squared(x, y, directions=64) / (chance or 1)


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().double().numpy()
