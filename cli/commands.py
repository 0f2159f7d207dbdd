"""The commands that talk to a running service."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from semidual.cli import display, fitting
from semidual.cli.following import follow
from semidual.cli.options import (
    AsJson,
    Columns,
    DropBadRows,
    File,
    Header,
    Matrix,
    Output,
    Sheet,
    Url,
    Wait,
    table_options,
)
from semidual.core.choices import Direction
from semidual.core.errors import InvalidInput
from semidual.library import outputs
from semidual.library.client import Client

app = typer.Typer()

MapName = Annotated[str, Argument(metavar="MAP", help="A map's id or file, or 'latest'.")]
SolverName = Annotated[str | None, Option(help="One of the study's solvers. Default: the first.")]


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
    follow(client, client.submit(document), wait, as_json)


app.command()(fitting.fit)


@app.command()
def transport(
    map_id: MapName,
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
    outputs.check_apart([output], [file, map_id])
    if _is_map_file(map_id):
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
    solver: SolverName = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show how a study's error falls with the sample size."""
    display.show(Client(url).rate(experiment_id, target_error, solver), as_json, display.rate)


@app.command()
def compare(
    experiment_id: str, against: SolverName = None, as_json: AsJson = False, url: Url = None
) -> None:
    """Show each solver's error and seconds, and its paired error ratio to one of them."""
    display.show(Client(url).comparison(experiment_id, against), as_json, display.comparison)


@app.command()
def plugins(as_json: AsJson = False, url: Url = None) -> None:
    """List the solvers and pairs that a study may name."""
    display.show(Client(url).plugins(), as_json, display.plugins)


@app.command("list")
def list_(limit: int = 20, as_json: AsJson = False, url: Url = None) -> None:
    """List the newest experiments."""
    display.show(Client(url).experiments(limit), as_json, display.experiments)


@app.command()
def watch(experiment_id: str, as_json: AsJson = False, url: Url = None) -> None:
    """Follow an experiment to its end, and show its result."""
    client = Client(url)
    follow(client, client.experiment(experiment_id), True, as_json)


@app.command()
def cancel(experiment_id: str, as_json: AsJson = False, url: Url = None) -> None:
    """Stop an experiment. Finished runs keep their results."""
    display.show(Client(url).cancel(experiment_id), as_json, lambda e: display.experiments([e]))


@app.command()
def export(
    map_id: MapName,
    output: Output = None,
    format: Annotated[
        outputs.ExportFormat | None,
        Option(help="Default: onnx if the output ends so, or safetensors."),
    ] = None,
    direction: Annotated[Direction, Option(help="Which way an ONNX file moves.")] = "forward",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save a map's file, which semidual.load opens with no service, or an ONNX file.

    A map's file becomes ONNX with no service.
    """
    format = outputs.export_format(output or "", format)
    ending = f"-{direction}.onnx" if format == "onnx" else ".safetensors"
    if _is_map_file(map_id):
        if format != "onnx":
            raise InvalidInput(f"{map_id} is a map's file already. For ONNX, add --format onnx.")
        from semidual.library import local

        output = output or Path(map_id.removesuffix(".safetensors") + ending)
        outputs.check_apart([output], [map_id])
        outputs.write(output, [local.load(map_id).to_onnx(direction)])
    else:
        client = Client(url)
        map_id = _map_id(client, map_id)
        output = output or Path(map_id + ending)
        client.export(map_id, output, format, direction)
    display.show({"output": str(output)}, as_json, lambda _: display.say(f"Wrote {output}."))


def _is_map_file(name: str) -> bool:
    return name.endswith(".safetensors") or (name != "latest" and Path(name).is_file())


def _map_id(client: Client, name: str) -> str:
    """'latest' is the newest experiment's map, and never an older one's in its place."""
    if name != "latest":
        return name
    newest = client.experiments(limit=1)
    if not newest or newest[0]["status"] != "succeeded":
        raise InvalidInput("The newest experiment has not succeeded. Give a map's id instead.")
    if newest[0]["map_id"] is None and newest[0]["kind"] == "estimation":
        raise InvalidInput("The newest experiment only scored its solvers, and left no map.")
    if newest[0]["map_id"] is None:
        raise InvalidInput(
            "The newest experiment has a map for each batch. Give the id of one, which "
            f"`semidual watch {newest[0]['id']}` lists."
        )
    display.say(f"Using map {newest[0]['map_id']} ({newest[0]['name'] or 'unnamed'}).", display.err)
    return str(newest[0]["map_id"])
