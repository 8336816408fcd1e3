"""Faults that users of other tools have met: the formula that is shown must be the model."""

import re

import naive
import numpy as np
import pandas as pd
import pytest
import runners

import graftwork
from graftwork import SymbolicClassifier, SymbolicRegressor, TreeGPClassifier, TreeGPRegressor
from graftwork.formula.expression import Number
from graftwork.formula.text import name_text

CLASHING = ["E", "I", "lambda", "mass (kg)", "température"]
MERGING = ["Fly Ash", "Fly_Ash", "x2", "x0", "x1", "x10"]


def table(names, low=1.0, high=5.0):
    values = np.random.default_rng(0).uniform(low, high, (80, len(names))).round(3)
    return pd.DataFrame(values, columns=list(names))


@pytest.fixture(scope="module")
def fits():
    """By name: a fitted model, its rows and its target."""
    X, large, clashing, merging = (
        table("ab"),
        table("ab", 9e3, 11e3),
        table(CLASHING),
        table(MERGING),
    )
    mixed = X.assign(kind=np.resize(["p", "P", "it's", None], 80), b=X.b.mask(X.index % 7 == 0))
    amount = mixed.a * mixed.b.fillna(9) + 5 * (mixed.kind == "P")
    poles = pd.DataFrame({"a": np.resize([-1, 0, 1e-4, 2, 3], 80), "b": X.b})
    tree = {"population_size": 300, "generations": 15}
    problems = {
        "plain": (SymbolicRegressor(), X, 3 * X.a - X.b / 7),
        "rounding": (SymbolicRegressor(), large, 1.0004 * large.a - large.b),
        "constant": (SymbolicRegressor(), X, np.full(80, 7.5)),
        "constant tree": (TreeGPRegressor(**tree), X, np.full(80, 7.5)),
        "clashing tree": (
            TreeGPRegressor(**tree),
            clashing,
            clashing.iloc[:, 2] * clashing.iloc[:, 3],
        ),
        "merging tree": (TreeGPRegressor(**tree), merging, merging.Fly_Ash * merging.x10),
        "clashing": (SymbolicRegressor(), clashing, clashing @ np.arange(1, 6)),
        "merging": (SymbolicRegressor(), merging, 2 * merging.Fly_Ash + merging.x0 - merging.x10),
        "inverse": (SymbolicRegressor(), X, 1 / X.a + np.log(X.b)),
        "guarded": (TreeGPRegressor(**tree), poles, np.where(poles.a, poles.b / poles.a, 1)),
        "mixed": (SymbolicRegressor(cv=2), mixed, amount),
        "mixed tree": (TreeGPRegressor(**tree), mixed, amount),
        "two classes": (
            SymbolicClassifier(cv=2, max_size=30),
            mixed,
            np.where(amount > 11, "high", "low"),
        ),
        "three classes": (
            SymbolicClassifier(cv=2, max_size=30),
            mixed,
            np.digitize(amount, [8, 14]),
        ),
        "tree classes": (TreeGPClassifier(**tree), mixed, np.where(amount > 11, "high", "low")),
    }
    return {
        name: (model.set_params(random_state=0).fit(X, y), X, y)
        for name, (model, X, y) in problems.items()
    }


@pytest.mark.parametrize("language", runners.RUNNERS)
def test_every_export_recomputes_predict(fits, language, tmp_path):
    cases = [(model.formula_, X.head(15)) for model, X, _ in fits.values()]
    results = runners.RUNNERS[language](cases, tmp_path)
    for (model, *_), (formula, X), got in zip(fits.values(), cases, results, strict=True):
        chances = model.predict_proba(X) if runners.has_chances(formula) else None
        runners.assert_same(formula, got, (model.predict(X), chances))


@pytest.mark.parametrize("name", ["plain", "rounding", "constant", "inverse", "guarded"])
def test_the_text_is_the_model(fits, name):
    model, X, y = fits[name]
    recomputed = naive.run_text(str(model.formula_), runners.arrays(X)) + np.zeros(len(X))
    runners.assert_same(model.formula_, (recomputed, None), (model.predict(X), None))
    np.testing.assert_allclose(recomputed, y, rtol=0, atol=1e-3 * np.std(y))


def test_constants_have_only_the_digits_that_the_fit_needs(fits):
    (score,) = fits["rounding"][0].formula_.scores
    assert [abs(token.value) for token in score if isinstance(token, Number)] == [1.0004]
    assert str(fits["constant"][0].formula_) == str(fits["constant tree"][0].formula_) == "7.5"


def test_a_guard_is_visible_and_nothing_else_is_protected(fits):
    assert "pdiv(" in str(fits["guarded"][0].formula_)
    model = fits["inverse"][0]
    for a, b in [(0, 1), (1, 0), (1, -1)]:
        with pytest.raises(ValueError, match="no value in row 0"):
            model.predict(pd.DataFrame({"a": [a], "b": [b]}))


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("clashing", CLASHING),
        ("merging", ["Fly_Ash", "x0", "x10"]),
        ("clashing tree", CLASHING[2:4]),
        ("merging tree", ["Fly_Ash", "x10"]),
    ],
)
def test_each_column_keeps_its_own_name(fits, name, used):
    model, X, y = fits[name]
    assert model.score(X[X.columns[::-1]], y) > 0.999999
    assert {symbol.name for symbol in model.formula_.to_sympy().free_symbols} == set(used)
    printed = re.findall(r"`[^`]*`|\b[^\W\d]\w*\b(?!\()", str(model.formula_))
    assert set(printed) == set(map(name_text, used))


def test_every_estimator_comes_back_from_its_file(fits, tmp_path):
    for model, X, _ in fits.values():
        model.save(tmp_path / "model.json")
        loaded = graftwork.load(tmp_path / "model.json")
        assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
        assert loaded.formula_ == model.formula_
        np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
        if isinstance(model, SymbolicRegressor):
            np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
            pd.testing.assert_frame_equal(loaded.front_, model.front_)
