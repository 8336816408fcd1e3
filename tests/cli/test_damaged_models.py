"""A damaged model file either works through every door, or gives one message."""

import json
import os
import pickle
import random
from contextlib import suppress
from pathlib import Path

import models
import pytest
from msgspec import structs
from mutations import garbled, mutated

import graftwork
from graftwork.formula.defining import define
from graftwork.formula.expression import Column, Custom, Missing, call, number
from graftwork.formula.formula import Formula
from graftwork.formula.layout import Source, Spelling
from graftwork.formula.model_file import read_model, write_model
from graftwork.formula.results import TreeResult
from graftwork.report import write_report

ROUNDS = int(os.environ.get("GRAFTWORK_FUZZ_ROUNDS", 40))
DOSE = (Column(models.DOSE),)
LANGUAGES = ["text", "excel", "python", "c", "sql", "latex"]


def with_score(score, **fields):
    model = models.symbolic()
    last = structs.replace(model.result.front[-1], formula=Formula((score,)), **fields)
    result = structs.replace(model.result, front=(*model.result.front[:-1], last))
    return structs.replace(model, result=result)


def expert():
    bell = define("bell(x, w) = exp(-x^2/w)", {})
    score = call("add", call(bell, models.LONG, number(900)), (Missing(models.MASS),))
    names = tuple(column.name for column in models.COLUMNS)
    spellings = (Spelling(models.KIND, "1.0", "1"),)
    return structs.replace(
        with_score(score, given="k*dose", constants={"k": 2.0}, validated_loss=0.5),
        source=Source(names, (0, 1, 2, 4), 2, ("-200",), spellings, {models.MASS: "kg"}),
        parameters={"operators": ["add"], "loss": {"huber": 1}, "constraints": {"lower": 0}},
    )


def tree():
    formula = Formula((call("pdiv", models.LONG, DOSE),), "threshold", ("a", "b"))
    names = "generation", "validated", "cost", "train_error", "validation_error"
    history = {name: [0.0, 1.0] for name in names}
    result = TreeResult(formula, 0.1, 0.2, 0.8, 1, 9, history)
    return structs.replace(models.symbolic(), estimator="TreeGPClassifier", result=result)


def use_from_python(with_report):
    model, X = graftwork.load("model.json"), models.frame(5)
    doors = [lambda: repr(model), lambda: model.save("again.json"), lambda: pickle.dumps(model)]
    for name in "predict", "predict_interval", "predict_proba":
        if hasattr(type(model), name):
            doors.append(lambda name=name: getattr(model, name)(X))
    doors += [lambda: model.formula_.to_sympy(True), lambda: model.formula_.to_workbook("f.xlsx")]
    if with_report:
        doors.append(lambda: write_report(model, X, model.predict(X), "report.html"))
    if hasattr(model, "select"):
        doors += [lambda: model.front_, lambda: model.select(3).predict(X), model.select]
        doors.append(lambda: model.select(given="k*dose").constants_)
    else:
        doors.append(lambda: model.history_)
    for door in doors:
        with suppress(ValueError):
            door()


@pytest.mark.parametrize("make", [expert, tree, lambda: models.symbolic((1, 2, 3))], ids=range(3))
def test_any_damage_gives_a_result_or_one_message(run, make):
    write_model("model.json", make())
    models.frame(5).to_csv("new.csv", index=False)
    content, rng, opened = Path("model.json").read_bytes(), random.Random(0), 0
    for turn in range(ROUNDS):
        damaged = json.dumps(mutated(json.loads(content), rng)).encode()
        Path("model.json").write_bytes(damaged if turn % 8 else garbled(content, rng))
        try:
            use_from_python(with_report=turn > 100 and turn % 10 == 1)
        except ValueError as error:
            message = str(error)
        else:
            opened += 1
            for command in (
                ["predict", ".", "new.csv"],
                ["export", ".", "--to", rng.choice(LANGUAGES)],
            ):
                ran = run(*command, *rng.choice([[], [], ["--size", 3], ["--formula", "k*dose"]]))
                assert ran.code == 0 or ran.err.splitlines()[-1].startswith("graftwork: ")
            continue
        assert message.startswith("model.json ")
    assert 0 < opened < ROUNDS


@pytest.mark.parametrize(
    ("body", "message"),
    [(call("add", DOSE, DOSE), "too large"), (number(1), "does not read")],
    ids=["doubling", "unread"],
)
def test_nested_definitions_cannot_stand_for_a_vast_formula(tmp_path, body, message):
    score = (*DOSE, *[Custom("twice", (models.DOSE,), body)] * 60)
    write_model(tmp_path / "model.json", with_score(score))
    with pytest.raises(ValueError, match=message):
        read_model(tmp_path / "model.json")


def test_sympy_does_not_work_out_vast_constants():
    tower, tripled = call("pow", number(9), call("pow", number(9), number(9))), (*number(3), *DOSE)
    squared = call("mul", tripled) + call("square") * 60
    for score in tower, call("pow", call("mul", tripled), number(999_999_999)), squared:
        assert len(str(Formula((score,)).to_sympy())) < 100
