import datetime
import io
import json
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import semidual
from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables import formats
from semidual.core.tables.features import for_map
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options
from tests.tables.test_reading import parquet, xlsx

CSV = b'id, Y ,note,x\n007,1.5,"a, b",2\n008,3,=1+1,4\n'


def shifted(data, format_=None):
    """The table after x += 10 and y += 100."""
    sent = formats.recognise(data, None)
    table = formats.read(data, sent, Options(), Limits())
    features = for_map(table, ["x", "y"], 2, Options())
    return b"".join(formats.write(table, features, features.points + [10, 100], format_ or sent))


def test_csv_keeps_ids_text_and_order():
    assert shifted(CSV) == b'id, Y ,note,x\n007,101.5,"a, b",12.0\n008,103.0,=1+1,14.0\n'


def test_csv_keeps_its_dialect_and_an_unnamed_index():
    assert shifted(";x;y\nä;1,5;2\n".encode("utf-16")).decode() == "\ufeff;x;y\nä;11,5;102,0\n"


@pytest.mark.parametrize(
    ("sent", "expected"), [(Format.TSV, b"x,y\n11.5,102.0\n"), (Format.CSV, b"x\ty\n11,5\t102,0\n")]
)
def test_tsv_asked_for_as_csv_gets_commas_but_a_csv_keeps_its_tabs(sent, expected):
    table = formats.read(b"x\ty\n1,5\t2\n", sent, Options(), Limits())
    features = for_map(table, ["x", "y"], 2, Options())
    written = formats.write(table, features, features.points + [10, 100], Format.CSV)
    assert b"".join(written) == expected


def test_single_spaces_stay_the_separator():
    assert shifted(b'note x y\n"a b" 1.5 2\n') == b'note x y\n"a b" 11.5 102.0\n'


def test_long_ids_in_json_keep_their_digits():
    sent = {"columns": ["id", "x", "y"], "points": [[2**60 + 1, 1, 2], [7, 3, 4]]}
    answer = json.loads(shifted(json.dumps(sent).encode()))
    assert answer["other_columns"] == {"id": [str(2**60 + 1), "7"]}
    assert answer["points"] == [[11, 102], [13, 104]]


def test_text_stays_text_in_a_workbook():
    sheet = openpyxl.load_workbook(io.BytesIO(shifted(CSV, Format.XLSX))).active
    assert [(cell.value, cell.data_type) for cell in sheet[3]] == [
        ("008", "s"),
        (103, "n"),
        ("=1+1", "s"),
        (14, "n"),
    ]


def test_typed_text_does_not_become_a_formula_in_csv():
    risky, plain = ["=1+1", "+A1", "-A1*2", " @x", "-ctrl"], ["-5", "+1.5e3", "-", "a=b", "CD4+"]
    data = parquet({"x": [1.0] * 10, "y": [2.0] * 10, "=a": risky + plain})
    cells = [line.split(",")[2] for line in shifted(data, Format.CSV).decode().splitlines()]
    assert cells == ["'=a", *(f"'{cell}" for cell in risky), *plain]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (0.1 + 0.2, 0.30000000000000004),
        (datetime.timedelta(hours=50, minutes=1), datetime.timedelta(hours=50, minutes=1)),
        (datetime.timedelta(hours=-1), "-1:00:00"),
        (datetime.time(13, 5), datetime.time(13, 5)),
        (datetime.date(1850, 6, 1), "1850-06-01"),
        (datetime.datetime(1899, 12, 31, 8), "1899-12-31 08:00:00"),
        (datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC), "2026-01-02 00:00:00+00:00"),
        (Decimal("1234567890.1234567891"), "1234567890.1234567891"),
        (Decimal("12.50"), 12.5),
        (2**62 + 1, str(2**62 + 1)),
    ],
    ids=str,
)
def test_no_other_cell_changes_in_a_workbook(value, stored):
    moved = shifted(parquet({"other": [value], "x": [1.0], "y": [2.0]}), Format.XLSX)
    assert list(openpyxl.load_workbook(io.BytesIO(moved)).active.values)[1] == (stored, 11, 102)


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ({"note": ["n" * 32_768]}, "row 1, column 'note'"),
        ({f"c{j}": [1] for j in range(16_383)}, "16,384"),
    ],
    ids=["long", "wide"],
)
def test_what_a_sheet_cannot_hold_is_refused(others, words):
    with pytest.raises(InvalidInput, match=words):
        shifted(parquet({**others, "x": [1.0], "y": [2.0]}), Format.XLSX)


def test_records_come_back_as_records():
    assert json.loads(shifted(b'[{"id": "07", "y": 1, "x": 2}]')) == [
        {"id": "07", "y": 101, "x": 12}
    ]


def test_a_workbook_keeps_its_dates_and_numbers():
    day = datetime.datetime(2026, 1, 2, 3, 4)
    moved = shifted(xlsx(data=[["when", "count", "x", "y"], [day, 7, 0.1234567890123, 2]]))
    assert list(openpyxl.load_workbook(io.BytesIO(moved)).active.values)[1] == (
        day,
        7,
        10.1234567890123,
        102,
    )


def test_parquet_keeps_its_types():
    columns = {"id": [2**62 + 1], "y": [1], "tags": [["a"]], "x": [2.0]}
    moved = pl.read_parquet(shifted(parquet(columns)))
    assert moved.to_dict(as_series=False) == columns | {"y": [101.0], "x": [12.0]}


def test_matrix_formats_follow_the_order_of_the_file():
    assert np.load(io.BytesIO(shifted(CSV, Format.NPY))).tolist() == [[101.5, 12], [103, 14]]
    document = json.loads(shifted(CSV, Format.JSON))
    assert (document["columns"], document["other_columns"]["id"]) == (["Y", "x"], ["007", "008"])


def test_a_missing_column_is_named():
    with pytest.raises(InvalidInput, match="no column 'y'"):
        shifted(b"x,z\n1,2\n")


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_go_in_and_come_out(library, rng, tmp_path):
    x = rng.normal(size=(40, 2))
    source = library.DataFrame({"name": ["007"] * 40, "a": x[:, 0], "b": x[:, 1]})
    semidual.fit(source, library.DataFrame({"B": x[:, 1] + 100, "a": x[:, 0] + 10})).save(
        tmp_path / "map"
    )
    moved = semidual.load(tmp_path / "map").transport(source[["b", "name", "a"]], t=0.5)
    assert type(moved) is library.DataFrame
    assert moved["name"].to_list() == ["007"] * 40
    np.testing.assert_allclose(moved[["a", "b"]].to_numpy(), x + [5, 50])
    np.testing.assert_array_equal(source["a"].to_numpy(), x[:, 0])
