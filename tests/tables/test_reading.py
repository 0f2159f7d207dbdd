import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from semidual.core.errors import InvalidInput, TooLarge
from semidual.core.limits import Limits
from semidual.core.tables import formats
from semidual.core.tables.features import align, extract
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options

CLEAN = "x,y µm\n1.5,-2\n0.25,1300\n4,5.125\n"
POINTS = [[1.5, -2], [0.25, 1300], [4, 5.125]]
NAMES = ["x", "y µm"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(data, limits=None, **options):
    data, options = data.encode() if isinstance(data, str) else data, Options(**options)
    table, _ = formats.load(data, None, options, limits or Limits())
    return extract(table, options.columns, options.drop_bad_rows)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def parquet(columns):
    pl.DataFrame(columns).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


SAME = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "grouped": GERMAN.replace("1300", "1.300,0"),
    "grouped in quotes": CLEAN.replace("1300", '"1,300"'),
    "quoted decimal commas": 'x,y µm\n"1,5",-2\n"0,25",1300\n4,"5,125"\n',
    "tabs": CLEAN.replace(",", "\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Run 3\n" + CLEAN,
    "padded title": "Run 3,\n,\n" + CLEAN,
    "key and value above": "Subject,12\n\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "empty rows": "\n" + CLEAN.replace("-2\n", "-2\n\n,\n") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "single spaces": '"x" "y µm"\n"1" 1.5 -2\n"2" 0.25 1300\n"3" 4 5.125\n',
    "savetxt with spaces": '# x "y µm"\n1.5e+00 -2.0e+00\n2.5e-01 1.3e+03\n4.0e+00 5.125e+00\n',
    "gzip": gzip.compress(CLEAN.encode()),
    "records": json.dumps([{"kind": "T", **dict(zip(NAMES, row, strict=True))} for row in POINTS]),
    "r row names of copies": "x\ty µm\n1\t1.5\t-2\n1.1\t0.25\t1300\n2\t4\t5.125\n",
    "r row names and a blank": "x\ty µm\tnote\n1\t1.5\t-2\t\n2\t0.25\t1300\tok\n3\t4\t5.125\tok\n",
    "a very long note": f"x,y µm,note\n1.5,-2,{'n' * 140_000}\n0.25,1300,a\n4,5.125,b\n",
    "minus sign": CLEAN.replace("-", "−"),
    "savetxt": "# " + CLEAN,
    "pandas index": ",x,y µm\n0,1.5,-2\n1,0.25,1300\n2,4,5.125\n",
    "r row names": '"x","y µm"\n"1",1.5,-2\n"2",0.25,1300\n"3",4,5.125\n',
    "ids and text": "cell_id,code,x,type,y µm\n1,007,1.5,B,-2\n2,008,0.25,T,1300\n3,010,4,,5.125\n",
    "title with a comma": "Plate 3, Monday\n" + CLEAN,
    "bars in an id": "id,x,y µm\ngi|1|a,1.5,-2\ngi|2|a,0.25,1300\ngi|3|a,4,5.125\n",
    "a state called SD": "state,x,y µm\nCA,1.5,-2\nNY,0.25,1300\nSD,4,5.125\n",
    "parquet": parquet({"x": [1.5, 0.25, 4.0], "kind": list("abc"), "y µm": [-2.0, 1300.0, 5.125]}),
    "xlsx": xlsx(notes=[["Read me"]], data=[["Run 3"], [], NAMES, *POINTS]),
    "json": '{"columns": ["x", "y µm"], "points": [[1.5, -2], [0.25, 1300], [4, 5.125]]}',
}


@pytest.mark.parametrize("data", SAME.values(), ids=list(SAME))
def test_a_file_as_people_save_it_equals_the_clean_one(data):
    features = read(data)
    assert (features.points.tolist(), features.names) == (POINTS, NAMES)


@pytest.mark.parametrize(
    "above",
    [
        "     a       b\n",
        "# a b\n",
        "# a, b\n",
        "# run 7 of lab A\n# a b\n",
        "# run 7 of lab A\n",
        "",
    ],
)
@pytest.mark.parametrize("row", ["{:6} {:7}\n", "{:e} {:e}\n"], ids=["aligned", "savetxt"])
def test_numbers_between_spaces(above, row):
    features = read(above + "".join(row.format(*point) for point in POINTS))
    assert (features.points.tolist(), features.names) == (
        POINTS,
        ["a", "b"] if "b\n" in above else None,
    )


RISING, MIXED = np.arange(40), np.arange(40) * 7 % 40


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("Event.No", MIXED, "a counter"),
        ("EventNumberDP", RISING, "a counter"),
        ("Time", RISING // 2 * 0.37, "a time that counts up"),
        ("date", 45_292 + MIXED, "a spreadsheet's serial dates"),
        ("Time", MIXED * 0.37, None),
        ("Event_length", MIXED, None),
        ("events", MIXED % 3, None),
        ("day", MIXED, None),
        ("dose", RISING, None),
    ],
)
def test_a_column_is_left_out_only_where_its_values_agree_with_its_name(name, values, reason):
    data = f"x,{name}\n" + "".join(f"0.5,{value}\n" for value in values)
    assert read(data).ignored.get(name) == reason
    assert read(data, columns=["x", name]).points[:, 1].tolist() == values.tolist()


