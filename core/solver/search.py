"""Decides who carries the potential, how long to train and what to keep, on held-out rows.

1. Both sides try carrying the potential for two short rounds, and the better one goes on.
2. It plays a third round with less sparsity and with more, and the better one goes on.
3. On finite samples, the search ends at a round that does clearly worse than an earlier one.
4. The networks are kept only if they beat the best closed-form map.
5. The last round, or else the best one again, is played on all rows.
6. The free network rehearses on new points, and keeps what it learns if that helps.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from semidual.core.recipe import Recipe, Side
from semidual.core.solver.judge import Score, judge, mismatch
from semidual.core.solver.networks import Players
from semidual.core.solver.rounds import WARM_UP, Rounds
from semidual.core.solver.samples import Samples
from semidual.core.solver.scores import SemiDual

ROUND_SHARES = (0.05, 0.18, 0.17, 0.6)
REHEARSAL_SHARE = 0.2
RACED_SPARSITIES = (0.4, 1.6)
LAST_SPARSITY = 0.55  # By then the spare units are gone, and a strong pull only biases the rest.
WIDE_GAP = 0.025  # Of the variance. A potential that is this far ahead does not recover.
RETRIES = 2
LOGGED = ("potential_on", "sparsity", "potential_lr")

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
    replays: int = 0

    @property
    def total_steps(self) -> int:
        return self.steps + (self.parent.total_steps if self.parent else 0)

    def sparser(self, factor: float) -> "Candidate":
        sparsity = factor * (self.recipe.sparsity or 0)
        return replace(self, recipe=replace(self.recipe, sparsity=sparsity))


class Search:
    def __init__(self, samples: Samples, recipe: Recipe, rounds: Rounds) -> None:
        self.samples, self.rounds, self.selection = samples, rounds, recipe.selection
        self.fresh = math.isinf(min(samples.sizes))
        self.may_overfit = recipe.selection and not self.fresh
        self.recipe = recipe.sized(samples.coordinates.active, *samples.sizes)
        tunes = self.may_overfit and recipe.sparsity is None and self.recipe.sparsity
        self.raced = RACED_SPARSITIES if tunes else (1,)
        self.last = LAST_SPARSITY if tunes else 1
        self.tried: list[Candidate] = []
        self.log: list[dict[str, Any]] = []

        self.affine = judge(None, "source", samples.clouds)
        players = Players(samples.coordinates.active, self.recipe, rounds.seed).to(samples.device)
        sides: list[Side] = (
            ["source", "target"] if recipe.potential_on == "auto" else [recipe.potential_on]
        )
        self.starts = [
            Candidate(players, replace(self.recipe, potential_on=s), self.affine) for s in sides
        ]

        shares = ROUND_SHARES if recipe.selection or len(sides) > 1 else (1,)
        self.lengths = [math.ceil(share * self.recipe.steps) for share in shares]
        self.rehearsal = math.ceil(REHEARSAL_SHARE * self.recipe.steps * self.may_overfit)
        runners = (len(sides), len(sides), len(self.raced), 1) if len(shares) > 1 else (1,)
        rounds.expect(self.recipe, [*np.repeat(self.lengths, runners).tolist(), self.rehearsal])

        # With few rows noise hides the gain, and with few steps a slowed run ends too soon.
        ample = min(samples.sizes) >= 100 * samples.coordinates.active and self.lengths[0] >= 100
        self.paces = ample and recipe.selection and not (recipe.potential_lr or recipe.map_lr)

    def run(self, allow_closed_form: bool) -> tuple[Candidate | None, str]:
        """The networks to keep, if any, and a sentence that says why."""
        leader = self._explore()
        best = min(self.tried, key=lambda c: self._forward(c).value, default=leader)
        if best is None:
            return None, DIVERGED
        if self.selection and not self._beats_closed_form(leader or best):
            if allow_closed_form:
                return None, NO_GAIN
            if best.score.held_out.excess_over(self.affine.held_out) > 1:
                leader, best = None, self.tried[0]  # Networks are a must, so train least.

        if leader:
            final = self._advance(leader.sparser(self.last), self.lengths[-1], "everything")
        else:  # About as far as before, in smaller steps that let the free network catch up.
            slower = replace(best.recipe, potential_lr=best.recipe.potential_lr / 2)
            start = replace(best.parent or best, recipe=slower)
            final = self._advance(start, min(3 * best.steps, self.lengths[-1]), "everything")
        if final:
            return self._rehearsed(final), FINISHED if leader else STOPPED
        return (best, ROLLED_BACK) if self.tried else (None, DIVERGED)

    def _explore(self) -> Candidate | None:
        """Play all rounds but the last. Returns the networks to go on with, if it is worth it."""
        runners, leaders = self.starts, list[Candidate]()
        for number, steps in enumerate(self.lengths[:-1], start=1):
            if number == 3:
                runners = [leaders[-1].sparser(factor) for factor in self.raced]
            runners = [c for runner in runners if (c := self._advance(runner, steps, "training"))]
            if not runners:
                return None
            self.tried += runners
            steadiest = min(runner.replays for runner in runners)
            runners = [runner for runner in runners if runner.replays == steadiest]
            # On a tie of sides the source wins, as the forward map is then a convex gradient.
            # That counts for more with fresh samples, where no sampling error hides the rest.
            margin = 0 if number == 3 else 4 if self.fresh else 0.5
            ahead = self._forward(runners[0]).excess_over(self._forward(runners[-1])) > margin
            leader = runners[-1] if ahead else runners[0]
            if self.may_overfit and any(
                leader.score.overfits(c.score, self.affine) for c in leaders
            ):
                return None
            leaders.append(leader)
        return (leaders or runners)[-1]

    def _forward(self, candidate: Candidate) -> SemiDual:
        """The held-out value, plus the free network's error where that is the forward map.

        It counts double in many dimensions. A potential on the source then has flat directions,
        which raise its value but do not harm its gradient.
        """
        weight = 0.5 if self.samples.coordinates.active <= 32 else 1
        free = candidate.recipe.potential_on == "target"
        return candidate.score.held_out.plus(free * weight * candidate.score.round_trip)

    def _beats_closed_form(self, candidate: Candidate) -> bool:
        scores = [tried.score for tried in self.tried]
        return candidate.score.beats(self.affine, mismatch(self.samples.clouds), scores)

    def _advance(
        self, start: Candidate, steps: int, rows: Literal["training", "everything"]
    ) -> Candidate | None:
        """Play one round. If it diverges, play it again with a slower potential."""
        recipe, last = start.recipe, rows == "everything"
        if self._outruns(start.score):
            slow = min(recipe.potential_lr, self.recipe.potential_lr / 3)
            recipe = replace(recipe, potential_lr=slow)
        settled = self.selection and (start.total_steps >= WARM_UP or steps >= 10 * WARM_UP)
        clouds = {side: getattr(cloud, rows) for side, cloud in self.samples.clouds.items()}
        for replays in range(1 + RETRIES * self.selection):
            players = self.rounds.play(start.players, recipe, clouds, steps)
            score = self._judge(players, recipe)
            broke = settled and score.broke_from(start.score, trained_on_held_out=last)
            hasty = not (last or replays) and score.inner_gap > WIDE_GAP and self._outruns(score)
            diverged = score.exploded() or broke or hasty
            entry = {name: getattr(recipe, name) for name in LOGGED}
            outcome = {"diverged": True} if diverged else score.summary(self.affine)
            self.log.append({**entry, "steps": steps, "rows": rows, **outcome})
            if not diverged:
                return Candidate(players, recipe, score, start, steps, replays)
            map_lr = recipe.map_lr if self.paces and not score.exploded() else recipe.map_lr / 3
            recipe = replace(recipe, potential_lr=recipe.potential_lr / 3, map_lr=map_lr)
        return None

    def _outruns(self, score: Score) -> bool:
        """Whether the free network falls short by half of what the potential has gained.

        A potential that is so far ahead learns to exploit the free network's mistakes.
        """
        gain = self.affine.held_out.value - score.held_out.value
        return self.paces and score.inner_gap * self.samples.coordinates.active > gain / 2

    def _rehearsed(self, final: Candidate) -> Candidate:
        """A free network can learn the training rows by heart, and then fails on new ones."""
        if not self.rehearsal:
            return final
        rows = {side: cloud.training for side, cloud in self.samples.clouds.items()}
        players = self.rounds.play(
            final.players, final.recipe, rows, self.rehearsal, rehearsal=True
        )
        score = self._judge(players, final.recipe)
        better = score.round_trip < final.score.round_trip
        return replace(final, players=players, score=score) if better else final

    @np.errstate(all="ignore")  # After a divergence, the score is not finite.
    def _judge(self, players: Players, recipe: Recipe) -> Score:
        assert recipe.potential_on != "auto"
        return judge(players, recipe.potential_on, self.samples.clouds)
