"""anndata writes the files, and reads the answers."""

import io
import subprocess
import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from semidual.core.errors import InvalidInput, TooLarge, UnsupportedFormat
from semidual.core.limits import Limits
from semidual.core.tables import formats, frames
from semidual.core.tables import h5ad as reader
from semidual.core.tables.features import extract, for_map
from semidual.core.tables.groups import groups
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options

X = np.array([[1, 0, 2], [0, 0, 3], [4, 5, 0], [0, 6, 0]], np.float32)
PCA = np.arange(8.0).reshape(4, 2)
KINDS = {"dense": np.array, "csr": sparse.csr_matrix, "csc": sparse.csc_matrix}


def cells(kind="dense"):
    obs = {"donor": pd.Categorical(["b", "a", "b", "a"]), "day": [2, 2, 1, 1], "CD4": X[:, 0] + 9}
    return anndata.AnnData(
        KINDS[kind](X),
        obs=pd.DataFrame(obs, index=["c1", "c2", "c3", "c4"]),
        var=pd.DataFrame({"length": [7, 8, 9]}, index=["CD4", "ID", "LYZ"]),
        layers={"counts": KINDS[kind](2 * X.astype(np.int32))},
        obsm={"X_pca": PCA.copy()},
        obsp={"graph": sparse.csr_matrix(np.eye(4))},
        uns={"note": {"by": "me"}},
    )


