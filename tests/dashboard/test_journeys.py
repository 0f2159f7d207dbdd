"""The main paths through the dashboard, from a form or a link to a result."""

import anndata
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboard.conftest import MARKUP, look
from tests.service.conftest import CLUSTERS, ENDLESS

pytestmark = pytest.mark.slow


def test_the_example_runs_by_keyboard_and_fills_in(page):
    page.goto("/")
    expect(page.get_by_text("No experiments yet")).to_be_visible()
    page.keyboard.press("Tab"), page.keyboard.press("Tab"), page.keyboard.press("Enter")
    expect(page.locator(".title .badge")).to_have_text("succeeded")
    expect(page.locator(".legend").first).to_contain_text("fit, slope -")
    expect(page.locator(".scatterlayer").first.locator(".point")).to_have_count(9)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert np.loadtxt(download.value.path(), delimiter=",", skiprows=1)[:, 0].tolist() == [
        100,
        300,
        1000,
    ]
    assert download.value.suggested_filename == "Example-five-clusters.rate.csv"
    expect(page).to_have_title("Example: five clusters · Semidual")
    look(page, "study")
    page.get_by_role("link", name="Open the map").click()
    expect(page.locator(".histograms figure")).to_have_count(2)
    expect(page.locator(".legend")).to_contain_text("transported")
    expect(page.get_by_text("Inner gap")).to_be_hidden()
    look(page, "map")
    page.get_by_text("Technical details").click()
    expect(page.get_by_text("Inner gap")).to_be_visible()


def test_two_files_lead_to_moved_rows_and_their_text_stays_text(page, tmp_path, rng):
    points = rng.normal(size=(400, 2))
    for name, cloud in [("a.csv", points), ("b.csv", points + [10, 0])]:
        rows = "".join(f"{i:03},{x},{y},1\n" for i, (x, y) in enumerate(cloud))
        (tmp_path / name).write_text(f"id,{MARKUP},y,batch\n{rows}")
    page.goto("/#/new")
    page.get_by_label("Learn from").select_option("files")
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Source table").set_input_files(tmp_path / "a.csv")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#field-target-error")).to_have_text("Choose a file.")
    page.get_by_label("Target table").set_input_files(tmp_path / "b.csv")
    expect(page.get_by_label("id", exact=True)).not_to_be_checked()
    page.get_by_label("batch", exact=True).uncheck()
    look(page, "form")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    page.get_by_role("link", name="Open the map").click()
    expect(page.locator("figcaption")).to_have_text([MARKUP, "y"])
    expect(page.locator(".xtitle")).to_have_text(MARKUP)

    page.get_by_label("t", exact=True).fill("0.5")
    with page.expect_download() as download:
        page.get_by_label("Table").set_input_files(tmp_path / "a.csv")
    moved = np.loadtxt(download.value.path(), delimiter=",", skiprows=1, dtype=str)
    assert download.value.suggested_filename == "a.forward-t0.5.csv"
    expect(page.locator("h1")).to_have_text("Map: a.csv → b.csv")
    assert moved[7, 0] == "007"
    np.testing.assert_allclose(moved[:, 1:3].astype(float), points + [5, 0], atol=1e-9)
    assert page.locator("main img").count() == 0


def test_an_error_appears_beside_its_field(page):
    page.goto("/#/new")
    page.get_by_label("Sample sizes").fill("100, 3")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#field-sample_sizes-error")).to_contain_text("20")


def test_a_grid_and_cancelling_from_the_list(page, service):
    widths = {
        "potential_widths": [4, 16],
        "map_widths": [1, 8],
        "seeds": 1,
        "solver": {"steps": 50},
    }
    grid = service.submit({"kind": "approximation", "problem": CLUSTERS, **widths})
    page.goto(f"/#/experiments/{grid}")
    expect(page.locator(".title .badge")).to_have_text("succeeded")
    expect(page.locator(".heatmap-label")).to_have_count(4)
    look(page, "grid")
    cell = page.locator(".heatmap-label").last.bounding_box()
    page.mouse.click(cell["x"], cell["y"])
    widest = service.get(f"/experiments/{grid}/approximation").json()["cells"][-1]
    expect(page).to_have_url(f"/#/maps/{widest['map_ids'][0]}")
    id_ = service.submit(ENDLESS)
    page.goto("/#/")
    expect(page.get_by_text("min left")).to_be_visible()
    look(page, "list")
    page.get_by_role("button", name="Cancel").click()
    service.finish(id_, "cancelled")


