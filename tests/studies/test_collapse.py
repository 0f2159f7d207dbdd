import numpy as np
import pytest

from semidual.core.errors import Diverged
from semidual.core.estimators.neural import Neural
from semidual.core.limits import Limits
from semidual.core.measure.split import Sample
from semidual.core.problems.mix3to10 import mix3to10
from semidual.core.solver.trainer import Job
from semidual.core.spec.experiment import Spec
from semidual.core.studies.runs import run_on_pair

pytestmark = pytest.mark.slow

PROBLEM = {"benchmark": "mix3to10", "dim": 4}
SPEC = Spec(kind="approximation", problem=PROBLEM, potential_widths=[64], map_widths=[1])
PLAN = SPEC.plans(Limits(), 4)[0]


def test_a_map_that_collapses_is_measured_and_is_no_divergence(weights):
    """A single unit maps onto a line, which misses much of four dimensions' variance."""
    found = run_on_pair(SPEC, PLAN, mix3to10(4, weights), Job()).measurements
    assert found["error"] > found["variance"] / 2


def test_outside_a_study_of_widths_an_inverse_that_blows_up_gives_no_map(weights):
    pair, rng = mix3to10(4, weights), np.random.default_rng(0)
    samples = (Sample.drawn(sampler, rng) for sampler in (pair.source, pair.target))
    with pytest.raises(Diverged):
        Neural(SPEC.request(PLAN))(*samples)
