"""Files are built by hand from the FCS standard, and answers are read back by flowio."""

import gzip
import io
import struct

import flowio
import numpy as np
import polars as pl
import pytest

from semidual.core.errors import InvalidInput, TooLarge, UnsupportedFormat
from semidual.core.limits import Limits
from semidual.core.tables import formats
from semidual.core.tables.features import align, extract, for_map
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options

TEXT_END = 2047


def fcs(rows, names, codes=None, more=(), order="<", version="3.1", end=0):
    """`codes` has each channel's type, as struct names them. `end` is added to the last offset."""
    codes = codes or "f" * len(names)
    body = b"".join(struct.pack(order + codes, *row) for row in rows)
    first, last = TEXT_END + 1, TEXT_END + len(body) + end
    keywords = {
        "$BYTEORD": "1,2,3,4" if order == "<" else "4,3,2,1",
        "$DATATYPE": {"f": "F", "d": "D"}.get(codes[0], "I"),
        "$MODE": "L",
        "$PAR": len(names),
        "$TOT": len(rows),
    }
    if version != "2.0":
        keywords |= {"$BEGINDATA": first, "$ENDDATA": last}
    for n, (name, code) in enumerate(zip(names, codes, strict=True), start=1):
        keywords |= {f"$P{n}N": name, f"$P{n}B": 8 * struct.calcsize(code)}
        keywords |= {f"$P{n}R": 1024, f"$P{n}E": "0,0"}
    pairs = ((k, v) for k, v in (keywords | dict(more)).items() if v is not None)
    text = "/" + "".join(f"{key}/{str(value).replace('/', '//')}/" for key, value in pairs)
    header = f"FCS{version}    " + "".join(f"{n:8}" for n in (58, TEXT_END, first, last, 0, 0))
    return (header + text).encode("latin-1").ljust(first) + body


def load(data, **limits):
    return formats.load(data, None, Options(), Limits(**limits))[0]


def shifted(data, by, columns=None, drop=False):
    table = load(data)
    features = extract(table, columns, drop)
    return b"".join(formats.write(table, features, features.points + by, Format.FCS))


def outside(data):
    return flowio.FlowData(io.BytesIO(data))


PLAIN = fcs([(1, 2), (3, 4), (5, 6)], ["A", "B"])
SCALED = fcs(
    [(0, 80, 7, 100), (512, 8, 200, 2**24 + 1)],
    ["FL1-H", "FSC-H", "FL2-H", "Time"],
    "HHBI",
    {"$P1E": "4,0", "$P2G": 8, "$P3E": "2,0.5", "$P3R": 256, "$P4R": 2**32, "$TIMESTEP": 0.01},
    order=">",
    version="2.0",
)
# The standard's f₂·10^(f₁·x/range) for a logarithmic amplifier, and x/gain for a linear one.
SCALED_VALUES = np.array(
    [[1, 10, 0.5 * 10 ** (14 / 256), 1], [100, 1, 0.5 * 10 ** (400 / 256), 167772.17]]
)


def test_integers_of_mixed_widths_are_scaled_as_the_standard_says():
    np.testing.assert_allclose(load(SCALED).frame.to_numpy(), SCALED_VALUES, rtol=1e-14)


def test_bits_above_the_range_are_masked():
    data = fcs([(0x8000 + 1000, 0x400 + 5)], ["A", "B"], "HH", {"$P2R": 1000})
    assert load(data).frame.row(0) == (1000, 5)


def test_another_reader_gets_the_moved_and_the_untouched_values():
    answer = outside(shifted(SCALED, [-50, 5000], ["FL1-H", "FSC-H"]))
    expected = SCALED_VALUES + [-50, 5000, 0, 0]
    np.testing.assert_allclose(answer.as_array(), expected, rtol=1e-14)
    assert answer.text["timestep"] == "0.01"
    assert answer.data_type == "D"  # Single precision would round the time.
    assert (answer.as_array(preprocess=False).max(axis=0) < answer.pnr_values).all()
    assert answer.pnr_values[0] == 10_000


