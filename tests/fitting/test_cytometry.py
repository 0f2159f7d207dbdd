"""Real cells, for which no true map is known."""

import numpy as np
import pytest

from benchmarks.cytometry import flow, mass

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", [0, 2])
def test_flow_halves_the_linear_maps_distance(shared, seed):
    """With seed 2, a rare and distant population makes the held-out scores inconclusive."""
    result = flow(shared / "cytometry", seed, ["linear", "semidual"])
    assert result["semidual"]["distance"] < result["linear"]["distance"] / 2


def test_flow_cell_types_transfer_better_with_shares_kept(shared):
    result = flow(shared / "cytometry", 1, ["none", "linear", "keep_shares"])
    none, linear, ours = (scores["accuracy"] for scores in result.values())
    assert ours > max(none, linear)


@pytest.mark.parametrize("transform", [np.asarray, np.log1p], ids=["raw", "log1p"])
def test_mass_is_no_worse_than_the_linear_map(shared, transform):
    results = [
        mass(shared / "cytometry", seed, transform, ["linear", "semidual"]) for seed in range(3)
    ]
    ours, linear = (sum(r[name]["distance"] for r in results) for name in ("semidual", "linear"))
    assert ours <= linear * (1 + 1e-6)
