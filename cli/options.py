"""The options that several commands share."""

import csv
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from semidual.core.choices import Cost, Transform
from semidual.library.inputs import TableOptions

Url = Annotated[str | None, Option(help="The service. Default: SEMIDUAL_URL, or port 8000 here.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Wait = Annotated[bool, Option(help="Follow the job. The exit status is 0 only if it succeeds.")]
File = Annotated[Path, Argument(exists=True, dir_okay=False)]
Output = Annotated[Path | None, Option("--output", "-o", dir_okay=False)]
Columns = Annotated[str | None, Option(help="The features, separated by commas.")]
Header = Annotated[bool | None, Option(help="Whether the first row has names.")]
Sheet = Annotated[str | None, Option(help="Which sheet of a workbook.")]
DropBadRows = Annotated[bool, Option("--drop-bad-rows", help="Skip rows with an unreadable cell.")]
Matrix = Annotated[
    str | None, Option(help="What to move in an h5ad file: X, a layer or an obsm key.")
]
CostOption = Annotated[Cost, Option(help="standardized: distance in pooled deviations.")]
Scale = Annotated[
    Literal[Transform, "auto"],
    Option(help="The scale on which the map works. auto picks it from the data."),
]
Cofactor = Annotated[float, Option(help="The transform asinh is of x / cofactor.")]


def table_options(
    columns: str | None, header: bool | None, sheet: str | None, drop: bool, matrix: str | None
) -> TableOptions:
    return {
        "columns": next(csv.reader([columns])) if columns else None,
        "header": header,
        "sheet": sheet,
        "drop_bad_rows": drop,
        "matrix": matrix,
    }
