"""The compiled step, with a real compiler."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch
from torch.utils._pytree import tree_leaves

from semidual.core.solver import compiler, solve
from semidual.core.solver.game import Game
from semidual.core.solver.networks import Players
from semidual.core.solver.settings import Request
from semidual.core.solver.sizing import size
from tests import device_checks

REQUEST = Request(steps=100, potential_widths=(8, 8), map_widths=(16,))
SIZING = size(REQUEST, 2, 500, 500)


def game_and_arguments(sizing=SIZING):
    players = Players.initial(sizing.architecture, 2)
    game = Game(players, sizing.hyperparameters)
    batches = torch.randn(2, sizing.hyperparameters.batch_size, 2, generator=torch.Generator())
    return game, (game.start(players, sizing.hyperparameters), [*batches], torch.tensor(0.5))


def moved(**job):
    """The points after a fit, and whether it waited for the compiler."""
    waits = []
    return device_checks.moved("cpu", REQUEST, on_compiling=waits.append, **job), any(waits)


@pytest.fixture
def use_cache(monkeypatch):
    def use(home):
        monkeypatch.setenv("TORCH_HOME", str(home))
        compiler._folder.cache_clear()

    monkeypatch.setattr(solve, "WORTH_COMPILING", 0)
    monkeypatch.setattr(solve, "FINE_ENOUGH", np.inf)  # One step will do.
    yield use
    compiler._folder.cache_clear()


def test_a_states_leaves_are_in_torchs_order():
    _, (state, _, _) = game_and_arguments()
    copies = [leaf.clone() for leaf in tree_leaves(state)]
    assert list(map(id, state.leaves())) == list(map(id, tree_leaves(state)))
    assert list(map(id, tree_leaves(state.with_leaves(copies)))) == list(map(id, copies))


def test_steps_share_machine_code_only_if_they_compute_the_same():
    def key(architecture=SIZING.architecture, **changes):
        sizing = replace(SIZING, architecture=architecture)
        sizing = replace(sizing, hyperparameters=replace(sizing.hyperparameters, **changes))
        game, arguments = game_and_arguments(sizing)
        return compiler._key(game.step, arguments)

    assert key() == key(potential_lr=1, sparsity=2, weight_decay=3)
    others = [key(batch_size=7), key(correction=False), key(optimizer="adam")]
    others += [key(replace(SIZING.architecture, **c)) for c in ({"beta": 1}, {"sharpness": 9})]
    assert len({key(), *others}) == 6


@pytest.mark.slow
def test_a_run_is_the_same_whatever_the_cache_holds(use_cache, tmp_path):
    use_cache(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        (first, waited), (second, _) = pool.map(lambda _: moved(), range(2))
    (package,) = tmp_path.glob("semidual/*.pt2")
    assert waited
    np.testing.assert_array_equal(first, second)

    warm, waited = moved()
    assert not waited
    np.testing.assert_array_equal(warm, first)

    game, arguments = game_and_arguments()
    step = compiler.compiled(game.step, arguments)
    assert step != game.step
    torch.testing.assert_close(step(*arguments), game.step(*arguments), atol=1e-4, rtol=1e-3)

    checkpoints = []
    moved(
        monitor=lambda progress, checkpoint: (
            0.7 > progress > 0.4 and checkpoints.append(checkpoint())
        )
    )
    np.testing.assert_array_equal(moved(checkpoint=checkpoints[0])[0], first)

    damaged = bytearray(package.read_bytes())
    damaged[5000:6000] = bytes(1000)
    package.write_bytes(damaged)
    mended, waited = moved()
    assert waited
    np.testing.assert_array_equal(mended, first)

    shutil.rmtree(package.parent)
    package.parent.touch()  # A file in the folder's place stops root too.
    use_cache(tmp_path)
    np.testing.assert_array_equal(moved()[0], first)


@pytest.mark.slow
def test_a_broken_compiler_gives_the_run_that_no_compiler_does(
    use_cache, tmp_path, monkeypatch, caplog
):
    use_cache(tmp_path)
    monkeypatch.setenv("CXX", "no-such-compiler")
    plain, waited = moved()
    assert not waited
    monkeypatch.setenv("CXX", "false")
    np.testing.assert_array_equal(moved()[0], plain)
    assert caplog.text.count("could not be compiled") == 1


@pytest.mark.slow
def test_stopping_a_run_stops_its_compiler(use_cache, tmp_path):
    def builders():
        children = (child for child in psutil.Process().children() if child.status() != "zombie")
        return [child for child in children if "semidual.core.solver.build" in child.cmdline()]

    def stop_while_compiling(progress, checkpoint):
        if builders():
            raise TimeoutError

    use_cache(tmp_path)
    with pytest.raises(TimeoutError):
        moved(monitor=stop_while_compiling)
    assert not builders()
    assert not list(tmp_path.glob("semidual/*.pt2"))
