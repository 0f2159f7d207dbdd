"""Scores a finished map against labels, such as cell types, that it has never seen."""

import numpy as np

from semidual.core.arrays import Array, blocks
from semidual.core.maps.map import Map
from semidual.core.measure.distances import sliced_w2_squared
from semidual.core.measure.measure import Measure
from semidual.core.reports import Report

MOST_ROWS = 4000  # Of each side.
VOTERS = 15


class LabelScores(Report):
    """On the batch's rows whose label the reference has too, in the units of the map's cost."""

    rows: int
    vote_before: float
    vote_after: float
    """How often most of a row's 15 nearest reference rows have its own label."""
    gap_before: float
    gap_after: float
    """The sliced W₂² to the reference's rows of the same label, averaged by the batch's shares."""
    gap: float | None
    """The gap after, as a share of the gap before. Null if there was none."""


def score_labels(
    map_: Map, batch: Measure, reference: Measure, labels: tuple[np.ndarray, np.ndarray]
) -> LabelScores | None:
    """`labels` has a text for each row, and "" for none. Null if the two sides share no label."""
    reference, of_reference = _some(reference, labels[1], set(labels[1]))
    batch, of_batch = _some(batch, labels[0], set(of_reference))
    if not len(batch):
        return None
    names, theirs = np.unique(of_reference, return_inverse=True)
    own = np.searchsorted(names, of_batch)
    before, after = batch.pushed(map_.units), batch.pushed(map_.move).pushed(map_.units)
    reference = reference.pushed(map_.units)
    gap_before, gap_after = (_gap(rows, own, reference, theirs) for rows in (before, after))
    return LabelScores(
        rows=len(batch),
        vote_before=batch.probabilities @ (_votes(before.points, reference.points, theirs) == own),
        vote_after=batch.probabilities @ (_votes(after.points, reference.points, theirs) == own),
        gap_before=gap_before,
        gap_after=gap_after,
        gap=gap_after / gap_before if gap_before else None,
    )


def _some(measure: Measure, labels: np.ndarray, wanted: set[str]) -> tuple[Measure, np.ndarray]:
    """A fair sample of the rows that have one of the `wanted` labels."""
    rows = np.flatnonzero([label != "" and label in wanted for label in labels])
    rows = np.random.default_rng(0).permutation(rows)[:MOST_ROWS]
    return measure[rows], labels[rows]


def _votes(points: Array, voters: Array, labels: np.ndarray) -> np.ndarray:
    """The commonest label among each point's nearest voters."""
    centre, count = voters.mean(axis=0), min(VOTERS, len(voters))
    voters = voters - centre
    lengths, winners = np.square(voters).sum(axis=1), []
    for block in blocks(points - centre, 512):
        nearest = (lengths - 2 * block @ voters.T).argpartition(count - 1)[:, :count]
        winners += [np.bincount(ballots).argmax() for ballots in labels[nearest]]
    return np.array(winners)


def _gap(batch: Measure, own: np.ndarray, reference: Measure, theirs: np.ndarray) -> float:
    return float(
        sum(
            batch.probabilities[own == label].sum()
            * sliced_w2_squared(batch[own == label], reference[theirs == label])
            for label in np.unique(own)
        )
    )
