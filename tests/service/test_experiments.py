import json

import numpy as np
import pytest

from semidual.core.problems.pairs import clusters
from tests.servers import until
from tests.service.conftest import CLUSTERS, ENDLESS, QUICK, STUDY


def test_a_study_reports_the_error_of_its_stored_maps(stack, study):
    rate = stack.get(f"/experiments/{study['id']}/rate").json()
    x, truth = clusters(2).test_set()
    for point in rate["points"]:
        answers = [
            stack.post(f"/maps/{id_}/transport", json={"points": x.tolist()})
            for id_ in point["map_ids"]
        ]
        errors = [
            np.square(answer.json()["points"] - truth).sum(axis=1).mean() for answer in answers
        ]
        assert point["error"] == pytest.approx(np.mean(errors), rel=1e-4)
    small, large = rate["points"]
    assert rate["slope"] == pytest.approx(np.log10(large["error"] / small["error"]))
    assert rate["slope_ci"][0] < rate["slope"] < min(rate["slope_ci"][1], 0)
    assert (rate["complete"], rate["error_source"]) == (True, "ground_truth")
    assert rate["baselines"]["constant"][1]["l2_uvp"] == pytest.approx(100, abs=1)
    assert (
        max(large["error"], rate["baselines"]["entropic"][1]["error"])
        < rate["baselines"]["linear"][1]["error"]
    )
    assert large["error"] < rate["baselines"]["quantile"][1]["error"]
    assert rate["rademacher"]["F"]["slope"] == pytest.approx(-0.5, abs=0.2)
    assert study["map_id"] in large["map_ids"]
    assert {(r["estimator"], r["attempts"]) for r in stack.runs(study["id"])} == {("neural", 1)}


def test_a_neural_map_has_diagnostics_and_a_curve(stack, study):
    diagnostics = stack.get(f"/maps/{study['map_id']}/diagnostics").json()
    assert 0 < diagnostics["error"] < diagnostics["bound"]
    assert len(stack.get(f"/maps/{study['map_id']}/curve").json()["points"]) > QUICK["steps"]


@pytest.mark.slow
def test_an_approximation_study_has_a_grid_and_no_rate(stack):
    widths = {"potential_widths": [4], "map_widths": [1, 8], "seeds": 1}
    id_ = stack.submit(
        {"kind": "approximation", "problem": CLUSTERS, "solver": {"steps": 400}, **widths}
    )
    stack.finish(id_)
    narrow, wide = stack.get(f"/experiments/{id_}/approximation").json()["cells"]
    assert wide["error"] < narrow["error"] / 2
    assert stack.get(f"/experiments/{id_}/rate").status_code == 409


@pytest.mark.slow
def test_a_rate_on_datasets_is_estimated_against_a_reference(stack, fitted):
    spec = {"kind": "estimation", "problem": fitted["spec"]["problem"], "solver": {"steps": 150}}
    experiment = stack.finish(stack.submit(spec | {"sample_sizes": [40, 400], "seeds": 2}))
    rate = stack.get(f"/experiments/{experiment['id']}/rate", params={"target_error": 0.01}).json()
    assert (rate["error_source"], rate["reference"]["map_id"]) == (
        "estimated",
        experiment["map_id"],
    )
    assert rate["samples_needed"] > 400


def test_a_diverged_run_has_a_reason_and_no_map(stack):
    id_ = stack.submit(STUDY | {"seeds": 1, "solver": QUICK | {"potential_lr": 1e6, "map_lr": 1e6}})
    experiment = stack.finish(id_, "failed")
    rate = stack.get(f"/experiments/{id_}/rate").json()
    assert "diverged" in experiment["failure"]
    assert experiment["map_id"] is None
    assert (rate["complete"], rate["points"], len(rate["missing"])) == (False, [], 2)


