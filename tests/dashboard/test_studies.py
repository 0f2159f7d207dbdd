"""Studies of several solvers, on a user's own truth, and side by side."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from semidual.core.problems.pairs import clusters
from tests.dashboard.conftest import MARKUP, click, look, open_form, saved, start, write_csv

pytestmark = pytest.mark.slow

LINEAR = {"problem": {"benchmark": "gaussian"}, "solver": {"estimator": "linear"}}


def test_two_solvers_on_a_users_truth(page, service, tmp_path, rng):
    clouds = *clusters(2).sample(200, 200, rng), *clusters(2).coupled(100, rng)
    files = [write_csv(tmp_path / f"{i}.csv", "x,y", cloud) for i, cloud in enumerate(clouds)]
    open_form(page, *files[:2])
    page.get_by_label("Measure").select_option("estimation")
    page.get_by_label("I know the true map").check()
    page.get_by_label("Test points").set_input_files(files[2])
    page.get_by_label("Their true images").set_input_files(files[3])
    page.get_by_label("Sample sizes").fill("50, 200")
    page.get_by_label("Seeds").fill("2")
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("steps", exact=True).fill("20")
    page.get_by_label("optimizer").select_option("adam")
    page.get_by_label("anneal").select_option("false")
    click(page, "Add a solver to compare")
    page.get_by_label("Label in plots").last.fill(f"={MARKUP}")
    expect(page.get_by_text("This starts 8 runs.")).to_be_visible()
    look(page, "study-form")
    study = service.finish(start(page, service)["id"])
    ours, other = study["spec"]["solvers"].values()
    assert (ours["steps"], ours["optimizer"], ours["anneal"]) == (20, "adam", False)
    assert other["estimator"] == "linear"

    report = service.get(f"/experiments/{study['id']}/comparison").json()
    assert report["error_source"] == "ground_truth"
    expect(page.get_by_text(report["summary"])).to_be_visible()
    expect(page.locator(".legend").first).to_contain_text(f"semidual={MARKUP}")
    sheet = pd.read_csv(saved(page, "Download the comparison").path())
    assert list(sheet.solver.unique()) == ["semidual", f"'={MARKUP}"]
    assert sheet.ratio.iloc[-1] == pytest.approx(report["solvers"][1]["points"][-1]["ratio"])
    look(page, "solvers")

    click(page, "Run again")
    assert start(page, service)["spec"] == study["spec"]
    click(page, "Cancel")


def test_an_error_gives_the_rows_needed(page, service):
    id_ = service.finish(service.submit(LINEAR | {"seeds": 5}))["id"]
    rate = service.get(f"/experiments/{id_}/rate?target_error=0.0001").json()
    page.goto(f"/#/experiments/{id_}")
    page.get_by_label("Target error").fill("0,0001")
    expect(page.get_by_text("“0,0001” cannot be read")).to_be_visible()
    page.get_by_label("Target error").fill("1e-4")
    expect(page.get_by_text(f"About {rate['samples_needed']:,} source rows")).to_be_visible()


def test_with_two_seeds_the_axis_fits_the_errors_and_not_the_band(page, service):
    id_ = service.finish(service.submit(LINEAR | {"sample_sizes": [20, 40], "seeds": 2}))["id"]
    rate = service.get(f"/experiments/{id_}/rate").json()
    errors = [error for point in rate["points"] for error in point["errors"]]
    errors += [point["error"] for line in rate["baselines"].values() for point in line]
    page.goto(f"/#/experiments/{id_}")
    expect(page.locator(".legend")).to_contain_text("95% band")
    low, high = 10 ** np.array(page.locator(".chart").evaluate("chart => chart.layout.yaxis.range"))
    assert min(edge for _, edge, _ in rate["band"]) < low
    assert min(errors) / 2 < low < min(errors) < max(errors) < high < 2 * max(errors)


def test_a_link_shares_a_comparison(page, service):
    ids = [
        service.finish(service.submit(LINEAR | {"name": name, "seed": 10 * len(name)}))["id"]
        for name in ("First", "Second")
    ]
    page.goto(f"/#/experiments/{ids[0]}")
    page.get_by_role("link", name="Compare with others").click()
    page.get_by_label("Second").check()
    expect(page.get_by_label("Second")).to_be_focused()
    expect(page.locator(".legendtext")).to_have_text(["First", "Second"])
    look(page, "compare")

    other = page.context.new_page()
    other.goto(page.get_by_label("Link to this comparison").input_value())
    expect(other.locator(".legendtext")).to_have_text(["First", "Second"])
    service.delete(f"/experiments/{ids[0]}")
    expect(other.get_by_text("1 study that cannot be shown")).to_be_visible()
    expect(other.locator(".legendtext")).to_have_text(["Second"])
