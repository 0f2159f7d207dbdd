import numpy as np
import pandas as pd
import polars as pl
import pytest

from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables import formats, frames
from semidual.core.tables.features import extract
from semidual.core.tables.groups import groups
from semidual.core.tables.table import Options


def csv(data):
    return formats.load(data, None, Options(), Limits())[0]


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (csv(b"x,Batch\n5,2\n6,1.0\n7, 2\n8,1.5\n"), "batch"),
        (frames.as_table(pl.DataFrame({"b": [2.0, 1.0, 2.0, 1.5]})), "b"),
        (frames.as_table(pd.DataFrame({"b": pd.Categorical([2, 1, 2, 1.5])})), "b"),
        (frames.as_table(np.array([[0, 2], [0, 1], [0, 2], [0, 1.5]])), "2"),
    ],
    ids=["text", "floats", "categories", "array"],
)
def test_values_read_as_text_in_order_of_first_appearance(table, column):
    found = [(value, rows.tolist()) for value, rows in groups(table, column).items()]
    assert found == [("2", [0, 2]), ("1", [1]), ("1.5", [3])]


@pytest.mark.parametrize(
    "data",
    [
        pl.DataFrame({"b": ["u", " ", None]}),
        pl.DataFrame({"b": [1.0, np.nan, None]}),
        pd.DataFrame({"b": pd.Categorical(["u", None, None])}),
    ],
)
def test_an_empty_cell_is_named(data):
    with pytest.raises(InvalidInput, match=r"row 2, column 'b' is empty.*2 in all"):
        groups(frames.as_table(data), "b")


def test_an_unknown_column_is_refused_with_the_known_ones():
    with pytest.raises(InvalidInput, match=r"no column 'lab'\. It has 'x', 'batch'"):
        groups(csv(b"x,batch\n1,a\n2,b\n"), "lab")


def test_a_part_of_a_table_names_the_files_rows():
    table = csv(b"x,batch\n1,a\n2,b\n\n3,a\n4,b\n?,b\n")
    parts = {name: table.take(rows) for name, rows in groups(table, "batch").items()}
    assert extract(parts["a"]).points.tolist() == [[1], [3]]
    with pytest.raises(InvalidInput, match=r"row 7 \(data row 5\), column 'x'"):
        extract(parts["b"].take(np.array([1, 2])), ["x"])


def test_an_excluded_column_is_no_feature_and_is_not_reported():
    features = extract(csv(b"x,batch,note\n1,1,u\n2,2,v\n"), exclude=["Batch"])
    assert (features.names, list(features.ignored)) == (["x"], ["note"])
