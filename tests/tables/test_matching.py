import pytest

from graftwork.tables import NeededColumn, TableError, match_columns

NEEDED = [NeededColumn("Fly Ash"), NeededColumn("grade", ["1", "High", "x"])]
TRAINED = ["y", "Fly Ash", "other", "grade"]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("grade,junk,Fly Ash\nHigh,?,2.5\n", "High"),
        ("FLY_ASH;Grade\n2,5;HIGH\n", "High"),
        ("Fly Ash,grade\n2.5,1.0\n", "1"),
        ("Fly Ash,grade\n2.5,new\n", "new"),
        ("9,2.5,0,x\n", "x"),
        ("2.5,0,x\n", "x"),
    ],
)
def test_columns_are_found_and_typed_as_in_training(read, text, label):
    frame = match_columns(read(text), NEEDED, TRAINED, "y")
    assert frame.to_dict("list") == {"Fly Ash": [2.5], "grade": [label]}


def test_a_row_of_gaps_keeps_its_types(read):
    frame = match_columns(read("Fly Ash,grade\nNA,NA\n"), NEEDED)
    assert frame.isna().all(axis=None)
    assert [dtype.kind == "f" for dtype in frame.dtypes] == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Fly Ahs,grade\n1,x\n", "lacks 'Fly Ash'.*Did you mean 'Fly Ahs'"),
        ("fly ash,FLY ASH,grade\n1,2,x\n", "lacks 'Fly Ash'"),
        ("Fly Ash,grade\nlots,x\n", "line 2, column 'Fly Ash': 'lots' is not a number"),
        ("Fly Ash;grade\n1,234;x\n", "--decimal"),
        ("1,x\n", "no header"),
    ],
)
def test_mismatches_are_errors(read, text, message):
    with pytest.raises(TableError, match=message):
        match_columns(read(text), NEEDED, TRAINED, "y")


def test_another_training_column_never_stands_in(read):
    with pytest.raises(TableError, match="lacks 'Fly Ash'"):
        match_columns(read("Fly_Ash,y\n1,2\n"), NEEDED[:1], ["Fly Ash", "Fly_Ash", "y"], "y")


def test_a_unit_is_the_one_of_training_or_left_out(read):
    needed = [NeededColumn("t", unit="K")]
    assert match_columns(read("t,a\n3K,1\n4K,1\n"), needed).t.tolist() == [3, 4]
    for cell in "3 mK", "3 °C", "3C":
        with pytest.raises(TableError, match="was trained on numbers"):
            match_columns(read(f"t,a\n{cell},1\n"), needed)
