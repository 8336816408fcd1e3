"""The methods of both papers, against literal readings of them."""

import naive
import numpy as np
import pytest

from graftwork import TreeGPClassifier, TreeGPRegressor
from graftwork.search.tree.sampling import named_schedules

RNG = np.random.default_rng(0)
X, X_VAL = RNG.normal(size=(40, 4)), RNG.normal(size=(30, 4))
Y, Y_VAL = (x[:, 0] * x[:, 1] + x[:, 2] + RNG.normal(size=len(x)) for x in (X, X_VAL))
SMALL = {"population_size": 30, "generations": 15, "random_state": 3}


class Spy:
    """A schedule that notes what each generation held."""

    def __init__(self, name="all", target_size=15):
        self.schedule, self.seen = named_schedules(target_size)[name], []

    def __call__(self, generation, rng):
        store, before = generation.train.store, generation.train.node_rows
        fitness = self.schedule(generation, rng)
        self.seen.append(
            {
                "trees": [store.postfix(root) for root in generation.roots],
                "train": [naive.evaluate(store, root, X) for root in generation.roots],
                "validation": [naive.evaluate(store, root, X_VAL) for root in generation.roots],
                "fitness": fitness,
                "work": generation.train.node_rows - before,
            }
        )
        return fitness


def algorithm_1(generations, count, fitness, y, y_val):
    best = {"error": np.inf}
    for index, population in enumerate(generations):
        training_fitness = [fitness(outputs, y) for outputs in population["train"]]
        ranking = sorted(range(len(training_fitness)), key=training_fitness.__getitem__)
        for individual in ranking[:count]:
            outputs = population["validation"][individual]
            if fitness(outputs, y_val) < best["error"]:
                best = {"error": fitness(outputs, y_val), "generation": index, "outputs": outputs}
    return best


@pytest.mark.parametrize(("validate", "count"), [(1, 1), ("best", 1), (0.2, 6), (7, 7), (1.0, 30)])
@pytest.mark.parametrize("classes", [False, True])
def test_equals_algorithm_1(validate, count, classes):
    y, y_val = (Y > 0, Y_VAL > 0) if classes else (Y, Y_VAL)
    spy = Spy()
    model = (TreeGPClassifier if classes else TreeGPRegressor)(
        validate=validate, sampling=spy, **SMALL
    ).fit(X, y, X_val=X_VAL, y_val=y_val)
    best = algorithm_1(spy.seen, count, naive.error_rate if classes else naive.rmse, y, y_val)
    outputs = model.decision_function(X_VAL) if classes else model.predict(X_VAL)
    np.testing.assert_array_equal(outputs, best["outputs"])
    assert model.generation_ == best["generation"]
    assert model.validation_error_ == pytest.approx(best["error"])
    assert model.validation_score_ == pytest.approx(model.score(X_VAL, y_val))
    assert model.cost_ == (best["generation"] + 1) * (30 * 40 + count * 30)


def test_validate_never_affects_breeding():
    runs = []
    for validate in (0, 1, 0.3, "all"):
        spy = Spy()
        TreeGPRegressor(validate=validate, sampling=spy, **SMALL).fit(
            X, Y, X_val=X_VAL, y_val=Y_VAL
        )
        runs.append([generation["trees"] for generation in spy.seen])
    assert runs[0] == runs[1] == runs[2] == runs[3]


def test_without_validation_every_row_trains_and_the_first_best_is_returned():
    model = TreeGPRegressor(validate=0, **SMALL).fit(X, Y)
    assert model.train_error_ == pytest.approx(naive.rmse(model.predict(X), Y))
    assert model.generation_ == model.history_.train_error.idxmin()
    assert model.cost_ == (model.generation_ + 1) * 30 * 40
    assert model.validation_score_ is None


def test_the_best_of_the_whole_run_survives_without_elitism():
    model = TreeGPRegressor(validate=0, n_elites=0, mutation_rate=1.0, tournament_size=1, **SMALL)
    errors = model.fit(X, Y).history_.train_error
    assert errors.iloc[-1] > errors.min() == pytest.approx(naive.rmse(model.predict(X), Y))


@pytest.mark.parametrize(
    ("name", "rows"), [("interleaved-point", 1), ("interleaved-random", 0), ("interleaved-size", 0)]
)
def test_cheap_generations(name, rows):
    spy = Spy(name, target_size=9)
    model = TreeGPRegressor(30, 16, sampling=spy, random_state=0)
    history = model.fit(X, Y, X_val=X_VAL, y_val=Y_VAL).history_
    cheap = list(range(1, 15, 2))
    assert history.index[history.train_error.isna()].tolist() == cheap
    assert history.filter(like="error").loc[cheap].isna().all(axis=None)
    assert (history.validated[cheap] == 0).all()
    assert (history.cost.diff()[cheap] == 30 * rows).all()
    assert model.validation_error_ == history.validation_error.min()
    for index in cheap:
        before, now, after = spy.seen[index - 1 : index + 2]
        sizes = np.array([len(tree) for tree in now["trees"]])
        assert now["work"] <= rows * sizes.sum()
        assert after["trees"][0] == before["trees"][before["fitness"].argmin()]
        if name == "interleaved-size":
            np.testing.assert_array_equal(now["fitness"], abs(sizes - 9))
        if name == "interleaved-point":
            misses = np.abs(np.array(now["train"]) - Y).T
            assert any(np.allclose(now["fitness"], row) for row in misses)


@pytest.mark.parametrize("target", [7, 31])
def test_interleaved_size_steers_towards_its_target(target):
    model = TreeGPRegressor(
        200, 40, sampling="interleaved-size", target_size=target, tournament_size=10, random_state=0
    )
    assert model.fit(X, Y).history_.mean_size.iloc[-2] == pytest.approx(target, rel=0.25)
