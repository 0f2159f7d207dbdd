"""The solver's door: two clouds go in, and trained networks come out."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

from semidual.core.choices import Side
from semidual.core.devices import one_thread
from semidual.core.solver.clouds import Cloud, oriented
from semidual.core.solver.compiler import can_compile
from semidual.core.solver.journal import CurvePoint
from semidual.core.solver.networks import Players
from semidual.core.solver.policy import Policy
from semidual.core.solver.schedule import Schedule
from semidual.core.solver.search import Ending, Played, Search, Trial, Worth
from semidual.core.solver.settings import Request
from semidual.core.solver.sizing import Sizing
from semidual.core.solver.trainer import Job, Trainer
from semidual.core.solver.validation import Score, round_trip, validate, validate_identity

# Steps in the first round. A shorter run, as on a smooth pair of 2,000 rows, loses if φ is slowed.
LONG_RUN = 100
# What fine-tuning must divide the round trip's error by. On `mix3to10` a smaller gain misleads.
FINE_TUNING_GAIN = 1.5
FINE_ENOUGH = 0.01  # Of the variance. A round trip with less error is not worth the time.
WIDEST_ON_ONE_THREAD = 256
# Planned steps, as for 6,400 rows. A shorter run would be over long before its step was compiled.
WORTH_COMPILING = 4800


@dataclass(frozen=True)
class Solution:
    """`players` is None if they diverged, or earned no `share`. `baseline` scores the identity."""

    ending: Ending
    log: list[Played]
    baseline: Score
    curve: list[CurvePoint]
    players: Players | None = None
    potential_on: Side = "source"
    steps: int = 0
    share: float = 0


@dataclass(frozen=True)
class Solver:
    source: Cloud
    target: Cloud
    request: Request
    sizing: Sizing
    seed: int
    job: Job
    both_ways: bool

    def solve(self, worth: Callable[[Players, Side], Worth]) -> Solution:
        """Training ends as soon as `worth` says that the networks will get no share."""
        architecture, dim = self.sizing.architecture, self.source.validation.dim
        players = Players.initial(architecture, dim, self.seed).to(self.source.device)
        policy, first = self._policy(), self.sizing.hyperparameters
        search = Search(self._schedule, policy, first, self._play, self.request.selection)
        with one_thread if self._narrow else nullcontext():
            best, share, ending = search.run(
                players, lambda trial: worth(trial.networks.to("cpu"), trial.potential_on)
            )
            history = search.log, policy.baseline, self._trainer.curve
            if ending is Ending.UNDONE:
                identity = Players.identity(dim)
                if share := worth(identity, "source").share:
                    return Solution(ending, *history, identity, share=share)
                ending = Ending.NO_GAIN
            if best is None:
                return Solution(ending, *history)
            players = self._fine_tuned(best).to("cpu")
        return Solution(ending, *history, players, best.potential_on, best.total_steps, share)

    @property
    def _fresh(self) -> bool:
        return math.isinf(min(self.source.evidence, self.target.evidence))

    @property
    def _narrow(self) -> bool:
        """Whether starting an operation costs as much as its arithmetic."""
        networks, dim = self.sizing.architecture, self.source.validation.dim
        return max(dim, *networks.map_widths, *networks.potential_widths) <= WIDEST_ON_ONE_THREAD

    @cached_property
    def _schedule(self) -> Schedule:
        sparsity = self.sizing.hyperparameters.sparsity
        return Schedule.of(self.request, self.sizing.steps, sparsity, self._fresh)

    @cached_property
    def _trainer(self) -> Trainer:
        steps = self._schedule.steps
        compiles = self._narrow and steps >= WORTH_COMPILING and can_compile(self.source.device)
        return Trainer(self.job, f"{self.sizing} in {self._schedule}", steps, compiles)

    def _policy(self) -> Policy:
        long = self.request.selection and self._schedule.races[0].steps >= LONG_RUN
        return Policy(validate_identity(self.source, self.target), self._fresh, long)

    def _play(
        self, trials: list[Trial[Players]], steps: int, last: bool
    ) -> list[tuple[Players, Score]]:
        source, target = self.source, self.target
        batches = (source.last, target.last) if last else (source.training, target.training)
        ends = self._trainer.play(trials, batches, steps)
        return [
            (players, validate(players, trial.potential_on, source, target, self.both_ways))
            for players, trial in zip(ends, trials, strict=True)
        ]

    def _fine_tuned(self, trial: Trial[Players]) -> Players:
        """T can learn its rows by heart, and then fails on new ones. Fine-tuning mends that, but
        blunts a T that did not need it. The reserve, which no round has trained on, tells which."""
        players, steps = trial.networks, self._schedule.fine_tuning
        _, y = oriented((self.source, self.target), trial.potential_on)
        before = round_trip(players, y, y.reserve) if steps else 0
        if before < FINE_ENOUGH * trial.score.variance:
            return players
        tuned = self._trainer.fine_tune(trial, y.around, steps)
        return tuned if FINE_TUNING_GAIN * round_trip(tuned, y, y.reserve) < before else players
