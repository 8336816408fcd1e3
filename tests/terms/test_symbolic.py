import pickle
import re

import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from graftwork import SymbolicClassifier, SymbolicRegressor


def table(n_rows=200, n_columns=3, seed=0, low=1, high=4):
    rng = np.random.default_rng(seed)
    return rng.uniform(low, high, (n_rows, n_columns)), rng.normal(size=n_rows)


def quick(**settings):
    return SymbolicRegressor(**{"random_state": 0, "cv": 3} | settings)


def curve(X):
    return X[:, 0] * X[:, 1] + 3 * np.tanh(2 * (X[:, 2] - 2.5))


def shape(model):
    return re.sub(r"\b\d[\d.]*(e[-+]\d+)?", "#", str(model.formula_))


X, NOISE = table()
Y = curve(X) + 0.5 * NOISE
X_NEW, NOISE_NEW = table(2000, seed=1)
Y_NEW = curve(X_NEW) + 0.5 * NOISE_NEW


@pytest.fixture(scope="module")
def fitted():
    return quick(cv=4).fit(X, Y)


class Brief:
    """Stops after a few sizes, which is all that the interface checks need."""

    def __call__(self, progress):
        return progress.done > 0.05

    def __repr__(self):
        return "Brief()"


@parametrize_with_checks(
    [
        kind(cv=2, callback=Brief(), random_state=0)
        for kind in (SymbolicRegressor, SymbolicClassifier)
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the folds are random"
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_fit_is_short_and_as_good_as_it_says(fitted):
    score = fitted.score(X_NEW, Y_NEW)
    assert score > 0.975
    assert fitted.formula_.size <= 25
    assert abs(fitted.cv_score_ - score) < 3 * fitted.cv_score_std_ < 0.02
    assert fitted.baseline_scores_["mean"] < 0.01 < fitted.baseline_scores_["linear"] < 0.96
    assert "beats both" in fitted.verdict_
    low, high = fitted.predict_interval(X_NEW, level=0.8).T
    assert ((low < Y_NEW) & (high > Y_NEW)).mean() == pytest.approx(0.8, abs=0.06)


def test_each_formula_of_the_front_is_the_model_once_selected(fitted):
    model = pickle.loads(pickle.dumps(fitted))
    front, columns = model.front_, {f"x{i}": X[:, i] for i in range(3)}
    assert front["size"].is_monotonic_increasing
    assert front.selected.sum() == 1
    widths = []
    for row in front.itertuples():
        model.select(size=row.size)
        assert (str(model.formula_), model.cv_score_) == (row.formula, row.cv_score)
        np.testing.assert_allclose(model.predict(X), naive.run_text(row.formula, columns))
        assert naive.rmse(model.predict(X), Y) == pytest.approx(row.train_error, rel=0.02)
        widths.append(np.ptp(model.predict_interval(X[:1])))
    assert widths[0] > 4 * widths[-1]
    assert model.select().formula_ == fitted.formula_


def test_every_formula_is_finite_far_outside_the_training_range(fitted):
    model, far = pickle.loads(pickle.dumps(fitted)), table(3000, low=0.06, high=12.5)[0]
    for size in model.front_["size"]:
        assert np.isfinite(model.select(size).predict(far)).all()


def test_threads_do_not_change_the_result(fitted):
    threaded = quick(cv=4, n_jobs=2).fit(X, Y)
    assert threaded.front_.equals(fitted.front_)


def test_units_do_not_matter_to_a_noisy_fit(fitted):
    scales = np.array([1e-7, 3.0, 1e9])
    rescaled = quick(cv=4).fit(X * scales, Y * 1e5)
    assert shape(rescaled).replace("#*", "") == shape(fitted).replace("#*", "")
    assert rescaled.cv_score_ == pytest.approx(fitted.cv_score_, abs=1e-3)


def test_a_formula_without_proof_must_earn_its_place_and_checks_its_domain():
    columns = np.column_stack([X[:, 0], X[:, 0] + 0.1 * X[:, 1]])
    model = quick().fit(columns, X[:, 0] / (columns[:, 1] - columns[:, 0]))
    assert model.cv_score_ > 0.9999
    assert model.formula_.domain
    with pytest.raises(ValueError, match=r"row 1: .*domain is .*>= 0"):
        model.predict([[2.0, 2.2], [2.0, 1.8]])


@pytest.mark.parametrize("limit", [1, 6, 14])
def test_max_size_holds(limit):
    model = quick(max_size=limit).fit(X, Y)
    assert limit - 4 <= model.formula_.size <= model.front_["size"].max() <= limit


def test_operators_are_respected():
    text = " ".join(quick(operators=["mul", "sin"], max_size=40).fit(X, Y).front_.formula)
    assert set(re.findall(r"[a-z]+(?=\()|[/^]", text)) == {"sin"}


def test_light_rows_have_little_effect():
    spoiled = np.vstack([X, X[:50]]), np.r_[Y, np.full(50, -20.0)]
    light = quick(max_size=25).fit(*spoiled, sample_weight=np.r_[np.ones(200), np.full(50, 1e-6)])
    assert light.score(X_NEW, Y_NEW) > 0.96


@pytest.mark.parametrize("cv", [None, GroupKFold(4)])
def test_groups_stop_repeated_rows_from_flattering(cv):
    columns, noise = table(20, 4)
    groups = np.arange(20).repeat(8)
    assert (
        quick(max_size=40, operators="add mul tanh").fit(columns[groups], noise[groups]).cv_score_
        > 0.6
    )
    assert (
        quick(max_size=40, operators="add mul tanh", cv=cv)
        .fit(columns[groups], noise[groups], groups=groups)
        .cv_score_
        < 0.2
    )


def test_a_splitter_need_not_validate_every_row():
    model = quick(cv=TimeSeriesSplit(3), max_size=25).fit(X, Y)
    assert model.result_.out_of_fold.actual == Y[50:].tolist()
    assert model.cv_score_ > 0.9


def test_given_validation_rows_score_but_do_not_fit():
    model = quick(cv=None, max_size=25).fit(X, Y, X_val=X_NEW, y_val=Y_NEW)
    assert model.cv_score_ == pytest.approx(model.score(X_NEW, Y_NEW), abs=0.002)
    shifted = quick(cv=None, max_size=25).fit(X, Y, X_val=X_NEW, y_val=Y_NEW + 100)
    assert shifted.predict(X).mean() == pytest.approx(Y.mean(), abs=0.3)


def test_gaps_and_categories_show_in_the_formula():
    kind = np.random.default_rng(0).choice(["red", "green", "blue"], 200)
    frame = pd.DataFrame({"mass (kg)": X[:, 0], "kind": kind})
    frame.loc[:29, "mass (kg)"] = np.nan
    y = 2 * frame["mass (kg)"].fillna(-3) + 5 * (kind == "red")
    model = quick().fit(frame, y)
    for node in ("fill(`mass (kg)`, ", "missing(`mass (kg)`)", '(kind == "red")'):
        assert node in str(model.formula_)
    new = pd.DataFrame({"kind": ["pink", "red"], "mass (kg)": [np.nan, 2.0]})
    np.testing.assert_allclose(model.predict(new), [-6, 9], atol=1e-6)


def test_a_wide_table_with_a_dense_signal_gets_a_linear_formula():
    columns, noise = table(1060, 80)
    y = columns.sum(axis=1) + noise
    model = quick().fit(columns[:60], y[:60])
    assert model.score(columns[60:], y[60:]) > 0.4
    assert len(model.formula_.variables) > 70


def test_two_classes_with_text_labels():
    def chance(columns):
        return 1 / (1 + np.exp(-4 * (columns[:, 0] - 2.5) * (columns[:, 1] - 2.5)))

    labels = np.where(np.random.default_rng(0).random(2000) < chance(X_NEW), "yes", "no")
    model = SymbolicClassifier(cv=2, max_size=30, random_state=0).fit(X_NEW, labels)
    assert np.abs(model.predict_proba(X)[:, 1] - chance(X)).mean() < 0.03
    assert (model.predict(X) == model.classes_[model.predict_proba(X).argmax(axis=1)]).all()
    assert model.cv_score_ > 0.75 > 0.6 > model.baseline_scores_["linear"]


def test_more_classes_even_with_one_that_a_fold_lacks():
    def ring(columns):
        return np.digitize(np.hypot(columns[:, 0] - 2.5, columns[:, 1] - 2.5), [0.8, 1.4])

    labels = np.r_[3, ring(X_NEW)[1:500]]
    model = SymbolicClassifier(cv=2, max_size=80, random_state=0).fit(X_NEW[:500], labels)
    assert model.score(X, ring(X)) > 0.85
    assert len(model.formula_.scores) == 4
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 9}])
def test_class_weights_shift_the_decision(class_weight):
    rare = X[:, 0] + NOISE > 4.3
    plain, weighted = (
        SymbolicClassifier(cv=2, max_size=9, class_weight=weight, random_state=0).fit(X, rare)
        for weight in (None, class_weight)
    )
    assert weighted.predict(X)[rare].mean() > plain.predict(X)[rare].mean() + 0.3


def test_max_time_ends_the_search_and_more_time_means_more_of_it(monkeypatch):
    steps = {}
    for seconds in (1e-3, 300, 3000):
        clock = iter(range(10**9))  # a second passes whenever the search looks
        monkeypatch.setattr("graftwork.search.terms.clock.now", lambda clock=clock: next(clock))
        model = quick(max_time=seconds).fit(X, Y)
        steps[seconds] = next(clock), model.score(X_NEW, Y_NEW)
        assert seconds / 2 <= steps[seconds][0] <= 1.3 * seconds + 60
    assert steps[1e-3][1] > -0.1
    assert steps[3000][1] > 0.97


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_size", 0), ("max_time", 0), ("max_time", "1"), ("cv", 1), ("operators", ["plus"])],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        quick(**{name: value}).fit(X, Y)
