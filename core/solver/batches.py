"""Training batches, as a function of their number alone, so that a run can resume anywhere."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from semidual.core.arrays import Array
from semidual.core.measure.strata import GOLDEN_RATIO, by_cell, golden_order

BLOCK_ROWS, BLOCK_NUMBERS = 16_384, 2**20  # The most that a block holds.
MOST_SMOOTHING, MOST_JITTER = 0.5, 0.8  # Noise, as a share of each axis's spread.

Stream = Callable[[int, int, np.random.Generator], np.ndarray]
"""An endless sequence of points. It gives a stretch of them, from its start and its length."""


class Batches:
    """Cuts a stream into batches. It makes many at once, and sends them to the device together."""

    def __init__(self, stream: Stream, dim: int, seed: int, device: torch.device) -> None:
        self.stream, self.seed, self.device = stream, seed, device
        self.block_rows = min(BLOCK_ROWS, BLOCK_NUMBERS // dim)
        self.blocks: dict[tuple[int, int], Tensor] = {}

    def __call__(self, number: int, size: int) -> Tensor:
        rows = math.ceil(self.block_rows / size) * size
        block, offset = divmod(number * size, rows)
        if (block, rows) not in self.blocks:
            points = self.stream(block * rows, rows, np.random.default_rng([self.seed, block]))
            # Two are kept, since trials on opposite sides may read from different places.
            self.blocks = dict([*self.blocks.items()][-1:])
            self.blocks[block, rows] = torch.from_numpy(points).to(self.device)
        return self.blocks[block, rows][offset : offset + size]


def cycling(codes: np.ndarray, weights: Array, stratify: bool, smoothing: float) -> Stream:
    """Passes through shuffled points again and again, adding a little noise.

    Each pass is a systematic sample, in which a row appears as often as its weight says. The noise
    has the cloud's own spread times `smoothing` / √n, and the points are drawn in to keep the
    variance. It stands in for the samples that would have fallen nearby.
    """
    order = visits = np.arange(len(codes))
    if stratify:
        order, visits = by_cell(codes), golden_order(len(codes))
    totals = (weights[order] / weights.mean()).cumsum()[:-1]
    probabilities = (weights / weights.sum()).astype(np.float32)
    spread = np.sqrt(probabilities @ np.square(codes - probabilities @ codes))
    noise = min(smoothing * float(np.linalg.norm(probabilities)), MOST_SMOOTHING)

    def stream(start: int, count: int, rng: np.random.Generator) -> np.ndarray:
        passes, places = np.divmod(np.arange(start, start + count), len(codes))
        levels = visits[places] + (passes + 1) * GOLDEN_RATIO % 1
        points: np.ndarray = codes[order[np.searchsorted(totals, levels)]] * math.sqrt(1 - noise**2)
        points += noise * spread * rng.standard_normal(points.shape, np.float32)
        return points

    return stream


def fresh(sampler: Callable[[int, np.random.Generator], np.ndarray], stratify: bool) -> Stream:
    """Never repeats a point."""

    def stream(start: int, count: int, rng: np.random.Generator) -> np.ndarray:
        codes = sampler(count, rng)
        return codes[by_cell(codes)[golden_order(count)]] if stratify else codes

    return stream


def jittered(original: Stream) -> Stream:
    """Points around those of a stream, some close and some far, with the same variance."""

    def stream(start: int, count: int, rng: np.random.Generator) -> np.ndarray:
        points = original(start, count, rng)
        size = MOST_JITTER * rng.random((count, 1), np.float32)
        noise = rng.standard_normal(points.shape, np.float32) * np.sqrt(np.square(points).mean(0))
        return np.asarray(points * np.sqrt(1 - size**2) + noise * size)

    return stream
