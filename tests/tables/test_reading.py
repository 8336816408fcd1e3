import csv
import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graftwork.tables import ReadOptions, TableError, delimited, prepare, read_table, sources, table
from graftwork.tables.writing import csv_blocks

CLEAN = "site,température,yield\nNorth,12.5,1200\nSouth,-3.25,35\nNorth,7,4.5\n"
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = {
    "site": ["North", "South", "North"],
    "température": [12.5, -3.25, 7],
    "yield": [1200, 35, 4.5],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\xa0200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "currency": CLEAN.replace("1200", "$1200").replace("-3.25", "(3.25)"),
    "percent": CLEAN.replace("12.5", "1250%").replace("-3.25", "-325%").replace(",7,", ",700%,"),
    "units in cells": "site,température,yield\nNorth,12.5 °C,1200kg\nSouth,-3.25°C,35 kg\n"
    "North,7\xa0°C,4.5 kg\n",
    "units and decimal commas": "site;température;yield\nNorth;12,5 °C;1.200 kg/m3\n"
    "South;-3,25 °C;35 kg/m3\nNorth;7 °C;4,5 kg/m3\n",
    "aligned": " " + CLEAN.replace(",", "  \t ").replace("\n", " \n  "),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "spaces under a title": "Results of the second trial\n" + CLEAN.replace(",", " "),
    "numpy": "# made by the logger, v2\n# " + CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", ", "),
    "markdown": "|site|température|yield|\n|---|---|---|\n|"
    + BODY.replace(",", "|").replace("\n", "|\n|"),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Trial 7\n\n" + CLEAN,
    "details": "Exported,2024-01-05\nRows,3\n" + CLEAN,
    "groups": "Place,Measured,\n" + CLEAN,
    "units": f"{HEADER}\n,°C,kg\n{BODY}",
    "no units": f"{HEADER}\n,-,-\n{BODY}",
    "total": CLEAN + "Total,16.25,1239.5\n\nSource: our lab\n",
    "empty edges": ",,,,\n," + CLEAN.replace("\n", ",\n,") + ",,,\n",
    "letter case": CLEAN.replace("North,7", "NORTH ,7"),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, way):
    assert read(SAVED[way]).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "parquet"])
def test_binary_formats_are_known_by_content(read, tmp_path, suffix):
    frame = pd.DataFrame(EXPECTED).assign(day=pd.date_range("2024-01-01", periods=3))
    path = tmp_path / f"saved.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_excel(path, index=False)
    assert read(path.read_bytes()).frame.to_dict("list") == frame.to_dict("list")
    with pytest.raises(TableError, match="not a readable"):
        read(path.read_bytes()[:300])


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["first"]}).to_excel(book, sheet_name="About", index=False)
        pd.DataFrame(EXPECTED).to_excel(
            book, sheet_name="Data", index=False, startrow=2, startcol=1
        )
        text = pd.DataFrame({"a": [1.234, 2.5], "b": ["1.200", "2,5"]})
        text.to_excel(book, sheet_name="More", index=False)
    first = read_table(path)
    assert first.frame.to_dict("list") == EXPECTED
    assert list(first.lines) == [4, 5, 6]
    for sheet in ("more", 3):
        frame = read_table(path, ReadOptions(sheet=sheet)).frame
        assert frame.to_dict("list") == {"a": [1.234, 2.5], "b": [1200, 2.5]}
    with pytest.raises(TableError, match="Did you mean 'Data'"):
        read_table(path, ReadOptions(sheet="Dta"))


