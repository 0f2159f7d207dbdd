from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.families import box
from semidual.core.errors import Diverged
from semidual.core.problems.mix3to10 import mix3to10
from semidual.core.problems.pairs import Pair, clusters, gaussian, rotation
from semidual.core.recipe import PRESETS, Recipe
from semidual.core.solver.training import train
from semidual.core.solver.transport import Transport
from semidual.core.studies.entropic import EntropicMap
from tests.maths import linear_map, uvp

SHORT = Recipe(steps=120)
SMALL_PAPER = replace(PRESETS["paper"], map_widths=(32, 32), steps=20, batch_size=64)


@pytest.mark.parametrize(
    ("pair", "ratio"),
    [(box(8), 0.5), pytest.param(clusters(8), 1, marks=pytest.mark.slow)],
    ids=["box", "clusters"],
)
def test_it_beats_a_tuned_entropic_map_in_both_directions(rng, pair, ratio):
    """Tight clusters are the entropic map's best case, where it is beaten by less than half."""
    samples, (x, y) = pair.sample(2000, 2000, rng), pair.test_set()
    transport = train(*samples).transport
    for direction, order in [("forward", 1), ("inverse", -1)]:
        (points, truth), entropic = (x, y)[::order], EntropicMap(*samples[::order])
        theirs = min(uvp(entropic.fit(epsilon)(points), truth) for epsilon in (2, 1, 0.5))
        assert uvp(transport(points, direction), truth) < ratio * theirs


@pytest.mark.parametrize(
    ("dim", "n", "most"),
    [
        (2, 100, 5.0),
        pytest.param(16, 1000, 7.5, marks=pytest.mark.slow),
        pytest.param(16, 10_000, 2.0, marks=pytest.mark.slow),
        pytest.param(64, 10_000, 6.5, marks=pytest.mark.slow),
    ],
)
def test_accuracy_on_the_published_pairs(weights, dim, n, most):
    pair, errors = mix3to10(dim, weights), []
    x, y = pair.test_set()
    for seed in range(3 if n < 10_000 else 1):
        samples = pair.sample(n, n, np.random.default_rng(seed))
        errors.append(uvp(train(*samples, seed=seed, allow_closed_form=False).transport(x), y))
    assert np.mean(errors) < most


def test_a_smooth_pair_is_not_overfitted(rng):
    """Half of the directions z are bent by a sine: the gradient of |x|² / 2 − Σ cos(2z) / 4.5."""
    axes = np.linalg.qr(rng.normal(size=(16, 8)))[0]
    pair = Pair.pushforward(
        lambda n, rng: rng.normal(size=(n, 16)), lambda x: x + np.sin(2 * x @ axes) @ axes.T / 2.25
    )
    samples, (x, y) = pair.sample(2000, 2000, rng), pair.test_set()
    assert uvp(train(*samples).transport(x), y) < uvp(linear_map(*samples)(x), y) / 2


@pytest.mark.slow
def test_both_directions_hold_on_new_rows_where_the_free_network_could_memorise(rng):
    pair = Pair.pushforward(
        lambda n, rng: rng.laplace(size=(n, 32)), lambda x: x / 4 + np.tanh(1.5 * x)
    ).reversed()
    samples, (x, y) = pair.sample(2000, 2000, rng), pair.test_set()
    transport = train(*samples).transport
    assert uvp(transport(x), y) < uvp(linear_map(*samples)(x), y) / 2
    assert uvp(transport(y, "inverse"), x) < uvp(linear_map(*samples[::-1])(y), x) / 2


@pytest.mark.slow
@pytest.mark.parametrize("n", [4000, 10_000])
def test_the_potential_does_not_outrun_the_free_network_when_every_axis_saturates(n):
    """The gradient of Σ log cosh(z) + |x|² / 20, where a fast potential ruins the inverse."""
    axes = rotation(16, np.random.default_rng(2))
    pair = Pair.pushforward(
        lambda n, rng: rng.laplace(size=(n, 16)) @ axes.T,
        lambda x: np.tanh(x @ axes) @ axes.T + x / 10,
    )
    samples, (x, y) = pair.sample(n, n, np.random.default_rng(77)), pair.test_set()
    transport = train(*samples, seed=7).transport
    assert uvp(transport(x), y) < uvp(linear_map(*samples)(x), y) / 5
    assert uvp(transport(y, "inverse"), x) < uvp(linear_map(*samples[::-1])(y), x) / 5


