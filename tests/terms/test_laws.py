import numpy as np
import pandas as pd
import pytest

from graftwork import SymbolicRegressor
from graftwork.core.operators import SEARCHABLE
from graftwork.search.laws.beam import best_laws
from graftwork.search.laws.law import Sample
from graftwork.search.terms import laws

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.uniform(1, 4, (300, 4)), columns=list("abcd"))


@pytest.mark.parametrize(
    ("law", "printed"),
    [
        ("6.674e-11*a*b/c**2", "6.674e-11*a*b/c^2"),
        ("0.023*a**0.8*b**0.4", "0.023*a^0.8*b^0.4"),
        ("a*b/(c + b)", "a*b/(b + c)"),
        ("5*a*exp(-2*b/c)", "5*a*exp(-2*b/c)"),
        ("a*sin(b*c)/d", "a*sin(b*c)/d"),
    ],
)
def test_an_exact_law_comes_back_in_its_plain_form(law, printed):
    model = SymbolicRegressor(cv=2, random_state=0).fit(FRAME, FRAME.eval(law))
    assert str(model.formula_).replace("c + b", "b + c") == printed


def test_exponents_snap_under_noise_and_idle_columns_go():
    y = FRAME.eval("a**2*sqrt(b)") + np.random.default_rng(1).normal(0, 0.5, 300)
    formula = SymbolicRegressor(cv=2, max_size=20, random_state=0).fit(FRAME, y).formula_
    assert "a^2*sqrt(b)" in str(formula)
    assert formula.variables == ["a", "b"]


def test_a_laws_slopes_match_differences():
    sample = Sample.of(FRAME.to_numpy(), FRAME.eval("a/sqrt(b + c)").to_numpy(), np.ones(300))
    with np.errstate(all="ignore"):
        _, law, *_ = best_laws(sample, SEARCHABLE, 1, np.random.default_rng(0), lambda: False)
    law = law.released()
    assert len(law.signs) > 1
    jacobian = law.linearised(sample)[2]
    for step, slope in zip(1e-6 * np.eye(len(jacobian)), jacobian, strict=True):
        up, down = (law.moved(side * step, sample).evaluate(sample)[0] for side in (1, -1))
        np.testing.assert_allclose((up - down) * sample.roots / 2e-6, slope, atol=1e-8)


def test_a_law_that_is_too_long_does_not_end_the_search():
    y = FRAME.eval("a*b*exp(-c/d)/(1 + a)")
    model = SymbolicRegressor(cv=2, max_size=11, random_state=0).fit(FRAME, y)
    assert model.formula_.size <= 11
    assert model.score(FRAME, y) == pytest.approx(model.cv_score_, abs=0.05)


def test_a_noisy_law_is_searched_for_anew_on_each_fold(monkeypatch):
    searched = []

    def spy(sample, *rest):
        searched.append(len(sample.y))
        return best_laws(sample, *rest)

    monkeypatch.setattr(laws, "best_laws", spy)
    y = FRAME.eval("a**1.7*b") + np.random.default_rng(1).normal(0, 0.1, 300)
    SymbolicRegressor(cv=3, max_size=11, random_state=0).fit(FRAME, y)
    assert searched == [300, 200, 200, 200]
