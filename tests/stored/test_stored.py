"""Files as releases wrote them. Never rewrite one: each stands for the files that users have."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graftwork import SymbolicRegressor, TreeGPRegressor, load
from graftwork.search.terms import lockstep

FOLDER = Path(__file__).parent
X = pd.DataFrame({"a": np.arange(1, 31) / 8, "b": np.arange(30) * 7 % 11 + 1.0})
Y = X.a * X.b + np.arange(30) * 5 % 7 / 16


@pytest.mark.parametrize(
    ("name", "text", "first"),
    [("model-1.json", "6.5*a - 0.4", 0.4125), ("model-2.json", "0.5054*twice(a)*b", 0.12635)],
)
def test_a_model_opens_whole(name, text, first):
    model = load(FOLDER / name)
    assert str(model.formula_) == text
    assert model.predict(X)[0] == pytest.approx(first)
    assert np.ptp(model.predict_interval(X)[0]) > 0
    assert model.select(size=model.front_["size"].min()).cv_score_ < model.select().cv_score_


def test_a_trees_checkpoint_resumes(tmp_path):
    path, calls = shutil.copy(FOLDER / "tree-1.checkpoint", tmp_path), []
    model = TreeGPRegressor(
        10, 8, initial_depth=3, controls=["repulsion"], checkpoint=path, callback=calls.append
    )
    assert (len(model.fit(X, Y).history_), len(calls)) == (8, 4)


def test_a_default_searchs_checkpoint_resumes(tmp_path, monkeypatch):
    monkeypatch.delattr(lockstep.Lockstep, "run")
    path = shutil.copy(FOLDER / "default-1.checkpoint", tmp_path)
    model = SymbolicRegressor(max_size=9, cv=2, formulas="k*a*b", checkpoint=path)
    assert model.fit(X, Y).score(X, Y) > 0.99
