"""Compensation. Row i of the matrix S is what one unit of dye i adds to each detector, so

detected = compensated · S        (FCS 3.1, $SPILLOVER)
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput

KEYWORDS = ("$SPILLOVER", "SPILL", "$SPILL", "SPILLOVER")
WORST_CONDITION = 1e8
REMEDY = "Export the file again, with compensated values or with the right matrix."


@dataclass(frozen=True)
class Spillover:
    channels: list[int]
    matrix: Array

    def compensated(self, detected: Array) -> Array:
        """All the channels, with those of the matrix unmixed."""
        if not self.channels:
            return detected
        values = detected.copy()
        values[:, self.channels] = detected[:, self.channels] @ np.linalg.inv(self.matrix)
        return values

    def detected(self, compensated: Array, before: Array) -> Array:
        """The values that compensate to these. Only the change from `before` is mixed, so a
        detector that it does not reach keeps its values to the last bit."""
        change = (compensated - self.compensated(before))[:, self.channels]
        values = compensated.copy()
        values[:, self.channels] = before[:, self.channels] + change @ self.matrix
        return values


def read(keywords: Mapping[str, str], detectors: Sequence[str]) -> Spillover:
    """The file's matrix, which is empty if it has none."""
    text = next((keywords[key] for key in KEYWORDS if keywords.get(key, "").strip()), "0")
    names, matrix = _parsed(text)
    # Some instruments list the channels by number.
    known = {str(j + 1): j for j in range(len(detectors))} | {d: j for j, d in enumerate(detectors)}
    present = np.array([name in known for name in names], bool)
    if matrix[~present][:, present].any():
        raise InvalidInput(
            f"The spillover matrix needs the channel {names[present.argmin()][:50]!r}, which the "
            f"file does not have. {REMEDY}"
        )
    channels, matrix = [known[name] for name in names if name in known], matrix[present][:, present]
    if len(set(channels)) < len(channels) or not _invertible(matrix):
        raise InvalidInput(f"The spillover matrix cannot be inverted. {REMEDY}")
    # A channel that mixes with no other needs no arithmetic.
    mixes = matrix != np.eye(len(matrix))
    mixed = np.flatnonzero(mixes.any(axis=0) | mixes.any(axis=1))
    return Spillover([channels[i] for i in mixed], matrix[mixed][:, mixed])


def _parsed(text: str) -> tuple[list[str], Array]:
    """The count n, then n names, then n² numbers row by row."""
    count, *cells = (cell.strip() for cell in text.strip().rstrip(",").split(","))
    try:
        n = int(count)
        return cells[:n], np.array(cells[n:], float).reshape(n, n)
    except (ValueError, OverflowError) as error:
        raise InvalidInput(f"The spillover matrix is damaged: {error}. {REMEDY}") from error


def _invertible(matrix: Array) -> bool:
    finite = np.isfinite(matrix).all()
    return not matrix.size or bool(finite and np.linalg.cond(matrix) < WORST_CONDITION)
