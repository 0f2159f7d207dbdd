"""`semidual fit`, which leads from two files to a map or a study."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from semidual.cli import display
from semidual.cli.following import follow
from semidual.cli.options import (
    AsJson,
    Cofactor,
    Columns,
    CostOption,
    DropBadRows,
    File,
    Header,
    Matrix,
    Scale,
    Sheet,
    Url,
    Wait,
    table_options,
)
from semidual.core.choices import Preset
from semidual.core.errors import InvalidInput
from semidual.library.client import Client
from semidual.library.connection import Json
from semidual.library.inputs import two_samples
from semidual.library.keywords import solver_fields


def fit(
    source: File,
    target: Annotated[Path | None, Argument(exists=True, dir_okay=False)] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Take both samples from one table by this.")
    ] = None,
    between: Annotated[
        tuple[str, str] | None,
        Option(metavar="SOURCE TARGET", help="The two values of --by that pick the rows."),
    ] = None,
    matrix: Matrix = None,
    columns: Columns = None,
    header: Header = None,
    sheet: Sheet = None,
    drop_bad_rows: DropBadRows = False,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="The rows' weights, in either table or both.")
    ] = None,
    cost: CostOption = "euclidean",
    transform: Scale = "none",
    cofactor: Cofactor = 5,
    keep_shares: Annotated[
        bool, Option("--keep-shares", help="Keep rows in their populations, whose shares differ.")
    ] = False,
    preset: Preset = "default",
    seed: int = 0,
    rate: Annotated[
        bool, Option("--rate", help="Also estimate how the error falls with N.")
    ] = False,
    truth: Annotated[
        tuple[Path, Path] | None,
        Option(
            metavar="POINTS MAPPED",
            exists=True,
            dir_okay=False,
            help="Study the true error, on tables paired row by row.",
        ),
    ] = None,
    solver: Annotated[
        list[str] | None,
        Option(help="Study this estimator, or NAME=JSON with a solver's settings. Repeat it."),
    ] = None,
    size: Annotated[list[int] | None, Option(help="Study this sample size. Repeat it.")] = None,
    seeds: Annotated[int | None, Option(help="Repetitions of each size. Default: 3.")] = None,
    name: str | None = None,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Learn the map from one table onto another, or between two parts of one.

    With --rate, --truth, --solver or --size, study how the error falls with the sample size.
    """
    settings = _solvers(solver, preset) if solver else {"solver": {"preset": preset}}
    client, options = Client(url), table_options(columns, header, sheet, drop_bad_rows, matrix)
    problem = client.upload_samples(
        source,
        target,
        weights,
        truth=truth,
        by=by,
        between=between,
        on_upload=display.dataset,
        **options,
    )
    names = [value or path.name for path, value in two_samples(source, target, by, between)]
    spec = {
        "kind": "estimation" if rate or truth or solver or size else "fit",
        "name": name or " → ".join(names)[:200],
        "problem": problem,
        "cost": cost,
        "transform": transform,
        "cofactor": cofactor,
        "keep_shares": keep_shares,
        "seed": seed,
        "seeds": seeds,
        "sample_sizes": size or None,
    }
    follow(client, client.submit(spec | settings), wait, as_json)


def _solvers(entries: list[str], preset: Preset) -> Json:
    if preset != "default":
        raise InvalidInput('Give each --solver its own preset, as NAME=\'{"preset": "accurate"}\'.')
    solvers = {}
    for name, has_settings, settings in (entry.partition("=") for entry in entries):
        if name in solvers:
            raise InvalidInput(f"--solver {name} is given twice.")
        try:
            solvers[name] = json.loads(settings) if has_settings else name
        except ValueError as error:
            raise InvalidInput(f"--solver {name}: its settings are not JSON: {error}.") from error
    return solver_fields(None, solvers)
