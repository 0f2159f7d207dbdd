"""From two samples to a map."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import torch

from semidual.core.arrays import Array
from semidual.core.errors import Diverged
from semidual.core.recipe import Recipe
from semidual.core.solver.batches import Sampler
from semidual.core.solver.closed_form import ClosedForm
from semidual.core.solver.coordinates import Moments
from semidual.core.solver.devices import one_thread
from semidual.core.solver.judge import CLEAR_MISMATCH, mismatch
from semidual.core.solver.rounds import Monitor, Rounds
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
    rounds = Rounds(seed, monitor)
    search, second = Search(samples, recipe, rounds), _narrow_search(samples, recipe, rounds)
    if checkpoint:
        rounds.resume(checkpoint)

    fit = _fit(search, allow_closed_form and recipe.selection)
    if second is None or (detail := _fit(second, allow_closed_form=True)).closed_form:
        return fit
    transport = replace(fit.transport, narrow=detail.transport)
    choices = fit.choices | {"narrow_columns": detail.choices}
    if fit.closed_form:
        choices["reason"] = "Only the narrow columns needed networks."
    return replace(fit, transport=transport, closed_form=None, choices=choices)


def _narrow_search(samples: Samples, recipe: Recipe, rounds: Rounds) -> Search | None:
    """A second search, if there are narrow columns that the closed form leaves unmatched."""
    narrow = samples.magnified() if recipe.selection and recipe.balance else None
    if narrow is None or mismatch(narrow.clouds, narrow.coordinates.wide) < CLEAR_MISMATCH:
        return None
    return Search(narrow, replace(recipe, effort=recipe.effort / 2), rounds)


def _fit(search: Search, allow_closed_form: bool) -> Fit:
    samples, recipe = search.samples, search.recipe
    small = max(samples.coordinates.active, *recipe.map_widths, *recipe.potential_widths) <= 256
    with one_thread() if small else nullcontext():
        winner, reason = search.run(allow_closed_form)
    choices: dict[str, Any] = {"reason": reason, "rounds": search.log}
    if winner is None:
        if not allow_closed_form:
            raise Diverged(f"{reason} Lower potential_lr and map_lr, or raise inner_steps.")
        return _closed_form(samples, recipe, choices, search.rounds.curve[:])
    choices |= {
        "potential_on": winner.recipe.potential_on,
        "steps": winner.total_steps,
        "round_trip": winner.score.round_trip,
    }
    transport = Transport(samples.coordinates, winner.players.cpu(), winner.recipe)
    return Fit(transport, None, winner.recipe, choices, search.rounds.curve[:])


def _closed_form(
    samples: Samples, recipe: Recipe, choices: dict[str, Any], curve: list[Any]
) -> Fit:
    form = samples.closed_form
    transport = Transport(form.coordinates(*map(Moments.of, samples.points)))
    return Fit(transport, form, recipe, choices | {"shrinkage": form.shrinkage}, curve)
