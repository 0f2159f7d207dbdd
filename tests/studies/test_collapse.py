import pytest

from semidual.core.limits import Limits
from semidual.core.problems.mix3to10 import mix3to10
from semidual.core.solver.trainer import Job
from semidual.core.spec.experiment import Spec
from semidual.core.studies.runs import run_on_pair


@pytest.mark.slow
def test_a_map_that_collapses_is_measured_and_is_no_divergence(weights):
    """A single unit maps onto a line, which misses much of four dimensions' variance."""
    problem = {"benchmark": "mix3to10", "dim": 4}
    spec = Spec(kind="approximation", problem=problem, potential_widths=[64], map_widths=[1])
    found = run_on_pair(spec, spec.plans(Limits(), 4)[0], mix3to10(4, weights), Job()).measurements
    assert found["error"] > found["variance"] / 2
