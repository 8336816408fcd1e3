import io
import subprocess
import sys
from pathlib import Path

import models
import numpy as np
import openpyxl
import pandas as pd
import pytest
from models import DOSE, KIND, LABEL, MASS

from graftwork.formula.model_file import write_model

HEADER = f"id,{KIND},{MASS},{DOSE}"


@pytest.fixture(autouse=True)
def saved(run):
    write_model("model.json", models.symbolic())
    rows = ["007,1,1.50,2", f"8,{LABEL},,3", "9,new,1,18", "=1+1,1,1,", "11,1,1,0", "12,,1,6"]
    Path("new.csv").write_text("\n".join([HEADER, *rows]))


def test_rows_come_back_in_order_with_a_prediction_an_interval_and_a_flag(run):
    ran = run("predict", "model.json", "new.csv", "--level", 0.5)
    outside = "outside the training range of dose (1 to 9)"
    assert ran.out.splitlines() == [
        f"{HEADER},prediction,lower_50,upper_50,flag",
        "007,1,1.50,2,10.5,9.5,11.5,",
        f"8,{LABEL},,3,9,8,10,",
        f"9,new,1,18,2,1,3,{outside}; unseen category in {KIND}",
        "=1+1,1,1,,,,,no prediction; missing dose (training had no gap)",
        f"11,1,1,0,,,,no prediction; {outside}",
        f"12,,1,6,4,3,5,missing {KIND} (training had no gap)",
    ]
    assert (ran.code, ran.err) == (0, "4 of 6 rows are flagged; the last column says why.\n")


def test_a_size_switches_formula_interval_and_warning_together(run, refused):
    Path("dose.csv").write_text("dose;prediction\n4,5;x\n")
    ran = run("predict", ".", "dose.csv", "--size", 5, "--level", 0.625)
    assert ran.out == "dose;prediction;prediction_2;lower_62.5;upper_62.5;flag\n4,5;x;4;1,5;6,5;\n"
    assert "Using size 3" in ran.err
    assert "may divide by zero" in ran.err
    assert f"lacks {MASS!r}" in refused("predict", ".", "dose.csv")
    assert "size" in refused("predict", ".", "dose.csv", "--size", 0)


def test_a_constant_predicts_every_row(run):
    ran = run("predict", "model.json", "new.csv", "--size", 1)
    assert pd.read_csv(io.StringIO(ran.out)).prediction.tolist() == [4] * 6


def test_classes_get_probabilities_and_stay_text(run):
    write_model("model.json", models.symbolic(("=A1", "b", "c")))
    found = pd.read_csv(io.StringIO(run("predict", "model.json", "new.csv").out))
    assert found.prediction.fillna("").tolist() == ["'=A1", "'=A1", "b", "", "", "b"]
    odds = np.exp([10.5, 5, 5])
    np.testing.assert_allclose(found.filter(like="probability_").iloc[0], odds / odds.sum())


def test_a_workbook_keeps_numbers_and_text_apart(run):
    assert run("predict", "model.json", "new.csv", "--out", "out.xlsx").code == 0
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet[2]][2:5] == [1.5, 2, 10.5]
    assert (sheet["A2"].value, sheet["A5"].value, sheet["A5"].data_type) == ("007", "=1+1", "s")


@pytest.mark.parametrize(
    "command", [["predict", "model.json", "new.csv"], ["export", "model.json"]]
)
def test_no_file_is_replaced_by_accident(run, refused, command):
    Path("out.txt").write_text("precious")
    assert "--overwrite" in refused(*command, "--out", "out.txt")
    assert "is an input" in refused(*command, "--out", command[-1], "--overwrite")
    assert Path("out.txt").read_text() == "precious"
    assert run(*command, "--out", "out.txt", "--overwrite").code == 0
    assert "dose" in Path("out.txt").read_text()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "y = 18/dose + fill(`mass (kg)`, 2) + "),
        (["--to", "excel", "--size", 3], "=IF(COUNT(A2)<1,NA(),IF(A2<0,NA(),18/A2))\n"),
        (["--to", "latex", "--size", 3], r"\text{y} &= \frac{18}{\text{dose}}"),
        (["--to", "sql", "--table", "lab.runs"], 'FROM "lab"."runs" AS t;'),
        (["--to", "python"], "def predict(data):"),
        (["--to", "c"], "double predict("),
    ],
)
def test_export_prints_a_language(run, options, expected):
    assert expected in run("export", "model.json", *options).out


def test_export_writes_a_workbook(run, refused):
    assert ".xlsx" in refused("export", "model.json", "--to", "workbook")
    run("export", "model.json", "--to", "workbook", "--out", "f.xlsx")
    assert openpyxl.load_workbook("f.xlsx")["Predict"]["D2"].value.startswith("=IF(COUNT(A2)")


def test_mistakes_get_one_message(refused):
    assert "absent.json: No such file" in refused("predict", "absent.json", "new.csv")
    assert "not a graftwork model" in refused("predict", "new.csv", "model.json")
    assert "--level" in refused("predict", "model.json", "new.csv", "--level", 90)
    assert "fortran" in refused("export", "model.json", "--to", "fortran")
    assert "no probabilities" in refused("export", ".", "--to", "excel", "--probability", "a")


def test_help_loads_no_heavy_library():
    script = "import sys; from graftwork.cli import main; main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").split()
    assert {"fit", "predict", "export"} <= set(words)
    assert not {"numpy", "pandas", "numba", "sklearn", "matplotlib"} & set(words)


def test_a_row_outside_the_domain_is_flagged_and_not_predicted(run):
    Path("dose.csv").write_text("dose,id\n-2,a\n")
    row = run("predict", ".", "dose.csv", "--size", 3).out.splitlines()[1]
    assert row.startswith("-2,a,,,,no prediction; outside the formula's domain (dose >= 0)")
    assert "only where dose >= 0" in run("export", ".", "--size", 3).out
