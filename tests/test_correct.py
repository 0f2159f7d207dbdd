"""What `semidual.correct` does around its method. A mean shift stands in for the method, so that
every number is known. `tests/service/test_corrections.py` runs the real one."""

import gzip
from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest

import semidual
from semidual.core.errors import FailedBatchWarning, InvalidInput
from semidual.core.fitting.fit import Fit
from semidual.core.maps.transport import AS_GIVEN, shift
from semidual.core.reports import Correction
from semidual.core.studies import correction
from semidual.library import outputs
from tests.fixtures import FIRST_MAP

POINTS = np.random.default_rng(0).normal(size=(40, 2)).round(3)
REPORT = Correction(summary="Shifted.", mixing_before=0, mixing_after=1, unmatched=[])


@pytest.fixture(autouse=True)
def mean_shift(monkeypatch):
    def correct(batch, reference, columns, *_):
        if batch.mean[0] > 500:
            raise RuntimeError("A fault of its own.")
        about = {"dim": batch.dim, "columns": columns, "correction": REPORT}
        info, stages = FIRST_MAP.info.model_copy(update=about), shift(reference.mean - batch.mean)
        return Fit(replace(FIRST_MAP, stages=stages, units=AS_GIVEN, info=info), [])

    monkeypatch.setattr(correction, "correct", correct)


def lab(offset, rows=40):
    return pd.DataFrame(POINTS[:rows] + offset, columns=["a", "b"])


def stacked(**labs):
    frame = pd.concat([cells.assign(lab=name) for name, cells in labs.items()])
    return frame.sample(frac=1, random_state=0)


def saved(path, frame):
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path, index=False)
    return path


def test_one_frame_comes_back_with_its_rows_in_order():
    frame = stacked(A=lab(0), B=lab(3), C=lab(-5))
    frame["lab"] = frame["lab"].map({"A": 1, "B": 2, "C": 3})
    frame["type"] = np.where(frame.index < 5, np.nan, frame.index % 2)
    before = frame.copy()
    result = semidual.correct(frame, batch="lab", reference=1, labels="type")
    expected = frame.assign(a=POINTS[frame.index, 0], b=POINTS[frame.index, 1])
    pd.testing.assert_frame_equal(result.data, expected)
    pd.testing.assert_frame_equal(frame, before)
    assert (result.reference, set(result.maps), result.failures) == ("1", {"2", "3"}, {})
    assert result.maps[2].info.columns == ["a", "b"]  # Though the labels are numbers too.
    assert (result.scores[3].rows, result.scores[3].gap) == (35, pytest.approx(0))
    assert result.reports["2"] == REPORT


def test_rows_of_a_failed_batch_cannot_pass_for_corrected():
    frame = stacked(A=lab(0), B=lab(3), tiny=lab(1, 5), gap=lab(2).assign(b=np.nan), crash=lab(999))
    with pytest.warns(FailedBatchWarning):
        result = semidual.correct(frame, batch="lab", reference="A")
    causes = {"tiny": "too few", "gap": "column 'b' is empty", "crash": "RuntimeError"}
    assert all(cause in result.failures[name] for name, cause in causes.items())
    good = frame["lab"].isin(["A", "B"])
    assert result.data[~good][["a", "b"]].isna().all(axis=None)
    np.testing.assert_allclose(result.data[good][["a", "b"]], POINTS[frame.index[good]], atol=1e-9)


def test_dropped_rows_are_counted_and_weightless_rows_are_moved():
    frame = stacked(A=lab(0).assign(w=1), B=lab(3).assign(w=1))
    extra = pd.DataFrame({"a": [np.nan, 103], "b": [0, 3], "w": [1, 0], "lab": "B"})
    frame = pd.concat([extra, frame])
    result = semidual.correct(frame, batch="lab", reference="A", weights="w", drop_bad_rows=True)
    assert (result.dropped_rows, len(result.data)) == ({"B": 1}, 81)
    assert result.data.iloc[0].tolist() == [pytest.approx(100), pytest.approx(0), 0, "B"]


def test_lists_and_dicts_come_back_in_their_own_shape():
    result = semidual.correct([POINTS + 1, POINTS], reference=1)
    np.testing.assert_allclose(result.data, [POINTS, POINTS], atol=1e-9)

    tables = {"x": pl.from_dict(lab(2)[["b", "a"]].to_dict("list")), 7: lab(3)[["a"]]}
    with pytest.warns(FailedBatchWarning, match="The batch has no column 'b'"):
        result = semidual.correct(tables, reference=lab(0))
    assert (list(result.data), result.data[7], result.reference) == (["x", 7], None, "reference")
    np.testing.assert_allclose(result.data["x"], POINTS[:, ::-1], atol=1e-9)

    alone = semidual.correct(stacked(A=lab(1), B=lab(2)), batch="lab", reference=lab(0)).data
    np.testing.assert_allclose(alone[["a", "b"]], POINTS[alone.index], atol=1e-9)


@pytest.mark.parametrize("on_disk", [False, True])
def test_an_anndata_gets_its_result_beside_the_matrix(on_disk, tmp_path):
    obs = pd.DataFrame({"donor": np.repeat(["A", "B"], 40), "age": 1.0}, map(str, range(80)))
    cells = anndata.AnnData(np.ones((80, 3)), obs, obsm={"X_pca": np.vstack([POINTS, POINTS + 4])})
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(path := tmp_path / "cells.h5ad")
    data = path if on_disk else cells
    moved = semidual.correct(data, batch="donor", reference="A", matrix="X_pca").data
    np.testing.assert_allclose(moved.obsm["X_pca_semidual"], np.vstack([POINTS] * 2), atol=1e-9)
    np.testing.assert_array_equal(moved.obsm["X_pca"], cells.obsm["X_pca"])
    assert list(cells.obsm) == ["X_pca"]


