"""What a spec would start, before anything is uploaded or queued."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from semidual.api.service import Serviced
from semidual.core.spec.experiment import Spec
from semidual.core.spec.problems import Benchmark, Datasets

router = APIRouter(tags=["Experiments"])

Rows = Annotated[int, Query(ge=0, lt=2**31)]


class Plan(BaseModel):
    runs: int
    spec: dict[str, Any]


@router.post("/experiments/plan")
def plan_experiment(
    service: Serviced, spec: Spec, source_rows: Rows = 10**6, target_rows: Rows = 10**6
) -> Plan:
    """The number of runs, and the spec with its defaults filled in. Nothing is stored.

    Datasets are not looked up, so their ids may be empty. The query says how many rows they have.
    """
    if isinstance(spec.problem, Datasets):
        spec = spec.for_rows(source_rows, target_rows)
    dim = spec.problem.dim if isinstance(spec.problem, Benchmark) else 1
    return Plan(runs=len(spec.plans(service.settings, dim)), spec=spec.model_dump(mode="json"))
