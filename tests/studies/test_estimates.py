"""The Rademacher estimate, the entropic map and the quality report."""

import numpy as np
import pytest
import torch

from semidual.core.solver.coordinates import Coordinates
from semidual.core.solver.transport import Transport
from semidual.core.studies.entropic import EntropicMap
from semidual.core.studies.quality import assess
from semidual.core.studies.rademacher import complexities, rademacher


def test_the_linear_class_has_its_closed_form():
    """For unit vectors w, sup (1/N) Σ σ⟨w, x⟩ = |Σ σx| / N, which is 1/√N for orthonormal x."""
    estimate = rademacher(lambda w, x: (x @ w[0])[..., 0], [(64, 1)], torch.eye(64), seed=0)
    assert 0.99 / 8 < estimate <= 1.0001 / 8


def test_the_complexities_fall_like_one_over_root_n(rng):
    small, large = (complexities(*rng.normal(size=(2, n, 2)), seed=0) for n in (100, 1600))
    for name in "HF":
        assert 2.5 < small[name] / large[name] < 6.5


def test_the_entropic_map_between_gaussians_has_its_closed_form(rng):
    """From N(0, 1) to N(0, b²), its slope is (√(4b² + ε²) − ε) / 2 (Janati et al., 2020)."""
    x, y = (cloud / cloud.std() for cloud in rng.normal(size=(2, 3000, 1)))
    estimator = EntropicMap(x, 2 * y).fit(relative=10)
    epsilon = estimator.epsilon * estimator.scale**2
    slope = np.diff(estimator(np.array([[-0.5], [0.5]])), axis=0).item()
    assert slope == pytest.approx((np.sqrt(16 + epsilon**2) - epsilon) / 2, rel=0.03)


@pytest.mark.parametrize(
    ("shift", "words", "remaining"),
    [(3, "land on the target", 0), (-1, "Do not rely", 16), (1, "Do not rely", 4)],
)
def test_the_verdict_follows_the_distance_that_is_left(rng, shift, words, remaining):
    x, y, test_x, test_y = rng.normal(size=(4, 2000, 2))
    transport = Transport(Coordinates.centred(np.zeros(2), np.full(2, shift)))
    quality = assess(transport, (x, y + 3), (test_x, test_y + 3))
    assert words in quality.verdict
    assert quality.distance_before == pytest.approx(9, rel=0.1)
    assert quality.distance_after == pytest.approx(remaining, rel=0.1, abs=0.01)
    assert quality.round_trip_error < 1e-20
