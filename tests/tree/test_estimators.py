import pickle

import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from graftwork import TreeGPClassifier, TreeGPRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (90, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2]


def small(**settings):
    return TreeGPRegressor(
        **{"population_size": 200, "generations": 30, "random_state": 0} | settings
    )


@parametrize_with_checks(
    [
        TreeGPRegressor(300, 40, tournament_size=5, random_state=0),
        TreeGPClassifier(100, 20, random_state=0),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the validation split is random"
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_finds_a_simple_law_and_prints_the_model():
    frame = pd.DataFrame(X, columns=["x2", "x0", "x1"])
    model = small(tournament_size=5).fit(frame, Y)
    assert model.score(frame, Y) == pytest.approx(1)
    np.testing.assert_allclose(naive.run_text(str(model.formula_), dict(frame)), Y)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(frame), Y)
    np.testing.assert_allclose(model.predict(frame[["x0", "x1", "x2"]]), Y)
    with pytest.raises(ValueError, match="lacks the column 'x1'"):
        model.predict(frame[["x0", "x2"]])
    with pytest.raises(ValueError, match="row 4: 'x0' is missing"):
        model.predict(frame.assign(x0=frame.x0.mask(frame.index == 4)))


def test_weights_enter_the_error():
    weights, y = RNG.random(90), Y + RNG.normal(size=90)
    model = small(validate=0).fit(X, y, sample_weight=weights)
    assert model.train_error_ == pytest.approx(naive.rmse(model.predict(X), y, weights))


def test_gaps_and_text_are_nodes_of_the_formula():
    frame = pd.DataFrame({"a": X[:, 0], "kind": RNG.choice(["p", "q", "r"], 90)})
    frame.loc[:9, "a"] = np.nan
    fill = frame.a.quantile(0.5, interpolation="higher")
    y = frame.a.fillna(fill) + (frame.kind == "q")
    model = small(validate=0, max_size=3).fit(frame, y)
    assert set(str(model.formula_).split(" + ")) == {f"fill(a, {fill})", '(kind == "q")'}
    np.testing.assert_allclose(model.predict(frame), y)


def test_text_labels():
    labels = np.where(X[:, 0] > X[:, 1], "yes", "no")
    assert TreeGPClassifier(200, 20, random_state=0).fit(X, labels).score(X, labels) > 0.95


def test_an_interrupted_fit_keeps_its_best_and_a_callback_can_stop_one():
    def interrupt(progress):
        if progress.done >= 0.5:
            raise KeyboardInterrupt

    model = small(callback=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    stopped = small(callback=lambda progress: progress.done >= 0.5).fit(X, Y)
    assert model.formula_ == stopped.formula_ == small(generations=15).fit(X, Y).formula_


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("population_size", 1), ("generations", 2.5), ("operators", ["add", "sine"]),
        ("operators", []), ("max_depth", 0), ("max_size", 0), ("crossover_rate", 1.5),
        ("validate", 1.5), ("validate", -1), ("validate", "some"), ("validate", True),
        ("sampling", "interleaved"), ("n_elites", 200), ("n_jobs", 0), ("random_state", "a"),
        ("validation_fraction", 1), ("target_size", 0), ("tournament_size", None),
    ],
)  # fmt: skip
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        small(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1.0, np.inf, 2.0], "'a' holds infinity, in row 1"),
        ([1.0, 2.0, "n.d."], "'a' holds numbers, but row 2 holds 'n.d.'"),
        (pd.to_datetime(["2020-01-01"] * 3), "'a' has type datetime"),
    ],
)
def test_a_bad_column_is_named(column, message):
    with pytest.raises(ValueError, match=message):
        small().fit(pd.DataFrame({"a": column}), [1, 2, 3])
