"""How far a map can be trusted, judged with no ground truth."""

from collections.abc import Mapping
from statistics import fmean

import numpy as np

from semidual.core.maps.transport import Transport
from semidual.core.measure.distances import mean_squared_error, sliced_w2_squared
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Split
from semidual.core.reports import Quality

FEW_ROWS = 30
NOISE_DRAWS = 5


def assess(
    transport: Transport, baselines: Mapping[str, Transport], source: Split, target: Split
) -> Quality:
    x, y, seen = source.test, target.test, target.seen
    moved = x.pushed(transport)
    before, after = sliced_w2_squared(x, y), sliced_w2_squared(moved, y)
    others = {name: sliced_w2_squared(x.pushed(rival), y) for name, rival in baselines.items()}
    # A perfect map would turn x into another sample of the target, with the same weights.
    draws = np.random.default_rng(0).choice(len(seen), (NOISE_DRAWS, len(x)), p=seen.probabilities)
    noise = fmean(sliced_w2_squared(Measure(seen.points[rows], x.weights), y) for rows in draws)
    round_trip = mean_squared_error(x, transport(moved.points, "inverse"))
    rows = round(min(x.effective_size, y.effective_size))
    return Quality(
        verdict=verdict(before, after, min(others.values()), noise, rows),
        rows=rows,
        distance_before=before,
        distance_after=after,
        baselines=others,
        noise=noise,
        round_trip_error=round_trip / (source.seen.variances.sum() or 1),
    )


def verdict(before: float, after: float, simple: float, noise: float, rows: int) -> str:
    """Two distances count as different once one is about twice the other, noise included."""
    if rows < FEW_ROWS:
        return f"Only {rows} rows could be held out, which is too few to judge this map."
    if after > 2 * min(before, simple) + noise:
        rival = "doing nothing" if before <= simple else "a simple shift or linear map"
        return f"Do not rely on this map: on held-out rows it does worse than {rival}."
    if before <= 2 * noise:
        return "The two samples already match to within sampling noise, so little needs moving."
    if after <= 2 * noise:
        return "Held-out rows land on the target to within sampling noise."
    closed = max(before - after, 0) / (before - noise)
    return (
        f"The map closes {np.floor(100 * closed):.0f}% of the gap to the target on held-out rows, "
        "and a difference beyond sampling noise remains."
    )
