"""Writes two made-up tables of cells, as two labs might have measured them.

Both labs see the same three cell types. Lab B's instrument has other gains, and saturates.
"""

import numpy as np
import polars as pl

MARKERS = ["CD4", "CD8", "CD38"]
TYPES = {"helper": [7, 1, 3], "killer": [1, 7, 3], "activated": [5, 2, 8]}
rng = np.random.default_rng(1)


def measure(name, rows, instrument):
    types = rng.choice(list(TYPES), rows, p=[0.5, 0.3, 0.2])
    levels = instrument(rng.normal([TYPES[kind] for kind in types], 0.7)).round(3)
    cells = {"id": [f"{row:04}" for row in range(rows)], "type": types}
    pl.DataFrame(cells | dict(zip(MARKERS, levels.T, strict=True))).write_csv(name)
    print(f"Wrote {name}.")


measure("lab_a.csv", 3000, lambda levels: levels)
measure("lab_b.csv", 3000, lambda levels: [12, 6, 9] * np.tanh(levels / 5) + 1)
