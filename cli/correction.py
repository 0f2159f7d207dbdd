"""`semidual correct`, which works from files to files and needs no service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from semidual.cli import display
from semidual.cli.options import (
    AsJson,
    Cofactor,
    Columns,
    CostOption,
    DropBadRows,
    Header,
    Matrix,
    Scale,
    Sheet,
    table_options,
)
from semidual.core.errors import InvalidInput, SemidualError, describe_left_out

if TYPE_CHECKING:
    from semidual.library.correction import Corrected


def correct(
    files: Annotated[list[Path], Argument(exists=True, dir_okay=False)],
    output: Annotated[
        Path, Option("--output", "-o", help="A folder, or a file if one table is moved.")
    ],
    batch: Annotated[
        str | None, Option(metavar="COLUMN", help="Names each row's batch, in one table.")
    ] = None,
    reference: Annotated[
        str | None, Option(help="A file, or a value of --batch. Default: the most central batch.")
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="COLUMN", help="Such as cell types. It serves only to score.")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="The rows' weights.")] = None,
    matrix: Matrix = None,
    columns: Columns = None,
    header: Header = None,
    sheet: Sheet = None,
    drop_bad_rows: DropBadRows = False,
    cost: CostOption = "euclidean",
    transform: Scale = "auto",
    cofactor: Cofactor = 5,
    seed: int = 0,
    workers: Annotated[
        int | None, Option(min=1, help="Batches at a time. Default: by the cores and their size.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Move batches onto a reference, with no service. Each batch's map is saved too."""
    if batch is not None and len(files) > 1:
        raise InvalidInput("With --batch, give one table. Without it, each file is a batch.")
    from semidual.library import correction

    result = correction.correct(
        files if batch is None else files[0],
        batch=batch,
        reference=reference,
        labels=labels,
        weights=weights,
        cost=cost,
        transform=transform,
        cofactor=cofactor,
        seed=seed,
        output=output,
        workers=workers,
        progress=lambda done, total: display.say(f"{done} of {total} batches done", display.err),
        **table_options(columns, header, sheet, drop_bad_rows, matrix),
    )
    if result.left_out and not columns:
        display.say(f"Not moved: {describe_left_out(result.left_out)}", display.err)
    for name, count in result.dropped_rows.items():
        display.say(f"{name}: {count:,} rows were dropped for an unreadable cell.", display.err)
    written = output if batch is None else result.data
    display.show(_report(result) | {"output": str(written)}, as_json, display.correction)
    display.say(f"Wrote {written}.", display.err)
    if failed := len(result.failures):
        fate = "No file was written for them." if batch is None else "Their rows hold NaN."
        raise SemidualError(f"{failed} of {failed + len(result.maps)} batches failed. {fate}")


def _report(result: Corrected) -> dict[str, Any]:
    """In the shape of the service's, with files in place of ids."""
    batches = []
    for name in [*result.maps, *result.failures]:
        report, scores = result.reports.get(name), result.scores.get(name)
        batches.append(
            {
                "name": name,
                "status": "failed" if name in result.failures else "succeeded",
                "error": result.failures.get(name),
                "map_file": str(result.map_files[name]) if report else None,
                "correction": report.model_dump(mode="json") if report else None,
                "labels": scores.model_dump() if scores else None,
            }
        )
    return {
        "complete": not result.failures,
        "reference": {"name": result.reference},
        "batches": batches,
    }
