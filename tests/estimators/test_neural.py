from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.families import box
from semidual.core.errors import Diverged
from semidual.core.estimators.entropic import entropic_path
from semidual.core.estimators.neural import Neural
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Sample
from semidual.core.problems.mix3to10 import mix3to10
from semidual.core.problems.pairs import Pair, clusters, gaussian, rotation
from semidual.core.solver.settings import PRESETS, Request
from semidual.core.solver.trainer import Job
from tests.maths import linear_map, uvp

SHORT = Request(steps=120)
SMALL_PAPER = replace(PRESETS["paper"], map_widths=(32, 32), steps=20, batch_size=64)


def train(x, y, request=PRESETS["default"], seed=0, **job):
    """The game alone, from arrays or samplers. Returns the map and its training."""
    rng = np.random.default_rng(0)
    samples = [Sample.drawn(c, rng) if callable(c) else Sample.independent(c) for c in (x, y)]
    training = Neural(request, seed, Job(**job)).train(*samples)
    return SimpleNamespace(transport=training.game.transport, training=training)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pair", "ratio"),
    [(box(8), 0.5), (clusters(8), 1)],
    ids=["box", "clusters"],
)
def test_it_beats_a_tuned_entropic_map_in_both_directions(rng, pair, ratio):
    """Tight clusters are the entropic map's best case, where it is beaten by less than half."""
    samples, (x, y) = pair.sample(2000, 2000, rng), pair.test_set()
    transport = train(*samples).transport
    for direction, order in [("forward", 1), ("inverse", -1)]:
        points, truth = (x, y)[::order]
        path = entropic_path(*map(Measure.of, samples[::order]), (2, 1, 0.5))
        theirs = min(uvp(entropic(points), truth) for entropic in path)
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
        errors.append(uvp(train(*samples, seed=seed).transport(x), y))
    assert np.mean(errors) < most


@pytest.mark.slow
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
    fit = train(*samples, seed=7)
    transport, log = fit.transport, fit.training.solution.log
    first, last = log[0].hyperparameters, log[-1].hyperparameters
    assert last.potential_lr <= first.potential_lr / 2.9
    assert last.map_lr == first.map_lr
    assert uvp(transport(x), y) < 1.2  # A potential at its full rate scores 2.7 and 10.9.
    assert uvp(transport(y, "inverse"), x) < 3
    assert uvp(transport(x), y) < uvp(linear_map(*samples)(x), y) / 5
    assert uvp(transport(y, "inverse"), x) < uvp(linear_map(*samples[::-1])(y), x) / 5


def test_a_seed_reproduces_a_run(rng):
    x, y = clusters(2).sample(300, 300, rng)
    first, again, other = (train(x, y, SHORT, seed=s).transport(x) for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("request_", [SHORT, SMALL_PAPER], ids=["default", "paper"])
@pytest.mark.parametrize("fresh", [False, True])
def test_a_resumed_run_skips_what_was_done_and_ends_the_same(rng, request_, fresh):
    pair, checkpoints, resumed_at = clusters(2), {}, []
    samples = (pair.source, pair.target) if fresh else pair.sample(1000, 1000, rng)

    def keep(progress, checkpoint):
        checkpoints.setdefault(int(progress * 4), (progress, checkpoint()))

    whole = train(*samples, request_, monitor=keep)
    x = pair.source(50, rng)
    for progress, checkpoint in [checkpoints[1], checkpoints[3]]:
        resumed_at.clear()
        resumed = train(
            *samples,
            request_,
            checkpoint=checkpoint,
            monitor=lambda p, _: resumed_at.append(p),
        )
        assert resumed_at[0] == progress
        assert np.array_equal(resumed.transport(x), whole.transport(x))
        assert resumed.training.curve == whole.training.curve


def test_a_checkpoint_of_another_plan_is_ignored(rng):
    """As after an upgrade that changed the rounds."""
    samples, checkpoints = clusters(2).sample(200, 200, rng), {}
    other = replace(SHORT, steps=40)
    train(*samples, other, monitor=lambda p, save: checkpoints.setdefault(int(2 * p), save()))
    resumed, whole = (
        train(*samples, SHORT, checkpoint=checkpoint) for checkpoint in (checkpoints[1], None)
    )
    assert np.array_equal(resumed.transport(samples[0]), whole.transport(samples[0]))


@pytest.mark.slow
def test_it_recovers_from_a_learning_rate_that_diverges(rng):
    pair = clusters(2)
    fit = train(*pair.sample(1000, 1000, rng), Request(steps=500, map_lr=0.25))
    x, y = pair.test_set()
    assert not all(played.accepted for played in fit.training.solution.log)
    assert uvp(fit.transport(x), y) < 4


@pytest.mark.parametrize("request_", [SHORT, SMALL_PAPER], ids=["default", "paper"])
def test_a_run_that_cannot_recover_gives_no_map(rng, request_):
    with pytest.raises(Diverged, match="diverged"):
        train(
            *clusters(2).sample(200, 200, rng),
            replace(request_, potential_lr=1e6, map_lr=1e6),
        )


@pytest.mark.slow
def test_the_papers_recipe_learns_a_gaussian_pair(rng):
    pair = gaussian(2)
    x, y = pair.test_set()
    fit = train(*pair.sample(5000, 5000, rng), replace(SMALL_PAPER, steps=400, batch_size=256))
    assert uvp(fit.transport(x), y) < 3
