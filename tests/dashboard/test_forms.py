"""What the forms submit, and what they refuse."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.conftest import click, look, open_form, start, write_csv
from tests.servers import until
from tests.service.test_studies import EXAMPLE
from tests.tables.test_fcs import fcs

pytestmark = pytest.mark.slow
WORKERS = 0


@pytest.fixture
def table(tmp_path, rng):
    def write(name, header):
        return write_csv(tmp_path / name, header, rng.normal(size=(50, header.count(",") + 1)))

    return write


def samples(service, experiment):
    problem = experiment["spec"]["problem"]
    return [service.get(f"/datasets/{problem[side]}").json() for side in ("source", "target")]


def count(service, listing):
    return service.get(listing).json()["total"]


@pytest.mark.parametrize(
    ("label", "text", "message"),
    [
        ("Seeds", "three", "“three” cannot be read"),
        ("Seeds", "1,2", "“1,2” cannot be read"),
        ("Sample sizes", "20,500", "could be one size or two"),
        ("Sample sizes", "100, 100", "“Sample sizes” lists an entry twice"),
        ("Dimension", "5000", "dimension"),
    ],
)
def test_what_could_be_misread_is_refused_at_its_field(page, service, label, text, message):
    before = count(service, "/experiments")
    page.goto("/#/new")
    page.get_by_label(label).fill(text)
    click(page, "Start")
    expect(page.get_by_label(label)).to_be_focused()
    expect(page.locator(".error:not(:empty)")).to_contain_text(message)
    assert count(service, "/experiments") == before


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("100, 1,000", [100, 1000]),
        ("100,200,400", [100, 200, 400]),
        ("50; 100 x 2,000", [50, [100, 2000]]),
    ],
)
def test_sizes_are_read_as_meant_and_the_runs_counted(page, service, text, sizes):
    page.goto("/#/new")
    page.get_by_label("Sample sizes").fill(text)
    page.get_by_label("Seeds").fill("5")
    expect(page.get_by_text(f"This starts {5 * len(sizes)} runs.")).to_be_visible()
    experiment = start(page, service)
    assert experiment["spec"]["sample_sizes"] == sizes
    assert experiment["progress"]["total"] == 5 * len(sizes)


def test_a_grid_has_its_widths_and_a_blank_name_the_default(page, service):
    page.goto("/#/new")
    page.get_by_label("Name").fill("   ")
    page.get_by_label("Measure").select_option("approximation")
    page.get_by_label("Potential widths", exact=True).fill("4, 8")
    page.get_by_label("Map widths", exact=True).fill("2")
    spec = start(page, service)["spec"]
    assert (spec["potential_widths"], spec["map_widths"]) == ([4, 8], [2])
    expect(page.locator("h1")).to_have_text("clusters, D = 2")


def test_back_finds_the_form_and_its_files_are_stored_once(page, service, table):
    open_form(page, table("a.csv", "x,y,z"), table("b.csv", "x,y,z"))
    page.get_by_label("z", exact=True).uncheck()
    page.get_by_label("Seeds").fill("2")
    first = start(page, service)
    page.go_back()
    expect(page.get_by_label("Seeds")).to_have_value("2")
    expect(page.get_by_label("z", exact=True)).not_to_be_checked()
    assert start(page, service)["spec"] == first["spec"]
    click(page, "Fit again")
    expect(page.get_by_label("Seeds")).to_have_value("2")
    again = start(page, service)
    assert (again["spec"], again["id"] == first["id"]) == (first["spec"], False)


def test_a_tick_outlasts_its_file_and_a_missing_column_is_named(page, service, table):
    open_form(page, table("a.csv", "x,y,age,CD4"), table("b.csv", "x,y,age,CD4"))
    page.get_by_label("age", exact=True).uncheck()
    page.get_by_label("Target table").set_input_files(table("c.csv", "AGE,Y,x,cd_4"))
    notice = page.locator(".notice.warning")
    expect(notice).to_contain_text("The target (c.csv) has no column “CD4”")
    expect(notice).to_contain_text("The source (a.csv) has no column “cd_4”")
    look(page, "mismatch")
    stored = samples(service, start(page, service))
    assert [dataset["columns"] for dataset in stored] == [["x", "y"], ["x", "Y"]]


def test_channels_are_paired_by_marker_and_untitled_columns_by_place(page, service, tmp_path, rng):
    for name, detectors in [("a.fcs", ["FL1", "FL2"]), ("b.fcs", ["V1", "V2"])]:
        markers = {"$P1S": "CD4", "$P2S": "CD8"}
        (tmp_path / name).write_bytes(fcs(rng.normal(size=(50, 2)), detectors, more=markers))
    open_form(page, tmp_path / "a.fcs", tmp_path / "b.fcs")
    page.get_by_label("FL2 :: CD8").uncheck()
    stored = samples(service, start(page, service))
    assert [dataset["columns"] for dataset in stored] == [["FL1 :: CD4"], ["V1 :: CD4"]]

    page.go_back()
    np.save(tmp_path / "b.npy", rng.normal(size=(60, 2)))
    page.get_by_label("Target table").set_input_files(tmp_path / "b.npy")
    assert [(d["rows"], d["dim"]) for d in samples(service, start(page, service))] == [
        (50, 1),
        (60, 1),
    ]


def test_each_remedy_for_a_workbook_is_a_control(page, service, tmp_path, rng):
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        for sheet in ("before", "Jo's after"):
            frame = pd.DataFrame(rng.normal(size=(40, 2)), columns=["x", "y"])
            frame.loc[3, "y"] = 1 if sheet == "before" else np.nan
            frame.to_excel(writer, sheet_name=sheet, index=False)
    before = count(service, "/datasets")
    open_form(page, book, book)
    expect(page.locator("#field-source-error")).to_contain_text("Choose one with “Sheet”")
    sheets = page.get_by_label("Sheet", exact=True)
    expect(sheets).to_have_count(2)
    sheets.first.select_option("before")
    sheets.last.select_option("Jo's after")
    click(page, "Start")
    remedy = "Skip rows with an unreadable cell"
    expect(page.locator("#field-target-error")).to_contain_text(f"“{remedy}”")
    assert count(service, "/datasets") == before
    look(page, "remedies")
    page.get_by_label(remedy).check()
    start(page, service)
    target = page.locator("tr", has_text="book.xlsx: Jo's after").locator("td")
    expect(target).to_contain_text(["Target", "book", "39", "1", "2"])


def test_one_table_is_split_by_a_column(page, service, tmp_path, rng):
    rows = np.c_[np.repeat([1, 2, 3], [30, 40, 50]), rng.normal(size=(120, 2))]
    page.goto("/#/new")
    page.get_by_label("Learn from").select_option("split")
    page.get_by_label("Table with both").set_input_files(
        write_csv(tmp_path / "all.csv", "dose,x,y", rows)
    )
    page.get_by_label("Split by").select_option("dose")
    page.get_by_label("Source rows").select_option("3")
    page.get_by_label("Target rows").select_option("1")
    stored = samples(service, start(page, service))
    assert [(d["rows"], d["columns"]) for d in stored] == [(50, ["x", "y"]), (30, ["x", "y"])]


def test_datasets_are_listed_reused_and_deleted(page, service, table):
    for name in ("one.csv", "two.csv", "spare.csv"):
        service.post("/datasets", files={"file": (name, table(name, "x,y").read_bytes())})
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/#/datasets")
    page.get_by_label("two.csv").check()
    page.get_by_label("one.csv").check()
    click(page, "Fit a map")
    assert [d["name"] for d in samples(service, start(page, service))] == ["two.csv", "one.csv"]

    page.get_by_role("link", name="Datasets").click()
    page.get_by_label("one.csv").check()
    page.get_by_label("spare.csv").check()
    click(page, "Delete")
    expect(page.get_by_text("Not deleted: one.csv.")).to_be_visible()
    expect(page.get_by_label("spare.csv")).to_be_hidden()
    look(page, "datasets")
    page.get_by_role("link", name="one.csv", exact=True).click()
    expect(page.locator("dl")).to_contain_text("two.csv → one.csv")
    look(page, "dataset")


def test_a_column_that_went_with_its_file_is_not_silently_ignored(page, table):
    open_form(page, table("a.csv", "x,w"), table("b.csv", "x"))
    page.get_by_label("Row weights").select_option("w")
    page.get_by_label("Source table").set_input_files(table("c.csv", "x"))
    click(page, "Start")
    expect(page.locator("#field-weights-error")).to_contain_text("No file has this column")


def test_a_workers_plug_ins_are_on_offer(page, service, tmp_path):
    for experiment in service.get("/experiments").json()["items"]:
        service.delete(f"/experiments/{experiment['id']}")
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, EXAMPLE]
    subprocess.run(install, check=True)
    service.environment["PYTHONPATH"] = str(tmp_path)
    worker = service.spawn("worker")
    until(lambda: service.get("/readyz").json()["workers"])
    page.goto("/#/new")
    page.get_by_label("Benchmark", exact=True).select_option("ring")
    page.get_by_label("Method").select_option(label="pot_nearest (plug-in of semidual-pot 0.1.0)")
    page.get_by_label("Sample sizes").fill("50, 100")
    spec = service.finish(start(page, service)["id"])["spec"]
    worker.terminate()
    assert (spec["problem"]["benchmark"], spec["solver"]["estimator"]) == ("ring", "pot_nearest")
    expect(page.locator(".scatterlayer .point")).to_have_count(6)
