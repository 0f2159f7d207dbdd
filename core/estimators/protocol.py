"""What every estimator is. `tests/estimators/test_contract.py` holds each to the same promises."""

from typing import Protocol

from semidual.core.maps.transport import Transport
from semidual.core.measure.split import Sample


class Estimator(Protocol):
    def __call__(self, source: Sample, target: Sample, /) -> Transport:
        """Estimate the optimal map from `source` to `target`, and its inverse."""
