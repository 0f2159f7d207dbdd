"""The command line and the Python client."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import semidual
from semidual.library.client import ServiceError
from tests.service.conftest import ENDLESS, QUICK, STUDY
from tests.tables.test_reading import xlsx


def test_two_commands_lead_from_two_files_to_moved_rows(stack):
    rows = [(f"{i:03}", i % 7, i * i % 11) for i in range(40)]
    (stack.folder / "a.csv").write_text(
        "id;x;y\n" + "".join(f"{i};{x},5;{y}\n" for i, x, y in rows)
    )
    (stack.folder / "b.csv").write_text(
        "y,x\n" + "".join(f"{y - 1},{x + 10.5}\n" for _, x, y in rows)
    )
    fit = stack.cli("fit", "a.csv", "b.csv", check=True)
    assert "not used: id (codes with leading zeros)" in fit.stderr
    stack.cli("transport", "latest", "a.csv", check=True)
    moved = pd.read_csv(stack.folder / "a.moved.csv", sep=";", decimal=",", dtype={"id": str})
    assert moved["id"].tolist() == [row[0] for row in rows]
    np.testing.assert_allclose(
        moved[["x", "y"]], [(x + 10.5, y - 1) for _, x, y in rows], atol=1e-9
    )

    stack.cli("export", "latest", "-o", "map.safetensors", check=True)
    np.testing.assert_allclose(
        semidual.load(stack.folder / "map.safetensors")([[0, 0]]), [[10, -1]]
    )
    assert "overwrite" in stack.cli("transport", "latest", "a.csv", "-o", "a.csv").stderr
    assert "No .fcs file" in stack.cli("transport", "latest", "a.csv", "-o", "out.fcs").stderr
    assert not (stack.folder / "out.fcs").exists()

    book = xlsx(notes=[["Read me"]], cells=[["x", "y"], *(row[1:] for row in rows)])
    (stack.folder / "a.xlsx").write_bytes(book)
    assert "left out: notes." in stack.cli("transport", "latest", "a.xlsx", check=True).stdout
    assert list(pd.read_excel(stack.folder / "a.moved.xlsx", None, engine="openpyxl")) == ["cells"]


def test_keep_shares_reaches_the_worker(stack, rng):
    for name, far in [("a.csv", 20), ("b.csv", 60)]:
        points = rng.normal(size=(100, 2)) + [[20, 0]] * (np.arange(100) < far)[:, None]
        np.savetxt(stack.folder / name, points)
    fit = stack.cli("fit", "a.csv", "b.csv", "--keep-shares", check=True)
    assert "reweighted target" in fit.stdout
    stack.cli("transport", "latest", "a.csv", check=True)
    assert np.sum(np.loadtxt(stack.folder / "a.moved.csv")[20:, 0] > 10) <= 4  # Otherwise 40.


def test_the_exit_status_follows_the_job(stack):
    small = STUDY | {"seeds": 1}
    good = stack.cli("submit", "-", "--json", input=json.dumps(small), check=True)
    assert (
        "Samples needed"
        in stack.cli("rate", json.loads(good.stdout)["id"], "--target-error", 0.01).stdout
    )
    bad = stack.cli("submit", "-", input=json.dumps(small | {"solver": QUICK | {"map_lr": 1e6}}))
    assert bad.returncode == 1
    assert "diverged" in bad.stderr


def test_submit_list_and_cancel_without_waiting(stack):
    id_ = stack.cli(
        "submit", "-", "--no-wait", input=json.dumps(ENDLESS | {"name": "[b]\x1b[2J"})
    ).stdout.strip()
    assert json.loads(stack.cli("cancel", id_, "--json").stdout)["status"] == "cancelled"
    listing = stack.cli("list").stdout
    assert id_ in listing
    assert "[b]" in listing
    assert "\x1b" not in listing


def test_the_client_takes_and_returns_frames_and_arrays(stack, rng):
    frame = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"], index=range(5, 35)).assign(
        kind="T"
    )
    with semidual.Client(stack.url) as client:
        id_ = client.fit(frame, frame[["b", "a"]] + [1, 2])["id"]
        moved = client.transport(id_, frame)
        pd.testing.assert_frame_equal(moved, frame.assign(a=frame.a + 2, b=frame.b + 1))
        np.testing.assert_allclose(
            client.transport(id_, np.array([[2, 1]]), "inverse"), [[0, 0]], atol=1e-9
        )
        with pytest.warns(UserWarning, match="far outside the training data, in column 'a'"):
            client.transport(id_, [[100, 0]])
        with pytest.raises(ServiceError, match="no map"):
            client.map("nothing")


WEIGHTED = {"cost": "standardized", "seed": 5, "weights": "w"}


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ({}, "neural"),
        pytest.param(WEIGHTED, "neural", marks=pytest.mark.slow),
        pytest.param(WEIGHTED | {"keep_shares": True}, "local", marks=pytest.mark.slow),
    ],
    ids=["plain", "with options", "keeping shares"],
)
def test_a_notebook_fit_equals_the_services(stack, tables, rng, options, estimator):
    source, target = (pd.read_csv(path) for path in tables)
    if options:
        target["w"] = rng.uniform(1, 2, len(target))
    local = semidual.fit(source, target, device="cpu", steps=250, **options)
    with semidual.Client(stack.url) as client:
        about = client.fit(source, target, solver={"steps": 250}, **options)
        pd.testing.assert_frame_equal(
            client.transport(about["id"], source), local(source), atol=1e-6
        )
    assert about["estimator"] == local.info.estimator == estimator
    assert about["training"].get("steps") == local.info.training.get("steps")
    assert about["quality"]["distance_after"] == pytest.approx(local.quality.distance_after)


def test_weights_reach_the_worker_from_a_file_and_from_an_array(stack, rng):
    values, weights = rng.normal(size=40), rng.integers(0, 4, 40)
    pd.DataFrame({"v": np.ones(30)}).to_csv(stack.folder / "a.csv", index=False)
    pd.DataFrame({"n": weights, "v": values}).to_csv(stack.folder / "b.csv", index=False)
    fit = stack.cli("fit", "a.csv", "b.csv", "--weights", "n", "--json", check=True)
    assert f"{np.count_nonzero(weights)} rows, 1 features; weighted by n" in fit.stderr
    with semidual.Client(stack.url) as client:
        from_array = client.fit(np.ones(30), values, weights=(None, weights))["id"]
        for id_ in (json.loads(fit.stdout)["map_id"], from_array):
            assert client.transport(id_, [1.0]) == pytest.approx(
                np.average(values, weights=weights)
            )
        with pytest.raises(ServiceError, match=r"row 3, .* is negative"):
            client.upload(np.ones(3), weights=[1, 1, -1])


def test_a_transform_reaches_the_worker_and_its_domain_is_checked_at_once(stack, rng):
    x = rng.normal(6, 1, (40, 2))
    for name, points in [("a.csv", 2 * np.sinh(x)), ("b.csv", 2 * np.sinh(x - 9))]:
        np.savetxt(stack.folder / name, points)
    stack.cli("fit", "a.csv", "b.csv", "--transform", "asinh", "--cofactor", 2, check=True)
    stack.cli("transport", "latest", "a.csv", check=True)
    np.testing.assert_allclose(np.loadtxt(stack.folder / "a.moved.csv"), 2 * np.sinh(x - 9))
    refused = stack.cli("fit", "a.csv", "b.csv", "--transform", "log1p", "--no-wait")
    assert "In the target, row 1, column '1'" in refused.stderr


def test_a_study_counts_rows_without_their_copies(stack, rng):
    x, y = np.tile(rng.normal(size=(2, 400, 2)), (1, 8, 1))
    id_ = stack.submit(
        {"kind": "estimation", "problem": {"source": stack.upload(x), "target": stack.upload(y)}}
    )
    assert stack.post(f"/experiments/{id_}/cancel").json()["spec"]["sample_sizes"] == [25, 50, 100]


def test_the_command_line_starts_without_the_heavy_imports():
    code = "import sys, semidual.cli.main; print({'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.slow
def test_only_those_who_use_fcs_or_h5ad_import_their_libraries():
    code = "import sys, semidual.cli.launcher, semidual.worker.app; from semidual import correct; "
    code += "print({'anndata', 'flowio', 'h5py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
