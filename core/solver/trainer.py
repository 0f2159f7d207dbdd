"""Plays rounds of the game step by step, so that they survive an interruption.

A run is deterministic, so it resumes by starting over with the journal of its weights: finished
rounds are looked up, and the interrupted one goes on from its step.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypedDict

import safetensors.torch
import torch
from torch import Tensor

from semidual.core.choices import Side
from semidual.core.solver.batches import Batches
from semidual.core.solver.game import Game, Player, State
from semidual.core.solver.networks import Players
from semidual.core.solver.schedule import annealing
from semidual.core.solver.settings import Hyperparameters

CURVE_POINTS = 200

Monitor = Callable[[float, Callable[[], bytes]], None]
"""Called before every step, with the share of the work done and a way to get a checkpoint.
It may raise an exception to stop the run."""


@dataclass(frozen=True)
class Job:
    """Where a run executes, who watches it, and what it resumes from."""

    device: torch.device | str = "cpu"
    monitor: Monitor | None = None
    checkpoint: bytes | None = None


class CurvePoint(TypedDict):
    step: int
    objective: float
    potential_on: Side


class Trainer:
    """A checkpoint of another `plan`, as after an upgrade, is of no use: the run then restarts."""

    def __init__(self, job: Job, plan: str, planned_steps: int) -> None:
        self.job, self.planned_steps = job, planned_steps
        self.curve_key = f"curve of {plan}"
        self.rounds_done = self.steps_done = 0
        self.journal: dict[str, Tensor] = {}
        self.curve: list[CurvePoint] = []
        if job.checkpoint and self.curve_key in (journal := safetensors.torch.load(job.checkpoint)):
            self.curve = json.loads(journal.pop(self.curve_key).numpy().tobytes())
            self.journal = journal

    def play(
        self,
        players: Players,
        settings: Hyperparameters,
        clouds: tuple[Batches, Batches],
        steps: int,
        label: Side,
    ) -> Players:
        """The players after a round on batches of x and y. The curve's points get the `label`."""
        game, (x, y), size = Game(players.architecture, settings), clouds, settings.batch_size
        between_points = math.ceil(self.planned_steps / CURVE_POINTS)

        def step(state: State, count: int, rate: float) -> tuple[State, bool]:
            clock = self.steps_done + count
            xs = [x(clock * game.x_batches + k, size) for k in range(game.x_batches)]
            state, objective = game.step(state, xs, y(clock, size), count, rate)
            if clock % between_points:  # Reading the objective makes a GPU wait.
                return state, True
            if finite := math.isfinite(value := objective.item()):
                self.curve.append(CurvePoint(step=clock, objective=value, potential_on=label))
            return state, finite

        return self._round(game, players, steps, step)

    def fine_tune(
        self, players: Players, settings: Hyperparameters, y: Batches, steps: int
    ) -> Players:
        """The players after T alone has learned to invert ∇φ at batches of y."""
        game = Game(players.architecture, settings)

        def step(state: State, count: int, rate: float) -> tuple[State, bool]:
            batch = y(self.steps_done + count, settings.batch_size)
            return game.cycle_step(state, batch, count, rate), True

        return self._round(game, players, steps, step)

    def _round(
        self,
        game: Game,
        players: Players,
        steps: int,
        step: Callable[[State, int, float], tuple[State, bool]],
    ) -> Players:
        """Each `step` returns the next state, and whether it is worth going on from there."""
        state, first = self._recall(game.start(players))
        for count in range(first, steps):
            if self.job.monitor:
                progress = min((self.steps_done + count) / self.planned_steps, 1)
                self.job.monitor(progress, partial(self._checkpoint, state, count))
            rate = annealing(count, steps) if game.settings.anneal else 1
            state, sound = step(state, count, rate)
            if not sound:
                break

        self.journal |= self._entries(State(*(Player(p.weights, []) for p in state)), steps)
        self.rounds_done, self.steps_done = self.rounds_done + 1, self.steps_done + steps
        return replace(
            players,
            potential_weights=state.potential.weights,
            amortised_weights=state.amortised.weights,
        )

    def _entries(self, state: State, count: int) -> dict[str, Tensor]:
        """The journal's entries for the current round."""
        entries = {"count": torch.tensor(count)}
        for role, player in state._asdict().items():
            entries |= {f"{role}/{name}": weight for name, weight in player.weights.items()}
            for index, memory in enumerate(player.memories):
                entries |= {f"{role}/{index}/{name}": value for name, value in memory.items()}
        return {f"{self.rounds_done}/{key}": value for key, value in entries.items()}

    def _checkpoint(self, state: State, count: int) -> bytes:
        curve = torch.tensor(list(json.dumps(self.curve).encode()), dtype=torch.uint8)
        entries = self.journal | self._entries(state, count) | {self.curve_key: curve}
        # Rounds share the weights that they did not change, which safetensors refuses.
        return safetensors.torch.save({key: t.to("cpu", copy=True) for key, t in entries.items()})

    def _recall(self, start: State) -> tuple[State, int]:
        """The state that the journal has for the current round, and the step that it reached."""

        def recalled(folder: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            prefix = f"{self.rounds_done}/{folder}/"
            return {
                name: self.journal.pop(prefix + name, value).to(value.device, copy=True)
                for name, value in tensors.items()
            }

        players = (
            Player(
                recalled(role, player.weights),
                [recalled(f"{role}/{i}", memory) for i, memory in enumerate(player.memories)],
            )
            for role, player in start._asdict().items()
        )
        return State(*players), int(self.journal.get(f"{self.rounds_done}/count", 0))
