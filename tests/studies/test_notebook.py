"""`semidual.study`, with solvers whose errors are known."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import semidual
from semidual.core.errors import FailedRunWarning, InvalidInput, PluginFailed
from tests.test_installation import blocks

SHIFT = np.array([3.0, 4.0])


def shifted(n, dim, rng):
    x = rng.standard_normal((n, dim))
    return x, x + SHIFT


def by_means(source, target, seed):
    return lambda points: points + target.mean(axis=0) - source.mean(axis=0)


def idle(source, target, seed):
    return lambda points: points


def careless(source, target, seed):
    source[:], target[:] = 0, 0
    return lambda points: np.multiply(points, 0, out=points)


@pytest.fixture
def samples(rng):
    return shifted(200, 2, rng)[0], shifted(200, 2, rng)[1]


def test_a_difference_of_means_has_the_error_2d_over_n():
    solvers = {"mine": by_means, "idle": idle}
    found = semidual.study(benchmark=shifted, solvers=solvers, sample_sizes=[20, 2000], seeds=12)
    assert [p.error * p.n for p in found.rate().points] == pytest.approx([4, 4], rel=0.5)
    assert found.rate().slope_ci[0] < -1 < found.rate().slope_ci[1] < -0.5
    assert "More rows would help:" in found.rate().summary
    assert "little or not at all" in found.rate("idle").summary

    frame = found.to_frame().set_index(["solver", "n", "seed"]).sort_index()
    np.testing.assert_allclose(frame.error["idle"], 25)
    np.testing.assert_allclose(frame.l2_uvp["idle"], 100 * 25 / 2, rtol=0.03)
    ratio = np.exp(np.log(frame.error["mine", 20] / 25).mean())
    assert found.comparison("idle").solvers[0].points[0].ratio == pytest.approx(ratio)
    markers, line, *_ = found.plot().data
    assert markers.y == pytest.approx(frame.error["mine"].groupby("n").mean())
    assert line.y == pytest.approx(markers.y)  # Two points are their own line.


def test_solvers_get_the_same_draws_whatever_they_do_to_them(samples, rng):
    solvers = {"careless": careless, "mine": by_means, "again": by_means}
    truth = shifted(50, 2, rng)
    found = semidual.study(*samples, truth=truth, solvers=solvers, sample_sizes=[50, 200], seeds=2)
    some, every = found.rate("mine").points
    assert some.errors == found.rate("again").points[0].errors
    assert some.errors[0] != some.errors[1]
    assert (some.all_rows, every.all_rows) == (False, True)
    missed = samples[1].mean(axis=0) - samples[0].mean(axis=0) - SHIFT
    assert every.errors == pytest.approx([missed @ missed] * 2)
    assert found.rate().points[0].error == pytest.approx(np.square(truth[1]).sum(axis=1).mean())


def test_a_study_scores_the_map_that_fit_returns_whatever_the_truth_is(samples, rng):
    points, images = rng.normal(size=(2, 50, 2))
    options = {"seed": 3, "cost": "standardized"}
    frames = (pd.DataFrame(sample, columns=["a", "b"]) for sample in samples)
    truth = points, pd.DataFrame(images[:, ::-1], columns=["B", "A"])
    found = semidual.study(
        *frames, truth=truth, sample_sizes=[200], seeds=1, solver={"steps": 20}, **options
    )
    learned = semidual.fit(*samples, steps=20, **options)
    pooled = (samples[0].var(axis=0) + samples[1].var(axis=0)) / 2
    error = (np.square(learned(points) - images) / pooled).sum(axis=1).mean()
    assert found.rate().error_source == "ground_truth"
    assert found.rate().points[0].error == pytest.approx(error)


def test_a_lone_solver_may_return_a_torch_module_and_sizes_may_be_numpys():
    def linear(source, target, seed):
        layer = torch.nn.Linear(2, 2)
        layer.load_state_dict({"weight": torch.eye(2), "bias": torch.tensor([3.0, 2.0])})
        return layer

    options = {"benchmark": shifted, "sample_sizes": 20 * 2 ** np.arange(2), "seeds": np.int64(1)}
    rate = semidual.study(solver=linear, **options).rate("linear")
    assert {p.n: p.error for p in rate.points} == pytest.approx({20: 4, 40: 4})
    assert semidual.study(solver="mean_shift", **options).rate().points[1].error < 1


def test_weights_reach_a_function_as_repeated_rows(rng):
    source, values = rng.normal(size=(2, 1000, 1))
    weights = np.where(values[:, 0] > 0, 9, 1)
    truth = np.zeros((1, 1)), [[np.average(values[:, 0], weights=weights) - source.mean()]]
    found = semidual.study(
        source,
        values,
        weights=(None, weights),
        truth=truth,
        solvers={"mine": by_means},
        sample_sizes=[1000],
    )
    assert found.rate().points[0].error < 0.003  # Unweighted, it would be 0.4.


@pytest.mark.parametrize(
    ("solver", "words"),
    [
        (lambda *_: 1 / 0, "crashed with ZeroDivisionError"),
        (lambda *_: sys.exit(), "crashed with SystemExit"),
        (lambda x, *_: x, "must return a function"),
        (lambda *_: lambda points: points[:, 0], r"shape \(16384,\)"),
        (lambda *_: lambda points: points * np.nan, "not finite"),
    ],
)
def test_a_bad_solver_fails_only_its_own_runs(solver, words):
    options = {"benchmark": shifted, "sample_sizes": [20], "seeds": 1}
    with pytest.warns(FailedRunWarning, match=words):
        found = semidual.study(solvers={"bad": solver, "good": by_means}, **options)
    assert (found.rate("good").complete, len(found.rate("bad").missing)) == (True, 1)
    with pytest.raises(PluginFailed, match=words):
        semidual.study(solvers={"bad": solver}, **options)


ROWS = np.arange(200.0).reshape(100, 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"truth": (ROWS, ROWS[1:])}, "truth.points has 100 rows and truth.mapped has 99"),
        ({"truth": (ROWS, ROWS[:, :1])}, "truth.mapped has 1 columns"),
        ({"truth": ROWS}, "two tables"),
        ({"truth": (ROWS, ROWS * np.nan)}, "truth.mapped: The cell in row 1"),
        ({"sample_sizes": [50.5]}, "sample_sizes.0: Input should be a valid integer"),
        ({"truth": (ROWS, ROWS), "sample_sizes": [201]}, "at most all of the rows"),
        ({"sample_sizes": [101]}, "at most half of the rows"),
        ({"solvers": {"x": "lineal"}}, "solvers.x.estimator: 'lineal' is not installed"),
        ({"solvers": {"x": {"estimator": "linear", "steps": 5}}}, "steps applies only"),
        ({"solvers": [by_means]}, "is a dict"),
        ({"solvers": {"x": {}}, "solver": {}}, "only one of them"),
        ({"benchmark": "clusters"}, "its own samples"),
        ({"sizes": [100]}, "sizes: There is no such option"),
    ],
)
def test_a_bad_call_is_refused_by_name(samples, options, words):
    with pytest.raises(InvalidInput, match=words):
        semidual.study(*samples, **options)


def test_progress_shows_when_it_is_asked_for(samples, capsys):
    options = {"benchmark": shifted, "solvers": {"mine": idle}, "sample_sizes": [20]}
    semidual.study(**options)
    assert capsys.readouterr() == ("", "")
    semidual.study(**options, progress=True)
    semidual.fit(*samples, steps=2, progress=True)
    shown = capsys.readouterr().err
    assert all(text in shown for text in ("N = 20  33%", "N = 20 100%", "Fitting 100%"))


@pytest.mark.slow
def test_with_no_truth_the_range_covers_the_error_of_a_difference_of_means(rng):
    x, y = shifted(4000, 2, rng)[0], shifted(4000, 2, rng)[1]
    found = semidual.study(x, y, solvers={"mine": by_means}, sample_sizes=[25, 100, 400], seeds=40)
    rate = found.rate(target_error=0.004)
    assert (rate.error_source, rate.reference.blind) == ("estimated", False)
    assert [point.error * point.n for point in rate.points] == pytest.approx([4] * 3, rel=0.5)
    assert rate.samples_needed_ci[0] < 1000 < rate.samples_needed_ci[1]


@pytest.mark.slow
def test_the_manual_leads_from_a_function_to_a_plot(tmp_path):
    code = blocks("docs/studies.md", "python")
    check = "assert found.comparison().solvers[2].points[-1].ratio_ci[0] > 1\n"
    script = "".join([code[0], check, *code[1:]])
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "At N = 1,000, sinkhorn has" in output
    page = (tmp_path / "rates.html").read_text()
    assert all(f"{name}, slope -0." in page for name in ("semidual", "sinkhorn"))