def test_a_parquet_index_is_not_the_target(read):
    data = prepare(read(pd.DataFrame(EXPECTED, index=[7, 3, 9]).to_parquet()))
    assert (data.target, list(data.X)) == ("yield", ["site", "température"])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_table("-").frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, "x1 x2 x3", 3),
        ("1,5;2,5\n3,5;4,25\n", "x1 x2", 2),
        ('1.5  8 2.\t"a b"\n2.5  ? 3.\t"c d e"\n', "x1 x2 x3 x4", 2),
        ("1,2,3\n4,5,6\n", "x1 x2 x3", 2),
        ("0,1\n1,2.5\n2,4.5\n", "x1 x2", 3),
        ("?,2.5,3\n4,5,6\n", "x1 x2 x3", 2),
        ("0,1,2,3,4\n7,1,1,0,2\n", "0 1 2 3 4", 1),
        (",0,1,2\n0,.5,.1,.2\n1,.3,.2,.9\n", "x1 0 1 2", 2),
        ("400,403,405,409,fat\n.1,.3,.2,.5,9\n", "400 403 405 409 fat", 1),
        ("land,2019,2020\nPeru,1.5,2.5\nChad,3.5,1.5\n", "land 2019 2020", 2),
        ('"a" "b"\n"1" 2.5 3\n"2" 4.5 5\n', "x1 a b", 2),
        ("a,a,a_2,\n1,2,3,4\n", "a a_3 a_2 x4", 1),
        ("dose\n1,5\n2,25\n", "dose", 2),
        ("a,b\nred,big\n", "a b", 1),
        ("size,y\nsmall,1\ntotal,2\ntotal,3\n", "size y", 3),
        (",a,b\n0,oops,x\n1,2,y\n2,3,y\n3,5,y\n", "x1 a b", 4),
        ("lot,a,b\nA,n.d.,n.d.\nB,1,2\nC,2,3\n", "lot a b", 3),
        ("# my long log\n1 2\n3 5\n", "x1 x2", 2),
        ("#,a,b\n1,2,3\n2,5,1\n", "# a b", 2),
    ],
)
def test_header(read, text, names, rows):
    frame = read(text).frame
    assert (list(frame), len(frame)) == (names.split(), rows)


@pytest.mark.parametrize(
    ("text", "option", "settings", "first"),
    [
        ('a,y\n"1,234",1\n"2,500",2\n', "--decimal", {"decimal": "."}, 1234),
        ("a;y\n1,234;1\n2,500;2\n", "--decimal", {"decimal": ","}, 1.234),
        ("a;y\n1.234;1\n2.500;2\n", "--decimal", {"decimal": ","}, 1234),
        ("0,1\n.5,.25\n.75,.5\n", "--no-header", {"header": False}, 0),
        ("5,lost,2\n1,2,3\n4,5,7\n", "--no-header", {"header": False, "missing": ["lost"]}, 5),
        ("a:y\n1:2\n3:5\n", "--separator", {"separator": ":"}, 1),
        ("доза,y\n1,2\n3,5\n".encode("cp1251"), "--encoding", {"encoding": "cp1251"}, 1),
    ],
)
def test_doubt_names_the_option_that_settles_it(read, text, option, settings, first):
    with pytest.raises(TableError, match=option):
        prepare(read(text))
    assert prepare(read(text, **settings)).X.iloc[0, 0] == first


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%m/%d/%Y %I:%M %p"],
)
def test_dates(read, spelling):
    days = pd.to_datetime(["2024-01-02", "2024-03-25", "1999-12-01"])
    text = "day,y\n" + "".join(f"{day.strftime(spelling)},1\n" for day in days)
    assert list(read(text).frame["day"]) == list(days)


def test_doubtful_dates(read):
    text = "day,y\n01/02/2024,1\n03/04/2024,2\n"
    assert "--day-first" in read(text).faults["day"]
    assert read(text, day_first=True).frame["day"][0] == pd.Timestamp("2024-02-01")
    assert read(text, day_first=False).frame["day"][0] == pd.Timestamp("2024-01-02")


def test_day_numbers_are_dates_only_under_such_a_name(read):
    frame = read("Date,price\n45294,45294\n45295,45295\n").frame
    assert list(frame.iloc[0]) == [pd.Timestamp("2024-01-03"), 45294]


def test_gaps(read):
    frame = read("a;b\n?;None\n-200,0;NA\n#DIV/0!;lost\n1,5;Mg\n", missing=["-200", "lost"]).frame
    np.testing.assert_array_equal(frame["a"], [np.nan, np.nan, np.nan, 1.5])
    assert list(frame["b"].fillna("gap")) == ["None", "gap", "gap", "Mg"]


def test_letter_case_still_tells_codes_apart(read):
    labels = ["Aa", "aa", "CO", "Co", "AaBb", "aabb"]
    assert list(read("g,y\n" + "".join(f"{g},1\n" for g in labels)).frame["g"]) == labels


