"""From dropped batches to corrected files."""

import io
import zipfile

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.conftest import click, look, saved, start
from tests.tables.test_fcs import fcs

pytestmark = pytest.mark.slow


def events(data):
    return flowio.FlowData(io.BytesIO(data)).as_array()


def test_several_fcs_files_come_back_with_their_report(page, service, tmp_path, rng):
    batches = {"plate1": (400, 50), "plate2": (400, 60), "plate3": (400, 70), "tiny": (5, 50)}
    files = [tmp_path / f"{name}.fcs" for name in batches]
    for file, (rows, level) in zip(files, batches.values(), strict=True):
        cells = np.c_[np.arange(rows), rng.normal(level, 3, (rows, 2))]
        file.write_bytes(fcs(cells, ["Time", "FL1", "FL2"]))
    page.goto("/#/correct")
    page.get_by_label("Files", exact=True).set_input_files(files)
    page.get_by_label("Reference").select_option(label="plate1.fcs")
    expect(page.get_by_label("Time")).not_to_be_checked()
    expect(page.get_by_text("This starts 3 runs")).to_be_visible()
    look(page, "correct-form")
    service.finish(start(page, service)["id"], "failed")

    archive = zipfile.ZipFile(saved(page, "Download all, with the report").path())
    assert archive.testzip() is None
    names = ["plate1.reference.fcs", "plate2.corrected.fcs", "plate3.corrected.fcs"]
    assert archive.namelist() == ["report.csv", *names, "missing.txt"]
    assert archive.read("missing.txt").startswith(b"tiny.fcs: ")
    np.testing.assert_array_equal(events(archive.read(names[0])), events(files[0].read_bytes()))
    for name in names:
        np.testing.assert_allclose(events(archive.read(name)).mean(axis=0), [199.5, 50, 50], atol=1)
    report = pd.read_csv(archive.open("report.csv"))
    assert list(report.status) == ["succeeded", "succeeded", "failed"]
    look(page, "corrected")

    # On a later visit, another sample of a plate gets that plate's correction.
    page.reload()
    (other := tmp_path / "patient.fcs").write_bytes(files[2].read_bytes())
    page.get_by_label("Files to correct").set_input_files(other)
    page.get_by_label("Its batch").select_option(label="plate3.fcs")
    page.get_by_label("Output format").select_option("csv")
    download = saved(page, "Download patient.fcs")
    assert download.suggested_filename == "patient.corrected.csv"
    expected = events(archive.read(names[2]))
    np.testing.assert_allclose(pd.read_csv(download.path()), expected, rtol=1e-6)


def test_one_h5ad_file_is_corrected_by_a_column(page, service, tmp_path, rng):
    donors, types = np.tile(["A", "B", "C"], 300), rng.choice(["T", "B"], 900)
    points = rng.normal(size=(900, 2)) + np.c_[3 * (donors == "B"), 8 * (types == "T")]
    obs = pd.DataFrame({"donor": donors, "type": types}, map(str, range(900)))
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells = anndata.AnnData(np.ones((900, 3)), obs, obsm={"X_pca": points})
        cells.write_h5ad(path := tmp_path / "cells.h5ad")
    page.goto("/#/correct")
    page.get_by_label("Files", exact=True).set_input_files(path)
    page.get_by_label("Matrix").fill("X_pca")
    click(page, "Start")
    expect(page.locator("#field-by-error")).to_contain_text("Choose the column")
    page.get_by_label("Batch column").select_option("donor")
    page.get_by_label("Known labels").select_option("type")
    page.get_by_label("Reference").select_option("A")
    correction = service.finish(start(page, service)["id"])

    result = anndata.read_h5ad(saved(page, "Download cells.h5ad").path())
    moved = result.obsm["X_pca_semidual"]
    np.testing.assert_array_equal(moved[donors == "A"], points[donors == "A"])
    assert abs(moved[donors == "B", 0].mean()) < 0.3
    assert list(result.obs.type) == list(types)
    expect(page.get_by_role("columnheader", name="Own label")).to_be_visible()
    look(page, "corrected-table")
    click(page, "Run again")
    again = start(page, service)["spec"]["problem"]
    assert set(again["batches"]) == set(correction["spec"]["problem"]["batches"])


def test_rows_of_a_failed_or_unknown_batch_cannot_pass_for_corrected(service, rng):
    labs = np.repeat(["first", "second", "tiny"], [200, 200, 5])
    frame = pd.DataFrame({"lab": labs, "x": rng.normal(size=405) + 5 * (labs == "second")})
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    table = frame.to_csv(index=False)
    items = service.post("/datasets/split?by=lab", content=table).json()["items"]
    ids = {dataset["name"]: dataset["id"] for dataset in items}
    id_ = service.submit({"problem": {"batches": list(ids.values()), "reference": ids["first"]}})
    service.finish(id_, "failed")

    route = f"/corrections/{id_}/transport?by=lab"
    response = service.post(route, content=table)
    moved = pd.read_csv(io.StringIO(response.text))
    assert response.headers["X-Batches-Failed"] == "tiny"
    assert list(moved.lab) == list(frame.lab)
    assert list(moved.x.isna()) == list(frame.lab == "tiny")
    assert abs(moved.x[frame.lab == "second"].mean()) < 0.3
    refusal = service.post(route, content=table.replace("tiny", "third"))
    assert (refusal.status_code, "'third'" in refusal.json()["detail"]) == (422, True)
