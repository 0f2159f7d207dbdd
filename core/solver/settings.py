"""The solver's three kinds of settings: a user's request, the architecture, and a round's own."""

from dataclasses import dataclass
from typing import Literal

from semidual.core.choices import Preset, Side

Networks = Literal["maxout", "paper"]
Optimizer = Literal["soap", "adam"]


@dataclass(frozen=True)
class Request:
    """What the user asked for. None means automatic, and `sizing` then chooses."""

    networks: Networks = "maxout"
    potential_widths: tuple[int, ...] | None = None
    map_widths: tuple[int, ...] | None = None
    beta: float = 0.01
    sharpness: float | None = None
    potential_on: Side | Literal["auto"] = "auto"

    optimizer: Optimizer = "soap"
    potential_lr: float | None = None
    map_lr: float | None = None
    weight_decay: float | None = None
    sparsity: float | None = None
    anneal: bool = True
    steps: int | None = None
    effort: float = 1
    inner_steps: int = 1
    batch_size: int | None = None
    correction: bool = True

    stratify: bool = True
    smoothing: float = 2
    balance: bool = True
    selection: bool = True


@dataclass(frozen=True)
class Architecture:
    """All that a stored map needs, besides the weights."""

    networks: Networks
    potential_widths: tuple[int, ...]
    map_widths: tuple[int, ...]
    beta: float
    sharpness: float


@dataclass(frozen=True)
class Hyperparameters:
    """How one round is played."""

    optimizer: Optimizer
    potential_lr: float
    map_lr: float
    weight_decay: float
    sparsity: float
    anneal: bool
    inner_steps: int
    batch_size: int
    correction: bool


PRESETS: dict[Preset, Request] = {
    "default": Request(),
    "accurate": Request(effort=8),
    "paper": Request(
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
