"""The commands that talk to a running service."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from semidual.cli import display
from semidual.cli.options import (
    AsJson,
    Cofactor,
    Columns,
    CostOption,
    DropBadRows,
    File,
    Header,
    Matrix,
    Output,
    Scale,
    Sheet,
    Url,
    Wait,
    table_options,
)
from semidual.core.choices import Direction, Preset
from semidual.core.errors import InvalidInput, SemidualError
from semidual.library.client import Client, Json
from semidual.library.inputs import two_samples
from semidual.library.outputs import check_apart

app = typer.Typer()


@app.command()
def submit(
    spec: Annotated[typer.FileBinaryRead, Argument(help="A JSON file, or - for standard input.")],
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run an experiment from its spec."""
    try:
        document = json.load(spec)
    except ValueError as error:
        raise InvalidInput(f"The spec is not valid JSON: {error}.") from error
    client = Client(url)
    _follow(client, client.submit(document), wait, as_json)


@app.command()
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
    name: str | None = None,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Learn the map from one table onto another, or between two parts of one."""
    client, problem, names = Client(url), {}, []
    options = table_options(columns, header, sheet, drop_bad_rows, matrix)
    samples = two_samples(source, target, by, between)
    each = client.side_weights(source, target or source, weights, **options)
    for side, (path, value), column in zip(("source", "target"), samples, each, strict=True):
        try:
            dataset = client.upload(path, column, by=by, value=value, **options)
        except SemidualError as error:
            raise InvalidInput(f"{path}: {error}") from error
        display.dataset(dataset)
        problem[side] = dataset["id"]
        names.append(value or path.name)
    spec = {
        "kind": "estimation" if rate else "fit",
        "name": name or " → ".join(names)[:200],
        "problem": problem,
        "cost": cost,
        "transform": transform,
        "cofactor": cofactor,
        "keep_shares": keep_shares,
        "seed": seed,
        "solver": {"preset": preset},
    }
    _follow(client, client.submit(spec), wait, as_json)


@app.command()
def transport(
    map_id: Annotated[str, Argument(metavar="MAP", help="A map's id or file, or 'latest'.")],
    file: File,
    output: Output = None,
    direction: Direction = "forward",
    t: Annotated[float, Option("--t", "-t", min=0, max=1, help="Gives (1 - t)x + tT(x).")] = 1,
    matrix: Matrix = None,
    columns: Columns = None,
    header: Header = None,
    sheet: Sheet = None,
    drop_bad_rows: DropBadRows = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Move a table's rows. The result goes beside it, as NAME.moved.EXT, unless -o is given.

    A map's file needs no service.
    """
    options = table_options(columns, header, sheet, drop_bad_rows, matrix)
    plain = file.with_suffix("") if file.suffix.lower() == ".gz" else file
    output = output or plain.with_suffix(f".moved{plain.suffix}")
    check_apart([output], [file, map_id])
    if map_id.endswith(".safetensors") or (map_id != "latest" and Path(map_id).is_file()):
        from semidual.core.tables.table import Options
        from semidual.library import local

        learned = local.load(map_id)
        result = local.transport_file(learned, file, output, direction, t, Options(**options))
    else:
        client = Client(url)
        map_id = _map_id(client, map_id)
        result = client.transport_file(map_id, file, output, direction, t, **options)
    display.show(result, as_json, display.transported)


@app.command()
def rate(
    experiment_id: str,
    target_error: Annotated[float | None, Option(help="Ask how many samples reach it.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show how a study's error falls with the sample size."""
    display.show(Client(url).rate(experiment_id, target_error), as_json, display.rate)


@app.command("list")
def list_(limit: int = 20, as_json: AsJson = False, url: Url = None) -> None:
    """List the newest experiments."""
    display.show(Client(url).experiments(limit), as_json, display.experiments)


@app.command()
def watch(experiment_id: str, as_json: AsJson = False, url: Url = None) -> None:
    """Follow an experiment to its end, and show its result."""
    client = Client(url)
    _follow(client, client.experiment(experiment_id), True, as_json)


@app.command()
def cancel(experiment_id: str, as_json: AsJson = False, url: Url = None) -> None:
    """Stop an experiment. Finished runs keep their results."""
    display.show(Client(url).cancel(experiment_id), as_json, lambda e: display.experiments([e]))


@app.command()
def export(
    map_id: Annotated[str, Argument(metavar="MAP", help="A map's id, or 'latest'.")],
    output: Output = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save a map's file, which semidual.load opens with no service."""
    client = Client(url)
    map_id = _map_id(client, map_id)
    client.export(map_id, output := output or Path(f"{map_id}.safetensors"))
    display.show({"output": str(output)}, as_json, lambda _: display.say(f"Wrote {output}."))


def _follow(client: Client, experiment: Json, wait: bool, as_json: bool) -> None:
    id_ = experiment["id"]
    if not wait:
        return display.show(experiment, as_json, lambda _: display.say(id_))
    display.say(
        f"Experiment {id_}. Ctrl-C stops watching it, and `semidual cancel` stops it.", display.err
    )
    experiment = display.progress(client.watch(id_))
    if experiment["kind"] == "correction":  # Its other batches count, whichever have failed.
        report = client.correction(id_)
        display.show(
            experiment | {"correction": report}, as_json, lambda _: display.correction(report)
        )
        if not report["complete"]:
            raise SemidualError(experiment["failure"] or "The experiment was cancelled.")
        return None
    if experiment["status"] != "succeeded":
        display.show(experiment, as_json, lambda _: None)
        raise SemidualError(experiment["failure"] or "The experiment was cancelled.")
    show: Callable[[Json], None]
    if experiment["kind"] == "fit":
        key, result, show = "map", client.map(experiment["map_id"]), display.map_
    elif experiment["kind"] == "estimation":
        key, result, show = "rate", client.rate(id_), display.rate
    else:
        key, result, show = "approximation", client.approximation(id_), display.grid
    return display.show(experiment | {key: result}, as_json, lambda _: show(result))


def _map_id(client: Client, name: str) -> str:
    """'latest' is the newest experiment's map, and never an older one's in its place."""
    if name != "latest":
        return name
    newest = client.experiments(limit=1)
    if not newest or newest[0]["status"] != "succeeded":
        raise InvalidInput("The newest experiment has not succeeded. Give a map's id instead.")
    if newest[0]["map_id"] is None:
        raise InvalidInput(
            "The newest experiment has a map for each batch. Give the id of one, which "
            f"`semidual watch {newest[0]['id']}` lists."
        )
    display.say(f"Using map {newest[0]['map_id']} ({newest[0]['name'] or 'unnamed'}).", display.err)
    return str(newest[0]["map_id"])
