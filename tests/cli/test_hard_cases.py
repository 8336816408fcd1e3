"""Tables that formula finders often get wrong, from the file to each command's output."""

import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import runners

import graftwork

TREE = ["--method", "tree", "--population", 60, "--generations", 4]


@pytest.fixture
def fit(run):
    def command(frame, *options):
        frame.to_csv("runs.csv", index=False)
        ran = run("fit", "runs.csv", "--json", "--no-report", "--out=.", "--overwrite", *options)
        return json.loads(ran.out)

    return command


@pytest.fixture
def predict(run):
    def command(frame):
        frame.to_csv("new.csv", index=False)
        return pd.read_csv(io.StringIO(run("predict", ".", "new.csv").out)).prediction.to_numpy()

    return command


@pytest.fixture
def exported(run):
    def command(frame):
        names = {}
        exec(run("export", ".", "--to", "python").out, names)
        return names["predict"](frame)

    return command


def table(names, rows=40):
    values = np.random.default_rng(0).uniform(1, 3, (rows, len(names))).round(3)
    return pd.DataFrame(values, columns=names)


def test_awkward_names_stay_apart_and_are_matched_in_any_order(fit, predict, exported, refused):
    names = ["E", "I", "lambda", "mass (kg)", "température", "Fly Ash", "Fly_Ash"]
    X = table([*names, "x2", "x0", "x10", "x1"], 60)
    y = X.to_numpy() @ np.arange(1, 12)
    found = fit(X.assign(y=y), "--operators", "add,mul")
    assert sorted(found["variables"]) == sorted(X)
    assert "6*`Fly Ash`" in found["formula"]
    assert "7*Fly_Ash" in found["formula"]
    for door in predict, exported:
        np.testing.assert_allclose(door(X.iloc[:, ::-1]), y)
    for name in "Fly Ash", "x1":
        X.drop(columns=name).to_csv("new.csv", index=False)
        assert f"lacks {name!r}" in refused("predict", ".", "new.csv")


def test_a_constant_target_gives_that_constant_everywhere(fit, predict, exported, run):
    X = table(["a", "b"])
    assert fit(X.assign(y=7.5))["formula"] == "7.5"
    assert predict(X).tolist() == exported(X).tolist() == [7.5] * len(X)
    for language in "excel", "c", "sql", "latex":
        assert "7.5" in run("export", ".", "--to", language).out


@pytest.mark.parametrize("method", [["--operators", "add,mul"], TREE], ids=["terms", "tree"])
def test_neither_rows_without_weight_nor_threads_change_the_model(fit, method):
    clean = table(["a", "b", "noise"]).eval("y = a*b + noise/9").drop(columns="noise").assign(w=1)
    corrupt = pd.concat([clean.head(9).assign(a=1e6, y=-1e9, w=0), clean])
    found = []
    for frame, jobs in (clean, 1), (corrupt, 4):
        fit(frame, "--weights", "w", "--jobs", jobs, *method)
        model = graftwork.load("model.json")
        found.append((model.result_.formula, model.columns_))
    assert found[0] == found[1]


def test_the_user_is_told_that_noise_holds_nothing(fit):
    frame = table(["a", "b", "c", "y"], 400)
    frame.tail(200).to_csv("test.csv", index=False)
    found = fit(frame.head(200), "--test", "test.csv")
    assert found["test"]["score"] > -0.1
    assert "othing" in found["verdict"]


def test_a_unit_in_the_cells_is_kept_to(fit, predict, run, refused, tmp_path):
    X = table(["a"])
    written = X.a.astype(str) + " kg"
    fit(pd.DataFrame({"a": written, "y": 2 * X.a}))
    for cells in written, X.a:
        np.testing.assert_allclose(predict(pd.DataFrame({"a": cells, "b": 0})), 2 * X.a)
    Path("new.csv").write_text("a,b\n1500 g,0\n")
    assert "in g, but the model was trained on numbers in kg" in refused("predict", ".", "new.csv")
    assert "bare number, in kg" in run("export", ".", "--to", "sql").err

    book, formula = openpyxl.Workbook(), graftwork.load("model.json").formula_
    for row, cell in enumerate(["1.5 kg", 2, None, "3 g"], 1):
        book.active.append([cell, formula.to_excel(row=row)])
    book.save("pasted.xlsx")
    ((sheet,),) = runners.calculate([tmp_path / "pasted.xlsx"], tmp_path)
    assert [row[1] for row in sheet[:2]] == [3, 4]
    assert not any(isinstance(row[1], int | float) and row[1] == row[1] for row in sheet[2:])


def test_a_flag_gives_ten_reasons_and_counts_the_rest(fit, run):
    X = table([f"c{n}" for n in range(13)], 60)
    fit(X.assign(y=X.sum(axis=1)), "--operators", "add")
    (X.head(1) + 9).assign(c12=np.nan).to_csv("new.csv", index=False)
    flag = pd.read_csv(io.StringIO(run("predict", ".", "new.csv").out)).flag[0].split("; ")
    assert (flag[1].split()[:2], flag[10:]) == (["missing", "c12"], ["and 4 more"])
