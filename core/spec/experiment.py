"""What an experiment is, and the runs that it expands to."""

import math
from dataclasses import asdict, dataclass, fields, replace
from itertools import pairwise, product
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, ValidationError, model_validator

from semidual.core.choices import Cost, Transform
from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.solver.settings import PRESETS, Request
from semidual.core.solver.sizing import Sizing, size
from semidual.core.spec.fields import Count, Strict, Widths
from semidual.core.spec.solver import Solver

BenchmarkName = Literal["mix3to10", "gaussian", "clusters"]
Kind = Literal["estimation", "fit", "approximation", "correction"]

MIX3TO10_DIMS = (2, 4, 8, 16, 32, 64, 128)
FEWEST_ROWS = 20
COFACTOR = 5.0  # As in mass cytometry.
DEFAULT_SIZES = [100, 300, 1000, 3000]

Size = Annotated[int, Field(strict=True, ge=FEWEST_ROWS, lt=2**31)]
# With a discriminator, a bad entry gets one message and not one for each member of the union.
SizeOrPair = Annotated[
    Annotated[Size, Tag("Size")] | Annotated[tuple[Size, Size], Tag("Pair")],
    Discriminator(lambda entry: "Pair" if isinstance(entry, list | tuple) else "Size"),
]
Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class Benchmark(Strict):
    """A pair whose optimal map is known."""

    benchmark: BenchmarkName
    dim: Count = 2

    @model_validator(mode="after")
    def _published_dimension(self) -> Self:
        if self.benchmark == "mix3to10" and self.dim not in MIX3TO10_DIMS:
            raise ValueError(f"for mix3to10, dim must be one of {MIX3TO10_DIMS}")
        return self


class Datasets(Strict):
    """Two uploaded samples, by their ids."""

    source: Text
    target: Text


class Batches(Strict):
    """Uploaded batches by their ids, each to be moved onto the reference."""

    batches: Annotated[list[Text], Field(min_length=1)]
    reference: Text | None = None
    """It may be one of the batches. Left out, the most central of them is picked."""

    @model_validator(mode="after")
    def _something_to_move(self) -> Self:
        if len(set(self.batches)) < len(self.batches):
            raise ValueError("batches lists a dataset twice")
        if self.batches == [self.reference or self.batches[0]]:
            raise ValueError("a correction needs two batches, or one and a reference")
        return self

    @property
    def moved(self) -> list[str]:
        return [id_ for id_ in self.batches if id_ != self.reference]


def _problem_tag(value: Any) -> str:
    keys = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    if "batches" in keys or "reference" in keys:
        return "Batches"
    return "Datasets" if "source" in keys or "target" in keys else "Benchmark"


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
    """One cell and one seed. No n means every row of a dataset, or fresh samples."""

    seed: int
    n: int | None = None
    m: int | None = None
    potential_width: int | None = None
    map_width: int | None = None
    reference: bool = False
    batch: str | None = None  # The dataset that a correction's run moves.

    @classmethod
    def of(cls, run: object) -> Self:
        return cls(**{field.name: getattr(run, field.name) for field in fields(cls)})


