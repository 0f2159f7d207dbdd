import numpy as np
import pytest

from semidual.core.estimators.affine import LINEAR
from semidual.core.evaluation.quality import assess
from semidual.core.maps.transport import shift
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Split


@pytest.mark.parametrize(
    ("offset", "words", "remaining"),
    [(3, "land on the target", 0), (-1, "Do not rely", 16), (1, "Do not rely", 4)],
)
def test_the_verdict_follows_the_distance_that_is_left(rng, offset, words, remaining):
    x, y = (Split.of(Measure.of(rng.normal(mean, size=(20_000, 2))), rng) for mean in (0, 3))
    quality = assess(shift(np.full(2, offset)), {"linear": LINEAR(x.seen, y.seen)}, x, y)
    assert words in quality.verdict
    assert quality.distance_before == pytest.approx(9, rel=0.1)
    assert quality.distance_after == pytest.approx(remaining, rel=0.1, abs=0.01)
    assert quality.round_trip_error < 1e-20
