import numpy as np
import pandas as pd
import pytest

from graftwork.tables import Roles, TableError, prepare

ROWS = 60


@pytest.fixture
def build(read):
    """A table of x, the given columns and y."""
    x, y = np.random.default_rng(0).uniform(1, 9, (2, ROWS))

    def build(**columns):
        frame = pd.DataFrame({"x": x, "y": y} | {n: np.resize(v, ROWS) for n, v in columns.items()})
        return read(frame[[*frame.columns.drop("y"), "y"]].to_csv(index=False))

    return build


def test_every_column_is_accounted_for(build):
    count = np.arange(ROWS)
    table = build(
        sampleID=count,
        dose=count,
        name=[f"n{i}" for i in count],
        site=["a", "b", ""],
        day=["2024-01-02", "2024-01-03"],
        fixed=[1],
        blank=[""],
        skip=count,
        y=["1.5", "2.5", "3.25", "?"],
    )
    data = prepare(table, Roles(ignore=["Skip"]))
    assert list(data.X) == ["x", "dose", "site"]
    assert [c.name for c in data.columns] == list(table.frame)
    assert [c.status for c in data.columns].count("left out") == 6
    assert (data.dropped_rows, len(data.X), list(data.lines[:4])) == (15, 45, [2, 3, 4, 6])
    assert list(data.X["dose"][:4]) == [0, 1, 2, 4]
    assert data.X["site"].isna().sum() == 15
    assert '--time "day"' in data.notes[-1]
    assert "sampleID" in prepare(table, Roles(keep=["sampleID"])).X


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["cat", "dog", "eel"], "classification"),
        ([2, 4], "classification"),
        ([1, 2, 3, 3], "classification"),
        ([1, *[2] * 5, *[3] * 5, 4], "regression"),
        ([10, 20, 40], "regression"),
        ([7.5], "regression"),
        (range(ROWS), "regression"),
    ],
)
def test_task(build, y, task):
    assert prepare(build(y=y)).task == task


def test_task_can_be_chosen(build):
    assert prepare(build(y=[0, 1]), Roles(task="regression")).y.dtype == float
    assert list(prepare(build(y=[10, 20, 40]), Roles(task="classification")).y[:3]) == [10, 20, 40]


def test_a_name_comes_before_a_position(read):
    table = read("0,1,2,3,4\n.5,.1,.2,.3,.7\n.6,.2,.4,.1,.9\n")
    assert [prepare(table, Roles(target=t)).target for t in ("2", "5", 2)] == ["2", "4", "1"]


def test_a_stray_word_is_located_and_can_be_dealt_with(read):
    text = "a,b,y\n1,4,1.5\n2,3,2.5\n\noops,9,3.5\n4,1,5.5\n"
    with pytest.raises(TableError, match="line 5, column 'a': 'oops' is not a number"):
        prepare(read(text))
    assert list(prepare(read(text), Roles(ignore=["a"])).X) == ["b"]
    assert prepare(read(text, missing=["oops"])).X["a"].sum() == 7
    assert list(prepare(read(text), Roles(categorical=["a"])).X["a"]) == ["1", "2", "oops", "4"]


def test_groups_weights_and_time(build):
    table = build(lot=["a", "b"], w=[0, 2], day=["1970-01-02", "1970-01-01"])
    data = prepare(table, Roles(groups="lot", weights="w", time="day"))
    assert list(data.X) == ["x"]
    assert [list(v[:2]) for v in (data.groups, data.weights, data.time)] == [
        [0, 1],
        [0, 2],
        [86400, 0],
    ]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (Roles(target="wieght"), "Did you mean 'weight'"),
        (Roles(target="99"), "no column '99'"),
        (Roles(target="id"), "identifier.*such as 'y'"),
        (Roles(target="name"), "identifier"),
        (Roles(target="lot", task="regression"), "holds text"),
        (Roles(task="classification"), "a measurement"),
        (Roles(target="y", ignore=["y"]), "another role"),
        (Roles(weights="weight"), "line 3, column 'weight': --weights cannot be negative"),
        (Roles(groups="lot"), "line 4, column 'lot': --groups needs a value"),
        (Roles(time="name"), "numbers or dates"),
        (Roles(ignore=["x", "weight", "lot"]), "no column to predict"),
    ],
)
def test_unusable_roles(build, roles, message):
    names = [f"n{i}" for i in range(ROWS)]
    with pytest.raises(TableError, match=message):
        prepare(build(id=range(ROWS), name=names, weight=[1, -1], lot=["a", "b", ""]), roles)


def test_suspected_missing_codes(build):
    data = prepare(
        build(a=[-200, *range(9)], b=[9999, *range(9)], c=range(-200, 200, 10), d=range(90, 100))
    )
    assert [note.split()[-1] for note in data.notes] == ["--missing=-200.", "--missing=9999."]
    assert not any("'c'" in note or "'d'" in note for note in data.notes)


def test_numbers_with_errors_are_not_called_identifiers(build):
    measured = [f"{value}.5 ± 0.2" for value in range(ROWS)]
    assert "such as '0.5 ± 0.2'" in prepare(build(t=measured)).columns[1].reason
    with pytest.raises(TableError, match="holds numbers with text"):
        prepare(build(y=measured))


def test_merged_cells_and_remarks_are_told_from_labels(build):
    table = build(solvent=[cell for name in "abc" for cell in [name, *[""] * 19]])
    assert "fill it down" in prepare(table).columns[1].reason
    with pytest.raises(TableError, match="like remarks"):
        prepare(table, Roles(ignore=["y"]))


def test_percent_signs_on_only_some_numbers_are_refused(build):
    with pytest.raises(TableError, match=r"line 4, column 'y': '45' .* % sign"):
        prepare(build(y=["12%", "30%", "45"]))
    assert prepare(build(y=["12%", "0", "0.45"])).y[:3].tolist() == [0.12, 0, 0.45]


@pytest.mark.parametrize(
    ("footer", "rows"),
    [("Average,2,3\nStd. dev.,1,1", 3), ("Min,1,2\nMean,2,3", 3), (",,9.5", 3), ("Max,2,3", 4)],
)
def test_statistics_below_named_rows_are_not_data(read, footer, rows):
    data = prepare(read(f"name,x,y\nAnn,1,2.5\nBo,2,3\nCy,4,4\n{footer}\n"))
    assert len(data.y) == rows
    assert bool(data.notes) == (rows == 3)
