"""Every setting of the solver, as plain values, and the presets."""

import math
from dataclasses import dataclass, replace
from typing import Literal

Side = Literal["source", "target"]
Preset = Literal["default", "accurate", "paper"]
Cost = Literal["euclidean", "standardized"]
Estimator = Literal["neural", "linear", "mean_shift"]

# For these settings, zero or empty means that `Recipe.sized` chooses.
CHOSEN = (
    "potential_widths",
    "map_widths",
    "sharpness",
    "potential_lr",
    "map_lr",
    "steps",
    "batch_size",
)
FRESH_ROWS = 1_000_000  # About as many as a run draws.


@dataclass(frozen=True)
class Recipe:
    """What to train and how. `sized` chooses what is left empty here."""

    networks: Literal["maxout", "paper"] = "maxout"
    potential_widths: tuple[int, ...] = ()
    map_widths: tuple[int, ...] = ()
    beta: float = 0.01
    sharpness: float = 0
    potential_on: Side | Literal["auto"] = "auto"

    optimizer: Literal["soap", "adam"] = "soap"
    potential_lr: float = 0
    map_lr: float = 0
    weight_decay: float | None = None
    sparsity: float | None = None
    anneal: bool = True
    steps: int = 0
    effort: float = 1
    inner_steps: int = 1
    batch_size: int = 0
    correction: bool = True

    stratify: bool = True
    smoothing: float = 2
    balance: bool = True
    selection: bool = True

    def sized(self, dim: int, n: float, m: float) -> "Recipe":
        """Fill in the sizes for n and m rows, which are infinite for fresh samples.

        Nothing else about the problem is looked at. More rows for each axis can pay for sharper
        units and lighter penalties.
        """
        fresh = not math.isfinite(n + m)
        rows = FRESH_ROWS if fresh else 2 / (1 / n + 1 / m)
        plenty, thorough = rows / dim / 400, self.effort > 2
        free: tuple[int, ...]
        if self.networks == "paper":
            width = max(2 * dim, 64)
            potential, free = (width, width, max(dim, 32)), (512, 1024, 2048, 1024, 512)
            batch_size = int(min(1024, n, m))
        else:
            wide = thorough or (rows > 30_000 and dim > 4 and not fresh)
            potential, free = (64 if wide else 32,) * 3, (128 if wide or dim > 16 else 64,) * 3
            batch_size = 512 if thorough else 256
        budget = 10_000 if fresh else min(rows, 50_000)
        steps = self.effort * 14 * budget**0.6 * min(1, math.sqrt(64 / dim))
        rate = (0.007 if thorough or rows > 30_000 else 0.014) * min(1, math.sqrt(16 / dim))
        decay = min(0.4 / plenty**0.6, 1.5)
        sparsity = 0 if fresh else min(6 * math.sqrt((dim - 1) / rows), 1.5)
        return replace(
            self,
            potential_widths=self.potential_widths or potential,
            map_widths=self.map_widths or free,
            sharpness=self.sharpness or max(min(4 * plenty**0.4, 20 / math.sqrt(dim), 10), 4),
            potential_lr=self.potential_lr or rate,
            map_lr=self.map_lr or min(1.4 * rate, 0.015),
            weight_decay=decay if self.weight_decay is None else self.weight_decay,
            sparsity=sparsity if self.sparsity is None else self.sparsity,
            steps=self.steps or math.ceil(steps),
            batch_size=self.batch_size or batch_size,
        )


PRESETS: dict[Preset, Recipe] = {
    "default": Recipe(),
    "accurate": Recipe(effort=6),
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
        sparsity=0,
        stratify=False,
        smoothing=0,
        balance=False,
        selection=False,
    ),
}
