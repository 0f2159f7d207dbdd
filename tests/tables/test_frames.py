"""Tables in memory, through `semidual.fit` and the map that it gives."""

from types import SimpleNamespace

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
import xarray as xr
from scipy import sparse

import semidual
from semidual.core.errors import InvalidInput, LeftOutWarning

X = np.random.default_rng(0).normal(size=(30, 2)) * [1, 5]
SHIFT = np.array([10, -100])


def fit(source, target, **options):
    return semidual.fit(source, target, steps=4, **options)


@pytest.fixture(scope="module")
def learned():
    return fit(X, X + SHIFT)


def test_masked_cells_are_refused_or_dropped_and_never_learned(learned):
    masked = np.ma.masked_equal(np.vstack([X, [-9999, 0]]), -9999)
    for action in (lambda: fit(masked, X), lambda: learned(masked)):
        with pytest.raises(InvalidInput, match="row 31, column 1 is NaN, or masked"):
            action()
    np.testing.assert_allclose(fit(masked, X + SHIFT, drop_bad_rows=True)(X), X + SHIFT)


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame, pl.DataFrame, xr.DataArray])
def test_transport_drops_bad_rows_on_request(learned, kind):
    points = np.insert(X, 3, np.nan, axis=0)
    table = kind(points)
    moved = learned.transport(table, drop_bad_rows=True)
    assert type(moved) is type(table)
    np.testing.assert_allclose(moved, X + SHIFT)


def test_xarrays_variables_are_matched_by_label():
    def array(points):
        return xr.DataArray(points, dims=["day", "variable"], coords={"variable": ["t", "p"]})

    learned = fit(array(X), array(X + SHIFT).sel(variable=["p", "t"]))
    swapped = array(X).sel(variable=["p", "t"])
    xr.testing.assert_allclose(learned(swapped), array(X + SHIFT).sel(variable=["p", "t"]))
    dataset = swapped.to_dataset("variable").assign_coords(day=range(30), year=("day", range(30)))
    xr.testing.assert_allclose(
        learned(dataset), dataset.assign(t=dataset.t + 10, p=dataset.p - 100)
    )


@pytest.mark.parametrize("first", [[0, 1], [1, 0]])
@pytest.mark.parametrize("second", [[0, 1], [1, 0]])
def test_integer_labels_are_matched_where_both_frames_have_the_same(first, second):
    source, target = pd.DataFrame(X), pd.DataFrame(X + SHIFT)
    learned = fit(source[first], target[second])
    pd.testing.assert_frame_equal(learned(source[second]), target[second])


def test_what_is_left_out_is_said_with_the_reason():
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(
        aqi_index=np.arange(30) % 5, dose=pd.Categorical(np.arange(30) % 3)
    )
    with pytest.warns(LeftOutWarning, match=r"aqi_index \(whole numbers.*, dose \(categories\)"):
        assert fit(frame, frame).info.columns == ["a", "b"]
    assert fit(frame, frame, columns=["a", "dose", "aqi_index"]).info.dim == 3


@pytest.mark.parametrize(
    "kind",
    [sparse.csr_matrix, lambda x: torch.tensor(x, requires_grad=True)],
    ids=["sparse", "grad"],
)
def test_sparse_matrices_and_tensors_are_read(kind):
    moved = fit(kind(X), kind(X + SHIFT))(kind(X))
    np.testing.assert_allclose(moved.tolist(), X + SHIFT)


def test_a_map_moves_the_matrix_of_an_anndata_that_it_is_told_to(learned):
    cells = anndata.AnnData(np.zeros((30, 3)), obsm={"X_pca": X})
    np.testing.assert_allclose(learned(cells, matrix="X_pca").obsm["X_pca_semidual"], X + SHIFT)


def test_of_too_many_genes_a_map_reads_only_the_chosen_ones(learned):
    counts = sparse.hstack([sparse.csr_matrix((30, 3000)), X], "csr")
    cells = anndata.AnnData(0 * counts, layers={"counts": counts})
    moved = learned(cells, matrix="counts", columns=["3000", "3001"]).layers["semidual"]
    np.testing.assert_allclose(moved[:, 3000:].toarray(), X + SHIFT)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (SimpleNamespace(X=X, obsm={}), "AnnData"),
        (sparse.csr_matrix((10**6, 30_000)), "sparse matrix"),
        (xr.DataArray(np.zeros((30, 2, 2))), "Stack them"),
    ],
    ids=["anndata", "huge", "cube"],
)
def test_what_is_no_table_is_refused_with_the_remedy(data, words):
    with pytest.raises(InvalidInput, match=words):
        fit(data, data)
