"""What the dashboard asks of the service. Its pages are tested in tests/dashboard."""

import numpy as np
import pytest

from tests.service.conftest import STUDY


def test_a_plan_counts_the_runs_and_stores_nothing(stack):
    before = stack.get("/experiments").json()["total"]
    assert stack.post("/experiments/plan", json=STUDY).json()["runs"] == 4
    spec = {"kind": "estimation", "problem": {"source": "", "target": ""}}
    plan = stack.post("/experiments/plan?source_rows=400&target_rows=900", json=spec).json()
    assert (plan["spec"]["sample_sizes"], plan["runs"]) == ([25, 50, 100], 3 * 3 + 1)
    assert stack.get("/experiments").json()["total"] == before


def test_columns_are_matched_as_a_fit_would(stack):
    names = {"wanted": ["FL1 :: CD4", "age", "FL2 :: CD8"], "among": ["AGE", "V1 :: CD4"]}
    matches = stack.post("/columns/match", json=names).json()["matches"]
    assert matches == {"FL1 :: CD4": "V1 :: CD4", "age": "AGE"}


def test_histograms_hide_no_values(stack, fitted, tables):
    histograms = stack.get(f"/maps/{fitted['map_id']}/preview").json()["histograms"]
    source = np.loadtxt(tables[0], delimiter=",", skiprows=1)[:, 1:]
    for histogram, values in zip(histograms, source.T, strict=True):
        assert histogram["edges"][0] <= values.min() < values.max() <= histogram["edges"][-1]
        assert [sum(shares) for shares in histogram["shares"].values()] == pytest.approx([1] * 3)


def test_only_a_browser_gets_a_page_for_a_bad_address(stack):
    for accept, answer in [("*/*", "application/problem+json"), ("text/html", "text/html")]:
        response = stack.get("/nowhere", headers={"Accept": accept})
        assert response.status_code == 404
        assert response.headers["Content-Type"].startswith(answer)


def test_a_browser_asks_again_for_each_module(stack):
    assert stack.get("/dashboard/kit/dom.js").headers["Cache-Control"] == "no-cache"
