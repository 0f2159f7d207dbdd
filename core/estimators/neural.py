"""The neural map: the minimax game alone, played where the best affine map is the identity."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from semidual.core.choices import Side
from semidual.core.errors import Diverged
from semidual.core.estimators.affine import LINEAR, best_affine
from semidual.core.maps.transport import GameMap, Transport
from semidual.core.measure.coordinates import Chart, Coordinates
from semidual.core.measure.split import Sample
from semidual.core.solver.clouds import Cloud
from semidual.core.solver.journal import CurvePoint
from semidual.core.solver.networks import Players
from semidual.core.solver.search import Ending, Worth
from semidual.core.solver.settings import Request
from semidual.core.solver.sizing import size
from semidual.core.solver.solve import Solution, Solver
from semidual.core.solver.trainer import Job


@dataclass(frozen=True)
class Training:
    """There is no `solution` if no column varies, and no `game` if it is of no use."""

    settings: Request
    solution: Solution | None = None
    game: GameMap | None = None

    @property
    def curve(self) -> list[CurvePoint]:
        return self.solution.curve if self.solution else []

    @property
    def is_affine(self) -> bool:
        """Whether the game's map is just the one that it starts from."""
        return self.solution is not None and self.solution.ending is Ending.UNDONE

    @property
    def share(self) -> float:
        return self.solution.share if self.solution else 0


@dataclass(frozen=True)
class Neural:
    """Unless `both_ways`, a run stands even if its inverse has blown up."""

    request: Request = field(default_factory=Request)
    seed: int = 0
    job: Job = field(default_factory=Job)
    both_ways: bool = True

    def __call__(self, source: Sample, target: Sample) -> Transport:
        game = self.train(source, target).game
        return game.transport if game else LINEAR(source, target)

    @torch.inference_mode(False)  # This also turns gradients on, whatever the caller has set.
    def train(
        self, source: Sample, target: Sample, worth: Callable[[GameMap], Worth] | None = None
    ) -> Training:
        """`worth` says, between rounds, what share of a map the game deserves.

        Without it, networks are a must, and a run that diverges fails.
        """
        request, coordinates = self.request, Coordinates.as_given(source.dim)
        if request.balance:
            affine = best_affine(source, target) if request.selection else LINEAR
            coordinates = affine.whitening(source.training.moments, target.training.moments)
        sizing = size(request, max(coordinates.active, 1), source.evidence, target.evidence)
        settings = sizing.written_into(request)
        if not coordinates.active:
            return Training(settings)

        rng, device = np.random.default_rng(self.seed), torch.device(self.job.device)

        def cloud(sample: Sample, chart: Chart) -> Cloud:
            active = replace(chart, encoder=chart.encoder[:, : coordinates.active])
            return Cloud.of(sample, active.encode, request, rng, device)

        def judged(players: Players, potential_on: Side) -> Worth:
            return worth(GameMap(coordinates, players, potential_on)) if worth else Worth()

        clouds = cloud(source, coordinates.source), cloud(target, coordinates.target)
        solver = Solver(*clouds, request, sizing, self.seed, self.job, self.both_ways)
        solution = solver.solve(judged)
        if solution.players:
            game = GameMap(coordinates, solution.players, solution.potential_on)
            return Training(settings, solution, game)
        if worth is None:
            raise Diverged(
                f"{solution.ending} Lower potential_lr and map_lr, or raise inner_steps."
            )
        return Training(settings, solution)
