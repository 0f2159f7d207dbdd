"""How far a map can be trusted, judged with no ground truth."""

import numpy as np

from semidual.core.arrays import Array, mean_squared_distance
from semidual.core.reports import Quality
from semidual.core.solver.scores import sliced_w2_squared
from semidual.core.solver.transport import Transport
from semidual.core.studies.baselines import baselines

FEW_ROWS = 30
NOISE_DRAWS = 5


def assess(
    transport: Transport, training: tuple[Array, Array], test: tuple[Array, Array]
) -> Quality:
    x, y = test
    moved, simple = transport(x), baselines(*training)
    before, after = sliced_w2_squared(x, y), sliced_w2_squared(moved, y)
    others = {name: sliced_w2_squared(simple[name](x), y) for name in ("mean_shift", "linear")}
    # A perfect map would turn x into another sample of the target, of the same size.
    rng = np.random.default_rng(0)
    twins = (training[1][rng.integers(len(training[1]), size=len(x))] for _ in range(NOISE_DRAWS))
    noise = float(np.mean([sliced_w2_squared(twin, y) for twin in twins]))
    round_trip = mean_squared_distance(transport(moved, "inverse"), x)
    rows = min(len(x), len(y))
    return Quality(
        verdict=verdict(before, after, min(others.values()), noise, rows),
        rows=rows,
        distance_before=before,
        distance_after=after,
        baselines=others,
        noise=noise,
        round_trip_error=round_trip / (training[0][:10_000].var(axis=0).sum() or 1),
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