def test_descriptive_keywords_survive_as_they_were_spelt():
    more = {"$P1S": "CD4", "$P1F": "530/30", "$P2S": "", "$P2V": 340, "BD$Word": "5 µl|$2"}
    answer = shifted(fcs([(1, 2)], ["A", "B"], more=more), 1)
    mark = answer[58:59].decode()
    words = answer[59 : int(answer[18:26])].decode().split(mark)
    written = dict(zip(words[::2], words[1::2], strict=True))
    assert {key: written[key].strip() for key in more} == {k: str(v) for k, v in more.items()}
    assert (written["$DATATYPE"], written["$ORIGINALITY"]) == ("F", "DataModified")
    assert outside(answer).as_array().tolist() == [[2, 3]]


def test_the_supplemental_text_is_read():
    extra, at = b"/$P1S/CD4/", len(PLAIN)
    more = {"$BEGINSTEXT": at, "$ENDSTEXT": at + len(extra) - 1}
    data = fcs([(1, 2), (3, 4), (5, 6)], ["A", "B"], more=more) + extra
    assert outside(shifted(data, 0)).pns_labels == ["CD4", ""]


@pytest.mark.parametrize(
    ("keyword", "names"), [("$SPILLOVER", "B,A"), ("SPILL", "B,A"), ("$SPILL", "3,1")]
)
def test_compensated_values_are_moved_and_the_kept_matrix_recovers_them(keyword, names):
    # Dye B puts a quarter of its light into A, and A half of its own into B.
    matrix = f"2,{names},1,0.25,0.5,1"
    data = fcs([(100 + 10, 7, 40 + 50)], ["A", "FSC", "B"], more={keyword: matrix})
    np.testing.assert_allclose(extract(load(data)).points, [[100, 7, 40]])
    answer = outside(shifted(data, 8, ["A"]))
    assert answer.as_array().tolist() == [[108 + 10, 7, 40 + 54]]
    assert answer.text[keyword.lower().strip("$")] == matrix


def test_a_detector_that_the_change_does_not_reach_keeps_its_zeros():
    data = fcs([(123.4, 0), (77.7, 0)], ["A", "B"], more={"SPILL": "2,A,B,1,0.3,0,1"})
    assert outside(shifted(data, 0.1, ["B"])).as_array()[:, 0].tolist() == [
        np.float32(123.4),
        np.float32(77.7),
    ]
    assert outside(shifted(data, 0)).as_array()[:, 1].tolist() == [0, 0]


def test_a_matrix_for_channels_that_were_renamed_on_export_is_not_applied():
    data = fcs([(1, 2)], ["Comp-A", "Comp-B"], more={"SPILL": "2,A,B,1,0.3,0.1,1"})
    assert load(data).frame.row(0) == (1, 2)


def test_dropped_and_taken_events_keep_their_order_and_their_times():
    data = fcs([(10, 1), (20, np.nan), (30, 3), (40, 4)], ["Time", "A"])
    assert outside(shifted(data, 1, drop=True)).as_array().tolist() == [[10, 2], [30, 4], [40, 5]]
    part = load(data).take(np.array([0, 3]))
    answer = b"".join(formats.write(part, extract(part), np.array([[8], [9]]), Format.FCS))
    assert outside(answer).as_array().tolist() == [[10, 8], [40, 9]]


