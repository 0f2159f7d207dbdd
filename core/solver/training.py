"""From two samples to a map."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch

from semidual.core.arrays import Array
from semidual.core.errors import Diverged
from semidual.core.recipe import Recipe
from semidual.core.solver.batches import Sampler
from semidual.core.solver.closed_form import ClosedForm
from semidual.core.solver.coordinates import Moments
from semidual.core.solver.devices import one_thread
from semidual.core.solver.rounds import Monitor
from semidual.core.solver.samples import Samples
from semidual.core.solver.search import Search
from semidual.core.solver.transport import Transport


@dataclass(frozen=True)
class Fit:
    transport: Transport
    closed_form: ClosedForm | None  # Which one was kept, if the networks were not.
    recipe: Recipe
    choices: dict[str, Any]
    curve: list[dict[str, Any]]


def train(
    source: Array | Sampler,
    target: Array | Sampler,
    recipe: Recipe = Recipe(),  # noqa: B008 (it is immutable)
    *,
    seed: int = 0,
    device: torch.device | str = "cpu",
    allow_closed_form: bool = True,
    monitor: Monitor | None = None,
    checkpoint: bytes | None = None,
) -> Fit:
    """Learn the optimal map from `source` to `target`: arrays of rows, or samplers of them."""
    samples = Samples(source, target, recipe, seed, torch.device(device))
    if not samples.coordinates.active:
        return _closed_form(samples, recipe, {"reason": "No column varies in both samples."}, [])
    search = Search(samples, recipe, seed, monitor)
    recipe = search.recipe
    if checkpoint:
        search.rounds.resume(checkpoint)

    allow_closed_form = allow_closed_form and recipe.selection
    small = max(samples.coordinates.active, *recipe.map_widths, *recipe.potential_widths) <= 256
    with one_thread() if small else nullcontext():
        winner, reason = search.run(allow_closed_form)
    choices: dict[str, Any] = {"reason": reason, "rounds": search.log}
    if winner is None:
        if not allow_closed_form:
            raise Diverged(f"{reason} Lower potential_lr and map_lr, or raise inner_steps.")
        return _closed_form(samples, recipe, choices, search.rounds.curve)
    choices |= {"potential_on": winner.recipe.potential_on, "steps": winner.total_steps}
    choices["round_trip"] = winner.score.round_trip
    transport = Transport(samples.coordinates, winner.players.cpu(), winner.recipe)
    return Fit(transport, None, winner.recipe, choices, search.rounds.curve)


def _closed_form(
    samples: Samples, recipe: Recipe, choices: dict[str, Any], curve: list[Any]
) -> Fit:
    form = samples.closed_form
    transport = Transport(form.coordinates(*map(Moments.of, samples.points)))
    return Fit(transport, form, recipe, choices | {"shrinkage": form.shrinkage}, curve)
