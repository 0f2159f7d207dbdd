"""Solvers and pairs that installed packages offer, as entry points. Listing them imports none."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Literal

from semidual.core.errors import InvalidInput
from semidual.core.spec.experiment import Spec
from semidual.core.spec.problems import BENCHMARKS, Benchmark
from semidual.core.spec.solver import CLOSED_FORMS, GAMES

Group = Literal["semidual.solvers", "semidual.pairs"]
SOLVERS: Group = "semidual.solvers"
PAIRS: Group = "semidual.pairs"
BUILT_IN: dict[Group, Sequence[str]] = {SOLVERS: (*GAMES, *CLOSED_FORMS), PAIRS: BENCHMARKS}


@dataclass(frozen=True, order=True)
class Plugin:
    group: Group
    name: str
    package: str
    version: str


@dataclass(frozen=True)
class Offer:
    """A name that a spec may use. One with no `package` is built in."""

    name: str
    package: str | None = None
    version: str | None = None


def installed() -> list[Plugin]:
    """In this process's environment. None can take a built-in name."""
    return sorted(
        Plugin(group, entry.name, entry.dist.name, entry.dist.version)
        for group, taken in BUILT_IN.items()
        for entry in entry_points(group=group)
        if entry.dist and entry.name not in taken
    )


def on_offer(group: Group, plugins: Sequence[Plugin]) -> list[Offer]:
    """All that a spec may name."""
    added = {p.name: Offer(p.name, p.package, p.version) for p in plugins if p.group == group}
    return [*map(Offer, BUILT_IN[group]), *added.values()]


def check_names(spec: Spec, plugins: Sequence[Plugin], exempt: str | None = None) -> None:
    """Refuses a solver or a pair that is neither built in nor among the `plugins`."""

    def check(field: str, name: str | None, group: Group) -> None:
        known = [offer.name for offer in on_offer(group, plugins)]
        if name not in (None, exempt, *known):
            raise InvalidInput(
                f"{field}: {name!r} is not installed. Pick from {', '.join(known)}, or install "
                "its plug-in where the study runs, and restart any workers."
            )

    if isinstance(spec.problem, Benchmark):
        check("problem.benchmark", spec.problem.benchmark, PAIRS)
    for name, solver in spec.entrants.items():
        field = f"solvers.{name}.estimator" if name else "solver.estimator"
        check(field, solver.estimator, SOLVERS)