@pytest.mark.parametrize(
    "data",
    [
        fcs([(1, 2), (3, 4)], ["A", "B"], end=1),
        fcs([(1, 2), (3, 4)], ["A", "B"], end=-1),
        fcs([(1, 2), (3, 4)], ["A", "B"], more={"$ENDDATA": 9999}),
        fcs([(1, 2), (3, 4)], ["A", "B"], "dd", {"$TOT": None}, ">", "2.0"),
        gzip.compress(fcs([(1, 2), (3, 4)], ["A", "B"]), mtime=0),
    ],
    ids=["long", "short", "offsets disagree", "no count", "gzip"],
)
def test_common_departures_from_the_standard_are_read(data):
    table, format_ = formats.load(data, Format.CSV, Options(), Limits())
    assert (format_, extract(table).points.tolist()) == (Format.FCS, [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"$TOT": 10**12}, "does not hold the 1,000,000,000,000 events"),
        ({"$TOT": 1}, "does not hold the 1 events"),
        ({"$PAR": 10**9}, r"lacks the keyword '\$P3B'"),
        ({"$P1E": "four"}, "damaged"),
        ({"$P1G": "nan"}, "channel 1 has no usable scale"),
        ({"$DATATYPE": "A"}, "type A"),
        ({"$MODE": "U"}, "histograms"),
        ({"$NEXTDATA": 4000}, "several data sets"),
        ({"$BYTEORD": "3,4,1,2"}, "mixed byte order"),
        ({"SPILL": "2,A,B,1,1,1,1"}, "cannot be inverted"),
        ({"SPILL": "2,A,B,1,0,0"}, "matrix is damaged"),
        ({"SPILL": "2,A,C,1,0,0.2,1"}, "needs the channel 'C'"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(more, message):
    with pytest.raises(InvalidInput, match=message):
        load(fcs([(1, 2), (3, 4)], ["A", "B"], more=more))


@pytest.mark.parametrize(
    ("length", "message"),
    [(30, "within its header"), (100, "keywords are cut short"), (-1, "after 2 of its 3 events")],
)
def test_a_truncated_file_is_refused(length, message):
    with pytest.raises(InvalidInput, match=message):
        load(PLAIN[:length])


def test_the_limits_count_the_values_as_doubles():
    data = fcs([(1, 2)] * 100, ["A", "B"], "BB")
    with pytest.raises(TooLarge, match="1,600 is past"):
        load(data, max_decompressed_bytes=1000)
    with pytest.raises(TooLarge, match="MAX_ROWS"):
        load(data, max_rows=99)


def test_a_csv_that_starts_with_fcs_is_still_a_csv():
    assert load(b"FCS3.1,x\n1,2\n3,4\n").names == ["FCS3.1", "x"]


def test_other_formats_come_from_fcs_but_not_the_other_way():
    table = load(fcs([(5, 1)], ["Time", "FL1"], more={"$P2S": "CD4", "$TIMESTEP": 0.5}))
    features = extract(table)
    csv = b"".join(formats.write(table, features, features.points + 1, Format.CSV))
    assert csv == b"Time,FL1 :: CD4\n2.5,2.0\n"
    with pytest.raises(UnsupportedFormat, match=r"No \.fcs file"):
        formats.write(load(csv), features, features.points, Format.FCS)


def panel(*channels):
    """A table with these channels, each `detector` or `detector=marker`, that holds 0, 1, 2, …"""
    names, _, markers = zip(*(channel.partition("=") for channel in channels), strict=True)
    more = {f"$P{n}S": marker for n, marker in enumerate(markers, start=1) if marker}
    return load(fcs([range(len(names))], names, more=more))


@pytest.mark.parametrize(
    ("features", "others"),
    [
        (["FSC-A", "SSC-W", "FL1-A=CD4", "FL2-A", "FL3-A=Live/Dead"], ["TIME", "Event #"]),
        (
            ["Y89Di=89Y_CD45", "Cd111Di=111Cd_CD111", "Nd145Di=BCL2", "Er168Di=DNAM-1"],
            [
                *["Time", "Event_length", "Center", "Offset", "Width", "Residual"],
                *["Pd102Di=102Pd_MCB1", "Xe131Di=131Xe", "Ba138Di", "Ce140Di=140Ce_EQ4_beads"],
                *["BCKG190Di=190BCKG", "Ir191Di=191Ir_DNA1", "Pt195Di=195Pt_Live_Dead"],
                "bc_separation_dist",
            ],
        ),
        (["Nd145Di", "Nd146Di=146Nd"], ["Time", "Ir191Di=DNA"]),
    ],
    ids=["flow", "mass", "mass without markers"],
)
def test_only_the_measurements_are_features(features, others):
    assert extract(panel(*features, *others)).columns == list(range(len(features)))


def test_columns_are_chosen_by_either_name():
    table = panel("FL1=CD4", "FL2=HLA-DR", "Nd145Di=145Nd_CD8", "FL4=CD3")
    chosen = extract(table, ["cd8", "FL1", "HLADR", "FL4 :: CD3"])
    assert chosen.points.tolist() == [[2, 0, 1, 3]]


@pytest.mark.parametrize(
    ("other", "order"),
    [
        (["FL1=CD8", "FL2=CD4", "FL3=CCR7"], [1, 0, 2]),
        (["FL3=CD197", "FL2=CD8a", "FL1=cd4 FITC"], [2, 1, 0]),
        (["FL2", "FL3", "FL1"], [2, 0, 1]),
        (["V1=CCR-7", "V2=CD4", "FL2=CD8b"], [1, 2, 0]),
        (["CD8", "CCR7", "CD4"], [2, 0, 1]),
    ],
    ids=["swapped", "other spellings", "no markers", "other detectors", "no detectors"],
)
def test_panels_line_up_by_marker_and_then_by_detector(other, order):
    names, table = extract(panel("FL1=CD4", "FL2=CD8", "FL3=CCR7")).names, panel(*other)
    assert align(names, extract(table).names, (3, 3)) == order
    assert for_map(table, names, 3, Options()).columns == order


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (["FL1=CD19", "FL2=FoxP3"], "no marker 'CD4': that detector is 'FL1 :: CD19'"),
        (["FL1=Tbet", "FL2=CD4"], "no marker 'FoxP3': that detector is 'FL2 :: CD4'"),
        (["V1=CD4", "V2=CD4", "FL2=FoxP3"], "several channels that could be 'FL1 :: CD4'"),
        (["V1=CD3", "FL2=FoxP3"], "no column 'FL1 :: CD4'"),
    ],
)
def test_panels_that_disagree_are_refused(other, message):
    with pytest.raises(InvalidInput, match=message):
        for_map(panel(*other), ["FL1 :: CD4", "FL2 :: FoxP3"], 2, Options())


