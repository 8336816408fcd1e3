import pickle

import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from graftwork import TreeGPClassifier, TreeGPRegressor
from graftwork.core.operators import SEARCHABLE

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


def test_threads_do_not_change_the_formula():
    big = RNG.normal(size=(60_000, 3))
    settings = {"generations": 5, "operators": SEARCHABLE}
    models = [small(n_jobs=n, **settings).fit(big, np.sin(big).sum(axis=1)) for n in (1, 2, 4)]
    assert len({(str(model.formula_), model.train_error_) for model in models}) == 1


def test_rows_without_weight_have_no_effect():
    spoiled = np.vstack([np.full((9, 3), 1e9), X]), np.r_[np.full(9, -1e9), Y]
    weighted = small().fit(*spoiled, sample_weight=np.r_[np.zeros(9), np.ones(90)])
    assert weighted.formula_ == small().fit(X, Y).formula_


def test_weights_enter_the_error():
    weights, y = RNG.random(90), Y + RNG.normal(size=90)
    model = small(validate=0).fit(X, y, sample_weight=weights)
    assert model.train_error_ == pytest.approx(naive.rmse(model.predict(X), y, weights))


def test_overflowing_candidates_rank_last():
    x = np.linspace(0, 800, 60)[:, None]
    model = small(operators=["add", "exp", "log", "mul"], validate="all").fit(x, 2 * x[:, 0])
    assert model.score(x, 2 * x[:, 0]) > 0.99


def test_narrow_types_give_the_same_model():
    narrow = RNG.integers(100, 256, (90, 3), dtype=np.uint8)
    narrow.flags.writeable = False
    y = narrow[:, 0] * 1.0 * narrow[:, 1]
    model = small().fit(narrow, y)
    assert model.formula_ == small().fit(narrow.astype(float), y).formula_
    np.testing.assert_array_equal(model.predict(narrow), model.predict(narrow.astype(float)))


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
