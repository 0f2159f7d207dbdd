"""A study's rates and its comparison, from its runs. The service and the library both ask here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from semidual.core.errors import InvalidInput
from semidual.core.reports import MapInfo
from semidual.core.spec.experiment import RunPlan, Spec
from semidual.core.studies.comparison import Comparison, compare
from semidual.core.studies.estimates import corrected, with_own_error
from semidual.core.studies.measured import Measured
from semidual.core.studies.rate import rate
from semidual.core.studies.rate_report import ErrorSource, Rate, Reference
from semidual.core.tables.features import listed


@dataclass(frozen=True)
class Record:
    """Where one run stands."""

    plan: RunPlan
    status: str
    failure: str | None = None
    map_id: str | None = None
    measurements: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Results:
    """`records` are in the order of the spec's plans, so a reference comes first."""

    spec: Spec
    records: Sequence[Record]
    reference_info: MapInfo | None = None

    @property
    def names(self) -> list[str]:
        return [self.spec.name_of(key) for key in self.spec.entrants]

    @property
    def error_source(self) -> ErrorSource:
        return "estimated" if self.spec.has_reference else "ground_truth"

    def rate(self, solver: str | None = None, target_error: float | None = None) -> Rate:
        """Of the first solver, unless one is named."""
        name = self._chosen(solver)
        records = [r for r in self.records if r.plan.reference or self._owner(r) == name]
        return rate(
            self._measured(name),
            self._reference,
            target_error,
            solver=name,
            complete=_all_succeeded(records),
            error_source=self.error_source,
            missing=[
                {"n": r.plan.n, "m": r.plan.m, "seed": r.plan.seed}
                | {"status": r.status, "failure": r.failure}
                for r in records
                if r.status in ("failed", "cancelled")
            ],
        )

    def comparison(self, against: str | None = None) -> Comparison:
        """Against the first solver, unless one is named."""
        runs = {name: self.runs(name) for name in self.names}
        return compare(runs, self._chosen(against), _all_succeeded(self.records), self.error_source)

    def runs(self, solver: str) -> list[Measured]:
        """Those that finished, with the errors that the rate reports."""
        return corrected(self._measured(solver), self._reference)

    @cached_property
    def _reference(self) -> Reference | None:
        """Each solver's runs give a guess at its error. Only a good solver's is near the mark."""
        if self.reference_info is None:
            return None
        reference = Reference.of(self.records[0].map_id, self.reference_info)
        of_each = filter(None, map(self._measured, self.names))
        guesses = [with_own_error(reference, runs) for runs in of_each]
        return min(guesses, key=lambda guess: guess.error, default=reference)

    def _measured(self, solver: str) -> list[Measured]:
        return [
            Measured(r.plan.n, r.plan.m, r.map_id, seed=r.plan.seed, **r.measurements)
            for r in self.records
            if r.measurements and r.plan.n and r.plan.m and self._owner(r) == solver
        ]

    def _owner(self, record: Record) -> str:
        return self.spec.name_of(record.plan.solver)

    def _chosen(self, name: str | None) -> str:
        if name is not None and name not in self.names:
            raise InvalidInput(
                f"This study has no solver {name[:100]!r}. It has {listed(self.names)}."
            )
        return name or self.names[0]


def _all_succeeded(records: Sequence[Record]) -> bool:
    return all(record.status == "succeeded" for record in records)
