"""Decides who carries the potential, how long to train and what to keep, on held-out rows.

1. Both sides try carrying the potential for two short rounds, and the better one goes on.
2. On finite samples, the search ends once rounds stop helping or do clearly worse.
3. The networks are kept only if they beat the best closed-form map.
4. The last round, or else the best one again, is played on all rows.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from semidual.core.recipe import Recipe, Side
from semidual.core.solver.judge import Score, judge, mismatch
from semidual.core.solver.networks import Players
from semidual.core.solver.rounds import WARM_UP, Monitor, Rounds
from semidual.core.solver.samples import Samples

ROUND_SHARES = (0.05, 0.18, 0.22, 0.55)
RACED_ROUNDS = 2
RETRIES = 2

FINISHED = "Training ran to the end of its budget."
STOPPED = "Training stopped early, since more of it did not help on held-out rows."
NO_GAIN = "On held-out rows, the networks did not beat a closed-form map."
DIVERGED = "Training diverged."
ROLLED_BACK = "The last round diverged, so the one before it was kept."


@dataclass(frozen=True)
class Candidate:
    """The networks after a round, and how they got there."""

    players: Players
    recipe: Recipe
    score: Score
    parent: "Candidate | None" = None
    steps: int = 0

    @property
    def total_steps(self) -> int:
        return self.steps + (self.parent.total_steps if self.parent else 0)


class Search:
    def __init__(
        self, samples: Samples, recipe: Recipe, seed: int, monitor: Monitor | None
    ) -> None:
        self.samples, self.selection = samples, recipe.selection
        self.fresh = math.isinf(min(samples.sizes))
        self.may_overfit = recipe.selection and not self.fresh
        self.tried: list[Candidate] = []
        self.log: list[dict[str, Any]] = []
        sides: list[Side] = (
            ["source", "target"] if recipe.potential_on == "auto" else [recipe.potential_on]
        )
        shares = ROUND_SHARES if recipe.selection or len(sides) > 1 else (1,)
        self.lengths = [math.ceil(share * recipe.steps) for share in shares]
        raced_steps = (len(sides) - 1) * sum(self.lengths[:RACED_ROUNDS])
        self.rounds = Rounds(seed, sum(self.lengths) + raced_steps, monitor)

        self.affine = judge(None, "source", samples.clouds)
        players = Players(samples.coordinates.active, recipe, seed).to(samples.device)
        self.starts = [
            Candidate(players, replace(recipe, potential_on=s), self.affine) for s in sides
        ]

    def run(self, allow_closed_form: bool) -> tuple[Candidate | None, str]:
        """The networks to keep, if any, and a sentence that says why."""
        leader, improving = self._explore()
        if leader is None:
            return None, DIVERGED
        if self.selection and not leader.score.beats(self.affine, mismatch(self.samples.clouds)):
            if allow_closed_form:
                return None, NO_GAIN
            if leader.score.held_out.value > self.affine.held_out.value:
                leader, improving = self.tried[0], False  # Networks are a must, so train least.

        if improving:
            final = self._advance(leader, self.lengths[-1], "everything")
        else:  # About as far as before, in smaller steps that let the free network catch up.
            slower = replace(leader.recipe, potential_lr=leader.recipe.potential_lr / 2)
            start = replace(leader.parent or leader, recipe=slower)
            final = self._advance(start, min(3 * leader.steps, self.lengths[-1]), "everything")
        if final:
            return final, FINISHED if improving else STOPPED
        return (leader, ROLLED_BACK) if self.tried else (None, DIVERGED)

    def _explore(self) -> tuple[Candidate | None, bool]:
        """Play all rounds but the last. Returns the best networks, and whether to go on."""
        runners, leaders = self.starts, list[Candidate]()
        for number, steps in enumerate(self.lengths[:-1], start=1):
            runners = [c for runner in runners if (c := self._advance(runner, steps, "training"))]
            if not runners:
                return self._best_so_far(), False
            self.tried += runners
            # On a tie the source wins, since the forward map is then an exact convex gradient.
            # That counts for more with fresh samples, where no sampling error hides the rest.
            lead = runners[0].score.probe.excess_over(runners[-1].score.probe)
            ahead = lead > (4 if self.fresh else 1)
            leader = runners[-1] if ahead else runners[0]
            if self.may_overfit and any(
                leader.score.overfits(c.score, self.affine) for c in leaders
            ):
                return self._best_so_far(), False
            leaders.append(leader)
            runners = runners if number < RACED_ROUNDS else [leader]
        if self.may_overfit and not leaders[-1].score.improves_on(leaders[0].score):
            return self._best_so_far(), False
        return runners[0], True

    def _best_so_far(self) -> Candidate | None:
        """With the potential on the target, the forward map also suffers the inner gap."""

        def forward_gap(candidate: Candidate) -> float:
            free = candidate.recipe.potential_on == "target"
            inner_gap = candidate.score.inner_gap * self.samples.coordinates.active
            return candidate.score.held_out.value + free * inner_gap

        return min(self.tried, key=forward_gap, default=None)

    def _advance(
        self, start: Candidate, steps: int, rows: Literal["training", "everything"]
    ) -> Candidate | None:
        """Play one round. If it diverges, play it again at lower learning rates."""
        recipe = start.recipe
        clouds = {side: getattr(cloud, rows) for side, cloud in self.samples.clouds.items()}
        for _ in range(1 + RETRIES * self.selection):
            assert recipe.potential_on != "auto"
            players = self.rounds.play(start.players, recipe, clouds, steps)
            with np.errstate(all="ignore"):  # After a divergence, the score is not finite.
                score = judge(players, recipe.potential_on, self.samples.clouds)
            settled = self.selection and start.total_steps >= WARM_UP
            diverged = score.exploded() or (
                settled and score.broke_from(start.score, rows != "training")
            )
            entry = {"potential_on": recipe.potential_on, "steps": steps, "rows": rows}
            self.log.append(
                entry | ({"diverged": True} if diverged else score.summary(self.affine))
            )
            if not diverged:
                return Candidate(players, recipe, score, start, steps)
            recipe = replace(recipe, potential_lr=recipe.potential_lr / 3, map_lr=recipe.map_lr / 3)
        return None
