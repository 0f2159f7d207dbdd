"""What scores mean for a search. These are pure functions, and every threshold is here.

SE stands for standard errors of the paired difference between two semi-dual values. Each threshold
names a case that is worse without it.
"""

import math
from dataclasses import dataclass

from semidual.core.choices import Side
from semidual.core.measure.distances import SemiDual
from semidual.core.solver.validation import Score

EXPLODED = 100  # Variances that moved points reach. For learning rates of 10⁶.
LOST_GAP = 0.1  # Variances by which T falls short. For `clusters` at learning rates of 0.1.
WORSE = 2.5  # SE. A doubtful loss is no reason to stop. For `clusters` with `map_lr` 0.35.
# For tanh along all of 16 axes, at 4,000 and at 10,000 rows.
OUTRUN_SHARE = 0.5  # Of φ's gain, by which T falls short.
WIDE_GAP = 0.025  # Variances. A potential that is this far ahead does not recover.
# SE by which the target's side must lead, since the source's gives a convex gradient going forward.
SIDE_MARGIN = 0.5  # For `heavy_tails`.
FRESH_SIDE_MARGIN = 4  # For the `accurate` preset, where no sampling error hides T's own.
SURE_LEAD = 3.5  # SE by which the source's side must lead to go on alone. For `mix3to10` reversed.
CAUGHT_UP = 0.9  # Of the leader's gain. On tanh along all of 16 axes, a slow starter wins.


@dataclass(frozen=True)
class Policy:
    """`baseline` is the identity's score. Only in a `long` run is φ ever held back."""

    baseline: Score
    fresh: bool = False
    long: bool = False

    def accepts(self, before: Score | None, after: Score, last: bool) -> bool:
        """Whether a round stands, or has diverged. `before` is None during the warm-up.

        The `last` round trains on the validation rows, so overfitting cannot make it worse there.
        """
        finite = math.isfinite(after.semi_dual.value + after.inner_gap)
        if not (finite and after.reach < EXPLODED * after.variance):
            return False
        if before is None:
            return True
        return after.inner_gap < LOST_GAP * after.variance and not (last and _worse(after, before))

    def outruns(self, score: Score) -> bool:
        """Whether φ is so far ahead of T that it learns to exploit T's mistakes."""
        return self.long and score.inner_gap > OUTRUN_SHARE * self._gain(score)

    def hasty(self, score: Score) -> bool:
        """Whether φ has got so far ahead that its round must be played again."""
        return self.outruns(score) and score.inner_gap > WIDE_GAP * score.variance

    def overfits(self, score: Score, earlier: Score) -> bool:
        """Where T has lost more than φ has, φ has only been misled, and recovers as T catches up.

        That is for `mix3to10` at D = 64, whose error is over twice as high if it stops.
        """
        loss = score.semi_dual.value - earlier.semi_dual.value
        misled = self.long and score.inner_gap - earlier.inner_gap > loss
        return not (self.fresh or misled) and _worse(score, earlier)

    def harmed(self, score: Score) -> bool:
        """Whether the identity is better. For `mix3to10` with fewer rows than axes."""
        return _worse(score, self.baseline)

    def overtakes(self, challenger: tuple[Score, Side], holder: tuple[Score, Side]) -> bool:
        margin = FRESH_SIDE_MARGIN if self.fresh else SIDE_MARGIN
        lead = forward_value(*holder).excess_over(forward_value(*challenger))
        return lead > (0 if challenger[1] == holder[1] else margin)

    def out_of_reach(self, leader: tuple[Score, Side], other: tuple[Score, Side]) -> bool:
        """Whether the other side has learned about as much, and still moves points far worse."""
        lead = forward_value(*other).excess_over(forward_value(*leader))
        return lead > SURE_LEAD and self._gain(other[0]) > CAUGHT_UP * self._gain(leader[0])

    def _gain(self, score: Score) -> float:
        return self.baseline.semi_dual.value - score.semi_dual.value


def forward_value(score: Score, potential_on: Side) -> SemiDual:
    """The semi-dual value, plus T's own error where T is the forward map."""
    return score.semi_dual.plus(score.round_trip / 2 if potential_on == "target" else 0)


def _worse(score: Score, earlier: Score) -> bool:
    return score.semi_dual.excess_over(earlier.semi_dual) > WORSE
