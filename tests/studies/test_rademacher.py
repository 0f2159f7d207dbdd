import numpy as np

from semidual.core.measure.measure import Measure
from semidual.core.studies.rademacher import complexities, rademacher


def test_the_linear_class_has_its_closed_form():
    """For unit vectors w, sup (1/N) Σ σ⟨w, x⟩ = |Σ σx| / N, which is 1/√N for orthonormal x."""
    estimate = rademacher(
        lambda w, x: (x @ w[0])[..., 0], [(64, 1)], Measure.of(np.eye(64)), seed=0
    )
    assert 0.99 / 8 < estimate <= 1.0001 / 8


def test_the_complexities_fall_like_one_over_root_n(rng):
    small, large = (
        complexities(*map(Measure.of, rng.normal(size=(2, n, 2))), seed=0) for n in (100, 1600)
    )
    for name in "HF":
        assert 2.5 < small[name] / large[name] < 6.5