class Spec(Strict):
    """An experiment. Only `problem` is required."""

    problem: Annotated[
        Annotated[Benchmark, Tag("Benchmark")]
        | Annotated[Datasets, Tag("Datasets")]
        | Annotated[Batches, Tag("Batches")],
        Discriminator(_problem_tag),
    ]
    kind: Kind | None = None
    """`estimation` by default for a benchmark, `fit` for datasets, `correction` for batches."""
    name: Text | None = None
    sample_sizes: Annotated[list[SizeOrPair], Field(min_length=1)] | None = None
    """Each entry is N, with M = N, or a pair [N, M]."""
    seeds: Count | None = None
    """Repetitions of each cell: 3 in a study, and 1 in a fit."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**62)] = 0
    solver: Solver = Field(default_factory=Solver)
    cost: Cost = "euclidean"
    """`standardized` measures distance in each column's pooled standard deviations."""
    transform: Literal[Transform, "auto"] = "none"
    """The cost is measured after it. The map stores and undoes it. `auto` picks one from the
    data, and is the default in a correction."""
    cofactor: Annotated[float, Field(ge=1e-30, le=1e30)] = COFACTOR
    """`asinh` is of x / cofactor."""
    keep_shares: bool = False
    """Reweight the target's populations to the source's shares, so no row need change its own."""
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
        """For `semidual.fit`, whose caller should not get a message about a nested document."""
        return cls._of_call(Datasets(source="", target=""), solver, fields)

    @classmethod
    def of_correction(cls, **fields: Any) -> Self:
        """Likewise for `semidual.correct`."""
        return cls._of_call(Batches(batches=["batch"], reference="reference"), {}, fields)

    @classmethod
    def _of_call(
        cls, problem: Datasets | Batches, solver: dict[str, Any], fields: dict[str, Any]
    ) -> Self:
        try:
            return cls(problem=problem, solver=Solver(**solver), **fields)
        except ValidationError as error:
            first = error.errors()[0]
            unknown = first["type"] == "extra_forbidden"
            fault = (
                "There is no such option" if unknown else first["msg"].removeprefix("Value error, ")
            )
            place = ".".join(map(str, first["loc"]))
            raise InvalidInput(f"{place}: {fault}." if place else f"{fault}.") from None

    @model_validator(mode="after")
    def _fill_in_defaults(self) -> Self:
        on_benchmark = isinstance(self.problem, Benchmark)
        usual: dict[type, Kind] = {Benchmark: "estimation", Datasets: "fit", Batches: "correction"}
        self.kind = self.kind or usual[type(self.problem)]
        self.seeds = self.seeds or (1 if self.kind in ("fit", "correction") else 3)
        self._refuse_what_would_be_ignored(on_benchmark)
        if self.kind == "correction":
            if "transform" not in self.model_fields_set:
                self.transform = "auto"
            return self
        defaults = PRESETS[self.solver.preset]
        if self.kind == "estimation" and on_benchmark:
            self.sample_sizes = self.sample_sizes or list(DEFAULT_SIZES)
        if self.kind == "approximation":
            self.potential_widths = self.potential_widths or [4, 16, 64]
            self.map_widths = self.map_widths or [1, 2, 4, 8]
            if self.solver.preset != "paper":
                defaults = replace(APPROXIMATION, steps=int(APPROXIMATION_STEPS * defaults.effort))
        for name, value in asdict(defaults).items():
            if getattr(self.solver, name) is None:
                setattr(self.solver, name, value)
        return self

    def _refuse_what_would_be_ignored(self, on_benchmark: bool) -> None:
        if (self.kind == "correction") != isinstance(self.problem, Batches):
            raise ValueError("kind 'correction' goes with problem.batches, and no other kind does")
        if self.kind == "correction":
            given = {"solver": self.solver != Solver(), "keep_shares": self.keep_shares}
            for name, is_given in (given | {"seeds": self.seeds != 1}).items():
                if is_given:
                    raise ValueError(f"{name} does not apply to a correction; leave it out")
        for kind, names in [
            ("estimation", ["sample_sizes", "entropic", "rademacher"]),
            ("approximation", ["potential_widths", "map_widths"]),
        ]:
            if self.kind != kind and (used := [name for name in names if getattr(self, name)]):
                raise ValueError(f"{used[0]} applies only when kind is '{kind}'")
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

    def for_rows(self, n: int, m: int) -> "Spec":
        """This spec, checked against datasets of n and m rows, and with sizes that suit them."""
        _check_rows(n, m)
        if self.kind != "estimation":
            return self
        # The reference must be clearly better than the runs that are measured against it.
        largest = min(min(n, m) // 4, 10_000)
        if not self.sample_sizes and largest < 4 * FEWEST_ROWS:
            raise InvalidInput(f"A rate needs at least {16 * FEWEST_ROWS} rows in each dataset.")
        if any(2 * size_n > n or 2 * size_m > m for size_n, size_m in self.sizes):
            raise InvalidInput(
                f"sample_sizes can be at most half of the rows: {n // 2:,} of the source and "
                f"{m // 2:,} of the target. Leave it out to have suitable sizes picked."
            )
        ladder = [largest // 2**k for k in (4, 3, 2, 1, 0) if largest // 2**k >= FEWEST_ROWS]
        return self.model_copy(update={"sample_sizes": self.sample_sizes or ladder})

    def plans(self, limits: Limits, dim: int) -> list[RunPlan]:
        """The runs, in the order to start them: a whole curve first, then its repetitions."""
        if isinstance(self.problem, Batches):
            limits.check("max_runs", len(self.problem.moved), "Batches")
            limits.check("max_dim", dim, "The dimension, dim")
            return [RunPlan(self.seed, batch=id_) for id_ in self.problem.moved]
        cells: list[dict[str, Any]] = [{"n": n, "m": m} for n, m in sorted(self.sizes)] or [
            {"potential_width": h, "map_width": s}
            for h, s in product(self.potential_widths or [], self.map_widths or [])
        ]
        cells = cells or [{}]
        seeds = range(self.seed, self.seed + (self.seeds or 1))
        limits.check("max_runs", len(cells) * len(seeds), "Runs (cells × seeds)")
        limits.check("max_dim", dim, "The dimension, dim")
        plans = [RunPlan(seed, **cell) for seed in seeds for cell in cells]
        for plan in plans[: len(cells)]:
            rows = max(plan.n or 0, plan.m or 0)
            limits.check_shape(rows, dim, "sample_sizes")
            sizing = size(self.request(plan), dim, math.inf, math.inf)
            limits.check("max_batch_size", sizing.hyperparameters.batch_size, "solver.batch_size")
            limits.check(
                "max_network_parameters", _weights(sizing, dim), "Weights from these widths"
            )
            limits.check(
                "max_activation_bytes", _activations(sizing, dim), "Bytes for batch_size × widths"
            )
            if self.rademacher:
                limits.check("max_rademacher_rows", rows, "Rows for rademacher")
        if self.kind == "estimation" and isinstance(self.problem, Datasets):
            plans.insert(0, RunPlan(self.seed, reference=True))
        return plans

    def request(self, plan: RunPlan) -> Request:
        request, h, s = self.solver.request(), plan.potential_width, plan.map_width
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


def _weights(sizing: Sizing, dim: int) -> int:
    """Roughly the weights of both networks, or SOAP's square matrices if those are larger."""
    architecture, soap = sizing.architecture, sizing.hyperparameters.optimizer == "soap"
    layers = [
        *pairwise((dim, *architecture.map_widths, dim)),
        *pairwise(architecture.potential_widths),
    ]
    layers += [(dim, 2 * width) for width in architecture.potential_widths]
    return sum(max(a, b) ** 2 if soap else a * b for a, b in layers)


def _activations(sizing: Sizing, dim: int) -> int:
    """Roughly the bytes that a step keeps for its gradients. A maxout unit has several parts."""
    architecture = sizing.architecture
    units = sum(architecture.map_widths) + 4 * sum(architecture.potential_widths) + 3 * dim
    return 20 * sizing.hyperparameters.batch_size * units
