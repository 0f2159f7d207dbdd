"""The solvers and pairs that a study may name."""

from fastapi import APIRouter
from pydantic import BaseModel

from semidual.api.service import Serviced
from semidual.core.spec.plugins import PAIRS, SOLVERS, Offer, on_offer
from semidual.core.store import workers

router = APIRouter(tags=["Benchmarks"])


class Installed(BaseModel):
    solvers: list[Offer]
    pairs: list[Offer]


@router.get("/plugins")
def list_plugins(service: Serviced) -> Installed:
    """What a solver's `estimator` and a problem's `benchmark` may be.

    Built-in names have no `package`. The others are the plug-ins of the live workers.
    """
    with service.database.read() as session:
        plugins = workers.plugins(session)
    return Installed(solvers=on_offer(SOLVERS, plugins), pairs=on_offer(PAIRS, plugins))
