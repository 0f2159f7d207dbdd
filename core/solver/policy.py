"""What scores mean for a search. These are pure functions, and every threshold is here.

SE stands for standard errors of the paired difference between two semi-dual values.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from semidual.core.choices import Side
from semidual.core.measure.distances import SemiDual
from semidual.core.solver.validation import Score

# Divergence.
EXPLODED_DISTANCE = 100  # Variances.
LOST_GAP = 0.1  # Variances: T no longer follows φ.
BACKWARDS = 3  # SE.
SCATTERED = 3  # Times the distance before.

# A potential that outruns T. Needed when every axis saturates, as in `tanh` at D = 16.
OUTRUN_SHARE = 0.5  # Of φ's gain on the baseline, by which T falls short.
WIDE_GAP = 0.025  # Variances. A potential that is this far ahead does not recover.

# The race of sides. The source wins a tie, as the forward map is then a convex gradient. That
# counts for more with fresh samples, where no sampling error hides T's own.
SIDE_MARGIN, FRESH_SIDE_MARGIN = 0.5, 4  # SE.
MANY_AXES = 32  # Above this, as in `mix3to10` at D = 64, T's error counts double.

# Overfitting. A doubtful loss is no reason to stop: the last round has more rows.
OVERFITTED = 2.5  # SE.
OVERFITTED_DISTANCE = 2  # Times the distance before.

# Networks against the baseline.
CLEAR_GAIN, FIRM_GAIN, MODEST_GAIN = 4, 2, 1  # SE.
CLEAR_MISMATCH, MODEST_MISMATCH = 2, 0.8  # Times what chance gives. Needed on the `flow` cells.
TOLERATED_DISTANCE = 1.5  # Times the baseline's.


class Review(Enum):
    ACCEPT = auto()
    RETRY_SLOWER_POTENTIAL = auto()
    RETRY_SLOWER = auto()


@dataclass(frozen=True)
class Policy:
    """`baseline` is the identity's score. Only where rows and steps are `ample` is φ held back:
    with few rows noise hides its gain, and with few steps a slowed run ends too soon."""

    baseline: Score
    dim: int
    fresh: bool = False
    ample: bool = False

    def review(self, before: Score | None, after: Score, *, last: bool, retried: bool) -> Review:
        """Whether a round stands. `before` is None where it says nothing, as in the warm-up."""
        if _exploded(after):
            return Review.RETRY_SLOWER
        hasty = not (last or retried) and after.inner_gap > WIDE_GAP and self.outruns(after)
        if hasty or (before is not None and _broke(before, after, last)):
            return Review.RETRY_SLOWER_POTENTIAL if self.ample else Review.RETRY_SLOWER
        return Review.ACCEPT

    def outruns(self, score: Score) -> bool:
        """Whether φ is so far ahead of T that it learns to exploit T's mistakes."""
        gain = self.baseline.semi_dual.value - score.semi_dual.value
        return self.ample and score.inner_gap * self.dim > OUTRUN_SHARE * gain

    def forward_value(self, score: Score, potential_on: Side) -> SemiDual:
        """The semi-dual value, plus T's own error where T is the forward map.

        In many dimensions a potential on the source has flat directions, which raise its value but
        do not harm its gradient.
        """
        if potential_on == "source":
            return score.semi_dual
        return score.semi_dual.plus(score.round_trip * (1 if self.dim > MANY_AXES else 0.5))

    def overtakes(self, challenger: tuple[Score, Side], holder: tuple[Score, Side]) -> bool:
        margin = FRESH_SIDE_MARGIN if self.fresh else SIDE_MARGIN
        lead = self.forward_value(*holder).excess_over(self.forward_value(*challenger))
        return lead > (0 if challenger[1] == holder[1] else margin)

    def overfits(self, score: Score, earlier: Score) -> bool:
        worse = score.semi_dual.excess_over(earlier.semi_dual) > OVERFITTED
        nearest = max(earlier.distance, self.baseline.distance)
        return not self.fresh and (worse or score.distance > OVERFITTED_DISTANCE * nearest)

    def gain(self, score: Score) -> float:
        """On the baseline, in SE."""
        return -score.semi_dual.excess_over(self.baseline.semi_dual)

    def beats_baseline(self, score: Score, rounds: Sequence[Score], mismatch: float) -> bool:
        """A clear gain, or a clear `mismatch` that the baseline leaves, need only not be
        contradicted. A modest gain arises by chance from few rows, so everything must agree.

        A firm gain in any of the `rounds` counts too, since short ones have the least noise.
        """
        gain = self.gain(score)
        if gain > CLEAR_GAIN or (mismatch > CLEAR_MISMATCH and gain > -MODEST_GAIN):
            return score.distance < TOLERATED_DISTANCE * self.baseline.distance
        modest = gain > MODEST_GAIN and mismatch > MODEST_MISMATCH
        firm = any(self.gain(other) > FIRM_GAIN for other in rounds)
        return (modest or firm) and score.distance < self.baseline.distance


def _exploded(score: Score) -> bool:
    """Useless by any standard, however short the training or small the networks."""
    finite = math.isfinite(score.semi_dual.value + score.inner_gap + score.round_trip)
    return not (finite and score.distance < EXPLODED_DISTANCE)


def _broke(before: Score, after: Score, last: bool) -> bool:
    """T lost φ, or the game went backwards in a way that overfitting does not explain. The `last`
    round trains on the validation rows, so there nothing does."""
    backwards = after.semi_dual.excess_over(before.semi_dual) > BACKWARDS
    scattered = after.distance > SCATTERED * before.distance
    return after.inner_gap > LOST_GAP or (backwards and (last or scattered))
