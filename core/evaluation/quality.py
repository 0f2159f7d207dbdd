"""How far a map can be trusted, judged with no ground truth."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from semidual.core.choices import Status
from semidual.core.evaluation.classifier import MOST_ROWS, compare_jointly
from semidual.core.evaluation.columns import compare_columns
from semidual.core.maps.transport import Transport
from semidual.core.measure.distances import mean_squared_error, sliced_w2_squared
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Split
from semidual.core.reports import ColumnQuality, Quality

NOISE_DRAWS = 5
MOST_COMPARED_ROWS = 50_000  # Their noise is then a hundredth of the margin.


def assess(
    transport: Transport,
    baselines: Mapping[str, Transport],
    source: Split,
    target: Split,
    domains: tuple[Domain, Domain],
    names: Sequence[str],
) -> Quality:
    """The map and the baselines have learned from the seen rows. The verdict is left empty."""
    x, y, moved = source.test, target.test, source.test.pushed(transport)
    all_x, all_y = source.whole[:MOST_COMPARED_ROWS], target.whole[:MOST_COMPARED_ROWS]
    # Fewer rows lie further off by chance, so both distances are measured on the same ones.
    before, unmoved, after = (compare_columns(m, all_y, domains[1]) for m in (all_x, x, moved))
    jointly_before = compare_jointly((all_x[::2], all_y[::2]), (all_x[1::2], all_y[1::2]))
    jointly_after = compare_jointly(
        (source.seen[:MOST_ROWS].pushed(transport), target.seen), (moved, y)
    )
    return Quality(
        verdict="",
        status_before=_overall([finding.status for finding in before], jointly_before.status),
        status_after=_overall([finding.status for finding in after], jointly_after.status),
        classifier_before=jointly_before.accuracy,
        classifier_after=jointly_after.accuracy,
        columns=[
            ColumnQuality(
                name=name,
                status_before=first.status,
                status_after=second.status,
                distance_before=start.distance,
                distance_after=second.distance,
            )
            for name, first, start, second in zip(names, before, unmoved, after, strict=True)
        ],
        rows=round(min(x.effective_size, y.effective_size)),
        distance_before=sliced_w2_squared(x, y),
        distance_after=sliced_w2_squared(moved, y),
        baselines={name: sliced_w2_squared(x.pushed(f), y) for name, f in baselines.items()},
        noise=_noise(x, y, target.seen),
        round_trip_error=_round_trip(transport, x, moved, domains) / (all_x.variances.sum() or 1),
    )


def _overall(columns: list[Status], jointly: Status) -> Status:
    statuses = {*columns, jointly}
    if "differs" in statuses:
        return "differs"
    return "undecided" if "undecided" in statuses else "matches"


def _noise(x: Measure, y: Measure, others: Measure) -> float:
    """A perfect map would turn x into another sample of the target, with the same weights."""
    shape = NOISE_DRAWS, len(x)
    draws = np.random.default_rng(0).choice(len(others), shape, p=others.probabilities)
    return fmean(sliced_w2_squared(Measure(others.points[rows], x.weights), y) for rows in draws)


def _round_trip(
    transport: Transport, x: Measure, moved: Measure, domains: tuple[Domain, Domain]
) -> float:
    """Many values go to one atom, and no inverse can tell them apart. Such cells are left out."""
    back = transport(moved.points, "inverse")
    for atoms in domains[1].atoms:
        back = np.where(np.isclose(moved.points, atoms, rtol=1e-9, atol=0), x.points, back)
    return mean_squared_error(x, back)
