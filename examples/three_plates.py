"""Writes made-up FCS files to `plates/`: a control and a patient's sample from each of 3 plates.

Each plate has its own gains. The third plate's control also holds cells that the others lack.
"""

from pathlib import Path

import flowio
import numpy as np

DETECTORS = ["Time", "Nd145Di", "Nd146Di", "Er167Di", "Nd142Di"]
MARKERS = ["", "CD4", "CD8", "CD38", "CD19"]
# Helper, killer and activated T cells, and B cells, in asinh(counts / 5).
TYPES = np.array([[4, 0.3, 1.5, 0.2], [0.3, 4, 1.5, 0.2], [4, 0.3, 4.5, 0.2], [0.3, 0.3, 2, 4.5]])
GAINS = {1: [1, 1, 1, 1], 2: [1.8, 0.6, 1.5, 1.2], 3: [0.6, 1.6, 0.7, 0.9]}
EVENTS = 3000
rng = np.random.default_rng(0)


def measure(path, shares, gains):
    levels = rng.normal(TYPES[rng.choice(len(TYPES), EVENTS, p=shares)], 0.35)
    counts = 5 * np.sinh(levels).clip(min=0) * gains
    events = np.column_stack([rng.exponential(2, EVENTS).cumsum(), counts])
    with path.open("wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), DETECTORS, MARKERS)
    print(f"Wrote {path}.")


(folder := Path("plates")).mkdir(exist_ok=True)
for plate, gains in GAINS.items():
    control = [0.4, 0.25, 0.15, 0.2] if plate == 3 else [0.5, 0.3, 0.2, 0]
    measure(folder / f"control{plate}.fcs", control, gains)
    measure(folder / f"patient{plate}.fcs", [0.3, 0.3, 0.4, 0], gains)