def test_choosing_by_detector_overrules_the_markers():
    detectors, tables = ["FL1", "FL2"], [panel("FL1=CD4", "FL2=CD8"), panel("FL1=CD8", "FL2=CD4")]
    assert align(*(extract(table, detectors).names for table in tables), (2, 2)) == [0, 1]
    names = extract(tables[0]).names
    assert for_map(tables[1], names, 2, Options(detectors[::-1])).columns == [0, 1]


def test_the_plates_features_are_their_markers(shared):
    folder = shared / "real" / "plates"
    table = load((folder / "Gates_PTLG028_Unstim_Control_1.fcs").read_bytes())
    markers = (folder / "markers.txt").read_text().split()
    assert [name.split(" :: ")[0] for name in extract(table).names] == markers


@pytest.mark.parametrize("name", ["G11", "data1", "variable_int_example"])
def test_instruments_files_agree_with_flowio_before_and_after(shared, name):
    data = (shared / "real" / "fcs" / f"{name}.fcs").read_bytes()
    table, answer = load(data), outside(shifted(data, 3))
    # flowio stumbles over the last file's $TIMESTEP, which was blanked out.
    original = outside(data)
    for flow in (original, answer):
        flow.text["timestep"] = flow.text.get("timestep", "1").replace("x" * 9, "1")
    expected = original.as_array()
    np.testing.assert_array_equal(table.frame.to_numpy(), expected)
    expected[:, extract(table).columns] += 3
    np.testing.assert_allclose(answer.as_array(), expected, rtol=1e-7)
    assert (answer.pnn_labels, answer.pns_labels) == (original.pnn_labels, original.pns_labels)
    assert all(answer.text[key] == original.text[key] for key in ("cyt", "date", "btim", "sys"))


def test_a_wrong_offset_in_an_instruments_header_changes_nothing(shared):
    wrong = (shared / "real" / "fcs" / "data_stop_offset_discrepancy_example.fcs").read_bytes()
    expected = flowio.FlowData(io.BytesIO(wrong), ignore_offset_discrepancy=True)
    del expected.text["timestep"]
    np.testing.assert_array_equal(load(wrong).frame.to_numpy(), expected.as_array())


@pytest.mark.slow
def test_a_file_past_the_headers_eight_digits_is_written_and_read():
    small = fcs(
        [(1,) * 40], [f"C{j}" for j in range(40)], more={f"$P{n}E": None for n in range(41)}
    )
    table = load(small).take(np.zeros(630_000, int))
    features = extract(table)
    points = features.points * np.arange(630_000)[:, None]
    answer = b"".join(formats.write(table, features, points, Format.FCS))
    assert answer[26:42] == b"       0       0"
    assert outside(answer).events[-1] == 629_999
    assert load(answer).frame.select(pl.last().last()).item() == 629_999
