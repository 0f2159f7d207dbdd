"""Follows a schedule as the policy directs. It trains nothing itself, and sees only scores."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from semidual.core.choices import Side
from semidual.core.solver.policy import Policy, forward_value
from semidual.core.solver.schedule import WARM_UP, Round, Schedule
from semidual.core.solver.settings import Hyperparameters
from semidual.core.solver.validation import Score

RETRIES = 2
SLOWDOWN = 3  # What divides a learning rate when a round is played again, or φ is held back.
LONG_ROUND = 10 * WARM_UP  # Steps. A shorter first round may well end behind its start.
TELLING = 2 * WARM_UP  # Steps. For `mix3to10` at N = 100, fewer do not yet show the networks' gain.
REPLAY_LENGTH = 3  # After an early stop, the best round is played again, this many times as long.


class Ending(StrEnum):
    FINISHED = "Training ran to the end of its budget."
    OVERFITTED = "Training stopped early, since more of it did not help on held-out rows."
    ROLLED_BACK = "A round diverged, so training ended with an earlier one."
    NO_GAIN = "On held-out rows, the networks added nothing to a closed-form map."
    UNDONE = "On held-out rows, training had only harmed the affine map that it starts from."
    DIVERGED = "Training diverged."


class Worth(NamedTuple):
    """The share of a map that networks deserve, and whether training on might earn them one."""

    share: float = 1
    promising: bool = True


@dataclass(frozen=True)
class Trial[Networks]:
    """The networks after a round, and how they got there."""

    networks: Networks
    potential_on: Side
    hyperparameters: Hyperparameters
    score: Score
    parent: "Trial[Networks] | None" = None
    steps: int = 0
    retries: int = 0

    @property
    def total_steps(self) -> int:
        return self.steps + (self.parent.total_steps if self.parent else 0)

    def scaled(
        self, potential_lr: float = 1, map_lr: float = 1, sparsity: float = 1
    ) -> "Trial[Networks]":
        """To go on with these multiples of its hyperparameters."""
        old = self.hyperparameters
        new = replace(
            old,
            potential_lr=potential_lr * old.potential_lr,
            map_lr=map_lr * old.map_lr,
            sparsity=sparsity * old.sparsity,
        )
        return replace(self, hyperparameters=new)


@dataclass(frozen=True)
class Played:
    """One entry of a search's log."""

    potential_on: Side
    hyperparameters: Hyperparameters
    steps: int
    last: bool
    score: Score
    accepted: bool


