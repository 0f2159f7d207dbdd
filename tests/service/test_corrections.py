"""Corrections with the real method: on the workers, from the command line, and in a notebook."""

import io
import json
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest

import semidual
from semidual.core.errors import FailedBatchWarning, InvalidInput
from semidual.library import correction
from semidual.library.apart import call_apart
from tests.servers import Stack

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "three_plates.py"


@pytest.fixture
def labs(rng):
    """Two cell types in three labs, of which the middle one lies between the others."""
    frames = []
    for name, offset in [("low", -1), ("middle", 0), ("high", 1)]:
        kinds = rng.integers(0, 2, 600)
        cells = rng.normal(size=(600, 2)) / 2 + [[8, 0]] * kinds[:, None] + offset
        frames.append(pd.DataFrame(cells, columns=["a", "b"]).assign(type=kinds, lab=name))
    return pd.concat(frames).sample(frac=1, random_state=0, ignore_index=True)


@pytest.fixture
def cells(labs):
    obs = labs[["lab", "type"]].rename(index=str)
    obsm = {"X_pca": labs[["a", "b"]].to_numpy()}
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield anndata.AnnData(np.ones((len(labs), 3)), obs, obsm=obsm)


def events(path):
    return flowio.FlowData(path if isinstance(path, io.BytesIO) else str(path)).as_array()


def distance(first, second):
    """The mean earth mover's distance of the markers, on the field's scale."""
    a, b = (np.sort(np.arcsinh(events(path)[:, 1:] / 5), axis=0) for path in (first, second))
    return np.abs(a - b).mean()


def test_each_batch_is_a_run_and_one_that_fails_loses_no_other(stack, labs):
    parts = stack.post("/datasets/split?by=lab&labels=type", content=labs.to_csv(index=False))
    ids = {part["name"]: part["id"] for part in parts.json()["items"]}
    assert {(*part["columns"], part["rows"]) for part in parts.json()["items"]} == {("a", "b", 600)}
    tiny = stack.upload(np.ones((5, 2)))
    narrow = stack.post("/datasets", content=labs[["a"]].to_csv(index=False)).json()["id"]
    problem = {"batches": [tiny, narrow, ids["low"], ids["high"]], "reference": ids["middle"]}
    experiment = stack.finish(stack.submit({"problem": problem}), "failed")
    assert (experiment["kind"], experiment["map_id"]) == ("correction", None)

    path = f"/experiments/{experiment['id']}"
    report = stack.get(f"{path}/correction").json()
    assert (report["reference"]["name"], report["complete"]) == ("middle", False)
    assert [run["batch"] for run in stack.runs(experiment["id"])] == problem["batches"]
    assert "too few" in report["batches"][0]["error"]
    assert "The batch has no column 'b'" in report["batches"][1]["error"]
    for batch, offset in zip(report["batches"][2:], (-1, 1), strict=True):
        assert batch["labels"]["gap"] < 0.1
        assert batch["correction"]["mixing_after"] > batch["correction"]["mixing_before"]
        moved = stack.post(f"/maps/{batch['map_id']}/transport", json={"points": [[offset] * 2]})
        np.testing.assert_allclose(moved.json()["points"], [[0, 0]], atol=0.3)
        assert stack.get(f"/maps/{batch['map_id']}/preview").is_success
    assert stack.get(f"{path}/rate").status_code == 409
    assert stack.delete(f"/datasets/{tiny}").status_code == 409

    watched = stack.cli("watch", experiment["id"])
    assert watched.returncode == 1
    assert f"Map: {report['batches'][2]['map_id']}" in watched.stdout
    assert stack.delete(path).is_success
    assert stack.delete(f"/datasets/{tiny}").is_success


def test_a_notebook_and_the_service_pick_and_learn_alike(stack, labs):
    local = semidual.correct(labs, batch="lab", labels="type")
    shuffled = labs.assign(type=labs["type"].to_numpy()[::-1])
    blind = semidual.correct(shuffled, batch="lab", labels="type")
    pd.testing.assert_frame_equal(blind.data[["a", "b"]], local.data[["a", "b"]])
    with semidual.Client(stack.url) as client:
        report = client.correct(labs, batch="lab", labels="type")
        assert report["reference"]["name"] == local.reference
        assert [batch["name"] for batch in report["batches"]] == list(local.maps)
        for batch in report["batches"]:
            rows = labs["lab"] == batch["name"]
            moved = client.transport(batch["map_id"], labs[rows])
            pd.testing.assert_frame_equal(moved, local.data[rows], atol=1e-6)
            assert batch["labels"] == pytest.approx(local.scores[batch["name"]].model_dump())
    assert "a map for each batch" in stack.cli("export", "latest").stderr


def test_the_client_reports_a_refused_batch_and_leaves_nothing_of_a_refused_job(stack, labs):
    tables = dict(iter(labs.drop(columns="type").groupby("lab")))
    tables["high"] = tables["high"].assign(b=np.inf)
    with semidual.Client(stack.url) as client:
        stored = stack.get("/datasets").json()["total"]
        with pytest.raises(InvalidInput, match="high: The cell in"):
            client.correct(tables, reference="high")
        assert stack.get("/datasets").json()["total"] == stored
        with pytest.warns(FailedBatchWarning, match="high"):
            report = client.correct(tables, reference="middle")
    found = [(batch["name"], batch["status"]) for batch in report["batches"]]
    assert found == [("low", "succeeded"), ("high", "failed")]


