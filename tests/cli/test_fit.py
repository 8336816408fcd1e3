import contextlib
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import runners

import graftwork
from graftwork.cli import training
from graftwork.cli.options import Knowledge, Search, Tree
from graftwork.cli.splitting import ForwardSplit
from graftwork.formula.expression import Category, Column, Missing, call, number
from graftwork.formula.formula import Formula
from graftwork.tables import Roles, prepare, read_table

TREE = ["--method", "tree", "--population", 200, "--generations", 6]
QUICK = [*TREE, "--no-report"]


@pytest.fixture(autouse=True)
def table(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(1, 61), "a": rng.uniform(1, 2, 60).round(3)})
    frame["b"], frame["day"] = rng.integers(1, 9, 60), rng.integers(12, size=60)
    frame["y"] = (frame.a * frame.b).round(3)
    frame.to_csv("runs.csv", index=False)
    return frame


def test_fit_says_what_it_read_found_and_saved(run):
    ran = run("fit", "runs.csv", *TREE, "--test", "runs.csv")
    for part in ("60 rows", "id: an identifier", "  y = ", "on 30 random rows", "Always the mean"):
        assert part in ran.out
    files = sorted(path.name for path in Path("runs-formula").iterdir())
    assert files == ["formula.xlsx", "model.json", "report.html"]
    assert "On the test file, runs.csv" in Path("runs-formula/report.html").read_text("utf-8")


def test_json_agrees_with_the_saved_model_and_with_predict(run, table):
    table.assign(y=table.y + 1).to_csv("test.csv", index=False)
    found = json.loads(run("fit", "runs.csv", *QUICK, "--json", "--test", "test.csv").out)
    model = graftwork.load(found["files"]["model"])
    assert (found["task"], found["target"], found["rows"]) == ("regression", "y", 60)
    assert (found["features"], found["formula"]) == (["a", "b", "day"], str(model.formula_))
    assert found["test"]["score"] == pytest.approx(model.score(table, table.y + 1))
    predicted = pd.read_csv(io.StringIO(run("predict", "runs-formula", "runs.csv").out))
    np.testing.assert_allclose(predicted.prediction, model.predict(table), rtol=1e-12)


def test_the_default_method_shows_baselines_and_alternatives(run):
    ran = run("fit", "runs.csv", "--time", "day")
    for part in ("y = ", "forward in time", "Linear model", "90% of rows within", "Shorter and"):
        assert part in ran.out
    assert "Size against error" in Path("runs-formula/report.html").read_text("utf-8")


def test_the_default_method_takes_groups_weights_and_classes(run, table):
    table.assign(w=table.id % 3, y=np.where(table.y > 9, "high", "low")).to_csv(
        "c.csv", index=False
    )
    options = ["--groups", "day", "--weights", "w", "--balance", "--folds", 3, "--max-size", 9]
    found = json.loads(
        run("fit", "c.csv", *options, "--json", "--no-report", "--test", "c.csv").out
    )
    model = graftwork.load(found["files"]["model"])
    assert (found["classes"], found["features"]) == (["high", "low"], ["a", "b"])
    assert found["cv_score"] == model.cv_score_ > 0.7
    assert [each["size"] for each in found["front"]] == model.front_["size"].tolist()
    assert found["test"]["score"] == model.score(table, pd.read_csv("c.csv").y)
    assert (model.class_weight, model.cv, model.max_size) == ("balanced", 3, 9)


def test_the_same_command_twice_gives_the_same_formula_in_a_new_folder(run):
    for _ in range(2):
        assert run("fit", "runs.csv", *QUICK).code == 0
    first, second = (Path(name, "model.json") for name in ("runs-formula", "runs-formula-2"))
    assert first.read_bytes() == second.read_bytes()


def test_out_is_replaced_only_on_request_and_keeps_no_stale_report(run, refused):
    run("fit", "runs.csv", *QUICK, "--out", "out")
    for name in ("report.html", "notes.txt"):
        Path("out", name).write_text("old")
    assert "--overwrite" in refused("fit", "runs.csv", *QUICK, "--out", "out")
    refused("fit", "runs.csv", *QUICK, "--out", "out", "--overwrite", "--max-depth", 0)
    assert Path("out/report.html").read_text() == "old"
    run("fit", "runs.csv", *QUICK, "--out", "out", "--overwrite")
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.json", "notes.txt"]


def test_an_interrupted_fit_saves_its_best_so_far(run, monkeypatch):
    def interrupt(progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "progress_bar", lambda _: contextlib.nullcontext(interrupt))
    ran = run("fit", "runs.csv", *TREE)
    assert (ran.code, ran.err) == (130, "graftwork: Interrupted.\n")
    assert len(graftwork.load("runs-formula/model.json").history_) == 1