def test_a_linear_pair_gets_the_linear_map_of_all_its_rows(rng):
    x, y = gaussian(12).sample(2000, 2000, rng)
    fit = train(x, y)
    assert fit.closed_form.estimator == "linear"
    np.testing.assert_allclose(fit.transport(x), linear_map(x, y)(x), atol=1e-6)


@pytest.mark.parametrize(("n", "dim"), [(2000, 12), (40, 100)])
def test_a_shift_gets_no_invented_structure(rng, n, dim):
    x, y = rng.normal(size=(n, dim)), rng.normal(2, size=(n, dim))
    np.testing.assert_allclose(train(x, y).transport(x), x + y.mean(0) - x.mean(0), atol=1e-9)


def test_a_seed_reproduces_a_run(rng):
    x, y = clusters(2).sample(300, 300, rng)
    first, again, other = (
        train(x, y, SHORT, seed=s, allow_closed_form=False).transport(x) for s in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("recipe", [SHORT, SMALL_PAPER], ids=["default", "paper"])
@pytest.mark.parametrize("fresh", [False, True])
def test_a_resumed_run_skips_what_was_done_and_ends_the_same(rng, recipe, fresh):
    pair, checkpoints, resumed_at = clusters(2), {}, []
    samples = (pair.source, pair.target) if fresh else pair.sample(1000, 1000, rng)

    def keep(progress, checkpoint):
        checkpoints.setdefault(int(progress * 4), (progress, checkpoint()))

    whole = train(*samples, recipe, monitor=keep, allow_closed_form=False)
    x = pair.source(50, rng)
    for progress, checkpoint in [checkpoints[1], checkpoints[3]]:
        resumed_at.clear()
        resumed = train(
            *samples,
            recipe,
            checkpoint=checkpoint,
            monitor=lambda p, _: resumed_at.append(p),
            allow_closed_form=False,
        )
        assert resumed_at[0] == progress
        assert np.array_equal(resumed.transport(x), whole.transport(x))
        assert (resumed.curve, resumed.choices) == (whole.curve, whole.choices)


def test_a_checkpoint_of_another_plan_is_ignored(rng):
    """As after an upgrade that changed the rounds."""
    samples, checkpoints = clusters(2).sample(200, 200, rng), {}
    other = replace(SHORT, steps=40)
    train(*samples, other, monitor=lambda p, save: checkpoints.setdefault(int(2 * p), save()))
    resumed, whole = (
        train(*samples, SHORT, checkpoint=checkpoint, allow_closed_form=False)
        for checkpoint in (checkpoints[1], None)
    )
    assert np.array_equal(resumed.transport(samples[0]), whole.transport(samples[0]))


def test_it_recovers_from_a_learning_rate_that_diverges(rng):
    pair = clusters(2)
    fit = train(*pair.sample(1000, 1000, rng), Recipe(steps=500, map_lr=0.25))
    x, y = pair.test_set()
    assert any(entry.get("diverged") for entry in fit.choices["rounds"])
    assert uvp(fit.transport(x), y) < 4


@pytest.mark.parametrize("recipe", [SHORT, SMALL_PAPER], ids=["default", "paper"])
def test_a_run_that_cannot_recover_gives_no_map(rng, recipe):
    with pytest.raises(Diverged, match="diverged"):
        train(
            *clusters(2).sample(200, 200, rng),
            replace(recipe, potential_lr=1e6, map_lr=1e6),
            allow_closed_form=False,
        )


def test_the_papers_recipe_learns_a_gaussian_pair(rng):
    pair = gaussian(2)
    x, y = pair.test_set()
    fit = train(*pair.sample(5000, 5000, rng), replace(SMALL_PAPER, steps=400, batch_size=256))
    assert uvp(fit.transport(x), y) < 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_map_trained_on_a_gpu_is_accurate_and_loads_on_a_cpu(rng):
    pair = clusters(2)
    x, y = pair.test_set()
    fit = train(*pair.sample(3000, 3000, rng), device="cuda")
    assert uvp(Transport.restored(*fit.transport.state())(x), y) < 1.5
