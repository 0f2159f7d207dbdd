"""Submitting experiments, following them, and stopping them."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Response
from fastapi.sse import EventSourceResponse

from semidual.api.pages import Page
from semidual.api.service import Limit, Offset, Serviced
from semidual.core.spec.experiment import Spec
from semidual.core.store import experiments, summaries
from semidual.core.store.models import ACTIVE
from semidual.core.store.summaries import Summary

router = APIRouter(tags=["Experiments"])

_CLUSTERS = {"benchmark": "clusters", "dim": 2}
EXAMPLES: dict[str, Any] = {
    "A rate": {"value": {"problem": _CLUSTERS, "sample_sizes": [100, 300, 1000], "seeds": 2}},
    "One map": {"value": {"kind": "fit", "problem": _CLUSTERS}},
    "Network widths": {
        "value": {"kind": "approximation", "problem": _CLUSTERS, "map_widths": [8], "seeds": 1}
    },
}


@router.post("/experiments", status_code=202)
def submit_experiment(
    service: Serviced,
    response: Response,
    spec: Annotated[Spec, Body(openapi_examples=EXAMPLES)],
    idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
) -> Summary:
    """Queue an experiment.

    To fit your own data, give `problem` a `source` and a `target` id. To correct batches, give it
    a list of ids as `batches`, and a `reference` if you have one.
    """
    id_ = experiments.submit(service.database, spec, service.settings, idempotency_key or None)
    service.dispatcher.notify()
    response.headers["Location"] = f"/experiments/{id_}"
    return get_experiment(service, id_)


@router.get("/experiments")
def list_experiments(service: Serviced, limit: Limit = 50, offset: Offset = 0) -> Page[Summary]:
    """Newest first."""
    with service.database.read() as session:
        items, total = summaries.page(session, limit, offset)
    return Page(items=items, total=total)


@router.get("/experiments/{id}")
def get_experiment(service: Serviced, id: str) -> Summary:
    with service.database.read() as session:
        return summaries.summarise(session, [experiments.get(session, id)])[0]


@router.get("/experiments/{id}/events", response_class=EventSourceResponse)
async def follow_experiment(
    service: Serviced, id: str, summary: Annotated[Summary, Depends(get_experiment)]
) -> AsyncIterator[Summary]:
    """The experiment whenever it changes, as server-sent events, until it ends."""
    yield summary
    if summary.status not in ACTIVE:
        return
    async with aclosing(service.watch.follow(id)) as states:
        async for latest in states:
            if latest != summary:
                yield (summary := latest)
            if summary.status not in ACTIVE:
                return


@router.post("/experiments/{id}/cancel")
def cancel_experiment(service: Serviced, id: str) -> Summary:
    """Stop what is queued or running. Finished runs keep their results."""
    with service.database.write() as session:
        experiments.cancel(session, id)
    return get_experiment(service, id)


@router.post("/experiments/{id}/retry", status_code=202)
def retry_experiment(service: Serviced, id: str) -> Summary:
    """Queue again the runs that failed or were cancelled."""
    with service.database.write() as session:
        experiments.retry(session, id, service.settings)
    service.dispatcher.notify()
    return get_experiment(service, id)


@router.delete("/experiments/{id}", status_code=204)
def delete_experiment(service: Serviced, id: str) -> None:
    """With its runs and maps, also while they are running."""
    with service.database.write() as session:
        experiments.delete(session, id)
    service.database.tidy()