def test_a_file_without_a_header_from_standard_input(run, table, monkeypatch):
    text = table[["y", "a", "b"]].to_csv(header=False, index=False)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert json.loads(run("fit", "-", *QUICK, "--json", "--target", 1).out)["target"] == "x1"
    Path("new.csv").write_text("1.5,4\n2.5,2\n")
    found = pd.read_csv(io.StringIO(run("predict", "formula", "new.csv").out))
    assert found.prediction.tolist() == pytest.approx([6, 5])


@pytest.mark.parametrize("role", ["time", "groups"])
def test_tree_gp_holds_out_late_rows_or_whole_groups(table, role):
    data = prepare(read_table("runs.csv"), Roles(**{role: "day"}))
    held = training.train(
        data, Search(method="tree"), Knowledge(), Tree(population=9, generations=1)
    ).held_out
    inside, outside = set(table.day.drop(held)), set(table.day[held])
    assert inside
    assert not inside & outside
    assert (max(inside) < min(outside)) == (role == "time")


@pytest.mark.parametrize("roles", [Roles(), Roles(time="day"), Roles(target="high")])
def test_the_rows_said_to_be_held_out_are_those_scored_even_with_a_lone_gap(table, roles):
    table.insert(0, "high", np.where(table.y > 5, "yes", "no"))
    table["y"] += np.sin(table.id)
    table.loc[table.day.idxmax(), "a"] = np.nan
    table.to_csv("runs.csv", index=False)
    data = prepare(read_table("runs.csv"), roles)
    for seed in range(3):
        search, tree = Search(method="tree", seed=seed), Tree(population=9, generations=1)
        model, _, held, *_ = training.train(data, search, Knowledge(), tree)
        assert model.score(data.X.iloc[held], data.y[held]) == pytest.approx(
            model.validation_score_
        )


def test_a_code_is_the_same_label_in_a_file_and_in_a_frame(run):
    Path("codes.csv").write_text("code,y\n" + "1.0,0.5\n2.0,7.5\n3.0,2.5\n" * 9)
    run("fit", "codes.csv", "--categorical", "code", "--no-report")
    model, frame = graftwork.load("codes-formula/model.json"), pd.read_csv("codes.csv")
    np.testing.assert_allclose(model.predict(frame), frame.y, atol=0.01)


def test_forward_folds_never_see_their_own_time(table):
    times = np.sort(table.day.to_numpy(float))
    folds = list(ForwardSplit(times, 5).split())
    assert len(folds) == 5
    assert all(times[fitted].max() < times[held].min() for fitted, held in folds)
    assert np.concatenate([folds[0][0], *(held for _, held in folds)]).tolist() == [*range(60)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "yy"], "no column 'yy'"),
        (["--method", "tree", "--population", 1], "--population must be"),
        ([*TREE, "--operators", "add,sine"], "Did you mean 'sin'?"),
        ([*TREE, "--validate", "half"], "--validate"),
        (["--generations", 5], "--generations needs --method tree"),
        (["--balance"], "this is a regression"),
        (["--time", "day", "--groups", "b"], "Give one"),
        (["--ignore", "a,b", "--ignore", "day"], "no column to predict"),
        (["--test", "absent.csv"], "absent.csv"),
        (["--out", "runs.csv/x"], "is a file"),
        (["--seed", "x"], "--seed"),
    ],
)
def test_mistakes_get_one_message_and_leave_nothing(refused, options, message):
    assert message in refused("fit", "runs.csv", *options)
    assert [path.name for path in Path().iterdir()] == ["runs.csv"]


def test_the_excel_formula_works_beside_the_raw_data(run, tmp_path):
    """With an offset table, a code for gaps, and labels as people type them."""
    book = openpyxl.Workbook()
    rows = [[1.5, "Steel", 2.5], [-200, " steel", 3], ["?", "Brass", 2.5], [4, "?", 3]] * 3
    book.active.append(["A title"])
    for n, row in enumerate([["t", "alloy", "grade"], *rows]):
        book.active.append([None, *row[:2], None, row[2], n * 1.5 if n else "y"])
    book.save("raw.xlsx")
    run("fit", "raw.xlsx", *QUICK, "--missing", -200, "--categorical", "grade", "--out", "out")
    layout = graftwork.load("out/model.json").formula_.layout
    leaves = (
        Column("t", 9.0),
        Category("alloy", "Steel"),
        Missing("alloy"),
        Category("grade", "2.5"),
    )
    score = number(0)
    for power, leaf in enumerate(leaves):
        score += call("add", call("mul", number(10**power), (leaf,)))
    formula = Formula((score,), layout=layout)
    book.active["G3"] = formula.to_excel()
    for row in (4, 5, 6):
        book.active[f"G{row}"] = formula.to_excel(row=row)
    book.save("pasted.xlsx")
    ((sheet,),) = runners.calculate([tmp_path / "pasted.xlsx"], tmp_path)
    assert [row[6] for row in sheet[2:6]] == [1011.5, 19, 1009, 104]
    predicted = pd.read_csv(io.StringIO(run("predict", "out", "raw.xlsx").out))
    assert predicted.flag.isna().all()  # -200 is still a gap
