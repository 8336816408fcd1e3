import json

import numpy as np
import pandas as pd
import pytest

QUICK = ["--folds", 2, "--max-size", 14, "--no-report"]


@pytest.fixture(autouse=True)
def table(run):
    frame = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 4, (80, 2)), columns=["Mass (kg)", "h"]
    )
    frame["g"] = 9.81
    frame["E"] = frame["Mass (kg)"] * frame.g * frame.h
    frame.to_csv("drops.csv", index=False)
    return frame


def test_units_constraints_and_a_loss(run):
    units = ["--unit", "mass (KG)=kg", "--unit", "2=m", "--unit", "g=m/s^2", "--unit", "E=J"]
    known = ["--increasing", "1,h", "--require", "h", "--lower", -1, "--loss", "relative"]
    known += ["--cost", "sin=3", "--forbid-nesting", "exp=exp,log"]
    found = json.loads(run("fit", "drops.csv", *QUICK, *units, *known, "--json").out)
    assert found["formula"] == "max(9.81*`Mass (kg)`*h, -1)"
    assert found["validated_loss"] < 1e-20


def test_a_given_formula_with_an_own_operator_is_shown_and_can_be_exported(run):
    text = "-k*sigmoid(h) + `Mass (kg)`"
    own = ["--define", "sigmoid(x) = 1/(1 + exp(-x))", "--formula", text]
    assert f"* yours: {text}, k = -" in run("fit", "drops.csv", *QUICK[:4], *own).out
    exported = run("export", "drops-formula", f"--formula={text}").out
    assert "sigmoid(h) + `Mass (kg)`\n# sigmoid(x) = 1/(1 + exp(-x))" in exported


def test_a_constant_column_in_a_formula_is_not_refitted(run):
    found = json.loads(
        run("fit", "drops.csv", *QUICK, "--formula", "k*`Mass (kg)`*g*h", "--json").out
    )
    assert [own["constants"] for own in found["front"] if own["given"]] == [{"k": 1}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--unit", "h"], "--unit is written like mass=kg"),
        (["--unit", "h=m"], "--unit lacks 'Mass (kg)'"),
        (["--unit", "h=m", "--unit", "1=kg", "--unit", "E=J"], "list the unit in --constant-unit"),
        (["--require", "g"], "no input (left out: the same in every row)"),
        (["--cost", "sine=2"], "each of --cost must be one of"),
        (["--formula", "k*H"], "--formula names 'H', which is no input column. Did you mean 'h'?"),
        (["--formula", "k*h", "--ignore", "h"], "no input (left out: --ignore)"),
        (["--huber-delta", 1], "needs --loss huber"),
        (["--method", "tree", "--lower", 0], "--lower does not apply to tree GP"),
        (["--checkpoint", "drops.csv"], "--checkpoint drops.csv is damaged, or is another kind"),
    ],
)
def test_a_mistake_is_named_by_its_option(refused, options, message):
    assert message in refused("fit", "drops.csv", *options)
