"""The entropic map (Pooladian and Niles-Weed, 2021), computed a block of rows at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from semidual.core.arrays import Array

BLOCK = 2**17  # Entries of the N × M matrix that exist at once; sized for the L2 cache.


class EntropicMap:
    """T(x) = Σⱼ wⱼ(x) yⱼ, with w(x) = softmax((⟨x, yⱼ⟩ − φⱼ) / ε).

    φ minimises the smoothed semi-dual, mean_x ε log Σⱼ exp((⟨x, yⱼ⟩ − φⱼ) / ε) + mean φ.
    ε starts at OTT's default, 5% of the standard deviation of the cost.
    """

    def __init__(self, source: Array, target: Array) -> None:
        self.origin, self.destination = source.mean(axis=0), target.mean(axis=0)
        self.scale = np.sqrt(target.var(axis=0).sum()) or 1.0
        self.x = torch.tensor((source - self.origin) / self.scale).float()
        self.y = torch.tensor((target - self.destination) / self.scale).float()
        cost = torch.cdist(self.x[:2048], self.y[:2048]).square() / 2
        self.epsilon = self.default_epsilon = 0.05 * (cost.std().item() or 1)
        self.potential = self.y.square().sum(dim=1) / 2

    def fit(self, relative: float = 1.0) -> "EntropicMap":
        """Solve at `relative` times the default ε, starting from the last solution."""
        self.epsilon = relative * self.default_epsilon
        rows, columns = len(self.x), len(self.y)
        # In these units a gradient step of length one is about one Sinkhorn iteration.
        scaled = (self.potential / self.epsilon).double()

        def objective() -> Tensor:
            self.potential = (scaled * self.epsilon).float()
            value, mass = scaled.sum(), torch.zeros(columns)
            for logits in self._logits(self.x):
                weights = logits.softmax(dim=1)
                log_sums = logits.amax(dim=1) - weights.amax(dim=1).log()
                value += log_sums.double().sum() * columns / rows
                mass += weights.sum(dim=0)
            scaled.grad = 1 - mass.double() * columns / rows
            return value

        optimiser = torch.optim.LBFGS(
            [scaled], max_iter=80, tolerance_grad=0.02, line_search_fn="strong_wolfe"
        )
        optimiser.step(lambda: torch.no_grad()(objective)())
        self.potential = (scaled * self.epsilon).float()
        return self

    def __call__(self, points: Array) -> Array:
        x = torch.tensor((points - self.origin) / self.scale).float()
        moved = torch.cat([logits.softmax(dim=1) @ self.y for logits in self._logits(x)])
        image: Array = moved.double().numpy() * self.scale + self.destination
        return image

    def _logits(self, x: Tensor) -> Iterator[Tensor]:
        slopes, offsets = self.y.T / self.epsilon, -self.potential / self.epsilon
        for block in x.split(max(16, BLOCK // len(self.y))):
            yield torch.addmm(offsets, block, slopes)
