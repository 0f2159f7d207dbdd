"""A study with no service: `semidual.study`. It takes the workers' runs, one after another."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from semidual.core.errors import FailedRunWarning, InvalidInput, SemidualError
from semidual.core.limits import Limits
from semidual.core.maps.map import Map
from semidual.core.measure.copies import count_copies
from semidual.core.measure.measure import Measure
from semidual.core.settings import Settings
from semidual.core.spec.experiment import RunPlan, Spec
from semidual.core.spec.plugins import check_names, installed
from semidual.core.spec.problems import Datasets, Truth
from semidual.core.spec.truth import Paired
from semidual.core.studies.benchmarks import load_pair
from semidual.core.studies.draws import Draw, Tables, draw_from_pair
from semidual.core.studies.plugins import PairFunction, SolverFunction, as_pair
from semidual.core.studies.results import Record, Results
from semidual.core.studies.runs import run
from semidual.core.tables.table import Options
from semidual.library.findings import Study
from semidual.library.jobs import Jobs
from semidual.library.keywords import check_problem, plain, pop_table_options, solver_fields
from semidual.library.samples import read_samples, read_truth

FUNCTION = "<function>"  # Stands in a spec for a solver or a pair that the caller passed.

type AnySolver = SolverFunction | str | Mapping[str, Any]


@dataclass(frozen=True)
class Setting:
    """A study's runs, and how each gets its rows, given the reference if there is one."""

    spec: Spec
    plans: list[RunPlan]
    draw: Callable[[RunPlan, Map | None], Draw]


def study(
    source: Any = None,
    target: Any = None,
    *,
    truth: Sequence[Any] | None = None,
    benchmark: str | PairFunction | None = None,
    dim: int | None = None,
    solver: AnySolver | None = None,
    solvers: Mapping[str, AnySolver] | None = None,
    by: str | None = None,
    between: Sequence[Any] | None = None,
    weights: str | Sequence[Any] | None = None,
    device: str = "auto",
    progress: bool | None = None,
    **spec: Any,
) -> Study:
    """Measure how each solver's error falls with the sample size, as the service would.

    The problem is two samples as in `fit`, perhaps with a `truth` of two tables: test points and
    their true images. Or it is a `benchmark` in `dim` dimensions: a name, or a function from
    (n, dim, rng) to points and their images. The `solver`, or each of several `solvers`, is a
    function from (source, target, seed) to a map, an estimator's name, or a dict of settings. The
    other keywords are the table options of `fit`, and a spec's fields, such as `sample_sizes`.
    """
    check_problem(benchmark, dim, source, target, truth, by, between, weights)
    if callable(solver) and solvers is None:
        solvers = {getattr(solver, "__name__", "yours"): solver}
        solver = None
    spec |= solver_fields(solver, solvers, FUNCTION)
    functions = {name: each for name, each in (solvers or {}).items() if callable(each)}
    if benchmark is None:
        options = Options(**pop_table_options(spec))
        x, y, columns = read_samples(source, target, by, between, weights, options)
        paired = None if truth is None else read_truth(truth, columns, x.dim, options)
        setting = _on_tables(x, y, columns, paired, spec)
    else:
        setting = _on_benchmark(benchmark, 2 if dim is None else dim, spec)
    with Jobs(len(setting.plans), device, progress) as jobs:
        found = _carry_out(setting, functions, jobs)
    for name, error in found.failures.items():
        warnings.warn(f"Runs of {name!r} failed. {error}", FailedRunWarning, stacklevel=2)
    return found


def _on_tables(
    x: Measure, y: Measure, columns: list[str] | None, truth: Paired | None, fields: dict[str, Any]
) -> Setting:
    problem = Datasets(source="", target="", truth=Truth(points="", mapped="") if truth else None)
    n, m = (len(rows) - count_copies(rows.points) for rows in (x, y))
    spec = _checked(problem, fields).for_rows(n, m)
    return Setting(spec, spec.plans(Limits(), x.dim), Tables(spec, x, y, columns, truth).draw)


def _on_benchmark(benchmark: str | PairFunction, dim: int, fields: dict[str, Any]) -> Setting:
    problem = {"benchmark": FUNCTION if callable(benchmark) else benchmark, "dim": dim}
    spec = _checked(problem, fields)
    plans = spec.plans(Limits(), dim)
    if callable(benchmark):
        pair = as_pair(benchmark, getattr(benchmark, "__name__", FUNCTION), dim)
    else:
        pair = load_pair(benchmark, dim, Settings().benchmark_dir)
    return Setting(spec, plans, lambda plan, _: draw_from_pair(plan, pair))


def _checked(problem: Any, fields: dict[str, Any]) -> Spec:
    spec = Spec.of_call(plain(problem), **{"kind": "estimation", **plain(fields)})
    if spec.kind != "estimation":
        raise InvalidInput("A study with no service is of the kind 'estimation'.")
    check_names(spec, installed(), exempt=FUNCTION)
    return spec


def _carry_out(setting: Setting, functions: Mapping[str, SolverFunction], jobs: Jobs) -> Study:
    """A failure loses only its own run. It is raised if that leaves nothing to report."""
    spec, records, reference = setting.spec, [], None
    failures: dict[str, SemidualError] = {}
    for plan in setting.plans:
        name = spec.name_of(plan.solver)
        job = jobs.start("The reference" if plan.reference else f"{name}, N = {plan.n:,}")
        draw = setting.draw(plan, reference)
        try:
            outcome = run(spec, plan, draw, job, functions.get(name))
        except SemidualError as error:
            if plan.reference:
                raise
            failures.setdefault(name, error)
            records.append(Record(plan, "failed", str(error)))
            continue
        records.append(Record(plan, "succeeded", measurements=outcome.measurements))
        if plan.reference and outcome.fit:
            reference = outcome.fit.map
    if not any(record.measurements for record in records):
        raise next(iter(failures.values()))
    return Study(Results(spec, records, reference.info if reference else None), failures)
