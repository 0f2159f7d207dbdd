"""The neural map: the minimax game, played where the best affine map is the identity."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from semidual.core.errors import Diverged
from semidual.core.estimators.affine import LINEAR, Affine, best_affine
from semidual.core.estimators.narrow import magnified
from semidual.core.maps.transport import GameMap, Transport, spliced
from semidual.core.measure.coordinates import Chart, Coordinates
from semidual.core.measure.distances import mismatch
from semidual.core.measure.split import MOST_VALIDATION_ROWS, Sample
from semidual.core.solver.clouds import Cloud
from semidual.core.solver.policy import CLEAR_MISMATCH
from semidual.core.solver.settings import Request
from semidual.core.solver.sizing import Sizing, size
from semidual.core.solver.solve import Solution, Solver
from semidual.core.solver.trainer import CurvePoint, Job, Trainer

NARROW_SHARE = 0.5  # Of the first game's steps.
MOST_NARROW_ROWS = 100_000  # A second game must not double the memory.


@dataclass(frozen=True)
class Training:
    """What came of training. Without a `game`, the `affine` map stands."""

    settings: Request
    affine: Affine
    solution: Solution | None = None
    game: GameMap | None = None
    narrow: tuple[GameMap, slice] | None = None
    curve: list[CurvePoint] = field(default_factory=list)

    def transport(self, source: Sample, target: Sample) -> Transport:
        """An affine map is fitted on these samples."""
        transport = self.game.transport if self.game else self.affine(source, target)
        if self.narrow:
            game, axes = self.narrow
            return spliced(transport, game.transport, game.coordinates, axes)
        return transport


@dataclass(frozen=True)
class Neural:
    """If networks are `optional`, they give way to an affine map that they do not beat."""

    request: Request = field(default_factory=Request)
    seed: int = 0
    job: Job = field(default_factory=Job)
    optional: bool = True

    def __call__(self, source: Sample, target: Sample) -> Transport:
        return self.train(source, target).transport(source, target)

    @torch.inference_mode(False)  # This also turns gradients on, whatever the caller has set.
    def train(self, source: Sample, target: Sample) -> Training:
        request = self.request
        affine = best_affine(source, target) if request.selection else LINEAR
        coordinates = Coordinates.as_given(source.dim)
        if request.balance:
            coordinates = affine.whitening(source.training.moments, target.training.moments)
        sizing = size(request, max(coordinates.active, 1), source.evidence, target.evidence)
        settings = sizing.written_into(request)
        if not coordinates.active:
            return Training(settings, affine)

        solvers = [self._solver(source, target, coordinates, sizing)]
        if narrow := self._narrow_axes(source, target, coordinates):
            shorter = replace(sizing, steps=math.ceil(NARROW_SHARE * sizing.steps))
            x, y = source.head(MOST_NARROW_ROWS), target.head(MOST_NARROW_ROWS)
            solvers.append(self._solver(x, y, narrow[0], shorter))
        schedules = [solver.schedule for solver in solvers]
        steps = sum(schedule.steps for schedule in schedules)
        trainer = Trainer(self.job, f"{settings} in {schedules}", steps)

        optional = self.optional and request.selection
        solution = solvers[0].solve(trainer, optional)
        if not (solution.players or optional):
            raise Diverged(
                f"{solution.ending} Lower potential_lr and map_lr, or raise inner_steps."
            )
        training = Training(settings, affine, solution, _game(coordinates, solution))
        if narrow and (game := _game(narrow[0], solvers[1].solve(trainer, optional=True))):
            training = replace(training, narrow=(game, narrow[1]))
        return replace(training, curve=trainer.curve)

    def _solver(
        self, source: Sample, target: Sample, coordinates: Coordinates, sizing: Sizing
    ) -> Solver:
        rng, device = np.random.default_rng(self.seed), torch.device(self.job.device)

        def cloud(sample: Sample, chart: Chart) -> Cloud:
            active = replace(chart, encoder=chart.encoder[:, : coordinates.active])
            return Cloud.of(sample, active.encode, self.request, rng, device)

        clouds = cloud(source, coordinates.source), cloud(target, coordinates.target)
        return Solver(*clouds, self.request, sizing, self.seed)

    def _narrow_axes(
        self, source: Sample, target: Sample, coordinates: Coordinates
    ) -> tuple[Coordinates, slice] | None:
        """For a second game, if there are narrow columns that the affine map leaves unmatched."""
        x, y = source[:MOST_VALIDATION_ROWS], target[:MOST_VALIDATION_ROWS]
        if not (self.request.selection and self.request.balance):
            return None
        if (found := magnified(coordinates, x, y)) is None:
            return None
        narrow, axes = found
        x = x.pushed(lambda points: narrow.source.encode(points)[:, axes])
        y = y.pushed(lambda points: narrow.target.encode(points)[:, axes])
        return found if mismatch(x, y) >= CLEAR_MISMATCH else None


def _game(coordinates: Coordinates, solution: Solution) -> GameMap | None:
    if solution.players is None:
        return None
    return GameMap(coordinates, solution.players, solution.potential_on)
