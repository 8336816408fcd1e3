import re

import naive
import numpy as np
import pandas as pd
import pint
import pytest
import sympy

from graftwork import Constraints, SymbolicClassifier, load

BOX = pd.DataFrame(np.random.default_rng(2).uniform(1.03, 3.97, (2000, 4)), columns=list("abcd"))
UNITS = {"a": "kg", "b": "m/s^2", "c": "m", "d": "m/s"}


def each_size(model):
    for size in model.front_["size"]:
        yield model.select(size)


def rises(score, column):
    return score(BOX.assign(**{column: BOX[column].clip(upper=3.9) + 0.07})) - score(BOX)


def test_every_formula_is_monotonic_although_the_data_are_not(X, noise, fit):
    y = X.eval("a*b + 2*sin(3*a) + (c - 2.2)**2") + 0.2 * noise
    assert rises(fit(y).predict, "c").min() < -0.01
    model = fit(y, constraints={"increasing": ["a", "c"], "decreasing": "d"})
    assert model.cv_score_ > 0.75
    for each in each_size(model):
        assert min(rises(each.predict, "a").min(), rises(each.predict, "c").min()) >= -1e-12
        assert rises(each.predict, "d").max() <= 1e-12


def test_a_law_is_kept_only_if_it_is_monotonic(X, fit):
    y = X.eval("a*b*d/(b + c)")
    assert fit(y, constraints={"increasing": "b", "decreasing": "c"}).cv_score_ > 1 - 1e-12
    assert rises(fit(y, constraints={"decreasing": "b"}).predict, "b").max() <= 1e-12


def test_a_classifiers_log_odds_can_be_monotonic(X, noise, fit):
    y = X.eval("b + 2*sin(2*a)") + noise > 2
    model = fit(y, SymbolicClassifier, constraints={"increasing": "a", "required": "d"})
    for each in each_size(model):
        assert rises(each.decision_function, "a").min() >= -1e-12
        assert "d" in each.formula_.variables


def test_a_required_column_is_in_every_formula_and_takes_the_place_of_its_twin(X, noise, fit):
    twins = X.assign(e=X.a + 0.02 * noise, kind=np.where(X.d > 2, "p", "q"))
    y = 2.3 * X.a + X.b**2 + 0.3 * noise[::-1]
    model = fit(y, X=twins, constraints={"required": ["e", "kind"]})
    assert model.cv_score_ > 0.99
    assert all({"e", "kind"} <= set(each.formula_.variables) for each in each_size(model))


def test_required_columns_fit_in_little_room(X, fit):
    model = fit(X.a + X.b + X.c, max_size=9, constraints={"required": list("abc")}, operators="mul")
    assert sorted(model.formula_.variables) == list("abc")


def test_forbidden_nesting_holds_at_every_size(X, fit):
    def is_nested(model):
        waves = model.formula_.to_sympy().atoms(sympy.sin)
        return any(wave.args[0].has(sympy.sin) for wave in waves)

    y, operators = X.eval("sin(3*sin(2*a))"), "add mul sin"
    assert any(map(is_nested, each_size(fit(y, operators=operators))))
    model = fit(y, operators=operators, constraints={"forbidden_nesting": {"sin": ["sin"]}})
    assert "sin" in str(model.formula_)
    assert not any(map(is_nested, each_size(model)))


def test_costs_count_against_max_size(X, noise, fit):
    y = X.eval("tanh(3*(a - 2.5)) + tanh(3*(b - 2))") + 0.05 * noise
    assert str(fit(y, operators="tanh").formula_).count("tanh") == 2
    model = fit(y, operators="tanh", constraints=Constraints(costs={"tanh": 9}))
    counts = model.front_.formula.str.count("tanh")
    assert counts.max() == 1
    assert (model.front_["size"] + 8 * counts <= 24).all()


def test_bounds_are_printed_and_hold_anywhere(X, fit):
    model = fit(X.eval("3*a - 2*b").clip(0, 5), constraints={"bounds": (0, 5)})
    assert str(model.formula_) == "min(max(3*a - 2*b, 0), 5)"
    for each in each_size(fit(X.eval("a*b"), max_size=9, constraints={"bounds": (None, 12)})):
        assert each.formula_.size <= 9
        assert each.predict(BOX * 100).max() <= 12


