"""Tables that have tripped other tools."""

import re

import numpy as np
import pandas as pd
import pytest
import quick
from quick import DEFAULTS, each
from sklearn.base import is_classifier

from graftwork import SymbolicRegressor, TreeGPRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 4, (200, 3))
Y = X[:, 0] * X[:, 1] - X[:, 2]
FRAME = pd.DataFrame(X, columns=list("abc"))


def fit_in_any_unit(kind, X, y):
    """The papers' tree GP has constants between 0 and 1 alone; scaling is a control."""
    scaling = {"controls": "linear-scaling", "max_size": 3} if kind is TreeGPRegressor else {}
    return quick.fit(kind, X, y, **scaling)


@each(*DEFAULTS, TreeGPRegressor)
def test_units_do_not_matter(kind):
    shapes = set()
    for x_scale, y_scale in (1, 1), (1e-20, 1), (1e20, 1), (1, 1e-20), (7, 1e20):
        y = (2 * X[:, 0] * X[:, 1] + 3) * y_scale
        model = fit_in_any_unit(kind, X * x_scale, y)
        assert quick.score(model, X * x_scale, y) > (0.98 if is_classifier(model) else 0.999999)
        shapes.add(re.sub(r"\b\d[\d.]*(e[-+]\d+)?", "#", str(model.formula_)))
    assert len(shapes) == 1
    assert kind is not SymbolicRegressor or shapes == {"#*x0*x1 + #"}


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_target_whose_square_is_no_double(unit):
    y = (2 * X[:, 0] * X[:, 1] + 3) * unit
    np.testing.assert_allclose(quick.fit(SymbolicRegressor, X, y).predict(X), y)


def test_a_target_that_varies_only_by_rounding():
    model = quick.fit(SymbolicRegressor, X, 0.3 * X[:, 0] / X[:, 0] * X[:, 1] / X[:, 1])
    np.testing.assert_allclose(model.predict(X), 0.3, 1e-12)


@each(*DEFAULTS, TreeGPRegressor)
def test_a_timestamp_matters_linearly(kind):
    seconds = 1e3 if kind in DEFAULTS else 1e6
    times, y = np.column_stack([1.7e9 + seconds * X[:, 0], X[:, 1]]), X[:, 0] + 0.01 * X[::-1, 2]
    model = fit_in_any_unit(kind, times, y)
    assert quick.score(model, times, y) > (0.98 if is_classifier(model) else 0.99)


@each()
def test_columns_are_matched_by_name_or_refused(kind):
    model = quick.fit(kind, FRAME, Y)
    used = model.formula_.variables[0]
    assert (model.predict(FRAME[["c", "a", "b"]].assign(z="other")) == model.predict(FRAME)).all()
    with pytest.raises(ValueError, match=f"lacks the column '{used}'"):
        model.predict(FRAME.drop(columns=used))
    with pytest.raises(ValueError, match=r"2 features, but .* is expecting 3"):
        model.predict(X[:, :2])


@each()
def test_narrow_read_only_and_strided_arrays_give_the_same_model(kind):
    whole = (X * 60).astype(np.uint8)
    whole[:, 2] = whole[:, 2] > 150
    y = whole[:, 0] * 1.0 * whole[:, 1] - 9000.0 * whole[:, 2]
    expected = quick.fit(kind, whole.astype(float), y)
    strided = whole.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2]
    strided.flags.writeable = False
    for table in strided, pd.DataFrame(whole).astype({2: bool, 1: np.float32}):
        model = quick.fit(kind, table, y)
        assert model.formula_ == expected.formula_
        assert (model.predict(table) == expected.predict(whole.astype(float))).all()
        assert (np.asarray(table, float) == whole).all()


@each()
@pytest.mark.parametrize("seed", range(2))
def test_noise_is_called_noise(kind, seed):
    rng = np.random.default_rng(seed)
    columns, noise = rng.uniform(1, 4, (2200, 10)), rng.normal(size=2200)
    model = kind(random_state=seed) if kind is SymbolicRegressor else quick.make(kind)
    model.fit(columns[:200], quick.target(model, noise[:200]))
    if kind is not TreeGPRegressor:  # which returns the validation-best tree, as the papers do
        floor = 0.45 if is_classifier(model) else -0.1
        assert quick.score(model, columns[200:], noise[200:]) > floor
    assert model.verdict_.startswith("Nothing was found")


@each()
def test_rows_at_zero_and_far_outside_are_finite_or_named(kind):
    model = quick.fit(kind, FRAME, X[:, 0] / X[:, 1] + np.log(X[:, 2]), operators="add div log")
    predict = model.decision_function if is_classifier(model) else model.predict
    for row in np.array(np.meshgrid(*[[-8.0, 0.0, 2.0, 13.0]] * 3)).reshape(3, -1).T:
        try:
            outcome = np.isfinite(predict(np.array([X[0], row]))).all()
        except ValueError as error:
            outcome = re.search("row 1: .* outside the training range 1.* to 3", str(error))
        assert outcome


@each()
def test_overflowing_candidates_rank_last(kind):
    x = np.column_stack([np.linspace(0, 800, 60), np.resize([380.0, 420.0], 60)])
    y = x[:, 0] - x[:, 1]
    assert quick.score(quick.fit(kind, x, y, operators="add sub exp log mul"), x, y) > 0.93


@each()
def test_rows_without_weight_have_no_effect(kind):
    clean = quick.fit(kind, X, Y)
    y = quick.target(clean, Y)
    spoiled = (
        np.vstack([np.full((9, 3), np.inf), X]),
        np.r_[y[:9] * (1e9 if y.dtype == float else 1), y].astype(y.dtype),
    )
    assert quick.make(kind).fit(*spoiled, np.r_[np.zeros(9), np.ones(200)]).result_ == clean.result_
