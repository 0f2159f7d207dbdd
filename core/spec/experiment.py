"""What an experiment is, and the runs that it expands to."""

from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from semidual.core.choices import Cost, Transform
from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.solver.settings import PRESETS, Request
from semidual.core.spec.faults import as_keywords
from semidual.core.spec.fields import Count, Name, Strict, Text, Widths
from semidual.core.spec.footprint import check_footprint
from semidual.core.spec.problems import AnyProblem, Batches, Benchmark, Datasets
from semidual.core.spec.solver import Solver

Kind = Literal["estimation", "fit", "approximation", "correction"]

FEWEST_ROWS = 20
COFACTOR = 5.0  # As in mass cytometry.
DEFAULT_SIZES = [100, 300, 1000, 3000]
LARGEST_DEFAULT_SIZE = 10_000  # On datasets.

Size = Annotated[int, Field(strict=True, ge=FEWEST_ROWS, lt=2**31)]
# With a discriminator, a bad entry gets one message and not one for each member of the union.
SizeOrPair = Annotated[
    Annotated[Size, Tag("Size")] | Annotated[tuple[Size, Size], Tag("Pair")],
    Discriminator(lambda entry: "Pair" if isinstance(entry, list | tuple) else "Size"),
]

APPROXIMATION_STEPS = 1400
# The paper's plain networks, with nothing that could hide a collapse, but a faster optimiser.
APPROXIMATION = replace(
    PRESETS["paper"],
    optimizer="soap",
    anneal=True,
    stratify=True,
    potential_lr=0.01,
    map_lr=0.004,
    inner_steps=3,
    batch_size=256,
)
PLAIN = {"networks": "paper", "potential_on": "target", "balance": False, "selection": False}


@dataclass(frozen=True)
class RunPlan:
    """One cell, one seed and one solver. No n means every row of a dataset, or fresh samples."""

    seed: int
    n: int | None = None
    m: int | None = None
    potential_width: int | None = None
    map_width: int | None = None
    reference: bool = False
    batch: str | None = None  # The dataset that a correction's run moves.
    solver: str | None = None  # Its name among a study's `solvers`.

    @classmethod
    def of(cls, run: object) -> Self:
        return cls(**{field.name: getattr(run, field.name) for field in fields(cls)})