def h5ad(data):
    buffer = io.BytesIO()
    with (
        h5py.File(buffer, "w") as file,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        anndata.io.write_elem(file, "/", data)
    return buffer.getvalue()


FILES = {kind: h5ad(cells(kind)) for kind in KINDS}


@pytest.fixture(autouse=True)
def probe_only_in_slow_tests(request, monkeypatch):
    """Each probe starts a Python."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(reader, "_probe", lambda *_: None)


def edited(data, edit):
    buffer = io.BytesIO(data)
    with h5py.File(buffer, "r+") as file:
        edit(file)
    return buffer.getvalue()


def load(data, matrix=None, columns=None, **limits):
    return formats.load(data, None, Options(columns, matrix=matrix), Limits(**limits))[0]


def opened(data):
    with h5py.File(io.BytesIO(data)) as file:
        return anndata.io.read_elem(file)


def shifted(data, matrix=None, columns=None, drop=False, **limits):
    table = load(data, matrix, columns, **limits)
    features = extract(table, columns, drop)
    return b"".join(formats.write(table, features, features.points + 10, Format.H5AD))


def in_a_file(data, matrix=None, columns=None, drop=False):
    return opened(shifted(h5ad(data), matrix, columns, drop))


def in_memory(data, matrix=None, columns=None, drop=False):
    features = extract(frames.as_table(data, columns, matrix), columns, drop)
    return frames.like(data, features, features.points + 10, matrix)


both_ways = pytest.mark.parametrize("move", [in_a_file, in_memory])


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def test_the_matrix_has_the_features_and_obs_can_be_named():
    table = load(FILES["csr"])
    features = extract(table, weights="day")
    assert features.names == ["CD4", "ID", "LYZ"]
    assert (features.points.tolist(), features.weights.tolist()) == (X.tolist(), [2, 2, 1, 1])
    assert list(features.ignored) == ["obs_names", "donor", "obs/CD4"]
    assert groups(table, "donor")["a"].tolist() == [1, 3]


@both_ways
@pytest.mark.parametrize("kind", KINDS)
def test_the_result_is_a_new_layer_and_the_rest_survives(move, kind):
    data = cells(kind)
    answer = move(data)
    np.testing.assert_array_equal(answer.layers["semidual"], X + 10, strict=True)
    assert set(data.layers) == {None, "counts"}  # anndata lists X as the layer None.
    assert type(answer.X) is type(data.X)
    np.testing.assert_array_equal(dense(answer.X), X)
    np.testing.assert_array_equal(dense(answer.layers["counts"]), 2 * X)
    assert answer.obs.to_dict() == data.obs.to_dict()
    assert answer.var.to_dict() == data.var.to_dict()
    assert (answer.uns, answer.obsp["graph"].nnz) == ({"note": {"by": "me"}}, 4)


@both_ways
def test_an_obsm_key_gets_a_new_key_and_none_is_overwritten(move):
    answer = move(move(cells(), "X_pca"), "X_pca_semidual")
    answer.obsm["X_pca_semidual"] *= -1
    answer = move(answer, "X_pca")
    assert {key: value[0, 1] for key, value in answer.obsm.items()} == {
        "X_pca": 1,
        "X_pca_semidual": -11,
        "X_pca_semidual_semidual": 21,
        "X_pca_semidual_2": 11,
    }


@both_ways
@pytest.mark.parametrize("kind", KINDS)
def test_of_too_many_genes_the_chosen_ones_move(move, kind, monkeypatch):
    monkeypatch.setenv("SEMIDUAL_MAX_DIM", "2")
    with pytest.raises(TooLarge, match=r"3 columns.*there are 'X_pca'.*`columns`"):
        move(cells(kind))
    layer = move(cells(kind), "counts", ["lyz", "ID"]).layers["semidual"]
    assert sparse.issparse(layer) == (kind != "dense")
    np.testing.assert_array_equal(dense(layer), 2 * X + [0, 10, 10])


@both_ways
def test_a_dropped_cell_stays_and_its_result_is_missing(move):
    data = cells()
    data.obsm["X_pca"][1, 0] = np.nan
    expected = [[10, 11], [np.nan, np.nan], [14, 15], [16, 17]]
    np.testing.assert_array_equal(move(data, "X_pca", drop=True).obsm["X_pca_semidual"], expected)


@both_ways
def test_a_data_frame_in_obsm_has_its_own_names(move):
    data = cells()
    data.obsm["adt"] = pd.DataFrame(PCA, data.obs_names, ["CD3", "CD8"])
    np.testing.assert_array_equal(move(data, "adt", ["CD8"]).obsm["adt_semidual"], PCA + [0, 10])


@both_ways
def test_what_cannot_be_moved_is_refused(move):
    data = cells()
    data.layers["X_pca"], data.obs["lyz"] = X, 1.0
    with pytest.raises(InvalidInput, match=r"no matrix 'pca'.*'X', .*'counts'"):
        move(data, "pca")
    with pytest.raises(InvalidInput, match="'layers/X_pca', 'obsm/X_pca'"):
        move(data, "X_pca")
    with pytest.raises(InvalidInput, match="and not 'lyz'"):
        move(data, None, ["CD4", "lyz"])
    assert "X_pca_semidual" in move(data, "obsm/X_pca").obsm


def test_a_backed_anndata_is_read_from_its_file(tmp_path):
    (path := tmp_path / "cells.h5ad").write_bytes(
        edited(FILES["csr"], lambda file: file.pop("raw"))
    )
    answer = in_memory(anndata.read_h5ad(path, backed="r"))
    np.testing.assert_array_equal(answer.layers["semidual"], X + 10)


def test_as_csv_it_keeps_the_cells_names_and_obs():
    table = load(FILES["dense"], "X_pca")
    features = for_map(table, None, 2, Options())
    lines = b"".join(formats.write(table, features, PCA + 1, Format.CSV)).splitlines()
    assert lines[:2] == [b"X_pca_1,X_pca_2,obs_names,donor,day,CD4", b"1.0,2.0,c1,b,2,10.0"]
    with pytest.raises(UnsupportedFormat, match=r"No \.fcs file"):
        formats.write(table, features, PCA, Format.FCS)


def test_obs_stays_out_of_the_features_when_a_client_packs_the_table():
    features = extract(load(formats.pack(frames.as_table(cells(), None, "X_pca"))), weights="day")
    assert (features.points.tolist(), features.weights.tolist()) == (PCA.tolist(), [2, 2, 1, 1])


def test_too_many_genes_are_refused_before_the_matrix_is_read():
    unreadable = edited(FILES["csr"], lambda file: file["X"].pop("data"))
    with pytest.raises(TooLarge, match="MAX_DIM allows 2"):
        load(unreadable, max_dim=2)


@pytest.mark.parametrize(
    ("path", "layout"),
    [
        ("X/data", {"shape": (10**10,), "dtype": "f4", "compression": "gzip"}),
        ("obs/day", {"shape": (10**10,), "dtype": "i8", "chunks": True}),
        ("obs/day", {"shape": (4,), "dtype": "i8", "maxshape": (None,), "chunks": (2**28,)}),
    ],
    ids=["matrix", "obs", "chunk"],
)
def test_the_limit_applies_to_the_unpacked_size(path, layout):
    def swell(file):
        del file[path]
        file.create_dataset(path, **layout)

    with pytest.raises(TooLarge, match="Bytes in the unpacked h5ad"):
        load(edited(FILES["csr"], swell))


def test_the_limit_applies_to_a_sparse_matrix_made_dense():
    data = h5ad(anndata.AnnData(sparse.csr_matrix((500, 500))))
    with pytest.raises(TooLarge, match="MAX_DECOMPRESSED_BYTES allows 249"):
        load(data, max_decompressed_bytes=10**6)


@pytest.mark.parametrize("probed", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("way", ["link", "soft link", "storage", "virtual"])
def test_data_in_other_files_are_never_read(way, probed, tmp_path):
    other, raw = tmp_path / "other.h5", tmp_path / "raw"
    other.write_bytes(FILES["dense"])
    raw.write_bytes(X.tobytes())

    def point_outside(file):
        del file["X"]
        if way == "link":
            file["X"] = h5py.ExternalLink(other, "X")
        elif way == "soft link":
            file["X"], file["uns/x"] = h5py.SoftLink("/uns/x"), h5py.ExternalLink(other, "X")
        elif way == "storage":
            file.create_dataset("X", X.shape, X.dtype, external=[(raw, 0, X.nbytes)])
        else:
            layout = h5py.VirtualLayout(X.shape, X.dtype)
            layout[:] = h5py.VirtualSource(other, "X", X.shape)
            file.create_virtual_dataset("X", layout)

    with pytest.raises(InvalidInput, match="'X' is a link to data that are kept elsewhere"):
        load(edited(FILES["dense"], point_outside))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file["X/indices"].__setitem__(0, 10**6), "damaged"),
        (lambda file: file["X/indptr"].__setitem__(..., [0, 10**6, 0, 0, 0]), "damaged"),
        (lambda file: file["X"].attrs.__setitem__("shape", (4, 9)), "var has 3"),
        (lambda file: file["X"].attrs.__setitem__("shape", (5, 3)), "obs has 4"),
        (lambda file: file.__setitem__("obs/loop", file["obs"]), "is a link"),
        (lambda file: file.pop("obs"), "not an AnnData"),
        (lambda file: file.pop("X"), "no matrix 'X'.*'counts', 'X_pca'"),
    ],
    ids=["indices", "pointers", "columns", "rows", "loop", "no obs", "no X"],
)
def test_a_damaged_file_is_refused(edit, message):
    with pytest.raises(InvalidInput, match=message):
        load(edited(FILES["csr"], edit))


@pytest.mark.parametrize("length", [6, 2000, -100, pytest.param(-99, marks=pytest.mark.slow)])
def test_a_truncated_file_is_refused(length):
    with pytest.raises(InvalidInput, match="damaged or truncated"):
        load(FILES["dense"][:length])


@pytest.mark.slow
def test_a_sound_file_passes_the_probe_and_its_text_counts_to_the_limit():
    data = cells()
    data.obs["note"] = ["x" * 10**5] * 4
    assert extract(load(h5ad(data))).points.tolist() == X.tolist()
    with pytest.raises(TooLarge, match="file's text"):
        load(h5ad(data), max_decompressed_bytes=10**5)


@pytest.mark.slow
def test_a_file_on_which_hdf5_would_hang_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "PROBE_SECONDS", 3)
    # The heap of strings starts with 16 bytes about itself. Zeros after them are an empty entry.
    data, at = FILES["dense"], FILES["dense"].index(b"GCOL") + 16
    with pytest.raises(InvalidInput, match="damaged"):
        load(data[:at] + bytes(16) + data[at + 16 :])


def test_published_sparse_counts_read_as_anndata_reads_them(shared):
    path = shared / "real" / "cells" / "kang.h5ad"
    table, expected = load(path.read_bytes()), anndata.read_h5ad(path)
    np.testing.assert_array_equal(extract(table).points, expected.X.toarray())
    sizes = {name: len(rows) for name, rows in groups(table, "group_id").items()}
    assert sizes == expected.obs["group_id"].value_counts().to_dict()


@pytest.mark.slow
def test_other_tables_do_not_import_these_libraries():
    script = """
import sys
import numpy as np
import semidual.api.app, semidual.cli.main, semidual.library.local
from semidual.core.limits import Limits
from semidual.core.tables import formats, frames, groups, table
formats.load(b"a,b\\n1,2\\n", None, table.Options(), Limits())
frames.as_table(np.eye(2))
print(*{"anndata", "flowio", "h5py", "pandas"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
