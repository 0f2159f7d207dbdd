"""Every feature through each interface, at sizes ten times apart: python -m benchmarks.features

It starts its own service on loopback, and needs Chromium. Run nothing else meanwhile.
"""

import shutil
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

import semidual
from benchmarks.families import skewed
from benchmarks.markdown import print_table
from benchmarks.service import start, timed
from semidual.core.tables import formats
from semidual.core.tables.features import extract
from semidual.core.tables.media import Format
from semidual.core.tables.table import Table
from tests.servers import Stack

DIM = 12
SIZES = (4000, 40_000, 400_000)
NAMES = [f"marker {j}" for j in range(DIM)]


def save(points: np.ndarray, path: Path) -> Path:
    table = Table(
        pl.DataFrame(points).with_columns(id=pl.format("cell {}", pl.row_index())), [*NAMES, "id"]
    )
    format_ = Format.of_file(path.name)
    table = Table(points) if format_ == Format.JSON else table
    path.write_bytes(b"".join(formats.write(table, extract(table), points, format_)))
    return path


def tables(stack: Stack, client: semidual.Client, page: Page, map_id: str) -> None:
    def in_browser(path: Path) -> None:
        with page.expect_download():
            page.get_by_label("Table").set_input_files(path)

    route, times = f"/maps/{map_id}/transport", defaultdict(list)
    client.export(map_id, stack.folder / "map")
    local = semidual.load(stack.folder / "map")
    for rows in SIZES:
        points = skewed(DIM).source(rows, np.random.default_rng(rows))
        for suffix in ["csv", "parquet", "npy", "json", "xlsx"][: 5 if rows < SIZES[-1] else 4]:
            post = partial(
                stack.post, content=save(points, stack.folder / f"new.{suffix}").read_bytes()
            )
            times[f"HTTP upload, {suffix}"].append(timed(partial(post, "/datasets")))
            times[f"HTTP transport, {suffix}"].append(timed(partial(post, route)))
            if suffix == "npy":
                times["HTTP inverse, npy"].append(
                    timed(partial(post, f"{route}?direction=inverse"))
                )
        csv, frame = stack.folder / "new.csv", pl.DataFrame(points, NAMES)
        for name, action in {
            "CLI transport, csv": partial(stack.cli, "transport", map_id, csv, check=True),
            "Dashboard transport, csv": partial(in_browser, csv),
            "Client upload, frame": partial(client.upload, frame),
            "Client transport, frame": partial(client.transport, map_id, frame),
            "Loaded map, frame": partial(local, frame),
        }.items():
            times[name].append(timed(action))
    print(f"The largest CSV file has {csv.stat().st_size / 1e6:.0f} MB.")
    print_table(
        ["Seconds", *(f"{n:,} rows" for n in SIZES)], [[k, *v, None][:4] for k, v in times.items()]
    )


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder)) as stack,
        sync_playwright() as playwright,
    ):
        times = {"Start-up, until two workers are ready": timed(lambda: start(stack, 2))}
        client = semidual.Client(stack.url)
        for rows in (500, 5000):
            clouds = skewed(DIM).sample(rows, rows, np.random.default_rng(0))
            files = [save(cloud, stack.folder / f"{i}.csv") for i, cloud in enumerate(clouds)]
            times[f"CLI fit, {rows:,} rows"] = timed(partial(stack.cli, "fit", *files, check=True))
            times[f"semidual.fit, {rows:,} rows"] = timed(partial(semidual.fit, *clouds))
        map_id = client.experiments()[0]["map_id"]
        study = stack.submit(
            {"problem": {"benchmark": "clusters"}, "sample_sizes": [100, 300, 1000]}
        )
        times["The README's study"] = timed(lambda: stack.finish(study))

        for name in ("", "/diagnostics", "/preview", "/export"):
            times[f"GET /maps/{{id}}{name}"] = timed(partial(stack.get, f"/maps/{map_id}{name}"), 5)
        for command in (["--help"], ["list"], ["rate", study], ["export", map_id]):
            times[f"semidual {command[0]}"] = timed(partial(stack.cli, *command, check=True), 3)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, path, shown in [
            ("list", "", "td"),
            ("study", f"experiments/{study}", ".legend"),
            ("map", f"maps/{map_id}", "figure"),
        ]:
            times[f"Dashboard, {name}"] = timed(
                lambda p=path, s=shown: (page.goto(f"{stack.url}/#/{p}"), page.wait_for_selector(s))
            )
        print_table(["Feature", "Seconds"], times.items())
        tables(stack, client, page, map_id)


if __name__ == "__main__":
    main()
