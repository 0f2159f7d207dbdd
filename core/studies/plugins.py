"""Other people's solvers and pairs. They are plain functions, whose answers are not trusted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import entry_points
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from semidual.core.arrays import Array
from semidual.core.errors import PluginFailed
from semidual.core.measure.measure import Measure
from semidual.core.problems.pairs import Pair
from semidual.core.spec.plugins import Group

MapFunction = Callable[[Array], Any]
SolverFunction = Callable[[Array, Array, int], MapFunction]
"""From a source sample, a target sample and a seed to a function that moves points."""
PairFunction = Callable[[int, int, Generator], tuple[Any, Any]]
"""From n, the dimension and a generator to n points of the source, and their true images."""


def load(group: Group, name: str) -> Any:
    entry = next(iter(entry_points(group=group, name=name)), None)
    if entry is None:
        raise PluginFailed(f"The plug-in {name!r} is not installed for this process. Install it.")
    with _blamed(f"Importing the plug-in {name!r}"):
        return entry.load()


def solve(
    function: SolverFunction, name: str, source: Measure, target: Measure, seed: int
) -> Callable[[Array], Array]:
    """The function's map. It gets copies, so that it cannot change what it is scored on."""
    with _blamed(f"The solver {name!r}"):
        learned = function(_unweighted(source), _unweighted(target), seed)
    if not callable(learned):
        raise PluginFailed(f"The solver {name!r} must return a function that moves points.")
    if isinstance(learned, torch.nn.Module):
        learned = partial(_through_module, learned)

    def move(points: Array) -> Array:
        owner = f"The map of the solver {name!r}"
        with _blamed(owner):
            moved = _array(learned(points.copy()))
        return _checked(moved, points.shape, owner)

    return move


def as_pair(function: PairFunction, name: str, dim: int) -> Pair:
    def coupled(n: int, rng: Generator) -> tuple[Array, Array]:
        owner = f"The pair {name!r}"
        with _blamed(owner):
            drawn = function(n, dim, rng)
            halves = list(map(_array, drawn)) if isinstance(drawn, tuple | list) else []
        if len(halves) != 2:
            raise PluginFailed(f"{owner} must return two arrays: points, and their true images.")
        points, images = halves
        return _checked(points, (n, dim), owner), _checked(images, (n, dim), owner)

    return Pair(coupled)


@contextmanager
def _blamed(owner: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        reason = str(error)[:500].encode(errors="replace").decode()
        raise PluginFailed(f"{owner} crashed with {type(error).__name__}: {reason}") from error


def _unweighted(sample: Measure) -> Array:
    """As many rows, each repeated in proportion to its weight (systematic resampling)."""
    levels = (np.arange(len(sample)) + 0.5) / len(sample)
    return sample.points[np.searchsorted(sample.probabilities.cumsum(), levels)]


def _through_module(module: torch.nn.Module, points: Array) -> Any:
    """It gets a tensor like its own. Gradients stay on, since the map may be one."""
    own = (t for t in chain(module.parameters(), module.buffers()) if t.is_floating_point())
    tensor = torch.from_numpy(points)
    return module(tensor.to(next(own, tensor)))


def _array(points: Any) -> Array:
    plain = points.detach().cpu().double().numpy() if isinstance(points, torch.Tensor) else points
    return np.array(plain, float)


def _checked(points: Array, shape: tuple[int, ...], owner: str) -> Array:
    if points.shape != shape:
        raise PluginFailed(f"{owner} gave an array of shape {points.shape}, and not {shape}.")
    if not np.isfinite(points).all():
        raise PluginFailed(f"{owner} gave numbers that are not finite.")
    return points