@dataclass
class Search[Networks]:
    """`play(trials, steps, last)` trains on from each trial, and returns networks with scores.

    Without `selection`, scores only pick the side and catch explosions.
    """

    schedule: Schedule
    policy: Policy
    first: Hyperparameters
    play: Callable[[list[Trial[Networks]], int, bool], list[tuple[Networks, Score]]]
    selection: bool = True
    log: list[Played] = field(default_factory=list)
    tried: list[Trial[Networks]] = field(default_factory=list)

    def run(
        self, networks: Networks, worth: Callable[[Trial[Networks]], Worth]
    ) -> tuple[Trial[Networks] | None, float, Ending]:
        """The networks to keep, their share while validation rows could still tell, and why."""
        sides, baseline = self.schedule.sides, self.policy.baseline
        starts = [Trial(networks, side, self.first, baseline) for side in sides]
        leader, ending = self._race(starts, worth)
        if ending in (Ending.DIVERGED, Ending.NO_GAIN):
            return None, 0, ending
        best = min(self.tried, key=_forward_value, default=leader)
        if self.selection and self.policy.harmed(best.score):
            return None, 0, Ending.UNDONE
        if not (share := worth(leader if ending is Ending.FINISHED else best).share):
            return None, 0, Ending.DIVERGED if ending is Ending.ROLLED_BACK else Ending.NO_GAIN

        last = self.schedule.last
        if ending is Ending.FINISHED:
            start, steps = leader.scaled(sparsity=last.sparsities[0]), last.steps
        else:
            start = replace(best.parent or best, hyperparameters=best.hyperparameters)
            steps = min(REPLAY_LENGTH * best.steps, last.steps)
        if finals := self._advance([start], steps, last=True):
            return finals[0], share, ending
        return (best, share, Ending.ROLLED_BACK) if self.tried else (None, 0, Ending.DIVERGED)

    def _race(
        self, trials: list[Trial[Networks]], worth: Callable[[Trial[Networks]], Worth]
    ) -> tuple[Trial[Networks], Ending]:
        """Play all rounds but the last. Returns the latest leader, and why the races ended."""
        leader, leaders = trials[0], list[Trial[Networks]]()
        for round_ in self.schedule.races:
            if leader.total_steps >= TELLING and not any(worth(t).promising for t in trials):
                return leader, Ending.NO_GAIN
            trials = self._survivors(round_, trials, leader)
            if not trials:
                return leader, Ending.ROLLED_BACK if leaders else Ending.DIVERGED
            leader, challenger = trials[0], trials[-1]
            if self.policy.overtakes(*((t.score, t.potential_on) for t in (challenger, leader))):
                leader = challenger
            if self.selection and any(self.policy.overfits(leader.score, t.score) for t in leaders):
                return leader, Ending.OVERFITTED
            leaders.append(leader)
            if self.policy.out_of_reach(*((t.score, t.potential_on) for t in (leader, challenger))):
                trials = [leader]
        return leader, Ending.FINISHED

    def _survivors(
        self, round_: Round, trials: list[Trial[Networks]], leader: Trial[Networks]
    ) -> list[Trial[Networks]]:
        """Those that came through the round with the fewest retries."""
        starts = [leader.scaled(sparsity=factor) for factor in round_.sparsities] or trials
        ends = self._advance(starts, round_.steps, last=False)
        self.tried += ends
        fewest = min((end.retries for end in ends), default=0)
        return [end for end in ends if end.retries == fewest]

    def _advance(
        self, starts: list[Trial[Networks]], steps: int, last: bool
    ) -> list[Trial[Networks]]:
        """Play one round from each, side by side. Returns those that stand."""
        trials = [self._held_back(t) if self.policy.outruns(t.score) else t for t in starts]
        played = zip(trials, self.play(trials, steps, last), strict=True)
        return [end for start, first in played if (end := self._settled(start, first, steps, last))]

    def _settled(
        self, start: Trial[Networks], first: tuple[Networks, Score], steps: int, last: bool
    ) -> Trial[Networks] | None:
        """The `first` result of a round or, if that diverged, one at lower rates."""
        trial, warm = start, start.total_steps >= WARM_UP or steps >= LONG_ROUND
        before, side = start.score if self.selection and warm else None, start.potential_on
        for retries in range(1 + RETRIES if self.selection else 1):
            networks, score = self.play([trial], steps, last)[0] if retries else first
            hasty = self.policy.hasty(score) and not (last or retries)
            accepted = self.policy.accepts(before, score, last) and not hasty
            self.log.append(Played(side, trial.hyperparameters, steps, last, score, accepted))
            if accepted:
                return Trial(networks, side, trial.hyperparameters, score, start, steps, retries)
            # If φ was merely too fast, slowing T too would only keep it behind.
            outrun = self.policy.outruns(score) and self.policy.accepts(None, score, last)
            trial = trial.scaled(potential_lr=1 / SLOWDOWN, map_lr=1 if outrun else 1 / SLOWDOWN)
        return None

    def _held_back(self, trial: Trial[Networks]) -> Trial[Networks]:
        """With φ at a fraction of its first rate, unless it is slower already."""
        slow = self.first.potential_lr / SLOWDOWN
        return trial.scaled(potential_lr=min(slow / trial.hyperparameters.potential_lr, 1))


def _forward_value[Networks](trial: Trial[Networks]) -> float:
    return forward_value(trial.score, trial.potential_on).value
