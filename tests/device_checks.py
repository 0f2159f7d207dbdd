"""What must hold on every device. They need no pytest, so that a bare GPU machine can run them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from semidual.core.estimators.neural import Neural
from semidual.core.measure.split import Sample
from semidual.core.problems.pairs import clusters
from semidual.core.solver.settings import PRESETS, Request
from semidual.core.solver.trainer import Job

PAIR = clusters(2)
POINTS, IMAGES = (part[:2000] for part in PAIR.test_set())
SHORT = Request(steps=60)
SMALL_PAPER = replace(PRESETS["paper"], map_widths=(32, 32), steps=12, batch_size=64)


def moved(device, request=SHORT, rows=500, **job):
    samples = map(Sample.independent, PAIR.sample(rows, rows, np.random.default_rng(0)))
    return Neural(request, 0, Job(device, **job))(*samples)(POINTS)


def error(points):
    return 100 * np.square(points - IMAGES).sum(axis=1).mean() / IMAGES.var(axis=0).sum()


def a_map_is_accurate_and_moves_points_on_the_cpu(device):
    assert error(moved(device, PRESETS["default"], rows=3000)) < 1.5


def steps_agree_with_the_cpus(device):
    """Adam has no basis, which rounding could turn, so it can be compared point by point."""
    for request in (SMALL_PAPER, replace(SHORT, optimizer="adam", selection=False, steps=20)):
        np.testing.assert_allclose(moved(device, request), moved("cpu", request), atol=2e-3)


def replayed_steps_equal_plain_ones(device):
    for request in (SHORT, SMALL_PAPER):
        np.testing.assert_array_equal(moved(device, request, replay=True), moved(device, request))


def an_interrupted_run_resumes_to_the_same_map(device):
    class Stop(Exception):
        pass

    def stop_in_a_race(progress, checkpoint):
        if progress > 0.2:
            raise Stop(checkpoint())

    try:
        moved(device, monitor=stop_in_a_race)
    except Stop as stop:
        (checkpoint,), seen = stop.args, []
    resumed = moved(device, checkpoint=checkpoint, monitor=lambda p, _: seen.append(p))
    assert seen[0] > 0.2
    np.testing.assert_array_equal(resumed, moved(device))


def threads_can_share_it(device):
    with ThreadPoolExecutor(3) as pool:
        for result in list(pool.map(lambda on: moved(device, replay=on), [False, True, True])):
            np.testing.assert_array_equal(result, moved(device))


def its_memory_does_not_grow_from_fit_to_fit(device):
    reserved = []
    for _ in range(6):
        moved(device, replay=True)
        reserved.append(torch.cuda.memory_reserved(device))
    assert reserved[-1] <= max(reserved[:2])


CHECKS = [
    a_map_is_accurate_and_moves_points_on_the_cpu,
    steps_agree_with_the_cpus,
    replayed_steps_equal_plain_ones,
    an_interrupted_run_resumes_to_the_same_map,
    threads_can_share_it,
    its_memory_does_not_grow_from_fit_to_fit,
]
