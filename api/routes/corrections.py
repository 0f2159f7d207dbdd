"""Correcting one table that holds several batches."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from semidual.api import uploads
from semidual.api.routes import answers
from semidual.api.routes.results import Corrected, get_correction
from semidual.api.service import Serviced
from semidual.api.uploads import TABLE_BODY, TableOptions, Upload
from semidual.core.errors import Conflict, InvalidInput
from semidual.core.store.models import ACTIVE
from semidual.core.tables.features import align, listed
from semidual.core.tables.groups import groups

router = APIRouter(tags=["Maps"])


@router.post("/corrections/{id}/transport", openapi_extra=TABLE_BODY, response_class=Response)
async def transport_batches(
    request: Request,
    service: Serviced,
    id: str,
    options: TableOptions,
    by: Annotated[str, Query(description="The column that names each row's batch.")],
    accept: answers.Accept = "",
) -> Response:
    """Move each row with the map of its batch in a correction. The reference's rows stay.

    `id` is the correction's experiment. The answer is like that of a map's transport. The rows of a
    batch that has no map get NaN, so that they cannot pass for corrected, and `X-Batches-Failed`
    names such batches.
    """

    def transport(upload: Upload) -> Response:
        table, format_ = upload.table, answers.negotiate(accept, upload)
        report = get_correction(service, id)
        map_ids, batches = _map_ids(report), groups(table, by)
        if unknown := [name for name in batches if name[:200] not in map_ids]:
            raise InvalidInput(
                f"Column {by[:50]!r} has {listed(unknown)}, but this correction's batches are "
                f"{listed(list(map_ids))}. Choose another column, or remove those rows."
            )
        first = service.maps.get(next(filter(None, map_ids.values())))
        features, dim = first.select(table, options), first.info.dim
        positions = table.positions_of(features.kept)
        moved, failed, far, far_columns = features.points.copy(), [], 0, dict[str, None]()
        for name, members in batches.items():
            rows = np.flatnonzero(np.isin(positions, members))
            if name[:200] == report.reference.name or not len(rows):
                continue
            if not (map_id := map_ids[name[:200]]):
                moved[rows] = np.nan
                failed.append(name)
                continue
            map_ = service.maps.get(map_id)
            cells = np.ix_(rows, align(map_.info.columns, first.info.columns, (dim, dim)))
            count, columns = map_.outside(moved[cells])
            far, far_columns = far + count, far_columns | dict.fromkeys(columns)
            moved[cells] = map_.move(moved[cells])
        response = answers.moved_table(table, features, moved, format_, (far, list(far_columns)))
        response.headers["X-Batches-Failed"] = answers.listed(failed)
        return response

    return await uploads.handle(request, service, options, transport)


def _map_ids(report: Corrected) -> dict[str, str | None]:
    """By each batch's name. The reference has none, and nor has a batch that failed."""
    if any(batch.status in ACTIVE for batch in report.batches):
        raise Conflict("This correction is still running. Send the table when it has ended.")
    map_ids = {batch.name or batch.dataset: batch.map_id for batch in report.batches}
    if not any(map_ids.values()):
        raise Conflict("No batch of this correction has a map. Retry it, or start another.")
    map_ids[report.reference.name or report.reference.dataset] = None
    if len(map_ids) <= len(report.batches):
        raise Conflict("Two of the batches have the same name. Send each to its own map instead.")
    return map_ids
