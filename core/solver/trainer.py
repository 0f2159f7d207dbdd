"""Plays rounds of the game step by step, with a round's trials side by side."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import starmap

import torch
from torch import Tensor

from semidual.core.solver.batches import Batches
from semidual.core.solver.clouds import oriented
from semidual.core.solver.compiler import compiled, compiling
from semidual.core.solver.game import Arguments, Game, State, Step
from semidual.core.solver.journal import CurvePoint, Journal
from semidual.core.solver.networks import Players
from semidual.core.solver.replay import Replay
from semidual.core.solver.schedule import annealing
from semidual.core.solver.search import Trial
from semidual.core.solver.settings import Hyperparameters

CURVE_POINTS = 200

Monitor = Callable[[float, Callable[[], bytes]], None]
"""Called before every step, with the share of the work done and a way to get a checkpoint.
It may raise an exception to stop the run."""


@dataclass(frozen=True)
class Job:
    """Where a run executes, who watches it, and what it resumes from.

    `on_compiling` is told whether the run is waiting for the compiler. `replay` records the steps
    as a CUDA graph, which no GPU has tested yet: only `benchmarks.gpu` asks for it.
    """

    device: torch.device | str = "cpu"
    monitor: Monitor | None = None
    checkpoint: bytes | None = None
    on_compiling: Callable[[bool], None] = lambda waiting: None
    replay: bool = False


@dataclass(frozen=True)
class Exercise:
    """What a round repeats. `batches` gives a trial's for the step with this number."""

    step: Step
    between_steps: Callable[[State, Hyperparameters, int, float], State]
    batches: Callable[[Trial[Players], int], list[Tensor]]
    on_curve: bool


class Trainer:
    """Its `clock` numbers the batches, and `steps_done` counts each trial's steps."""

    def __init__(self, job: Job, plan: str, planned_steps: int, compiles: bool) -> None:
        self.job, self.planned_steps, self.compiles = job, planned_steps, compiles
        self.journal = Journal(plan, job.checkpoint)
        self.clock = self.steps_done = 0

    @property
    def curve(self) -> list[CurvePoint]:
        return sorted(self.journal.curve, key=lambda point: point["step"])

    def play(
        self, trials: Sequence[Trial[Players]], clouds: tuple[Batches, Batches], steps: int
    ) -> list[Players]:
        """Each trial's players, after a round on batches of the source and the target."""
        game = Game(trials[0].networks, trials[0].hyperparameters)

        def batches(trial: Trial[Players], number: int) -> list[Tensor]:
            (x, y), size = oriented(clouds, trial.potential_on), trial.hyperparameters.batch_size
            xs = [x(number * game.x_batches + k, size) for k in range(game.x_batches)]
            return [*xs, y(number, size)]

        exercise = Exercise(game.step, game.between_steps, batches, on_curve=True)
        return self._round(game, exercise, trials, steps)

    def fine_tune(self, trial: Trial[Players], y: Batches, steps: int) -> Players:
        """The players after T alone has learned to invert ∇φ at batches of y."""
        game = Game(trial.networks, trial.hyperparameters)

        def batches(trial: Trial[Players], number: int) -> list[Tensor]:
            return [y(number, trial.hyperparameters.batch_size)]

        exercise = Exercise(game.cycle_step, game.between_cycle_steps, batches, on_curve=False)
        return self._round(game, exercise, [trial], steps)[0]

    def _round(
        self, game: Game, exercise: Exercise, trials: Sequence[Trial[Players]], steps: int
    ) -> list[Players]:
        name = f"players after {self.clock}"
        weights = self.journal.recall(name, [trial.networks.weights for trial in trials])
        if weights is None:
            states = [game.start(trial.networks, trial.hyperparameters) for trial in trials]
            weights = [game.weights(state) for state in self._run(exercise, trials, states, steps)]
        self.journal.keep(name, weights)
        self.clock, self.steps_done = self.clock + steps, self.steps_done + len(trials) * steps
        return [Players(trials[0].networks.architecture, *pair) for pair in weights]

    def _run(
        self, exercise: Exercise, trials: Sequence[Trial[Players]], states: list[State], steps: int
    ) -> list[State]:
        name, device = f"states after {self.clock}", torch.device(self.job.device)
        start = states, torch.tensor(0)
        states, first = self.journal.recall(name, start) or start

        def report(count: int) -> None:
            if self.job.monitor:
                progress = min((self.steps_done + len(trials) * count) / self.planned_steps, 1)
                reached = states, torch.tensor(count)
                self.job.monitor(progress, partial(self.journal.checkpoint, name, reached))

        def arguments(count: int, rate: float) -> list[Arguments]:
            multiplier = torch.full((), rate, dtype=torch.float32, device=device)
            return [
                (state, exercise.batches(trial, self.clock + count), multiplier)
                for trial, state in zip(trials, states, strict=True)
            ]

        step = exercise.step
        # The first round is never compiled, since it may show that there is nothing to learn.
        if self.compiles and self.clock:
            step = self._compiled(step, arguments(int(first), 1)[0], partial(report, int(first)))
        replay = Replay(step, device) if self.job.replay else None
        between_points = math.ceil(self.planned_steps / CURVE_POINTS)
        for count in range(int(first), steps):
            report(count)
            rate = annealing(count, steps) if trials[0].hyperparameters.anneal else 1
            each = arguments(count, rate)
            results = replay(each) if replay else list(starmap(step, each))
            states = [
                exercise.between_steps(state, trial.hyperparameters, count, rate)
                for trial, (state, _) in zip(trials, results, strict=True)
            ]
            # Reading an objective makes a GPU wait, so it is done seldom.
            if exercise.on_curve and count % between_points == 0:
                objectives = [objective.item() for _, objective in results]
                self._plot(trials, objectives, count, steps)
                if not any(map(math.isfinite, objectives)):
                    break
        return states

    def _compiled(self, step: Step, example: Arguments, report: Callable[[], None]) -> Step:
        with closing(compiling(step, example)) as waits:
            for _ in waits:
                self.job.on_compiling(True)
                report()
        self.job.on_compiling(False)
        return compiled(step, example)

    def _plot(
        self, trials: Sequence[Trial[Players]], objectives: list[float], count: int, steps: int
    ) -> None:
        """On the curve, a round's trials follow one another."""
        for number, (trial, objective) in enumerate(zip(trials, objectives, strict=True)):
            if math.isfinite(objective):
                step, side = self.steps_done + number * steps + count, trial.potential_on
                self.journal.curve.append(
                    CurvePoint(step=step, objective=objective, potential_on=side)
                )
