"""Chooses what a request leaves open, from the numbers of rows and dimensions alone.

More rows for each axis can pay for sharper units and lighter penalties. The laws were fitted on
`mix3to10` from D = 2 to 64 and N = 100 to 10,000, on `clusters`, and on smooth pairs.
"""

import math
from dataclasses import asdict, dataclass, replace

from semidual.core.solver.settings import Architecture, Hyperparameters, Request

FRESH_EVIDENCE = 1_000_000  # Rows: about as many as a run on fresh samples draws.
PLENTY = 400  # Rows for each axis, at which the laws below take their base values.
# Small batches are faster. Their noise is harmless beside that of few rows, and a run on enough
# rows has the steps to average it out. In between, T falls behind on tanh along all of 32 axes.
SMALL_BATCH, FEW_ROWS, ENOUGH_ROWS = 128, 1000, 6400
MANY_AXES = 64  # With more, small batches have not been tried.
SMALL_BATCH_RATE = 0.65  # Multiplies T's rate. For `mix3to10` from D = 16 to 64.
MANY_ROWS = 30_000  # From here on, wider networks, larger batches and lower rates pay.
THOROUGH_EFFORT = 2  # So they do above this effort, with larger batches too.
FRESH_BUDGET, MOST_BUDGET = 10_000, 36_000  # Rows that the number of steps is reckoned from.


@dataclass(frozen=True)
class Sizing:
    architecture: Architecture
    hyperparameters: Hyperparameters
    steps: int

    def written_into(self, request: Request) -> Request:
        """The request with nothing left open. It gives the same run."""
        chosen = asdict(self.architecture) | asdict(self.hyperparameters)
        return replace(request, **chosen, steps=self.steps)


def size(request: Request, dim: int, n: float, m: float) -> Sizing:
    """For samples of effective sizes n and m, which are infinite if they are fresh."""
    fresh = math.isinf(n + m)
    rows = FRESH_EVIDENCE if fresh else 2 / (1 / n + 1 / m)
    plenty, thorough = rows / dim / PLENTY, request.effort > THOROUGH_EFFORT

    map_widths: tuple[int, ...]
    if request.networks == "paper":
        potential_widths = (max(2 * dim, 64), max(2 * dim, 64), max(dim, 32))
        map_widths = (512, 1024, 2048, 1024, 512)
        batch_size = math.ceil(min(1024, n, m))
    else:
        wide = thorough or (rows > MANY_ROWS and dim > 4 and not fresh)
        potential_widths = (64, 64, 64) if wide else (32, 32, 32)
        map_widths = (128, 128, 128) if wide or dim > 16 else (64, 64, 64)
        small = rows <= FEW_ROWS or (ENOUGH_ROWS <= rows <= MANY_ROWS and dim <= MANY_AXES)
        batch_size = 512 if thorough else SMALL_BATCH if small else 256
    # A whole number, so that tables of about one size share a compiled step.
    sharpness = round(max(min(4 * plenty**0.4, 20 / math.sqrt(dim), 10), 4))
    architecture = Architecture(
        networks=request.networks,
        potential_widths=_given(request.potential_widths, potential_widths),
        map_widths=_given(request.map_widths, map_widths),
        beta=request.beta,
        sharpness=_given(request.sharpness, sharpness),
    )

    rate = (0.007 if thorough or rows > MANY_ROWS else 0.014) * min(1, math.sqrt(16 / dim))
    map_rate = min(1.4 * rate, 0.015) * (SMALL_BATCH_RATE if batch_size == SMALL_BATCH else 1)
    weight_decay = min(0.4 / plenty**0.6, 1.5)
    sparsity = 0 if fresh else min(6 * math.sqrt((dim - 1) / rows), 1.5)
    hyperparameters = Hyperparameters(
        optimizer=request.optimizer,
        potential_lr=_given(request.potential_lr, rate),
        map_lr=_given(request.map_lr, map_rate),
        weight_decay=_given(request.weight_decay, weight_decay),
        sparsity=_given(request.sparsity, sparsity),
        anneal=request.anneal,
        inner_steps=request.inner_steps,
        batch_size=_given(request.batch_size, batch_size),
        correction=request.correction,
    )

    budget = FRESH_BUDGET if fresh else min(rows, MOST_BUDGET)
    steps = math.ceil(request.effort * 11 * budget**0.64 * min(1, math.sqrt(64 / dim)))
    return Sizing(architecture, hyperparameters, _given(request.steps, steps))


def _given[Value](asked: Value | None, automatic: Value) -> Value:
    return automatic if asked is None else asked