def test_events_follow_an_experiment_to_its_end(stack):
    id_ = stack.submit({"kind": "fit", "problem": CLUSTERS, "solver": QUICK})
    lines = stack.get(f"/experiments/{id_}/events").text.splitlines()
    states = [json.loads(line[5:])["status"] for line in lines if line.startswith("data:")]
    assert states[0] in ("queued", "running")
    assert states[-1] == "succeeded"


def test_cancelling_and_deleting_free_the_workers(stack):
    cancelled, deleted = stack.submit(ENDLESS), stack.submit(ENDLESS)
    until(
        lambda: all(
            stack.experiment(id_)["progress"]["seconds_left"] for id_ in (cancelled, deleted)
        )
    )
    assert stack.post(f"/experiments/{cancelled}/cancel").json()["status"] == "cancelled"
    assert stack.delete(f"/experiments/{deleted}").status_code == 204
    until(lambda: stack.log.count("Run dropped") >= 2)
    assert stack.get(f"/experiments/{deleted}").status_code == 404


@pytest.mark.slow
def test_retry_redoes_only_what_is_missing(stack):
    id_ = stack.submit(STUDY | {"seeds": 3})
    until(lambda: stack.experiment(id_)["progress"]["done"])
    stack.post(f"/experiments/{id_}/cancel")
    kept = {run["map_id"] for run in stack.runs(id_)} - {None}
    assert stack.post(f"/experiments/{id_}/retry").status_code == 202
    stack.finish(id_)
    assert kept < {run["map_id"] for run in stack.runs(id_)}
    assert stack.post(f"/experiments/{id_}/retry").status_code == 409


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({}, 422, "problem: Field required"),
        (STUDY | {"sample_size": 5}, 422, "sample_size: Extra"),
        (STUDY | {"sample_sizes": [100, -1]}, 422, "sample_sizes.1"),
        (STUDY | {"problem": {"benchmark": "mix3to10", "dim": 3}}, 422, "dim must be one of"),
        (STUDY | {"solver": {"beta": float("nan")}}, 422, "solver.beta"),
        (STUDY | {"name": "a\0b"}, 422, "name"),
        (STUDY | {"name": "\ud800"}, 422, "name"),
        (STUDY | {"seeds": 10**6}, 413, "SEMIDUAL_MAX_RUNS"),
        ({"problem": {"source": "nothing", "target": "nothing"}}, 422, "problem.source"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_spec_is_refused_by_name_and_not_stored(stack, body, status, words):
    before = stack.get("/experiments").json()["total"]
    response = stack.post(
        "/experiments", content=json.dumps(body), headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert words in response.json()["detail"]
    assert stack.get("/experiments").json()["total"] == before


def test_a_benchmark_sample_is_the_pair_and_its_true_map(stack):
    sample = stack.get("/benchmarks/gaussian/sample", params={"dim": 3, "n": 50}).json()
    inputs = np.column_stack([sample["source"], np.ones(50)])
    matrix, residual = np.linalg.lstsq(inputs, sample["mapped"])[:2]
    assert residual.max() < 1e-20
    np.testing.assert_allclose(matrix[:3], matrix[:3].T)
    assert not np.isin(sample["target"], sample["mapped"]).any()


def test_metrics_and_logs_follow_the_work(stack, study):
    until(lambda: "semidual_live_workers 2.0" in stack.get("/metrics").text)
    assert 'route="/experiments",status="202"' in stack.get("/metrics").text
    entries = [json.loads(line) for line in stack.log.splitlines() if line.startswith("{")]
    logged = {entry["run_id"] for entry in entries if entry.get("experiment_id") == study["id"]}
    assert logged == {run["id"] for run in stack.runs(study["id"])}


def test_problems_are_documented_under_their_own_media_type(stack):
    paths = stack.get("/openapi.json").json()["paths"]
    refusals = [
        operation["responses"]["4XX"] for path in paths.values() for operation in path.values()
    ]
    assert {tuple(refusal["content"]) for refusal in refusals} == {("application/problem+json",)}
    assert "detail" in refusals[0]["content"]["application/problem+json"]["schema"]["required"]
