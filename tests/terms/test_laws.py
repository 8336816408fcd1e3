import numpy as np
import pandas as pd
import pytest
from naive import run_text

from graftwork import SymbolicRegressor
from graftwork.core.operators import CODES, SEARCHABLE
from graftwork.formula.expression import Column
from graftwork.formula.parsing import parse
from graftwork.formula.plain import with_plain_forms
from graftwork.formula.text import to_text
from graftwork.search.laws.beam import best_laws
from graftwork.search.laws.building import applied, product
from graftwork.search.laws.law import Data, Law
from graftwork.search.laws.writing import expression_of, forms_of
from graftwork.search.terms import search

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.uniform(1, 4, (300, 4)), columns=list("abcd"))
FRAME["x"] = RNG.uniform(-3, 3, 300)
FRAME["t"] = np.maximum(RNG.uniform(-1, 6, 300), 0)
NOISE = RNG.normal(size=300)


def law(text):
    return run_text(text, dict(FRAME.items()))


def fit(y, **settings):
    return SymbolicRegressor(**{"cv": 2, "random_state": 0} | settings).fit(FRAME, y)


@pytest.mark.parametrize(
    "printed",
    [
        "6.674e-11*a*b/c^2",
        "0.023*a^0.8*b^0.43",
        "a*b/(4*pi*c)",
        "a*b^(2/3)",
        "3*a - b/7",
        "a*b/(b + c)",
        "5*a*exp(-2*b/c)",
        "a*sin(b*c)/d",
        "a*x/(x^2 + 1)",
        "2.4*t/(t + 0.7)",
        "exp(-0.5*x^2)/sqrt(2*pi)",
    ],
)
def test_an_exact_law_comes_back_in_its_plain_form(printed):
    assert str(fit(law(printed)).formula_).replace("c + b", "b + c") == printed


def test_a_law_of_differences_is_found():
    model = fit(y := law("sqrt((a - b)^2 + (c - d)^2)"))
    assert model.formula_.size == 12
    np.testing.assert_allclose(model.predict(FRAME), y)


def test_a_rational_function_of_the_targets_logarithm_is_found():
    model = fit(y := law("exp(3 - 5/(a + 0.4))"), max_size=13)
    np.testing.assert_allclose(model.predict(FRAME), y)


def test_exponents_snap_under_noise_and_idle_columns_go():
    formula = fit(law("a^2*sqrt(b)") + 0.5 * NOISE, max_size=20).formula_
    assert "a^2*sqrt(b)" in str(formula)
    assert formula.variables == ["a", "b"]


def test_a_noisy_constant_is_not_mistaken_for_a_multiple_of_pi():
    assert "pi" not in str(fit(law("1.96*a/b") + 0.2 * NOISE, max_size=12).formula_)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (f"{1 / (4 * np.pi)}*q/r^2", "q/(4*pi*r^2)"),
        (f"sin({2 * np.pi}*t) - {1 / 3}*x", "sin(2*pi*t) - x/3"),
        (f"{-2 / 3}/x^{1 / 3}", "-2/(3*x^(1/3))"),
        ("0.25*x + 3.14159", "0.25*x + 3.14159"),
    ],
)
def test_plain_forms(text, plain):
    assert to_text(with_plain_forms(parse(text), SEARCHABLE)) == plain


@np.errstate(all="ignore")
def test_the_kernels_values_and_slopes_match_the_written_law():
    data = Data(FRAME.to_numpy().T, law("x*a/sqrt(b + c)").to_numpy(), np.ones(300))
    codes = {name: CODES[name] for name in SEARCHABLE}
    _, (found, *_), *_ = best_laws(data, codes, 1, np.random.default_rng(0), lambda: False)
    found, columns = found.released(), [(Column(name),) for name in FRAME]
    assert len(found.signs) > 1

    def values(numbers):
        moved = Law(found.ops, numbers, found.signs, found.free)
        return law(to_text(expression_of(moved, columns, data.is_signed[1:], {}))).to_numpy()

    _, jacobian, _, steps = data.linearised(found)
    np.testing.assert_allclose(steps[-1, :300], values(found.numbers))
    for (slot, column), slope in zip(np.argwhere(found.free), jacobian, strict=True):
        if FRAME.columns[column - 1] != "t" or not column:  # which holds zeros
            step = np.zeros(found.numbers.shape)
            step[slot, column] = 1e-6
            step[slot, 0] -= 1e-6 * data.sample.pivots[column]
            change = (values(found.numbers + step) - values(found.numbers - step)) / 2e-6
            np.testing.assert_allclose(change * data.sample.roots[:300], slope[:300], atol=1e-8)


@np.errstate(all="ignore")
def test_a_law_whose_coefficient_overflows_has_no_form():
    data = Data(FRAME[["a"]].to_numpy().T, NOISE, np.ones(300))
    a, one = product(np.ones(1), data), product(np.zeros(1), data)
    huge = product(np.ones(1), data, 1e200)
    overflowing = applied("mul", applied("add", applied("mul", huge, huge), one), a)
    assert forms_of(overflowing, [(Column("a"),)], data.is_signed[1:], None, [], {}) == []


def test_a_law_that_is_too_long_does_not_end_the_search():
    model = fit(y := law("a*b*exp(-c/d)/(1 + a)"), max_size=11)
    assert model.formula_.size <= 11
    assert model.score(FRAME, y) == pytest.approx(model.cv_score_, abs=0.05)


@pytest.fixture
def searched(monkeypatch):
    """The number of rows of each search for a law."""
    counts = []

    def spy(data, *rest):
        counts.append(data.count)
        return best_laws(data, *rest)

    for name in "QUICK", "GLANCE":
        monkeypatch.setattr(search, name, getattr(search, name)._replace(find=spy))
    return counts


@pytest.mark.parametrize(("n_rows", "expected"), [(36, 3), (300, 0)])
def test_a_law_is_searched_for_on_each_fold_if_its_form_could_be_luck(searched, n_rows, expected):
    X, y = FRAME[["a", "b"]][:n_rows], (law("3.3*a^1.7/b") + 0.1 * NOISE)[:n_rows]
    SymbolicRegressor(cv=3, max_size=11, random_state=0).fit(X, y)
    assert searched[0] == n_rows
    assert searched.count(2 * n_rows // 3) == expected


def test_with_few_groups_each_fold_must_find_the_law_itself(searched):
    groups = np.arange(12).repeat(25)
    X, y = (
        FRAME[["a", "b"]].iloc[groups],
        (law("3*a^2/b") + 0.1 * NOISE).iloc[groups] + 0.01 * NOISE,
    )
    SymbolicRegressor(cv=3, max_size=11, random_state=0).fit(X, y, groups=groups)
    assert searched.count(200) == 3


def test_a_law_has_a_value_at_zero_without_passing_through_infinity():
    text = str(fit(law("3*t^2.5/(32 + t^2.5)")).formula_)
    assert text == "3*t^2.5/(t^2.5 + 32)"


def test_a_short_law_that_restarts_do_not_improve_ends_the_search(monkeypatch):
    clock = iter(range(10**9))
    monkeypatch.setattr("graftwork.search.terms.clock.now", lambda: next(clock))
    assert str(fit(law("a/b") + 0.02 * NOISE, max_size=9, max_time=10**6).formula_) == "a/b"
    assert next(clock) < 10**4
