"""Two clouds, split and encoded for training."""

import math
from copy import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semidual.core.arrays import Array
from semidual.core.recipe import Recipe, Side
from semidual.core.solver.batches import Fresh, Rows, Sampler, shuffled
from semidual.core.solver.closed_form import LINEAR, MOST_ROWS, best_closed_form
from semidual.core.solver.coordinates import Chart, Coordinates, Moments
from semidual.core.solver.narrow import magnified

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 2000
MOST_MAGNIFIED = 100_000  # Rows of a second game, which must not double the memory.
FRESH_ROWS = 50_000  # Drawn once from a sampler, for the coordinates and the held-out rows.


@dataclass(frozen=True)
class Cloud:
    """One side's points in the networks' coordinates."""

    training: Rows | Fresh
    everything: Rows | Fresh
    held_out: Tensor
    probe: Tensor  # The held-out rows and some others, for checks that need no independence.


class Samples:
    def __init__(
        self,
        source: Array | Sampler,
        target: Array | Sampler,
        recipe: Recipe,
        seed: int,
        device: torch.device,
    ) -> None:
        self.rng, self.device = np.random.default_rng(seed), device
        given = (source, target)
        self.sizes = [math.inf if callable(cloud) else len(cloud) for cloud in given]
        self.points = [cloud(FRESH_ROWS, self.rng) if callable(cloud) else cloud for cloud in given]
        orders = [shuffled(points, self.rng) for points in self.points]
        splits = [min(math.ceil(HELD_OUT_SHARE * len(o)), MOST_HELD_OUT) for o in orders]
        held_out = [order[:split] for order, split in zip(orders, splits, strict=True)]
        training = [order[split:] for order, split in zip(orders, splits, strict=True)]

        p, q = (Moments.of(c[rows]) for c, rows in zip(self.points, training, strict=True))
        self.closed_form = LINEAR
        if recipe.selection:
            x, y = (c[order[:MOST_ROWS]] for c, order in zip(self.points, orders, strict=True))
            self.closed_form = best_closed_form(x, y)
        if not recipe.balance:
            self.coordinates = Coordinates.centred(0 * p.mean, 0 * q.mean)
        elif self.closed_form.estimator == "mean_shift":
            pooled = (p.covariance + q.covariance) / 2
            self.coordinates = Coordinates.balanced(
                Moments(p.mean, pooled), Moments(q.mean, pooled)
            )
        else:
            self.coordinates = self.closed_form.coordinates(p, q)

        self.given, self.recipe, self.held_out, self.training = given, recipe, held_out, training
        self.clouds = self._clouds()

    def magnified(self) -> "Samples | None":
        """The same rows with their narrow axes magnified, if they have any."""
        x, y = (c[rows[:MOST_HELD_OUT]] for c, rows in zip(self.points, self.training, strict=True))
        if (coordinates := magnified(self.coordinates, x, y)) is None:
            return None
        other = copy(self)
        other.coordinates = coordinates
        other.training = [rows[:MOST_MAGNIFIED] for rows in self.training]
        other.clouds = other._clouds()
        return other

    def _clouds(self) -> dict[Side, Cloud]:
        charts = (self.coordinates.source, self.coordinates.target)
        source, target = map(
            self._cloud, self.given, self.points, charts, self.held_out, self.training
        )
        return {"source": source, "target": target}

    def _cloud(
        self,
        given: Array | Sampler,
        points: Array,
        chart: Chart,
        held_out: np.ndarray,
        training: np.ndarray,
    ) -> Cloud:
        def encode(rows: Array) -> Tensor:
            codes = chart.encode(rows)[:, : self.coordinates.active]
            return torch.tensor(codes, dtype=torch.float32, device=self.device)

        order = np.concatenate([held_out, self.rng.permutation(training)])
        parts = np.array_split(order, math.ceil(len(order) / 8192))
        codes = torch.cat([encode(points[rows]) for rows in parts])
        checks = codes[: len(held_out)].clone(), codes[:MOST_HELD_OUT].clone()  # Frees the rest.
        if callable(given):
            fresh = Fresh(given, encode, int(self.rng.integers(2**63)), self.recipe)
            return Cloud(fresh, fresh, *checks)
        rows = Rows(codes[len(held_out) :], self.recipe)
        codes = codes[torch.from_numpy(self.rng.permutation(len(codes))).to(self.device)]
        return Cloud(rows, Rows(codes, self.recipe), *checks)
