"""The commands that talk to a running service."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from semidual.cli import display
from semidual.core.choices import Cost, Direction, Preset, Transform
from semidual.core.errors import InvalidInput, SemidualError
from semidual.library.client import Client, Json, TableOptions

app = typer.Typer()

Url = Annotated[str | None, Option(help="The service. Default: SEMIDUAL_URL, or port 8000 here.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Wait = Annotated[bool, Option(help="Follow the job. The exit status is 0 only if it succeeds.")]
File = Annotated[Path, Argument(exists=True, dir_okay=False)]
Output = Annotated[Path | None, Option("--output", "-o", dir_okay=False)]
Columns = Annotated[str | None, Option(help="The features, separated by commas.")]
Header = Annotated[bool | None, Option(help="Whether the first row has names.")]
Sheet = Annotated[str | None, Option(help="Which sheet of a workbook.")]
DropBadRows = Annotated[bool, Option("--drop-bad-rows", help="Skip rows with an unreadable cell.")]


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
    target: File,
    columns: Columns = None,
    header: Header = None,
    sheet: Sheet = None,
    drop_bad_rows: DropBadRows = False,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="The rows' weights, in either table or both.")
    ] = None,
    cost: Annotated[
        Cost, Option(help="standardized: distance in pooled deviations.")
    ] = "euclidean",
    transform: Annotated[Transform, Option(help="The scale on which the map works.")] = "none",
    cofactor: Annotated[float, Option(help="The transform asinh is of x / cofactor.")] = 5,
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
    """Learn the map from one table onto another."""
    client, problem = Client(url), {}
    options = _table_options(columns, header, sheet, drop_bad_rows)
    of_source, of_target = client.side_weights(source, target, weights, **options)
    for side, path, column in [("source", source, of_source), ("target", target, of_target)]:
        try:
            dataset = client.upload(path, column, **options)
        except SemidualError as error:
            raise InvalidInput(f"{path}: {error}") from error
        display.dataset(dataset)
        problem[side] = dataset["id"]
    spec = {
        "kind": "estimation" if rate else "fit",
        "name": name or f"{source.name} → {target.name}"[:200],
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
    map_id: Annotated[str, Argument(metavar="MAP", help="A map's id, or 'latest'.")],
    file: File,
    output: Output = None,
    direction: Direction = "forward",
    t: Annotated[float, Option("--t", "-t", min=0, max=1, help="Gives (1 - t)x + tT(x).")] = 1,
    columns: Columns = None,
    header: Header = None,
    sheet: Sheet = None,
    drop_bad_rows: DropBadRows = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Move a table's rows. The result goes beside it, as NAME.moved.EXT, unless -o is given."""
    client, options = Client(url), _table_options(columns, header, sheet, drop_bad_rows)
    plain = file.with_suffix("") if file.suffix.lower() == ".gz" else file
    output = output or plain.with_suffix(f".moved{plain.suffix}")
    if output.exists() and output.samefile(file):
        raise InvalidInput("The output would overwrite the input. Give it another name.")
    result = client.transport_file(_map_id(client, map_id), file, output, direction, t, **options)
    _show(result, as_json, display.transported)


@app.command()
def rate(
    experiment_id: str,
    target_error: Annotated[float | None, Option(help="Ask how many samples reach it.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show how a study's error falls with the sample size."""
    _show(Client(url).rate(experiment_id, target_error), as_json, display.rate)


@app.command("list")
def list_(limit: int = 20, as_json: AsJson = False, url: Url = None) -> None:
    """List the newest experiments."""
    _show(Client(url).experiments(limit), as_json, display.experiments)


@app.command()
def watch(experiment_id: str, as_json: AsJson = False, url: Url = None) -> None:
    """Follow an experiment to its end, and show its result."""
    client = Client(url)
    _follow(client, client.experiment(experiment_id), True, as_json)


@app.command()
def cancel(experiment_id: str, as_json: AsJson = False, url: Url = None) -> None:
    """Stop an experiment. Finished runs keep their results."""
    _show(Client(url).cancel(experiment_id), as_json, lambda e: display.experiments([e]))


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
    _show({"output": str(output)}, as_json, lambda _: display.say(f"Wrote {output}."))


def _follow(client: Client, experiment: Json, wait: bool, as_json: bool) -> None:
    id_ = experiment["id"]
    if not wait:
        return _show(experiment, as_json, lambda _: display.say(id_))
    display.say(
        f"Experiment {id_}. Ctrl-C stops watching it, and `semidual cancel` stops it.", display.err
    )
    experiment = display.progress(client.watch(id_))
    if experiment["status"] != "succeeded":
        _show(experiment, as_json, lambda _: None)
        raise SemidualError(experiment["failure"] or "The experiment was cancelled.")
    show: Callable[[Json], None]
    if experiment["kind"] == "fit":
        key, result, show = "map", client.map(experiment["map_id"]), display.map_
    elif experiment["kind"] == "estimation":
        key, result, show = "rate", client.rate(id_), display.rate
    else:
        key, result, show = "approximation", client.approximation(id_), display.grid
    return _show(experiment | {key: result}, as_json, lambda _: show(result))


def _map_id(client: Client, name: str) -> str:
    """'latest' is the newest experiment's map, and never an older one's in its place."""
    if name != "latest":
        return name
    newest = client.experiments(limit=1)
    if not newest or newest[0]["status"] != "succeeded":
        raise InvalidInput("The newest experiment has not succeeded. Give a map's id instead.")
    display.say(f"Using map {newest[0]['map_id']} ({newest[0]['name'] or 'unnamed'}).", display.err)
    return str(newest[0]["map_id"])


def _table_options(
    columns: str | None, header: bool | None, sheet: str | None, drop: bool
) -> TableOptions:
    names = next(csv.reader([columns])) if columns else None
    return {"columns": names, "header": header, "sheet": sheet, "drop_bad_rows": drop}


def _show(result: Any, as_json: bool, show: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        show(result)
