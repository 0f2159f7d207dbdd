"""Training batches, as a function of the step alone, so that a run can resume anywhere."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from semidual.core.arrays import Array
from semidual.core.recipe import Recipe

Sampler = Callable[[int, np.random.Generator], Array]
FRESH_BLOCK = 16_384
MOST_BLUR = 0.8
LEVELS = 9
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def blurred(points: Tensor, rng: torch.Generator) -> Tensor:
    """Points around these, some close and some far, with the same variance."""
    size = MOST_BLUR * torch.rand(len(points), 1, generator=rng, device=points.device)
    noise = torch.randn(points.shape, generator=rng, device=points.device)
    return points * (1 - size**2).sqrt() + noise * size * points.square().mean(dim=0).sqrt()


class Rows:
    """Cycles through a shuffled cloud that stays on its device, adding a little noise.

    The noise has the cloud's own spread times `smoothing` / √n, and the points are drawn in to
    keep the variance. It stands in for the samples that would have fallen nearby.
    """

    def __init__(self, codes: Tensor, recipe: Recipe) -> None:
        self.codes = stratified(codes) if recipe.stratify else codes
        size = min(recipe.smoothing / math.sqrt(len(codes)), 0.5)
        spread = (codes - codes.mean(dim=0)).square_().mean(dim=0).sqrt()
        self.keep, self.noise = math.sqrt(1 - size**2), size * spread

    def batch(self, index: int, size: int, rng: torch.Generator) -> Tensor:
        rows = torch.arange(index * size, (index + 1) * size, device=self.codes.device)
        points = self.codes[rows % len(self.codes)] * self.keep
        noise = torch.randn(points.shape, generator=rng, device=points.device)
        return points.addcmul_(noise, self.noise)


class Fresh:
    """Never repeats a point. It draws from a sampler, a block at a time."""

    def __init__(
        self, sampler: Sampler, encode: Callable[[Array], Tensor], seed: int, recipe: Recipe
    ) -> None:
        @lru_cache(maxsize=1)
        def block(number: int, rows: int) -> Tensor:
            codes = encode(sampler(rows, np.random.default_rng([seed, number])))
            return stratified(codes) if recipe.stratify else codes

        self.block = block

    def batch(self, index: int, size: int, rng: torch.Generator) -> Tensor:
        per_block = math.ceil(FRESH_BLOCK / size)
        number, offset = divmod(index, per_block)
        return self.block(number, per_block * size)[offset * size : (offset + 1) * size]


def stratified(points: Tensor) -> Tensor:
    """The points in an order where every stretch covers the cloud evenly.

    Median splits sort them into cells, and steps of the golden ratio then visit those in turn.
    Such a batch has far less noise than a random one.
    """
    count, rng = len(points), torch.Generator().manual_seed(0)
    ranks = torch.arange(count, device=points.device)
    order = ranks
    for level in range(LEVELS):
        axis = torch.randn(points.shape[1], generator=rng).to(points)
        along = (points @ axis)[order].argsort(stable=True)
        cells = ranks * 2**level // count
        order = order[along[cells[along].argsort(stable=True)]]
    return points[order[(ranks.double() * GOLDEN_RATIO % 1).argsort().argsort()]]


def shuffled(points: Array, rng: np.random.Generator) -> np.ndarray:
    """A random order of the rows in which copies of a row stay together.

    A held-out row whose copy is trained on would hide overfitting. Copies of a common value,
    such as a row of zeros, are a feature of the distribution, and are spread like any others.
    """
    fingerprints = np.einsum("ij,j->i", points, rng.standard_normal(points.shape[1]))
    _, group, copies = np.unique(fingerprints, return_inverse=True, return_counts=True)
    common = copies[group] > len(points) / 25
    keys = np.where(common, rng.random(len(points)), rng.random(len(copies))[group])
    return np.argsort(keys, kind="stable")
