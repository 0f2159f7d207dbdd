"""A map's quality in one plain sentence."""

from collections.abc import Sequence

from semidual.core.evaluation.columns import MARGIN
from semidual.core.reports import Correction, Population, Quality

FEW_ROWS = 30
MOST_NAMED = 5
WELL_MIXED, PARTLY_MIXED = 0.8, 0.4  # A classifier is then right 60% and 80% of the time.


def verdict(quality: Quality) -> str:
    clauses = [_finding(quality)]
    if tied := [column.name for column in quality.columns or [] if column.tied]:
        clauses.append(
            f"no other column breaks the ties in {_listed(tied)}, so equal values stay equal"
        )
    if outliers := quality.outliers:
        first, more = outliers[0], len(outliers) - 1
        clauses.append(
            f"{first.value:.6g} in row {first.row:,} of the {first.side}'s column {first.column!r} "
            + (f"and {more} more far cells were" if more else "lies far out, and was")
            + " drawn in for learning"
        )
    return "; ".join(clauses) + "."


def correction_report(quality: Quality, unmatched: list[Population]) -> Correction:
    before, after = (
        min(2 * (1 - (accuracy or 0)), 1)
        for accuracy in (quality.classifier_before, quality.classifier_after)
    )
    degree = "well" if after >= WELL_MIXED else "in part" if after >= PARTLY_MIXED else "poorly"
    clauses = [f"It now mixes {degree} with the reference"]
    if quality.rows < FEW_ROWS:
        clauses = [f"Only {quality.rows} rows could be held out, too few to judge how it mixes"]
    for side, owner in [("source", "its"), ("target", "the reference's")]:
        if share := sum(part.share for part in unmatched if part.side == side):
            clauses.append(f"{share:.0%} of {owner} rows have no counterpart")
    summary = "; ".join(clauses) + "."
    return Correction(
        summary=summary, mixing_before=before, mixing_after=after, unmatched=unmatched
    )


def _finding(quality: Quality) -> str:
    """Two distances count as different once one is about twice the other, noise included."""
    columns, told_apart = quality.columns or [], f"{quality.classifier_after or 0:.0%} of the time"
    if quality.status_after == "differs":
        simple = min(quality.baselines.values())
        if quality.distance_after > 2 * min(quality.distance_before, simple) + quality.noise:
            rival = "doing nothing" if quality.distance_before <= simple else "a simple baseline"
            return f"Do not rely on this map: on held-out rows it does worse than {rival}"
        worst_first = sorted(columns, key=lambda column: -column.distance_after)
        if off := [column.name for column in worst_first if column.status_after == "differs"]:
            return f"Held-out rows still differ from the target in {_listed(off)}"
        return (
            "No single column is clearly off, but held-out rows still differ from the target in "
            f"their joint shape: a classifier tells them apart {told_apart}"
        )
    if quality.status_before == "matches":
        return f"The two samples already match, with no column off by {MARGIN} standard deviations"
    if quality.status_after == "matches":
        return (
            f"Held-out rows land on the target: no column is off by {MARGIN} standard deviations, "
            f"and a classifier tells them apart {told_apart}, where guessing gives 50%"
        )
    if quality.rows < FEW_ROWS:
        return f"Only {quality.rows} rows could be held out, which is too few to judge this map"
    return (
        f"The {quality.rows:,} held-out rows show no clear difference from the target, but are too "
        "few to rule one out"
    )


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(repr(name[:50]) for name in names[:MOST_NAMED])
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return f"{'columns' if len(names) > 1 else 'column'} {listed}{more}"
