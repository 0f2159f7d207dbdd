"""Real cells, for which no true map is known."""

import numpy as np
import pytest

from benchmarks.cytometry import flow, mass

pytestmark = pytest.mark.slow


def test_flow_halves_the_linear_maps_distance_and_transfers_labels_better(shared):
    result = flow(shared / "cytometry", seed=0)
    assert result["semidual"]["distance"] < result["linear"]["distance"] / 2
    assert result["semidual"]["accuracy"] > result["none"]["accuracy"]


@pytest.mark.parametrize("transform", [np.asarray, np.log1p], ids=["raw", "log1p"])
def test_mass_is_no_worse_than_the_linear_map(shared, transform):
    results = [mass(shared / "cytometry", seed, transform) for seed in range(3)]
    ours, linear = (sum(r[name]["distance"] for r in results) for name in ("semidual", "linear"))
    assert ours <= linear * (1 + 1e-6)
