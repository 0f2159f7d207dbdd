"""The solver's door: two clouds go in, and trained networks come out."""

import math
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from semidual.core.choices import Side
from semidual.core.devices import one_thread
from semidual.core.measure.distances import mismatch
from semidual.core.solver.clouds import Cloud, oriented
from semidual.core.solver.networks import Players
from semidual.core.solver.policy import Policy
from semidual.core.solver.schedule import Schedule
from semidual.core.solver.search import Ending, Played, Search, Trial
from semidual.core.solver.settings import Request
from semidual.core.solver.sizing import Sizing
from semidual.core.solver.trainer import Trainer
from semidual.core.solver.validation import Score, round_trip, validate, validate_identity

AMPLE_ROWS = 100  # For each axis.
AMPLE_STEPS = 100  # In the first round.
WIDEST_ON_ONE_THREAD = 256


@dataclass(frozen=True)
class Solution:
    """`players` is None if they diverged, or did not beat the identity's score, `baseline`."""

    players: Players | None
    potential_on: Side
    steps: int
    ending: Ending
    log: list[Played]
    baseline: Score


@dataclass(frozen=True)
class Solver:
    source: Cloud
    target: Cloud
    request: Request
    sizing: Sizing
    seed: int

    @property
    def evidence(self) -> float:
        return min(self.source.evidence, self.target.evidence)

    @property
    def schedule(self) -> Schedule:
        sparsity, fresh = self.sizing.hyperparameters.sparsity, math.isinf(self.evidence)
        return Schedule.of(self.request, self.sizing.steps, sparsity, fresh)

    def solve(self, trainer: Trainer, optional: bool) -> Solution:
        """If networks are `optional`, they are returned only where they beat the identity."""
        architecture, dim = self.sizing.architecture, self.source.validation.dim
        players = Players.initial(architecture, dim, self.seed).to(self.source.device)
        policy, play = self._policy(dim), partial(self._play, trainer)
        search = Search(
            self.schedule, policy, self.sizing.hyperparameters, play, self.request.selection
        )
        widest = max(dim, *architecture.map_widths, *architecture.potential_widths)
        with one_thread if widest <= WIDEST_ON_ONE_THREAD else nullcontext():
            unmatched = mismatch(self.source.evaluation, self.target.evaluation)
            best, ending = search.run(players, unmatched, optional)
            if best is None:
                return Solution(None, "source", 0, ending, search.log, policy.baseline)
            players = self._fine_tuned(trainer, best).to("cpu")
        side, steps = best.potential_on, best.total_steps
        return Solution(players, side, steps, ending, search.log, policy.baseline)

    def _policy(self, dim: int) -> Policy:
        ample = (
            self.request.selection
            and self.evidence >= AMPLE_ROWS * dim
            and self.schedule.races[0].steps >= AMPLE_STEPS
        )
        baseline = validate_identity(self.source, self.target)
        return Policy(baseline, dim, math.isinf(self.evidence), ample)

    def _play(
        self, trainer: Trainer, trial: Trial[Players], steps: int, last: bool
    ) -> tuple[Players, Score]:
        x, y = oriented((self.source, self.target), trial.potential_on)
        batches = (x.last, y.last) if last else (x.training, y.training)
        side = trial.potential_on
        players = trainer.play(trial.networks, trial.hyperparameters, batches, steps, side)
        return players, validate(players, side, self.source, self.target)

    def _fine_tuned(self, trainer: Trainer, trial: Trial[Players]) -> Players:
        """T can learn its rows by heart, and then fails on new ones. Fine-tuning mends that, but
        blunts a T that did not need it. The reserve, which no round has trained on, tells which."""
        if not (steps := self.schedule.fine_tuning):
            return trial.networks
        _, y = oriented((self.source, self.target), trial.potential_on)
        tuned = trainer.fine_tune(trial.networks, trial.hyperparameters, y.around, steps)
        before, after = (round_trip(players, y, y.reserve) for players in (trial.networks, tuned))
        return tuned if after < before else trial.networks
