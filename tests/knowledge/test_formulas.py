import re

import naive
import numpy as np
import pytest

from graftwork import SymbolicClassifier, load

MICHAELIS = "Vmax*a/(Km + a)"


def test_given_formulas_are_fitted_and_validated_beside_the_searchs_own(X, noise, fit, tmp_path):
    y = X.eval("2.4*a/(0.7 + a)") + 0.02 * noise
    model = fit(y, max_size=12, formulas=[MICHAELIS, "y = 2*b^2 + 1", "k*log(a - 2)"])
    scores = model.front_.dropna().set_index("given").cv_score
    assert scores[MICHAELIS] > 0.98 > 0.02 > scores["y = 2*b^2 + 1"]
    assert "k*log(a - 2) was left out" in model.verdict_
    model.select(given=MICHAELIS).save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").constants_ == pytest.approx({"Vmax": 2.4, "Km": 0.7}, 0.02)
    assert all(model.select(size).cv_score_ > 0.8 for size in range(5, 13))
    with pytest.raises(ValueError, match="not among the given formulas"):
        model.select(given="a")


def test_constants_of_any_size_are_found_and_typed_numbers_stay(X, noise, fit):
    kelvin = X.assign(T=280 + 40 * X.a)[["T"]]
    y = 4e7 * np.exp(-6200 / kelvin["T"]) * (1 + 0.002 * noise)
    text = "A*exp(-E/(8.314*T))"
    model = fit(y, X=kelvin, max_size=12, formulas=text, loss="relative").select(given=text)
    assert model.constants_ == pytest.approx({"A": 4e7, "E": 6200 * 8.314}, rel=0.03)
    assert "8.314" in str(model.formula_)


def test_a_constant_is_one_wherever_it_stands_and_may_be_given_a_start(X, fit):
    text = "sin(w*a) + b/w where w = 21"
    model = fit(X.eval("sin(20.8*a) + b/20.8"), max_size=8, formulas=text)
    assert model.constants_ == {"w": 20.8}


def test_the_fitted_formula_is_the_one_that_was_written(X, noise, fit):
    texts = ["V*a^n/(K^n + a^n)", "2*tan(0.25*a)", "L/(1 + e^(-(a - x0)))", "p*a^B where B = 1"]
    model = fit(X.eval("2.4*a/(0.7 + a)") + 0.1 * noise, formulas=texts, operators="mul")
    for text in texts[::2]:
        written = (
            model.select(given=text.replace(" ", "")).constants_ | dict(X.items()) | {"e": np.e}
        )
        np.testing.assert_allclose(model.predict(X), naive.run_text(text, written))
    assert len(set(re.findall(r"[\d.]+(?=\*a)", str(model.select(given=texts[1]).formula_)))) == 1
    assert set(model.select(given=texts[3]).constants_) == {"p", "B"}


def test_a_given_formula_seeds_the_search(X, noise, fit):
    y = X.eval("sin(a + b*c/2)*exp(-d/3) + 0.1*a") + 0.005 * noise
    settings = {"operators": "add mul sin exp", "max_size": 28}
    assert fit(y, **settings).cv_score_ < 0.98
    assert fit(y, formulas="sin(a + b*c/2)*exp(-k*d)", **settings).cv_score_ > 0.995


def test_a_classifiers_formula_is_its_log_odds(X, fit):
    chance = 1 / (1 + np.exp(-(X.a * X.b - 6)))
    y, text = np.random.default_rng(0).random(300) < chance, "k*a*b + m"
    model = fit(y, SymbolicClassifier, max_size=8, formulas=text).select(given=text)
    assert model.constants_ == pytest.approx({"k": 1, "m": -6}, rel=0.25)


def test_a_given_formula_must_meet_the_constraints_too(X, fit):
    model = fit(X.a, max_size=5, formulas="k*a", constraints={"decreasing": "a"})
    assert "k*a was left out: it cannot be proven decreasing in 'a'" in model.verdict_


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k*Pressure", "no column of X. Did you mean 'pressure'"),
        ("k*presure", "no column of X. Did you mean 'pressure'"),
        ("k*`flow rate`", "no column of X"),
        ("k*kind", "holds text"),
        ('k*(kind == "r")', "never holds the text 'r'"),
        ("k*a where j = 1", "must give a constant its start"),
        ("2a", "expected \\+"),
        ("__import__('os')", "expected a number, a name or"),
    ],
)
def test_a_slip_in_a_formula_is_named(X, fit, text, message):
    with pytest.raises(ValueError, match=message):
        fit(X.a, X=X.assign(pressure=X.b, kind=["p", "q"] * 150), formulas=text)
