import numpy as np
import pytest

from semidual.core.estimators.affine import LINEAR
from semidual.core.evaluation.classifier import compare_jointly
from semidual.core.evaluation.columns import compare_columns
from semidual.core.evaluation.quality import assess
from semidual.core.evaluation.verdict import verdict
from semidual.core.maps.transport import shift
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Split


def report(x, y, offset=0):
    """Of the map that adds `offset`."""
    rng = np.random.default_rng(0)
    source, target = (Split.of(Measure.of(points), rng) for points in (x, y))
    domains, names = (Domain.of(source.whole), Domain.of(target.whole)), list("abcdefghij")
    baselines = {"linear": LINEAR(source.seen, target.seen)}
    transport = shift(np.zeros(x.shape[1]) + offset)
    quality = assess(transport, baselines, source, target, domains, names[: x.shape[1]])
    return quality.model_copy(update={"verdict": verdict(quality)})


@pytest.mark.parametrize(
    ("offset", "words", "remaining"),
    [(3, "land on the target", 0), (-1, "Do not rely", 16), (1, "Do not rely", 4)],
)
def test_the_verdict_follows_the_distance_that_is_left(rng, offset, words, remaining):
    x, y = rng.normal(size=(2, 20_000, 2))
    quality = report(x, y + 3, offset)
    assert words in quality.verdict
    assert quality.distance_before == pytest.approx(9, rel=0.1)
    assert quality.distance_after == pytest.approx(remaining, rel=0.1, abs=0.01)
    assert quality.columns[0].distance_after == pytest.approx(3 - offset, abs=0.1)
    assert quality.round_trip_error < 1e-20


def test_a_narrow_column_that_is_off_is_named_among_wide_ones(rng):
    x, y = rng.normal(size=(2, 500, 10)) * np.geomspace(1e4, 1e-2, 10)
    y[:, 9] += 0.04
    quality = report(x, y)
    assert (quality.status_before, quality.status_after) == ("differs", "differs")
    assert [c.name for c in quality.columns if c.status_before == "differs"] == ["j"]
    assert "still differ from the target in column 'j'" in quality.verdict


def test_a_gaussian_differs_from_two_modes_with_its_own_mean_and_spread(rng):
    x, y = rng.normal(size=(2, 300, 1))
    assert report(10**0.5 * x, y + rng.choice([-3, 3], (300, 1))).status_before == "differs"


@pytest.mark.parametrize("dim", [2, 10])
def test_equal_columns_in_another_joint_shape_differ(rng, dim):
    x, y = rng.normal(size=(2, 3000, dim))
    y[:, 1] = 0.8 * y[:, 0] + 0.6 * y[:, 1]
    quality = report(x, y)
    assert {column.status_before for column in quality.columns} == {"matches"}
    assert (quality.status_before, quality.status_after) == ("differs", "differs")
    assert "classifier" in quality.verdict or "Do not rely" in quality.verdict


def test_the_classifier_comes_near_the_best_possible_accuracy(rng):
    """Between Gaussians that are two standard deviations apart, that is Φ(1)."""
    x, y = rng.normal(size=(2, 4000, 3))
    assert report(x, y + [2, 0, 0]).classifier_before == pytest.approx(0.841, abs=0.02)


def test_impossible_values_never_match(rng):
    x, y = rng.exponential(size=(2, 4000, 2))
    assert report(x, y).status_after == "matches"
    assert report(x, y, offset=-0.01).status_after != "matches"


def test_few_rows_decide_nothing(rng):
    x, y = rng.normal(size=(2, 400, 3))
    quality = report(x, y + 5, offset=5)
    assert (quality.status_before, quality.status_after) == ("differs", "undecided")
    assert "too few" in quality.verdict


DRAWS = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape) / np.sqrt(np.e * (np.e - 1)),
    "counts": lambda rng, shape: rng.poisson(1, shape).astype(float),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=list(DRAWS))
@pytest.mark.parametrize("rows", [40, 150, pytest.param(1000, marks=pytest.mark.slow)])
def test_false_alarms_and_false_matches_stay_under_five_percent(rng, draw, rows):
    """Each column has a standard deviation of one. The moved rows are a tenth of the target's."""
    trials, alarms, matches = 200, 0, 0
    for _ in range(trials):
        moved, y, a, b = (Measure.of(draw(rng, (k * rows, 3))) for k in (1, 10, 1, 1))
        domain = Domain.of(y)
        perfect = [*compare_columns(moved, y, domain), compare_jointly((a, b), (moved, y[:rows]))]
        alarms += any(finding.status == "differs" for finding in perfect)
        off = moved.pushed(lambda points: points + [0.4, 0, 0])
        matches += compare_columns(off, y, domain)[0].status == "matches"
    assert max(alarms, matches) < 0.05 * trials


def test_a_joint_difference_at_the_margin_seldom_matches(rng):
    """The best classifier between Gaussians that are 0.507 apart is right 60% of the time."""
    statuses = []
    for _ in range(200):
        a, b, x, y = (Measure.of(rng.normal(mean, size=(300, 1))) for mean in (0, 0.507) * 2)
        statuses.append(compare_jointly((a, b), (x, y)).status)
    assert statuses.count("matches") < 0.05 * len(statuses)
