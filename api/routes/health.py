"""For supervisors and monitors."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from semidual.api.service import Serviced
from semidual.core.store import workers

router = APIRouter(tags=["Health"])


class Readiness(BaseModel):
    status: str = "ok"
    broker: bool
    workers: int
    devices: list[str]


@router.get("/livez")
async def live() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def ready(service: Serviced) -> Readiness:
    """Ready once the database answers. Without a broker or workers, submissions only wait."""
    with service.database.read() as session:
        devices = workers.devices(session)
    return Readiness(broker=service.dispatcher.broker_is_up, workers=len(devices), devices=devices)


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)