def test_plates_go_from_files_to_files_with_no_service(tmp_path):
    subprocess.run([sys.executable, EXAMPLE], cwd=tmp_path, check=True, capture_output=True)
    plates, out = tmp_path / "plates", tmp_path / "out"
    (plates / "cut.fcs").write_bytes((plates / "control3.fcs").read_bytes()[:5000])
    with Stack(tmp_path) as offline:
        files = ["plates/cut.fcs", "plates/control2.fcs", "--reference", "plates/control1.fcs"]
        done = offline.cli("correct", *files, "-o", "out/", "--json")
        good, cut = json.loads(done.stdout)["batches"]
        offline.cli("transport", good["map_file"], "plates/patient2.fcs", check=True)
    assert (done.returncode, cut["name"], cut["status"]) == (1, "cut.fcs", "failed")
    assert {path.name for path in out.iterdir()} == {"control1.fcs", "control2.fcs", "maps"}
    assert (out / "control1.fcs").read_bytes() == (plates / "control1.fcs").read_bytes()
    times = (events(folder / "control2.fcs")[:, 0] for folder in (plates, out))
    np.testing.assert_array_equal(*times)
    for name, moved in [("control", out / "control2.fcs"), ("patient", "patient2.moved.fcs")]:
        reference, raw = plates / f"{name}1.fcs", plates / f"{name}2.fcs"
        assert distance(plates / moved, reference) < distance(raw, reference) / 2


def test_large_files_get_a_process_each_and_the_same_result(tmp_path, labs, monkeypatch):
    files = [tmp_path / f"{name}.csv" for name in ("low", "middle", "high")]
    for file in files:
        labs[labs["lab"] == file.stem].to_csv(file, index=False)
    together = semidual.correct(files, labels="type", output=tmp_path / "together")
    monkeypatch.setattr(correction, "LARGE_BYTES", 0)
    monkeypatch.setattr("semidual.core.studies.correction.correct", None)  # Not in this process.
    apart = semidual.correct(files, labels="type", output=tmp_path / "apart")
    assert list(apart.scores) == list(together.scores)
    for first, second in zip(together.data, apart.data, strict=True):
        pd.testing.assert_frame_equal(pd.read_csv(first), pd.read_csv(second), atol=1e-9)


def test_a_process_apart_may_die_and_can_be_stopped():
    with pytest.raises(semidual.SemidualError, match="status -9"):
        call_apart(partial(signal.raise_signal, signal.SIGKILL), lambda: None)

    def give_up():
        raise TimeoutError

    with pytest.raises(TimeoutError):  # It returns only once the process has ended.
        call_apart(partial(exec, "while True: pass"), give_up)


def test_one_h5ad_is_corrected_by_its_batch_column(tmp_path, cells):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    options = ["--batch", "lab", "--reference", "low", "--matrix", "X_pca", "--labels", "type"]
    with Stack(tmp_path) as offline:
        done = offline.cli("correct", "cells.h5ad", *options, "-o", "out.h5ad", check=True)
    assert "gap within labels" in done.stdout
    moved, low = anndata.read_h5ad(tmp_path / "out.h5ad").obsm, (cells.obs["lab"] == "low").values
    np.testing.assert_array_equal(moved["X_pca_semidual"][low], moved["X_pca"][low])
    assert moved["X_pca_semidual"][~low, 1].mean() == pytest.approx(-1, abs=0.15)
    later = semidual.load(tmp_path / "out.maps/high.safetensors")([[1, 1]])
    np.testing.assert_allclose(later, [[-1, -1]], atol=0.3)


def test_a_fit_between_two_parts_of_an_h5ad_moves_h5ad_files(stack, cells):
    cells.write_h5ad(stack.folder / "cells.h5ad")
    parts = ["--by", "lab", "--between", "low", "high", "--matrix", "X_pca"]
    assert "low: 600 rows" in stack.cli("fit", "cells.h5ad", *parts, check=True).stderr
    stack.cli("transport", "latest", "cells.h5ad", "--matrix", "X_pca", check=True)
    from_file = anndata.read_h5ad(stack.folder / "cells.moved.h5ad").obsm
    low = (cells.obs["lab"] == "low").values
    assert from_file["X_pca_semidual"][low, 1].mean() == pytest.approx(1, abs=0.15)
    with semidual.Client(stack.url) as client:
        id_ = client.fit(cells, by="lab", between=("low", "high"), matrix="X_pca")["id"]
        in_memory = client.transport(id_, cells, matrix="X_pca").obsm
    np.testing.assert_allclose(in_memory["X_pca_semidual"], from_file["X_pca_semidual"])
    assert "It has 'low'" in stack.post("/datasets?by=lab&value=x", content="lab,a\nlow,1").text
    assert stack.post("/datasets?by=lab", content="lab,a\nlow,1").status_code == 422


def test_an_fcs_file_comes_back_over_http_as_one(stack, tmp_path):
    subprocess.run([sys.executable, EXAMPLE], cwd=tmp_path, check=True, capture_output=True)
    first, second = (tmp_path / "plates" / f"control{plate}.fcs" for plate in (1, 2))
    with semidual.Client(stack.url) as client:
        [batch] = client.correct([second], reference=first)["batches"]
    moved = stack.post(f"/maps/{batch['map_id']}/transport", content=second.read_bytes())
    assert distance(io.BytesIO(moved.content), first) < distance(second, first) / 2