def test_json_in_many_pieces_is_read_whole_and_its_faults_keep_their_rows(rng):
    rows = rng.normal(size=(30_000, 2)).tolist()
    for document in ({"points": rows}, [row[0] for row in rows]):
        points = read(json.dumps(document, indent=1)).points
        assert points.tolist() == [row[: points.shape[1]] for row in rows]
    rows[25_000][1] = "x"
    with pytest.raises(InvalidInput, match="row 25001, column 2"):
        read(json.dumps(rows))


def test_valid_utf8_is_never_taken_for_anything_else():
    for word in map(chr, range(0x4E00, 0x9FFF, 97)):
        data = f"site,x\n{word}瘤,1.5\nSouth lab,2.5\n".encode()
        assert formats.read(data, Format.CSV, Options(), Limits()).frame[0, 0] == f"{word}瘤"


@pytest.mark.parametrize("above", ["", "Run 3\n", "Run 3,\n"])
def test_without_a_header_no_row_is_lost(above):
    features = read(above + CLEAN.partition("\n")[2])
    assert (features.points.tolist(), features.names) == (POINTS, None)


def test_what_is_not_a_feature_is_listed():
    assert read(SAME["ids and text"]).ignored == {
        "cell_id": "whole numbers, named as ids",
        "code": "codes with leading zeros",
        "type": "not numbers",
    }
    assert read(SAME["ids and text"], columns=[" Y µM", "cell_id"]).points[0].tolist() == [-2, 1]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("0,1", "0.5,1.5"),
        ("410,400", "0.5,1000.5"),
        (",0,1", "{},1,0"),
        ("id,400.5,410.5", "s{},0.5,0"),
        ("country,2019,2020", "c{0},{0},7"),
    ],
)
def test_numbers_as_names_are_a_header(header, row):
    features = read("\n".join([header, *map(row.format, range(20))]))
    assert (features.names, len(features.points)) == (header.split(",")[-2:], 20)


def test_a_first_row_in_order_is_still_data():
    assert len(read("".join(f"{i},{i + 1},{i + 2}\n" for i in range(0, 90, 3))).points) == 30


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["é", "µ", "Müller", "±°"])
def test_accents_survive(word, encoding):
    data = ("id,x\n" + "".join(f"{word}{i},1.5\n" for i in range(30))).encode(encoding)
    assert formats.read(data, Format.CSV, Options(), Limits()).frame[0, 0] == f"{word}0"