def dimensionality(text):
    """By running the printed formula on pint's own quantities, which raise if it is unsound."""
    units = pint.UnitRegistry()
    columns = {name: units.Quantity(BOX[name].to_numpy(), unit) for name, unit in UNITS.items()}
    return naive.run_text(text, columns).dimensionality == units("J").dimensionality


@pytest.mark.parametrize("law", ["a*b*c + 0.5*a*d**2", "a*b*c*tanh(d**2/b/c - 1)", "a + b*c"])
def test_only_consistent_formulas_are_returned(X, noise, fit, law):
    constraints = {"units": UNITS, "target_unit": "J"}
    model = fit(X.eval(law) + 0.1 * noise, max_size=40, constraints=constraints)
    assert all(map(dimensionality, model.front_.formula))
    assert (model.cv_score_ > 0.99) == (law != "a + b*c")
    assert model.baseline_scores_["mean"] == pytest.approx(0, abs=0.02)


def test_units_alone_can_give_the_law(X, noise, fit):
    constraints = {"units": UNITS | {"a": "g"}, "target_unit": "N"}
    model = fit(X.eval("0.001*a*b") + 1e-4 * noise, max_size=5, constraints=constraints)
    assert float(str(model.formula_).removesuffix("*a*b")) == pytest.approx(0.001, rel=0.01)
    assert not model.verdict_.startswith("Nothing")


def test_a_constant_may_have_a_listed_unit_and_a_column_may_be_zero(X, fit):
    units = {"a": "kg", "b": "kg", "c": "m", "d": "s"}
    constraints = {"units": units, "target_unit": "N", "constant_units": "N*m^2/kg^2"}
    X = X.assign(a=X.a.where(X.a > 1.2, 0.0))
    model = fit(X.eval("6.674e-11*a*b/c**2"), X=X, constraints=constraints)
    assert str(model.formula_) == "6.674e-11*a*b/c^2"


def test_constraints_are_saved(X, fit, tmp_path):
    constraints = Constraints(required=["d"], bounds=(0, None), costs={"sin": 3})
    fit(X.a + X.d, max_size=12, constraints=constraints).save(tmp_path / "model.json")
    again = load(tmp_path / "model.json").fit(X, X.a * X.d)
    assert re.fullmatch(r"max\(.*d.*, 0\)", str(again.formula_))


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"require": "a"}, "Did you mean 'required'"),
        ({"required": "A"}, "'A', which is no column of X. Did you mean 'a'"),
        (
            {"required": list("abcd")},
            "max_size is 6, but a search with those required needs at least 11",
        ),
        ({"required": "flat"}, "same in every row"),
        ({"required": "a", "decreasing": "a"}, "No formula .* lacks 'a'"),
        ({"increasing": "a", "decreasing": "a"}, "both increasing and decreasing"),
        ({"bounds": (2, 1)}, "lower bound must be below"),
        ({"bounds": (50, None)}, "leave out all of y"),
        ({"bounds": 3}, r"bounds is written like \(0, None\)"),
        ({"costs": {"sine": 2}}, "Did you mean 'sin'"),
        ({"costs": {"sin": 0}}, "cost of sin must be a whole number from 1"),
        ({"forbidden_nesting": {"sin": ["wave"]}}, "not 'wave'"),
        ({"units": UNITS, "target_unit": "J"}, "units lacks 'flat'"),
        ({"units": UNITS | {"flat": "1"}}, "target_unit is needed"),
        ({"units": UNITS | {"flat": "1"}, "target_unit": "V"}, "No product of the columns"),
        ({"units": UNITS | {"flat": "furlongs per"}, "target_unit": "J"}, "is not understood"),
        ({"units": UNITS | {"flat": "m^9^9^9^9"}, "target_unit": "J"}, "power to a power"),
        ({"units": UNITS | {"flat": "degC"}, "target_unit": "J"}, "kelvin"),
    ],
)
def test_an_impossible_constraint_gets_a_clear_error(X, fit, constraints, message):
    with pytest.raises(ValueError, match=message):
        fit(X.a, X=X.assign(flat=1.0), max_size=6, constraints=constraints)
