"""The rounds of a run. Each has its own warm-up and decay."""

import math
from dataclasses import dataclass

from semidual.core.choices import Side
from semidual.core.solver.settings import Request

ROUND_SHARES = (0.05, 0.18, 0.17, 0.6)  # Of the steps.
FINE_TUNING_SHARE = 0.2
RACED_SPARSITIES = (0.4, 1.6)
LAST_SPARSITY = 0.55  # By then the spare units are gone, and a strong pull only biases the rest.
WARM_UP = 20  # Steps.
DECAY_SHARE = 0.7  # Of a round, over which the rate falls to zero.


@dataclass(frozen=True)
class Round:
    """With no `sparsities`, every trial goes on as it is. With some, only the leader does, once
    for each of these multiples of its sparsity."""

    steps: int
    sparsities: tuple[float, ...] = ()


@dataclass(frozen=True)
class Schedule:
    """Trials race on the training rows. The last round is played on the validation rows too."""

    sides: tuple[Side, ...]
    races: tuple[Round, ...]
    last: Round
    fine_tuning: int

    @staticmethod
    def of(request: Request, steps: int, sparsity: float, fresh: bool) -> "Schedule":
        sides: tuple[Side, ...] = (
            ("source", "target") if request.potential_on == "auto" else (request.potential_on,)
        )
        if not request.selection and len(sides) == 1:
            return Schedule(sides, (), Round(steps, (1,)), 0)
        may_overfit = request.selection and not fresh
        tunes = may_overfit and sparsity > 0
        first, second, third, last = (math.ceil(share * steps) for share in ROUND_SHARES)
        return Schedule(
            sides,
            races=(Round(first), Round(second), Round(third, RACED_SPARSITIES if tunes else (1,))),
            last=Round(last, (LAST_SPARSITY if tunes else 1,)),
            fine_tuning=math.ceil(FINE_TUNING_SHARE * steps) if may_overfit else 0,
        )

    @property
    def steps(self) -> int:
        """Of all trials together, if no round is played again."""
        rounds = (*self.races, self.last)
        return self.fine_tuning + sum(r.steps * len(r.sparsities or self.sides) for r in rounds)


def annealing(step: int, steps: int) -> float:
    """What multiplies the learning rates at this step of a round."""
    return min((step + 1) / WARM_UP, 1, (1 - step / steps) / DECAY_SHARE)
