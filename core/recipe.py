"""Every setting of the solver, as plain values, and the presets."""

import math
from dataclasses import dataclass, replace
from typing import Literal

Side = Literal["source", "target"]
Preset = Literal["default", "accurate", "paper"]
Cost = Literal["euclidean", "standardized"]
Estimator = Literal["neural", "linear", "mean_shift"]


@dataclass(frozen=True)
class Recipe:
    """What to train and how. An empty or zero size is worked out from the samples by `sized`."""

    networks: Literal["maxout", "paper"] = "maxout"
    potential_widths: tuple[int, ...] = ()
    map_widths: tuple[int, ...] = ()
    beta: float = 0.01
    sharpness: float = 4
    potential_on: Side | Literal["auto"] = "auto"

    optimizer: Literal["soap", "adam"] = "soap"
    potential_lr: float = 0
    map_lr: float = 0
    weight_decay: float = 0.5
    anneal: bool = True
    steps: int = 0
    effort: float = 1
    inner_steps: int = 1
    batch_size: int = 0
    correction: bool = True

    smoothing: float = 2
    balance: bool = True
    selection: bool = True

    def sized(self, dim: int, n: float, m: float) -> "Recipe":
        """Fill in the sizes for n and m rows, which are infinite for fresh samples."""
        free: tuple[int, ...]
        if self.networks == "paper":
            width = max(2 * dim, 64)
            potential, free = (width, width, max(dim, 32)), (512, 1024, 2048, 1024, 512)
            batch_size = int(min(1024, n, m))
        else:
            width = 32 if dim <= 16 and self.effort <= 1 else 64
            potential, free = (32,) * 3, (2 * width if dim > 16 else 64,) * 3
            batch_size = 256 if self.effort <= 1 else 1024
        rows = min(2 / (1 / n + 1 / m), 100_000) if math.isfinite(n + m) else 10_000
        rate = 0.02 * min(1, math.sqrt(10 / dim))
        steps = self.effort * 16 * rows**0.6 * min(1, math.sqrt(64 / dim))
        return replace(
            self,
            potential_widths=self.potential_widths or potential,
            map_widths=self.map_widths or free,
            potential_lr=self.potential_lr or rate,
            map_lr=self.map_lr or 1.3 * rate,
            steps=self.steps or math.ceil(steps),
            batch_size=self.batch_size or batch_size,
        )


PRESETS: dict[Preset, Recipe] = {
    "default": Recipe(),
    "accurate": Recipe(effort=5),
    "paper": Recipe(
        networks="paper",
        beta=1e-4,
        potential_on="target",
        optimizer="adam",
        potential_lr=1e-3,
        map_lr=1e-3,
        anneal=False,
        steps=10_000,
        inner_steps=10,
        correction=False,
        weight_decay=0,
        smoothing=0,
        balance=False,
        selection=False,
    ),
}
