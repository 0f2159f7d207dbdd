"""Studies with a user's truth, several solvers and plug-ins."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import semidual
from semidual.core.errors import FailedRunWarning, InvalidInput
from semidual.core.problems.pairs import clusters
from tests.servers import Stack, until
from tests.service.conftest import QUICK

EXAMPLE = Path(__file__).parents[2] / "examples" / "semidual-pot"
FAULTY = """
import os

def raises(source, target, seed):
    raise ValueError("no luck")

def dies(source, target, seed):
    os._exit(1)
"""


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    return *clusters(2).sample(400, 400, rng), clusters(2).coupled(200, rng)


def numbers(comparison):
    points = [point for solver in comparison["solvers"] for point in solver["points"]]
    return [point[key] for point in points for key in ("error", "ratio")]


def test_the_service_gives_the_notebooks_numbers_and_scores_its_stored_maps(stack, problem):
    source, target, (points, images) = problem
    spec = {"truth": (points, images), "sample_sizes": np.array([400]), "seeds": 1}
    spec["solvers"] = {"ours": {"steps": 20}, "gaussian": "linear"}
    local = semidual.study(source, target, device="cpu", **spec)
    with semidual.Client(stack.url) as client:
        served = client.study(source, target, **spec)
        id_ = served["experiment_id"]
        (ours,), gaussian = client.rate(id_)["points"], client.rate(id_, solver="gaussian")
        moved = client.transport(ours["map_ids"][0], points)
        truth = client.experiment(id_)["spec"]["problem"]["truth"]
    assert (served["complete"], served["error_source"]) == (True, "ground_truth")
    assert numbers(served) == pytest.approx(numbers(local.comparison().model_dump()), rel=1e-4)
    assert ours["error"] == pytest.approx(np.square(moved - images).sum(axis=1).mean())
    assert gaussian["points"][0]["error"] == gaussian["baselines"]["linear"][0]["error"]
    assert "'ours', 'gaussian'" in stack.get(f"/experiments/{id_}/rate?solver=x").json()["detail"]
    assert stack.delete(f"/datasets/{truth['mapped']}").status_code == 409


def test_a_truth_or_a_name_that_does_not_fit_is_refused_at_submission(stack, problem):
    source, target, (points, images) = problem
    ids = {"source": stack.upload(source), "target": stack.upload(target)}

    def with_truth(mapped):
        return {"problem": ids | {"truth": {"points": stack.upload(points), "mapped": mapped}}}

    for spec, words in [
        (with_truth(stack.upload(images[1:])), "truth.mapped has 199"),
        (with_truth(stack.upload(images[:, :1])), "truth.mapped has 1 columns"),
        (with_truth("nothing"), "problem.truth.mapped"),
        ({"problem": ids, "solvers": {"x": {"estimator": "os:system"}}}, "is not installed"),
        ({"problem": {"benchmark": "ring"}}, "problem.benchmark: 'ring' is not installed"),
    ]:
        response = stack.post("/experiments", json=spec)
        assert (response.status_code, words in response.json()["detail"]) == (422, True)
    with semidual.Client(stack.url) as client, pytest.raises(InvalidInput, match="plug-in"):
        client.study(benchmark="clusters", solvers={"mine": print})


@pytest.mark.slow
def test_the_command_line_runs_a_study_and_compares_its_solvers(stack, problem):
    names = "a.csv", "b.csv", "points.csv", "mapped.csv"
    for name, rows in zip(names, [*problem[:2], *problem[2]], strict=True):
        pd.DataFrame(rows, columns=["x", "y"]).to_csv(stack.folder / name, index=False)
    options = ["--truth", *names[2:], "--size", 100, "--size", 400, "--seeds", 2]
    options += ["--solver", f"ours={json.dumps(QUICK)}", "--solver", "constant"]
    result = json.loads(stack.cli("fit", *names[:2], *options, "--json", check=True).stdout)
    assert result["comparison"]["solvers"][1]["points"][1]["ratio"] > 2
    assert "ours has 0." in stack.cli("compare", result["id"], "--against", "constant").stdout
    rate = json.loads(stack.cli("rate", result["id"], "--solver", "constant", "--json").stdout)
    assert rate["points"][1]["l2_uvp"] == pytest.approx(100, abs=3)
    assert "not JSON" in stack.cli("fit", *names[:2], "--solver", "x={").stderr


@pytest.mark.slow
def test_the_example_package_runs_where_only_the_workers_have_it(tmp_path):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, EXAMPLE]
    subprocess.run(install, check=True)
    (site / "faulty.py").write_text(FAULTY)
    (about := site / "faulty-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    entries = "[semidual.solvers]\nraises = faulty:raises\ndies = faulty:dies\nlinear = faulty:dies"
    (about / "entry_points.txt").write_text(entries)

    with (
        Stack(tmp_path, lease_seconds=4, max_attempts=1) as stack,
        semidual.Client(stack.url) as client,
    ):
        stack.serve(workers=0)
        assert "pot_nearest" not in stack.get("/plugins").text
        stack.environment["PYTHONPATH"] = str(site)
        stack.spawn("worker"), stack.spawn("worker")
        until(lambda: stack.get("/readyz").json()["workers"] == 2)
        offer = {"name": "pot_nearest", "package": "semidual-pot", "version": "0.1.0"}
        assert offer in client.plugins()["solvers"]
        assert "ring" in stack.cli("plugins", check=True).stdout
        assert "ring" in stack.get("/benchmarks").text

        solvers = {name: name for name in ("pot_nearest", "linear", "raises")}
        with pytest.warns(FailedRunWarning, match="4 of 12 runs failed.*ValueError: no luck"):
            report = client.study(
                benchmark="ring", solvers=solvers, sample_sizes=[50, 800], seeds=2
            )
        pot, linear, raises = (solver["points"] for solver in report["solvers"])
        assert pot[1]["error"] < min(pot[0]["error"], linear[1]["error"]) / 2
        assert raises == []

        solvers = {name: name for name in ("dies", "pot_nearest")}
        with pytest.warns(FailedRunWarning, match="1 of 2 runs failed. Its worker died"):
            report = client.study(benchmark="ring", solvers=solvers, sample_sizes=[50], seeds=1)
        assert [len(solver["points"]) for solver in report["solvers"]] == [0, 1]