def test_a_correction_shows_each_batch_and_leads_to_its_map(page, service, rng):
    def upload(name, rows):
        points = {"points": rng.normal(size=(rows, 2)).tolist()}
        return service.post("/datasets", params={"name": name}, json=points).json()["id"]

    reference, good, tiny = upload("first", 300), upload(MARKUP, 300), upload("tiny", 5)
    id_ = service.submit({"problem": {"batches": [good, tiny], "reference": reference}})
    page.goto(f"/#/experiments/{id_}")
    service.finish(id_, "failed")
    summary = service.get(f"/experiments/{id_}/correction").json()["batches"][0]["correction"]
    rows = page.locator(".card", has_text="Reference: first").locator("tr")
    expect(rows.filter(has_text=MARKUP)).to_contain_text(summary["summary"])
    expect(rows.filter(has_text="tiny")).to_contain_text("too few")
    assert page.locator("main img").count() == 0
    look(page, "correction")
    page.get_by_role("link", name="Open its map").click()
    expect(page.locator(".histograms figure")).to_have_count(2)

    service.submit({"problem": {"batches": [good], "reference": reference}})
    page.goto("/#/")
    expect(page.get_by_text("Moved onto first.")).to_be_visible()


def test_a_matrix_of_h5ad_files_is_fitted_and_moved(page, tmp_path, rng):
    points = rng.normal(size=(50, 2))
    page.goto("/#/new")
    page.get_by_label("Learn from").select_option("files")
    for side, cloud in [("Source", points), ("Target", points + 3)]:
        cells = anndata.AnnData(np.ones((50, 3)), obsm={"X_pca": cloud})
        with anndata.settings.override(allow_write_nullable_strings=True):
            cells.write_h5ad(path := tmp_path / f"{side}.h5ad")
        page.get_by_label(f"{side} table").set_input_files(path)
    page.get_by_label("Matrix").fill("X_pca")
    page.get_by_label("Matrix").blur()
    expect(page.locator("fieldset :checked")).to_have_count(2)
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Open the map").click()
    page.get_by_label("Matrix").fill("X_pca")
    with page.expect_download() as download:
        page.get_by_label("Table").set_input_files(tmp_path / "Source.h5ad")
    moved = anndata.read_h5ad(download.value.path()).obsm["X_pca_semidual"]
    np.testing.assert_allclose(moved, points + 3, atol=1e-6)


def test_the_api_reference_works_offline(page):
    page.goto("/docs")
    expect(page.get_by_text("/maps/{id}/transport")).to_be_visible()


def test_weights_and_a_transform_can_be_chosen(page, service, tmp_path, rng):
    page.goto("/#/new")
    page.get_by_label("Learn from").select_option("files")
    for side, header in [("Source", "a"), ("Target", "a,count")]:
        rows = rng.uniform(1, 2, (50, len(header.split(","))))
        np.savetxt(path := tmp_path / f"{side}.csv", rows, "%f", ",", header=header, comments="")
        page.get_by_label(f"{side} table").set_input_files(path)
    page.get_by_label("Row weights").select_option("count")
    page.get_by_label("Scale").select_option("asinh")
    page.get_by_label("Cofactor").fill("150")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("link", name="Open the map")).to_be_visible()
    assert service.get("/experiments").json()["items"][0]["spec"]["cofactor"] == 150
    newest = service.get("/datasets").json()["items"][:2]
    assert [(d["columns"], d["weights"]) for d in newest] == [(["a"], "count"), (["a"], None)]


def test_a_map_with_shares_kept_says_so(page, tmp_path, rng):
    page.goto("/#/new")
    page.get_by_label("Learn from").select_option("files")
    for side in ("Source", "Target"):
        np.savetxt(path := tmp_path / f"{side}.csv", rng.normal(size=(50, 2)), delimiter=",")
        page.get_by_label(f"{side} table").set_input_files(path)
    page.get_by_label("Keep rows in their populations").check()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Open the map").click()
    expect(page.get_by_text("to the reweighted target")).to_be_visible()
