"""Rounds of the game, each with its own warm-up and decay, that survive an interruption."""

import json
import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import safetensors.torch
import torch
from torch import Tensor

from semidual.core.recipe import Recipe, Side
from semidual.core.solver.batches import Fresh, Rows, blurred
from semidual.core.solver.game import Game
from semidual.core.solver.networks import Players

WARM_UP = 20
CURVE_POINTS = 200

Monitor = Callable[[float, Callable[[], bytes]], None]
"""Called before every step, with the share of the work done and a way to get a checkpoint.
It may raise an exception to stop the run."""


@dataclass
class Rounds:
    """Plays rounds, and keeps a journal of their weights.

    A run is deterministic, so it resumes by starting over with the old journal: finished rounds
    are looked up, and the interrupted one goes on from its step.
    """

    seed: int
    monitor: Monitor | None = None
    plan: str = ""
    planned_steps: int = 0
    journal: dict[str, Tensor] = field(default_factory=dict)
    played: int = 0
    steps_done: int = 0
    curve: list[dict[str, float | str]] = field(default_factory=list)

    def expect(self, recipe: Recipe, lengths: list[int]) -> None:
        """Announce rounds before any is played, so that progress can be told."""
        self.plan += f"{recipe} in {lengths}"
        self.planned_steps += sum(lengths)

    def resume(self, checkpoint: bytes) -> None:
        """A checkpoint of another `plan`, as after an upgrade, is of no use: the run restarts."""
        journal = safetensors.torch.load(checkpoint)
        if (curve := journal.pop(f"curve of {self.plan}", None)) is not None:
            self.journal, self.curve = journal, json.loads(curve.numpy().tobytes())

    def play(
        self,
        start: Players,
        recipe: Recipe,
        clouds: Mapping[Side, Rows | Fresh],
        steps: int,
        rehearsal: bool = False,
    ) -> Players:
        """A copy of `start`, trained for `steps` steps or until its objective is not finite.

        In a `rehearsal`, only the free network learns.
        """
        players, name = deepcopy(start).requires_grad_(), f"{self.played}/"
        game = Game(players, recipe)
        first = self._recall(name, players, game, steps)
        y, x = clouds["source"], clouds["target"]
        if recipe.potential_on == "target":
            x, y = y, x
        rng = torch.Generator(next(players.parameters()).device)
        size, draws = recipe.batch_size, recipe.inner_steps + 1 - recipe.correction

        for step in range(first, steps):
            clock = self.steps_done + step
            if self.monitor:
                checkpoint = partial(self._checkpoint, name, players, game, step)
                self.monitor(min(clock / self.planned_steps, 1), checkpoint)
            rng.manual_seed(hash((self.seed, clock)) % 2**32)
            pace = min((step + 1) / WARM_UP, 1, (1 - step / steps) / 0.7) if recipe.anneal else 1
            if rehearsal:
                game.rehearse(blurred(y.batch(clock, size, rng), rng), pace)
                continue
            batches = (x.batch(index, size, rng) for index in count(clock * draws))
            objective = game.step(batches.__next__, y.batch(clock, size, rng), pace)
            if clock % math.ceil(self.planned_steps / CURVE_POINTS) == 0:
                if not objective.isfinite():
                    break
                point = {"step": clock, "objective": objective.item()}
                self.curve.append({**point, "potential_on": recipe.potential_on})

        self.journal |= _entries(name, players, steps)
        self.played, self.steps_done = self.played + 1, self.steps_done + steps
        return players.requires_grad_(False)

    def _checkpoint(self, name: str, players: Players, game: Game, step: int) -> bytes:
        entries = self.journal | _entries(name, players, step) | _moments(game)
        entries["steps"] = torch.tensor([game.minimiser.steps, game.maximiser.steps])
        curve = list(json.dumps(self.curve).encode())
        entries[f"curve of {self.plan}"] = torch.tensor(curve, dtype=torch.uint8)
        return safetensors.torch.save({key: t.cpu().contiguous() for key, t in entries.items()})

    def _recall(self, name: str, players: Players, game: Game, steps: int) -> int:
        """Load what the journal has of this round, and return the step that it reached."""
        if name + "step" not in self.journal:
            return 0
        players.load_state_dict({key: self.journal[name + key] for key in players.state_dict()})
        reached = int(self.journal[name + "step"])
        if reached < steps:
            game.minimiser.steps, game.maximiser.steps = self.journal.pop("steps").tolist()
            for key, moment in _moments(game).items():
                moment.copy_(self.journal.pop(key))
        return reached


def _entries(name: str, players: Players, step: int) -> dict[str, Tensor]:
    weights = {name + key: weight for key, weight in players.state_dict().items()}
    return weights | {name + "step": torch.tensor(step)}


def _moments(game: Game) -> dict[str, Tensor]:
    states = enumerate(game.minimiser.states + game.maximiser.states)
    return {f"{key}.{index}": state[key] for index, state in states for key in state}
