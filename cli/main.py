"""The `semidual` command. What is slow to import is imported by the command that needs it."""

import io
import sys
import threading
import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from semidual.cli import commands, correction
from semidual.core import logs
from semidual.core.errors import FailedBatchWarning, InvalidInput, LeftOutWarning, SemidualError

if TYPE_CHECKING:
    from semidual.core.settings import Settings

app = typer.Typer(
    help="Learns optimal transport maps, and tells you how good they are.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
DataDir = Annotated[
    Path | None, typer.Option(help="Where SQLite and the embedded broker keep their files.")
]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs SEMIDUAL_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int | None, typer.Option(min=0, help="Default: one for each GPU or core.")
    ] = None,
    device: Device = "auto",
    data_dir: DataDir = None,
) -> None:
    """Migrate the database, then run the API and its workers."""
    from semidual.cli import launcher

    launcher.serve(_start_up(data_dir), host, port, workers, device)


@app.command()
def worker(
    device: Device = "auto",
    data_dir: DataDir = None,
    pulse: Annotated[
        Path | None, typer.Option(help="A file to touch every second, for a health check.")
    ] = None,
    supervised: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run one more worker."""
    if pulse:
        threading.Thread(target=_beat, args=[pulse], daemon=True).start()
    from semidual.worker.app import Worker

    Worker(_start_up(data_dir), device).run(supervised)


app.command()(correction.correct)
app.add_typer(commands.app)


def _beat(pulse: Path) -> None:
    while True:
        pulse.touch()
        time.sleep(1)


def _start_up(data_dir: Path | None) -> Settings:
    from pydantic import ValidationError

    from semidual.core.settings import Settings

    logs.configure()
    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"SEMIDUAL_{str(first['loc'][0]).upper()}: {first['msg']}.") from error


def main() -> None:
    for kind in (LeftOutWarning, FailedBatchWarning):  # The commands say it in their own words.
        warnings.simplefilter("ignore", kind)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A redirected stream may lack a name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="semidual")
    except (SemidualError, OSError) as error:
        from semidual.cli import display

        display.say(f"Error: {error}", display.err)
        sys.exit(1)


if __name__ == "__main__":
    main()