def test_files_keep_their_names_and_formats_and_a_bad_one_loses_no_other(tmp_path):
    files = [saved(tmp_path / day / "plate.csv", lab(shift)) for day, shift in [("1", 1), ("2", 2)]]
    files += [saved(tmp_path / "zipped.csv.gz", lab(3)), tmp_path / "cut.parquet"]
    files[-1].write_bytes(b"PAR1")
    reference, out = saved(tmp_path / "first.csv", lab(0)), tmp_path / "out"
    saved(out / "cut.parquet", lab(0))
    with pytest.warns(FailedBatchWarning, match="not readable as Parquet.*from an earlier run"):
        result = semidual.correct(files, reference=reference, output=out)
    assert result.data == [out / "1/plate.csv", out / "2/plate.csv", out / "zipped.csv.gz", None]
    for path in result.data[:3]:
        np.testing.assert_allclose(pd.read_csv(path), POINTS, atol=1e-9)
    assert gzip.decompress(result.data[2].read_bytes()).startswith(b"a,b")
    assert (out / "first.csv").read_bytes() == reference.read_bytes()
    assert result.map_files["2/plate.csv"] == out / "maps/2_plate.safetensors"
    np.testing.assert_allclose(semidual.load(out / "maps/2_plate.safetensors")([[2, 3]]), [[0, 1]])


def test_one_moved_table_may_go_to_a_file_of_another_format(tmp_path):
    batch, reference = saved(tmp_path / "b.csv", lab(2)), saved(tmp_path / "r.csv", lab(0))
    result = semidual.correct(batch, reference=reference, output=tmp_path / "out.parquet")
    np.testing.assert_allclose(pl.read_parquet(result.data), POINTS, atol=1e-9)
    assert result.map_files == {"b.csv": tmp_path / "out.maps/b.safetensors"}
    with pytest.raises(InvalidInput, match="must be a folder"):
        semidual.correct([batch, reference], output=tmp_path / "out.csv")

    table = saved(tmp_path / "all.csv", stacked(A=lab(0), B=lab(1)))
    with pytest.raises(InvalidInput, match=r"No \.fcs file"):
        semidual.correct(table, batch="lab", output=tmp_path / "all.fcs")
    assert not (tmp_path / "all.maps").exists()
    assert semidual.correct(table, batch="lab", output=tmp_path / "new").data.name == "all.csv"


def test_no_input_is_overwritten(tmp_path):
    files = [saved(tmp_path / f"{n}.csv", stacked(A=lab(n), B=lab(5))) for n in (0, 1)]
    (tmp_path / "link").symlink_to(tmp_path)
    before = [file.read_bytes() for file in files]
    for data, options in [
        (files, {"output": tmp_path / "link"}),
        (files[0], {"batch": "lab", "output": tmp_path}),
        (files[0], {"batch": "lab", "reference": files[1], "output": files[1]}),
    ]:
        with pytest.raises(InvalidInput, match="overwrite"):
            semidual.correct(data, **options)
    assert [file.read_bytes() for file in files] == before


def test_a_batchs_name_cannot_steer_its_maps_path():
    names = ["../up", "A", "a", "..", "é" * 300, "C:\\x"]
    files = outputs.map_files(Path("maps"), {name: name for name in names}).values()
    stems = ["_up", "A", "a-2", "batch", "é" * 100, "C__x"]
    assert list(files) == [Path("maps", f"{stem}.safetensors") for stem in stems]


def test_a_write_that_breaks_off_leaves_the_old_file(tmp_path):
    def pieces():
        yield b"half"
        raise OSError("The disk is full.")

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(OSError, match="full"):
        outputs.write(path, pieces())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"batch": None}, "needs two batches"),
        ({"batch": "site"}, "no column 'site'"),
        ({"batch": np.ones(85)}, "with a string"),
        ({"reference": "Z"}, "No row has 'Z' in column 'lab'. It has"),
        ({"reference": "tiny"}, "The reference has 5 rows"),
        ({"labels": "type"}, "no column 'type'"),
        ({"cofactor": 150}, "cofactor applies only"),
        ({"output": "out.csv"}, "only to files"),
    ],
)
def test_a_call_that_cannot_work_names_its_cause(options, cause):
    frame = stacked(A=lab(0), B=lab(1), tiny=lab(2, 5))
    with pytest.raises(InvalidInput, match=cause):
        semidual.correct(frame, **{"batch": "lab"} | options)


def test_a_fit_takes_both_samples_from_one_table():
    frame = stacked(ctrl=lab(0), stim=lab(2), other=lab(9))
    frame["lab"] = frame["lab"].map({"ctrl": 0, "stim": 1, "other": 2})
    learned = semidual.fit(frame, by="lab", between=(0, 1), steps=20)
    np.testing.assert_allclose(learned([[0, 0]]), [[2, 2]], atol=1e-6)
    with pytest.raises(InvalidInput, match="two of its values"):
        semidual.fit(frame, by="lab")
