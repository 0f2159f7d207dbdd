"""The same checks on a fake GPU, which always runs, and on a real one where there is one."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch

from semidual.core.estimators.neural import Neural
from semidual.core.fitting.composite import Composite
from semidual.core.fitting.fit import fit
from semidual.core.fitting.problem import Problem
from semidual.core.limits import Limits
from semidual.core.maps.map import Map
from semidual.core.measure.measure import Measure
from semidual.core.solver.settings import Request
from semidual.core.solver.trainer import Job
from semidual.core.spec.experiment import Spec
from semidual.core.studies.runs import run_on_pair
from tests import device_checks
from tests.device_checks import IMAGES, PAIR, POINTS, SMALL_PAPER, moved


def its_rules_are_enforced(device):
    there = torch.ones(3, device=device)
    with pytest.raises(RuntimeError, match="expected everything"):
        there + torch.ones(3)
    with pytest.raises(RuntimeError, match="generator"):
        torch.randn(3, device=device, generator=torch.Generator())
    with pytest.raises((RuntimeError, TypeError), match="numpy"):
        there.numpy()


def a_whole_fit_gives_the_cpus_map(device):
    def fitted(where):
        samples = map(Measure.of, PAIR.sample(1000, 1000, np.random.default_rng(0)))
        problem = Problem.of_tables(*samples, None, Spec.of_fit({}))
        found = fit(problem, Composite(Neural(Request(steps=200), 0, Job(where)))).map
        assert found.info.training["game_share"] > 0
        return Map.from_bytes(found.to_bytes())(POINTS)

    there, here = fitted(device), fitted("cpu")
    # Rounding turns SOAP's bases, so the maps agree only to well within their own error.
    assert np.square(there - here).mean() < np.square(here - IMAGES).mean() / 10


def a_study_gives_the_cpus_errors(device):
    solver = {"steps": 20, "optimizer": "adam"}
    spec = Spec(problem={"benchmark": "clusters"}, sample_sizes=[50, 200], seeds=1, solver=solver)
    for plan in spec.plans(Limits(), 2):
        there, here = (run_on_pair(spec, plan, PAIR, Job(where)) for where in (device, "cpu"))
        assert there.measurements["error"] == pytest.approx(here.measurements["error"], rel=1e-3)


def steps_seldom_wait_for_the_device(device):
    from tests.fake_gpu import waits

    counts = []
    request = Request(steps=1000, potential_on="target", selection=False)

    def stop_after_fifty(progress, checkpoint):
        counts.append(len(waits))
        if len(counts) > 50:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        moved(device, request, monitor=stop_after_fifty)
    assert counts[-1] - counts[0] == 10  # The curve has a point for every fifth step.


def the_papers_recipe_gives_the_cpus_map(device):
    np.testing.assert_allclose(moved(device, SMALL_PAPER), moved("cpu", SMALL_PAPER), atol=1e-4)


def on_the_fake_gpu(check):
    from tests.fake_gpu import plugged_in

    torch.set_num_threads(1)
    with plugged_in() as device:
        check(device)


@pytest.fixture(scope="module")
def other_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.mark.slow
@pytest.mark.parametrize(
    "check",
    [
        its_rules_are_enforced,
        a_whole_fit_gives_the_cpus_map,
        device_checks.an_interrupted_run_resumes_to_the_same_map,
        a_study_gives_the_cpus_errors,
        steps_seldom_wait_for_the_device,
        the_papers_recipe_gives_the_cpus_map,
    ],
)
def test_on_a_fake_gpu(other_process, check):
    other_process.submit(on_the_fake_gpu, check).result()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("check", device_checks.CHECKS)
def test_on_a_real_gpu(check):
    check("cuda")
