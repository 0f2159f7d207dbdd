"""How results look in a terminal. Results go to standard output, and progress to standard error."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

from semidual.core.errors import describe_left_out, describe_outside

Json = dict[str, Any]

MOST_COLUMNS = 10  # The furthest off.

out, err = (
    Console(stderr=flag, markup=False, highlight=False, emoji=False) for flag in (False, True)
)


def say(text: str, console: Console = out) -> None:
    console.print(_plain(text), soft_wrap=True)


def show(result: Any, as_json: bool, for_people: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        for_people(result)


def progress(updates: Iterable[Json]) -> Json:
    """Show an experiment's progress, and return its last state."""
    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task, shown = bar.add_task("", total=1), None
        for experiment in updates:
            state = experiment["progress"]
            line = experiment["waiting"] or f"{state['done']} of {state['total']} runs done"
            if left := state["seconds_left"]:
                line += f", about {_duration(left)} left"
            if state["compiling"]:
                line += ", compiling the solver once for this shape"
            bar.update(task, completed=state["fraction"], description=line)
            stage = (state["done"], experiment["waiting"], left is None, state["compiling"])
            if not err.is_terminal and stage != shown:
                say(line, err)
                shown = stage
    return experiment


def dataset(about: Json) -> None:
    notes = [f"{about['name']}: {about['rows']:,} rows, {about['dim']} features"]
    if about["ignored_columns"]:
        notes.append(f"not used: {describe_left_out(about['ignored_reasons'])}")
    if about["weights"]:
        notes.append(f"weighted by {about['weights']}")
    if about["copies"]:
        notes.append(f"{about['copies']:,} rows are copies, and add weight but no evidence")
    if about["dropped_rows"]:
        notes.append(f"{about['dropped_rows']:,} rows dropped")
    say("; ".join(notes), err)


def map_(about: Json) -> None:
    quality = about["quality"]
    say(f"Map {about['id']} ({about['estimator']}). {quality['verdict']}")
    rows = [
        ("before", quality["distance_before"]),
        *((name.replace("_", " "), value) for name, value in quality["baselines"].items()),
        ("this map", quality["distance_after"]),
        ("sampling noise", quality["noise"]),
    ]
    target = "reweighted target" if about["keep_shares"] else "target"
    _table(["Held-out rows", f"Distance to the {target}"], rows)
    if columns := quality["columns"]:
        worst = sorted(columns, key=lambda column: -column["distance_after"])[:MOST_COLUMNS]
        keys = ("name", "distance_before", "distance_after", "status_after")
        header = ["Column", "Off before (sd)", "Off after (sd)", "Now"]
        _table(header, [[column[key] for key in keys] for column in worst])
    if about["is_gradient"] is False:
        say("This map is a chain of steps, and as a whole not exactly a gradient.")


def correction(report: Json) -> None:
    say(f"Reference: {report['reference']['name'] or report['reference']['dataset']}")
    for batch in report["batches"]:
        name, found, labels = (
            batch["name"] or batch["dataset"],
            batch["correction"],
            batch["labels"],
        )
        if not found:
            say(f"{name}: not corrected. {batch['error'] or 'It was cancelled.'}")
            continue
        say(f"{name}: {found['summary']}")
        say(f"  Mixing: {found['mixing_before']:.2f} → {found['mixing_after']:.2f}")
        for population in found["unmatched"]:
            side = "this batch" if population["side"] == "source" else "the reference"
            say(f"  Only in {side}: {population['share']:.1%} of rows, {population['description']}")
        if labels:
            vote, gap = "{vote_before:.1%} → {vote_after:.1%}", "{gap_before:.3g} → {gap_after:.3g}"
            say(f"  Rows among their own label: {vote}; gap within labels: {gap}".format(**labels))
        say(f"  Map: {batch.get('map_id') or batch['map_file']}")


def transported(result: Json) -> None:
    say(f"Wrote {result['output']}.")
    if result["dropped_rows"]:
        say(f"{result['dropped_rows']:,} rows were dropped for an unreadable cell.")
    if result["sheets_left_out"]:
        say(f"The workbook's other sheets were left out: {', '.join(result['sheets_left_out'])}.")
    if result["outside"]:
        say(f"{describe_outside(result['outside'], result['outside_columns'])} Trust those less.")


def rate(report: Json) -> None:
    baselines = report["baselines"]
    rows = [
        (
            p["n"],
            p["m"],
            p["error"],
            p["l2_uvp"],
            *(line[i]["l2_uvp"] for line in baselines.values()),
        )
        for i, p in enumerate(report["points"])
    ]
    header = ["N", "M", _error(report), "L2-UVP %", *(f"{name} %" for name in baselines)]
    _table([title.replace(" ", "\n") for title in header], rows)  # So it fits 80 columns.
    say(report["summary"])
    if estimated := [point for point in report["points"] if point.get("error_range")]:
        last = estimated[-1]
        low, high = last["error_range"]
        span = f"{low:.3g} to {high:.3g}" if high else f"at least {low:.3g}"
        say(f"True error at N = {last['n']:,}: {span}")
    if interval := report["slope_ci"]:
        say(f"95% interval of the slope: {interval[0]:.2f} to {interval[1]:.2f}")
    if needed := report["samples_needed"]:
        low, high = report["samples_needed_ci"] or (None, None)
        span = f" (95% interval: {low:,} to {f'{high:,}' if high else 'no limit'})" if low else ""
        say(f"Samples needed: {needed:,}{span}")


def comparison(report: Json) -> None:
    rows = [
        (solver["name"], p["n"], p["m"], p["error"], p["seconds"], p["ratio"], _span(p["ratio_ci"]))
        for solver in report["solvers"]
        for p in solver["points"]
    ]
    ratio = _plain(f"÷ {report['against']}")
    _table(["Solver", "N", "M", _error(report), "Seconds", ratio, "95% interval"], rows)
    say(report["summary"])


def plugins(installed: Json) -> None:
    rows = [
        (kind, offer["name"], offer["package"] or "built in", offer["version"])
        for kind, offers in [("solver", installed["solvers"]), ("pair", installed["pairs"])]
        for offer in offers
    ]
    _table(["Kind", "Name", "Package", "Version"], rows)


def grid(report: Json) -> None:
    keys = ("potential_width", "map_width", "error", "l2_uvp")
    rows = [[cell[key] for key in keys] for cell in report["cells"]]
    _table(["Potential width", "Map width", "Error", "L2-UVP %"], rows)


def experiments(items: list[Json]) -> None:
    rows = [
        (
            e["id"],
            e["kind"],
            e["status"],
            "{done}/{total}".format(**e["progress"]),
            e["map_id"],
            e["name"],
        )
        for e in items
    ]
    _table(["Id", "Kind", "Status", "Runs", "Map", "Name"], rows)


def _error(report: Json) -> str:
    return "Estimated error" if report["error_source"] == "estimated" else "Error"


def _span(interval: Sequence[float] | None) -> str:
    return f"{interval[0]:.3g} to {interval[1]:.3g}" if interval else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(title, no_wrap=title != "Name")
    for row in rows:
        table.add_row(*(f"{c:.4g}" if isinstance(c, float) else _plain(str(c or "")) for c in row))
    out.print(table)


def _plain(text: str) -> str:
    """Users' text must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
