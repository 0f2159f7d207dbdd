"""The pairs whose optimal map is known."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import BaseModel

from semidual.api import turns
from semidual.api.pages import Page
from semidual.api.service import Serviced
from semidual.core.errors import InvalidInput, NotFound
from semidual.core.limits import Limits
from semidual.core.spec.plugins import PAIRS, on_offer
from semidual.core.spec.problems import MIX3TO10_DIMS
from semidual.core.store import workers
from semidual.core.studies.benchmarks import load_pair
from semidual.core.tables import json

router = APIRouter(tags=["Benchmarks"])

BYTES_PER_CELL = 256  # Three arrays, and what drawing them takes.


class Description(BaseModel):
    name: str
    description: str
    dims: tuple[int, ...] | None = None


class Sample(BaseModel):
    source: list[list[float]]
    target: list[list[float]]
    mapped: list[list[float]]


BUILT_IN = [
    Description(name="clusters", description="A Gaussian, torn into five clusters."),
    Description(name="gaussian", description="Two correlated Gaussians, whose map is linear."),
    Description(
        name="mix3to10",
        description="Korotin et al.'s published pairs. Their weights are downloaded once.",
        dims=MIX3TO10_DIMS,
    ),
]


@router.get("/benchmarks")
def list_benchmarks(service: Serviced) -> Page[Description]:
    """The built-in pairs, and then the plug-ins. Null `dims` means any dimension."""
    with service.database.read() as session:
        offers = on_offer(PAIRS, workers.plugins(session))
    items = BUILT_IN + [
        Description(name=offer.name, description=f"A plug-in of {offer.package} {offer.version}.")
        for offer in offers
        if offer.package
    ]
    return Page(items=items, total=len(items))


@router.get("/benchmarks/{name}/sample", response_model=Sample)
async def sample_benchmark(
    service: Serviced,
    known: Annotated[Page[Description], Depends(list_benchmarks)],
    name: Annotated[str, Path(examples=["clusters"])],
    dim: Annotated[int, Query(ge=1)] = 2,
    n: Annotated[int, Query(ge=1)] = 1000,
    seed: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """`source`, an independent `target`, and `mapped`, the true image of `source`."""
    benchmark = next((b for b in known.items if b.name == name), None)
    if benchmark is None:
        raise NotFound(f"There is no such benchmark. Pick from {[b.name for b in known.items]}.")
    if benchmark.dims and dim not in benchmark.dims:
        raise InvalidInput(f"For {name}, dim must be one of {benchmark.dims}.")
    service.settings.check("max_dim", dim, "The dimension, dim")

    def sample(limits: Limits) -> Response:
        limits.check("max_decompressed_bytes", BYTES_PER_CELL * n * dim, "Bytes for n × dim")
        pair = load_pair(benchmark.name, dim, service.settings.benchmark_dir)
        rng = np.random.default_rng(seed)
        source, mapped = pair.coupled(n, rng)
        arrays = {"source": source, "target": pair.target(n, rng), "mapped": mapped}
        return turns.respond(json.write(arrays), "application/json")

    return await turns.run(service, sample)
