"""A correction's work: find the reference, then take each batch from its table to its result."""

from dataclasses import dataclass
from typing import Any

from semidual.core.devices import one_thread
from semidual.core.errors import InvalidInput, SemidualError, naming
from semidual.core.evaluation.labels import LabelScores
from semidual.core.limits import Limits
from semidual.core.measure.measure import Measure
from semidual.core.solver.trainer import Job, Monitor
from semidual.core.spec.batches import (
    Candidate,
    candidate_rows,
    check_rows,
    line_up,
    pick_reference,
)
from semidual.core.spec.experiment import Spec
from semidual.core.spec.selection import Labels, Roles, all_rows, select
from semidual.core.studies.correction import run_on_batch
from semidual.core.tables.features import Features
from semidual.core.tables.table import Options, Table
from semidual.library import outputs
from semidual.library.batches import Batches


@dataclass(frozen=True)
class Reference:
    name: str
    features: Features
    labels: Labels | None


@dataclass(frozen=True)
class Outcome:
    """What became of one batch. One that was moved has a map, and one that failed has a reason."""

    kept: Any = None
    dropped_rows: int = 0
    map_bytes: bytes | None = None
    scores: LabelScores | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Corrector:
    batches: Batches
    spec: Spec
    options: Options
    limits: Limits

    def reference(self) -> tuple[Reference, Outcome]:
        """Its rows are kept as they are."""
        name = self._pick() if self.batches.reference is None else self.batches.reference
        with naming(name):
            table, roles, keep = self.batches.open(name)
            features, labels = self._select(table, roles)
            check_rows(len(features.points), "The reference")
            whole = self._to_move(table, roles, features)
            outcome = Outcome(keep(whole, whole.points), whole.dropped_rows)
        return Reference(name, features, labels), outcome

    def attempt(self, name: str, reference: Reference, monitor: Monitor | None = None) -> Outcome:
        try:
            return self._correct(name, reference, Job(monitor=monitor))
        except (SemidualError, OSError) as error:
            return Outcome(failure=str(error))
        except Exception as error:
            return Outcome(failure=f"It crashed with {type(error).__name__}: {str(error)[:500]}")

    @one_thread
    def _correct(self, name: str, reference: Reference, job: Job) -> Outcome:
        table, roles, keep = self.batches.open(name)
        roles = roles.within(table, "labels")  # They only score, so a batch may lack them.
        (own, labels), theirs = self._select(table, roles), reference.features
        order = line_up(own.names, theirs.names, (len(own.columns), len(theirs.columns)))
        fitted, scores = run_on_batch(
            self.spec,
            Measure.of(own.points, own.weights),
            Measure.of(theirs.points[:, order], theirs.weights),
            own.names or theirs.names,
            (labels, reference.labels),
            job,
        )
        whole, map_bytes = self._to_move(table, roles, own), fitted.map.to_bytes()
        moved = fitted.map.move(whole.points)
        if path := self.batches.map_files.get(name):
            outputs.write(path, [map_bytes])
        return Outcome(keep(whole, moved), whole.dropped_rows, map_bytes, scores)

    def _pick(self) -> str:
        names, candidates, troubles = self.batches.names, {}, []
        for name in names:
            try:
                table, roles, _ = self.batches.open(name)
                features, _ = self._select(table, roles.within(table, "labels"))
            except (SemidualError, OSError) as error:  # It is reported when its turn comes.
                troubles.append(f"{name}: {error}")
                continue
            rows = candidate_rows(len(features.points), len(features.columns), len(names))
            sample = Measure.of(features.points, features.weights)[rows]
            candidates[name] = Candidate(sample, features.names)
        if not candidates:
            raise InvalidInput(troubles[0])
        return list(candidates)[pick_reference(list(candidates.values()))]

    def _select(self, table: Table, roles: Roles) -> tuple[Features, Labels | None]:
        features, labels = select(table, self.options, roles)
        self.limits.check("max_dim", len(features.columns), "Feature columns")
        return features, labels

    def _to_move(self, table: Table, roles: Roles, learned_from: Features) -> Features:
        """Rows that weigh nothing are moved too."""
        if learned_from.weights is None or learned_from.kept is None:
            return learned_from
        return all_rows(table, self.options, roles)