class Spec(Strict):
    """An experiment. Only `problem` is required."""

    problem: AnyProblem
    kind: Kind | None = None
    """By default `estimation` with a benchmark, a truth or `solvers`, `fit` for other datasets,
    and `correction` for batches."""
    name: Text | None = None
    sample_sizes: Annotated[list[SizeOrPair], Field(min_length=1)] | None = None
    """Each entry is N, with M = N, or a pair [N, M]."""
    seeds: Count | None = None
    """Repetitions of each cell: 3 in a study, and 1 in a fit."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**62)] = 0
    solver: Solver | None = None
    solvers: Annotated[dict[Name, Solver], Field(min_length=1)] | None = None
    """In place of `solver`: several by name, which a study runs on the same draws."""
    cost: Cost = "euclidean"
    """`standardized` measures distance in each column's pooled standard deviations."""
    transform: Literal[Transform, "auto"] = "none"
    """The cost is measured after it. The map stores and undoes it. `auto` picks one from the
    data, and is the default in a correction."""
    cofactor: Annotated[float, Field(ge=1e-30, le=1e30)] = COFACTOR
    """`asinh` is of x / cofactor."""
    keep_shares: bool = False
    """Match the samples as a correction does, so that no row need leave its population."""
    potential_widths: Widths | None = None
    """For an approximation study: each h gives a potential of widths [h, h, h/2]."""
    map_widths: Widths | None = None
    """For an approximation study: each s gives a map of widths [s, 2s, 4s, 2s, s]."""
    entropic: bool = False
    """Add the entropic map to a rate's baselines."""
    rademacher: bool = False
    """Estimate the Rademacher complexities of Theorem 4.2 at each sample size."""

    @classmethod
    def of_fit(cls, solver: dict[str, Any], **fields: Any) -> Self:
        """For `semidual.fit`, whose keywords are the solver's settings."""
        with as_keywords():
            return cls(problem=Datasets(source="", target=""), solver=Solver(**solver), **fields)

    @classmethod
    def of_correction(cls, **fields: Any) -> Self:
        return cls.of_call(Batches(batches=["batch"], reference="reference"), **fields)

    @classmethod
    def of_call(cls, problem: Any, **fields: Any) -> Self:
        with as_keywords():
            return cls(problem=problem, **fields)

    @model_validator(mode="after")
    def _fill_in_defaults(self) -> Self:
        if self.solvers and self.solver:
            raise ValueError("solvers stands in place of solver; give only one of them")
        if not self.solvers:
            self.solver = self.solver or Solver()
        on_benchmark = isinstance(self.problem, Benchmark)
        self.kind = self.kind or self._usual_kind()
        self.seeds = self.seeds or (1 if self.kind in ("fit", "correction") else 3)
        self._refuse_what_would_be_ignored(on_benchmark)
        if self.kind == "correction":
            if "transform" not in self.model_fields_set:
                self.transform = "auto"
            return self
        if self.kind == "estimation" and on_benchmark:
            self.sample_sizes = self.sample_sizes or list(DEFAULT_SIZES)
        if self.kind == "approximation":
            self.potential_widths = self.potential_widths or [4, 16, 64]
            self.map_widths = self.map_widths or [1, 2, 4, 8]
        for solver in self.entrants.values():
            defaults = PRESETS[solver.preset]
            if self.kind == "approximation" and solver.preset != "paper":
                defaults = replace(APPROXIMATION, steps=int(APPROXIMATION_STEPS * defaults.effort))
            solver.fill_in(defaults)
        return self

    def _usual_kind(self) -> Kind:
        if isinstance(self.problem, Batches):
            return "correction"
        is_study = isinstance(self.problem, Benchmark) or self.problem.truth or self.solvers
        return "estimation" if is_study else "fit"

    def _refuse_what_would_be_ignored(self, on_benchmark: bool) -> None:
        if (self.kind == "correction") != isinstance(self.problem, Batches):
            raise ValueError("kind 'correction' goes with problem.batches, and no other kind does")
        if self.kind == "correction":
            given = {"solver": self.solver not in (None, Solver()), "seeds": self.seeds != 1}
            for name, is_given in (given | {"keep_shares": self.keep_shares}).items():
                if is_given:
                    raise ValueError(f"{name} does not apply to a correction; leave it out")
        for kind, names in [
            ("estimation", ["sample_sizes", "entropic", "rademacher", "solvers"]),
            ("approximation", ["potential_widths", "map_widths"]),
        ]:
            if self.kind != kind and (used := [name for name in names if getattr(self, name)]):
                raise ValueError(f"{used[0]} applies only when kind is '{kind}'")
        if any(solver.estimator for solver in self.entrants.values()):
            if self.kind != "estimation":
                raise ValueError("estimator applies only when kind is 'estimation'")
            if self.keep_shares:
                raise ValueError("keep_shares is a method of its own, and takes no estimator")
        lists = {"sample_sizes": self.sizes, "potential_widths": self.potential_widths}
        for name, values in (lists | {"map_widths": self.map_widths}).items():
            if values and len(set(values)) < len(values):
                raise ValueError(f"{name} lists an entry twice; use seeds to repeat it")
        if on_benchmark and self.cost != "euclidean":
            raise ValueError("cost must be 'euclidean' on a benchmark, whose true map assumes it")
        if on_benchmark and self.transform != "none":
            raise ValueError("transform applies only to datasets, as it would change the true map")
        if self.transform != "asinh" and self.cofactor != COFACTOR:
            raise ValueError("cofactor applies only when transform is 'asinh'")
        if on_benchmark and self.keep_shares:
            raise ValueError("keep_shares applies only to datasets; a benchmark has no use for it")
        if self.kind == "approximation":
            if not on_benchmark:
                raise ValueError("kind 'approximation' needs a benchmark, for its fresh samples")
            for name, fixed in (PLAIN | {"potential_widths": None, "map_widths": None}).items():
                if getattr(self.solver, name) not in (None, fixed):
                    raise ValueError(f"solver.{name} is fixed in an approximation study")

    @property
    def sizes(self) -> list[tuple[int, int]]:
        return [(n, n) if isinstance(n, int) else n for n in self.sample_sizes or []]

    @property
    def has_reference(self) -> bool:
        """Whether it is a study with no ground truth, in which a map of all rows stands in."""
        on_datasets = isinstance(self.problem, Datasets) and self.problem.truth is None
        return self.kind == "estimation" and on_datasets

    @property
    def entrants(self) -> dict[str | None, Solver]:
        """The solvers by name. That of `solver` has none."""
        return {None: self.solver} if self.solver else dict((self.solvers or {}).items())

    def name_of(self, entrant: str | None) -> str:
        """What results call a solver. A lone `solver` goes by its estimator."""
        return entrant or (self.solver and self.solver.estimator) or "semidual"

    def for_rows(self, n: int, m: int) -> Self:
        """This spec, checked against datasets of n and m rows, and with sizes that suit them."""
        _check_rows(n, m)
        if self.kind != "estimation":
            return self
        # A reference must be clearly better than the runs that are measured against it.
        usual, most, share = (4, 2, "half") if self.has_reference else (1, 1, "all")
        largest = min(min(n, m) // usual, LARGEST_DEFAULT_SIZE)
        if not self.sample_sizes and largest < 4 * FEWEST_ROWS:
            fewest = 4 * usual * FEWEST_ROWS
            raise InvalidInput(f"A rate needs at least {fewest} rows in each dataset.")
        if any(most * size_n > n or most * size_m > m for size_n, size_m in self.sizes):
            raise InvalidInput(
                f"sample_sizes can be at most {share} of the rows: {n // most:,} of the source and "
                f"{m // most:,} of the target. Leave it out to have suitable sizes picked."
            )
        ladder = [largest // 2**k for k in (4, 3, 2, 1, 0) if largest // 2**k >= FEWEST_ROWS]
        return self.model_copy(update={"sample_sizes": self.sample_sizes or ladder})

    def plans(self, limits: Limits, dim: int) -> list[RunPlan]:
        """The runs, in the order to start them: whole curves first, then their repetitions."""
        limits.check("max_dim", dim, "The dimension, dim")
        if isinstance(self.problem, Batches):
            limits.check("max_runs", len(self.problem.moved), "Batches")
            return [RunPlan(self.seed, batch=id_) for id_ in self.problem.moved]
        cells: list[dict[str, Any]] = [{"n": n, "m": m} for n, m in sorted(self.sizes)] or [
            {"potential_width": h, "map_width": s}
            for h, s in product(self.potential_widths or [], self.map_widths or [])
        ]
        cells, names = cells or [{}], list(self.entrants)
        seeds = range(self.seed, self.seed + (self.seeds or 1))
        each = len(cells) * len(names)
        limits.check("max_runs", each * len(seeds), "Runs (cells × seeds × solvers)")
        plans = [
            RunPlan(seed, solver=name, **cell) for seed, cell, name in product(seeds, cells, names)
        ]
        for plan in plans[:each]:
            rows = max(plan.n or 0, plan.m or 0)
            limits.check_shape(rows, dim, "sample_sizes")
            check_footprint(self.request(plan), dim, limits)
            if self.rademacher:
                limits.check("max_rademacher_rows", rows, "Rows for rademacher")
        if self.has_reference:
            first = next((name for name, s in self.entrants.items() if s.plays_game), None)
            plans.insert(0, RunPlan(self.seed, reference=True, solver=first))
        return plans

    def solver_of(self, plan: RunPlan) -> Solver:
        """The default makes the reference, if no solver of the study plays the game."""
        solver = self.solvers.get(plan.solver or "") if self.solvers else self.solver
        return solver if solver and (solver.plays_game or not plan.reference) else Solver()

    def request(self, plan: RunPlan) -> Request:
        request, h, s = self.solver_of(plan).request(), plan.potential_width, plan.map_width
        if h is None or s is None:
            return request
        return replace(
            request, potential_widths=(h, h, max(h // 2, 1)), map_widths=(s, 2 * s, 4 * s, 2 * s, s)
        )


def _check_rows(n: int, m: int) -> None:
    if min(n, m) < FEWEST_ROWS:
        raise InvalidInput(
            f"The source has {n} rows and the target {m}: too few to learn from. "
            f"Each needs at least {FEWEST_ROWS}."
        )