def test_lines_count_titles_blanks_and_breaks_in_cells(read):
    assert list(read('Title\n\na,b\n1,"x\ny"\n\n2,z\n3,z\n').lines) == [4, 7, 8]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("a,b\n", "no data rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 field"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 field"),
        ("a,b\n1,2\n4,5,6\n6,7\n", "line 3 has 3 field"),
        ('a,b\n1,x\n2,"y\n3,z\n4,z\n', "quote opens on line 3"),
        (b"\x1f\x8b\x08\x00\x01\x02", "not text|not a text table"),
    ],
)
def test_broken_files(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_absent_file(tmp_path):
    with pytest.raises(TableError, match="no such file"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("module", "limit"), [(sources, "MAX_BYTES"), (table, "MAX_COLUMNS"), (table, "MAX_CELLS")]
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(TableError, match="limit"):
        read(CLEAN)


def test_cells_are_written_back_unchanged(read):
    text = 'id;a;a\n007;1,50;"x;""y"""\n008;?;z\n'
    extra = pd.DataFrame({"prediction": [0.5, np.nan], "flag": ["", "a;b"]})
    assert b"".join(csv_blocks(read(text), extra)).decode() == (
        'id;a;a;prediction;flag\n007;1,50;"x;""y""";0,5;\n008;?;z;;"a;b"\n'
    )
    assert [cells[1].as_py() for cells in read(text).cells.values()] == ["008", "?", "z"]


def read_piped(content):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
        return read_table("-")


NUMBER = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(NUMBER, st.sampled_from(["a b", "c,d", 'e"f', "g;h"]), NUMBER), min_size=1),
    st.sampled_from(",;\t| "),
    st.sampled_from(".,"),
)
def test_written_rows_come_back(rows, separator, mark):
    rows = [(0.5, "a b", 0.25), *rows]
    text = io.StringIO()
    spelled = [[repr(a).replace(".", mark), b, repr(c).replace(".", mark)] for a, b, c in rows]
    csv.writer(text, delimiter=separator).writerows([["a", "b", "c"], *spelled])
    assert list(read_piped(text.getvalue()).frame.itertuples(index=False)) == rows


PIECES = [*',;\t "#-.?', "\n", "\n", "\r", "1", "0", "2.5", "a", "total", "1/2/2020", "inf", "é"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_text_gives_a_dataset_or_a_message(pieces):
    try:
        data = prepare(read_piped("".join(pieces)))
    except TableError:
        return
    assert len(data.X) == len(data.y) == len(data.lines)


@pytest.mark.parametrize("title", ["", "Trial 7\n"])
def test_a_large_file_is_read_like_a_small_one(read, monkeypatch, title):
    monkeypatch.setattr(delimited, "MAX_LINE_BYTES", 1000)
    result = read(title + HEADER + "\n" + BODY * 4000)
    assert result.frame.to_dict("list") == {name: v * 4000 for name, v in EXPECTED.items()}
    assert result.lines[-1] == 12_001 + bool(title)


@pytest.mark.parametrize(
    "cells",
    [
        ["1 g", "2 kg", "3 g"],
        ["1 mM", "2 mm", "3 mM"],
        ["500", "10k", "20k"],
        ["1A", "2A", "3A"],
        ["4th", "5th", "6th"],
        ["1 kg", "about 2 kg", "3 kg"],
        ["1 kg", "2-3 kg", "3 kg"],
    ],
    ids=" ".join,
)
def test_mixed_units_and_names_stay_text(read, cells):
    result = read("a,y\n" + "".join(f"{cell},1\n" for cell in cells))
    assert (result.frame.a.tolist(), result.units) == (cells, {})


def test_a_column_with_a_unit_has_gaps_like_any_other(read):
    result = read("a,y\n,1\n2 kg,1\nn/a,1\n-200 kg,1\n-200,1\n", missing=["-200"])
    np.testing.assert_array_equal(result.frame.a, [np.nan, 2, np.nan, np.nan, np.nan])
    assert (result.units, "'a in kg'" in result.notes[0]) == ({"a": "kg"}, True)


def test_a_wide_table_is_read_like_its_columns_alone(read):
    values = np.random.default_rng(0).normal(size=(7, 160)).round(3)
    values[values > 2] = np.nan
    frame = pd.DataFrame(values).add_prefix("c").assign(c70=list("abcabca"))
    assert read(frame.to_csv(index=False)).frame.equals(frame)