def test_a_late_decimal_after_many_integers_is_kept():
    assert read("x,y\n" + "1,2\n" * 40_000 + f"12.946,{10**25}\n").points[-1].tolist() == [
        12.946,
        1e25,
    ]


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i4", "u8", "f2", "f4"])
def test_arrays_of_any_width_and_order(dtype):
    array = np.asfortranarray([[1, 2, 3], [100, 0, 7]], dtype=dtype)
    assert read(npy(array)).points.tolist() == array.tolist()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.replace("1300", "oops"), r"row 3 \(data row 2\), column 'y µm' holds 'oops'"),
        (CLEAN.replace("1300", ""), r"row 3 .*'y µm' is empty"),
        (CLEAN.replace("1300", "inf"), r"row 3 .*'inf'"),
        (CLEAN.replace(",1300", ""), r"row 3 .*is empty"),
        (CLEAN.replace("1300", "1300,7"), "Row 3 has a cell in column 3"),
        (CLEAN + "1,2\n" * 300 + "1,2,3,4\n", "Row 305 has a cell in column 3"),
        ("1,NA\n2,3\n4,5\n", "row 1, column 2"),
        ("1,x\n2,3\n4,5\n", "row 1, column 2"),
        ("a\tb\n1,234\t1\n2,500\t2\n", "decimals or thousands"),
        ("a\n1,5\n2,25\n", "decimal comma or two"),
        ('a,b\n1,5" disk\n2,x\n', "Row 2 has a stray quote"),
        ("a;b\n990;1\n1.000;2\n", "decimals or thousands"),
        ("id,x,y\na,1,2\nb,3,4,check\nc,5,6\n", "Row 3 has a cell in column 4"),
        ("id,x\na,1\nb,2\nTotal (n=2),3\n", "Row 4.* looks like a summary"),
        ("body mass,y\nkg,cm\n1,2\n3,4\n", "row 2 .*'body mass' holds 'kg'"),
        ("1 255 128\n2 100 100\n", "separated by spaces"),
        ("x,y\n1.5,2,3\n0.25,5,6\n", "2 names, but the rows have 3"),
        (",a,a\n,x,y\n0,1.5,2\n1,2.5,3\n", "several columns named 'a'.* two header rows"),
        ("x,y\n1,2\n3,4\n5," + "n" * 140_000, r"row 4 \(data row 3\), column 'y'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "not a whole gzip"),
        ('{"points": [[1, 2], [3, 4]', "not valid JSON"),
        ('{"points": [[1, 2], 3]}', "not a list"),
        ('[{"x": 1}, 2]', "records"),
        ("x\n1 234,5\n2 000,25\n", "decimal comma"),
        ("a b\n1,5 2,5\n3,5 4,5\n", "decimal comma"),
        ("1,5 2,5\n3,5 4,5\n", "decimal comma"),
        ("a,a\n1,2\n", "several columns named 'a'"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        ("a,b\nc,d\n", "No column holds numbers"),
        (b"\x00\x01\x02" * 9, "not a table"),
        (npy([[1, np.nan]]), "row 1, column 2"),
        (npy([[1.0, 2.0]])[:-1], "not a whole .npy"),
        (npy(np.array([{}])), ".npy"),
        (npy(np.zeros((2, 2, 2))), "shape"),
        (npy([1j]), "real numbers"),
        ('{"points": [[1, 2], [3]]}', "row 2"),
        ('{"points": [[1, "2"]]}', "row 1, column 2"),
        ('{"points": [[1, true]]}', "row 1, column 2"),
        ('{"points": [[1, NaN]]}', "row 1, column 2"),
        ('{"points": []}', "no points"),
        ('{"points": [[1]], "t": 0.5}', "Unknown field 't'"),
        (parquet({"a": [1.0, None]}), "row 2, column 'a' is empty"),
        (b"PAR1 and no more", "Parquet"),
        (xlsx(a=POINTS * 2, b=POINTS * 2), "Choose one with `sheet`"),
        (b"PK\x03\x04 and no more", "xlsx"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_fault_is_named(data, message):
    with pytest.raises(InvalidInput, match=message):
        read(data)


def test_bad_rows_are_dropped_only_on_request():
    features = read(CLEAN.replace("1300", "n/a"), drop_bad_rows=True)
    assert (features.points.tolist(), features.dropped_rows) == ([POINTS[0], POINTS[2]], 1)


def test_small_files_that_unpack_to_too_much_are_refused():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(corners := io.BytesIO())
    with zipfile.ZipFile(padded := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * 10**6))
    notes = io.BytesIO()
    with xlsxwriter.Workbook(notes) as shared_strings:
        shared_strings.add_worksheet().write_column(0, 0, ["n" * 10_000] * 200)
    keys = json.dumps([{f"{j}": 1} for j in range(500)])
    files = [buffer.getvalue() for buffer in (corners, padded, notes)]
    for data in (*files, keys, gzip.compress(bytes(10**7)), parquet({"a": np.zeros(10**6)})):
        with pytest.raises(TooLarge, match="SEMIDUAL_MAX_DECOMPRESSED_BYTES"):
            read(data, Limits(max_decompressed_bytes=10**6))


def test_columns_line_up_by_name():
    assert align(["CD4", "cd8"], ["CD8 ", "cd4"], (2, 2)) == [1, 0]
    assert align(["a", "A"], ["A", "a"], (2, 2)) == [1, 0]
    with pytest.raises(InvalidInput, match="The target has no column 'CD4'"):
        align(["CD4", "CD8"], ["CD8"], (2, 1))


@given(
    rows=st.lists(st.tuples(*[st.floats(-1e30, 1e30)] * 3), min_size=1, max_size=30),
    dialect=st.sampled_from([",.", ";.", ";,", "\t."]),
    header=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_numbers_survive_any_dialect(rows, dialect, header, newline, encoding):
    separator, mark = dialect
    lines = [separator.join(repr(cell).replace(".", mark) for cell in row) for row in rows]
    text = newline.join([separator.join("abc")] * header + lines)
    assert read(text.encode(encoding)).points.tolist() == [list(row) for row in rows]


@given(st.binary(max_size=60) | st.text('01.,;\t"\n\r a-e[]{}', max_size=40).map(str.encode))
def test_any_bytes_give_finite_points_or_a_refusal(data):
    try:
        points = read(data).points
    except InvalidInput:
        return
    assert points.size
    assert np.isfinite(points).all()
