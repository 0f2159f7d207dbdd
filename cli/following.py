"""Follows an experiment to its end, and shows what came of it."""

from collections.abc import Callable

from semidual.cli import display
from semidual.core.errors import SemidualError
from semidual.library.client import Client
from semidual.library.connection import Json

SHOWN: dict[str, Callable[[Json], None]] = {
    "map": display.map_,
    "rate": display.rate,
    "comparison": display.comparison,
    "approximation": display.grid,
    "correction": display.correction,
}


def follow(client: Client, experiment: Json, wait: bool, as_json: bool) -> None:
    id_ = experiment["id"]
    if not wait:
        return display.show(experiment, as_json, lambda _: display.say(id_))
    display.say(
        f"Experiment {id_}. Ctrl-C stops watching it, and `semidual cancel` stops it.", display.err
    )
    experiment = display.progress(client.watch(id_))
    results = _results(client, experiment)
    display.show(experiment | results, as_json, lambda _: _show(results))
    if experiment["status"] != "succeeded":
        raise SemidualError(experiment["failure"] or "The experiment was cancelled.")
    return None


def _results(client: Client, experiment: Json) -> Json:
    """Among several batches or solvers, the others count, whichever have failed."""
    id_, kind = experiment["id"], experiment["kind"]
    if kind == "correction":
        return {"correction": client.correction(id_)}
    if experiment["spec"].get("solvers"):
        return {"rate": client.rate(id_), "comparison": client.comparison(id_)}
    if experiment["status"] != "succeeded":
        return {}
    if kind == "fit":
        return {"map": client.map(experiment["map_id"])}
    if kind == "estimation":
        return {"rate": client.rate(id_)}
    return {"approximation": client.approximation(id_)}


def _show(results: Json) -> None:
    for key, result in results.items():
        SHOWN[key](result)
