"""A sample as the game sees it: in the networks' coordinates, and on their device."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semidual.core.arrays import Array, blocks
from semidual.core.choices import Side
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import MOST_VALIDATION_ROWS, Sample
from semidual.core.solver.batches import Batches, cycling, fresh, jittered
from semidual.core.solver.settings import Request


def oriented[Item](pair: tuple[Item, Item], potential_on: Side) -> tuple[Item, Item]:
    """Turns (source, target) into the game's (x, y), and back again."""
    first, second = pair
    return (first, second) if potential_on == "target" else (second, first)


@dataclass(frozen=True)
class Cloud:
    training: Batches
    last: Batches  # For the last round: all rows but the `reserve`.
    around: Batches  # New points around those.
    validation: Measure
    reserve: Measure
    evaluation: Measure  # The validation rows and some others, for what needs no independence.
    evidence: float
    device: torch.device

    @staticmethod
    def of(
        sample: Sample,
        encode: Callable[[Array], Array],
        request: Request,
        rng: np.random.Generator,
        device: torch.device,
    ) -> "Cloud":
        def encoded(points: Array) -> np.ndarray:
            return np.concatenate([encode(part).astype(np.float32) for part in blocks(points)])

        validation_rows = len(sample.validation)
        reserved = len(sample.reserve) if request.selection else 0
        if sampler := sample.sampler:
            training = last = fresh(lambda n, rng: encoded(sampler(n, rng)), request.stratify)
        else:
            codes, weights = encoded(sample.points), sample.weights
            training, last = (
                cycling(codes[start:], weights[start:], request.stratify, request.smoothing)
                for start in (validation_rows, reserved)
            )
        evaluation = sample[:MOST_VALIDATION_ROWS].pushed(encode)
        seed = int(rng.integers(2**63))
        return Cloud(
            training=Batches(training, evaluation.dim, seed, device),
            last=Batches(last, evaluation.dim, seed, device),
            around=Batches(jittered(last), evaluation.dim, seed, device),
            validation=evaluation[:validation_rows],
            reserve=evaluation[:reserved],
            evaluation=evaluation,
            evidence=sample.evidence,
            device=device,
        )

    def tensor(self, measure: Measure) -> Tensor:
        return torch.tensor(measure.points, dtype=torch.float32, device=self.device)
