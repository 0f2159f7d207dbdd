from dataclasses import replace

import numpy as np
import pytest

from semidual.core.evaluation.labels import score_labels
from semidual.core.maps.transport import AS_GIVEN, in_units, shift
from semidual.core.measure.measure import Measure
from tests.fixtures import FIRST_MAP


def shifting(by, units=AS_GIVEN):
    return replace(FIRST_MAP, stages=shift(np.array([by, 0.0])), units=units)


@pytest.fixture
def cells(rng):
    """Types 10 apart, and a batch that is off by 8: its T cells start among the B cells."""
    labels = np.repeat(np.array(["T", "B"], object), [150, 50])
    reference = rng.normal(size=(200, 2)) / 2 + [[10, 0]] * (labels == "B")[:, None]
    return Measure.of(reference + [8, 0]), Measure.of(reference), (labels, labels)


def test_the_vote_and_the_gap_of_a_known_shift(cells):
    scores = score_labels(shifting(-6), *cells)
    assert (scores.rows, scores.vote_before, scores.vote_after) == pytest.approx((200, 0.25, 1))
    assert scores.gap_before == pytest.approx(8**2 / 2, rel=0.1)  # Half of it shows in a slice.
    assert scores.gap == pytest.approx((2 / 8) ** 2)


def test_gaps_are_in_the_units_of_the_cost(cells):
    plain = score_labels(shifting(-6), *cells)
    halved = score_labels(shifting(-6, in_units(np.full(2, 2.0))), *cells)
    assert halved.gap_after == pytest.approx(plain.gap_after / 4)


def test_only_labels_that_both_sides_have_are_scored(cells):
    batch, reference, (labels, _) = cells
    partly = np.where(labels == "T", "", labels)
    assert score_labels(shifting(-8), batch, reference, (partly, partly)).rows == 50
    assert score_labels(shifting(-8), batch, reference, (labels, labels + "reg")) is None
