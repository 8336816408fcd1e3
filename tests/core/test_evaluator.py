import naive
import numpy as np
import pytest

from graftwork.core.breeding import Breeder, Rates
from graftwork.core.evaluator import Evaluator
from graftwork.core.losses import ERROR_RATE, RMSE
from graftwork.core.operators import CODES
from graftwork.core.rows import Rows
from graftwork.core.store import VARIABLE, Store
from graftwork.core.variation import Grammar
from graftwork.core.workers import Workers

# These round the same way in NumPy, so even chaotic trees must agree.
EXACT = np.array([CODES[name] for name in ("add", "sub", "mul", "div", "pdiv", "sqrt", "min")])


def populations(store, count=40, generations=8):
    rng = np.random.default_rng(1)
    breeder = Breeder(Grammar(EXACT, 7, 40, 4), Rates(0.9, 0.3, 0.3), 2)
    roots = breeder.random_trees(store, count, rng)
    for _ in range(generations):
        yield roots
        store.collect(roots)
        roots = breeder.children(store, roots, rng.random(count), count, rng)


@pytest.mark.parametrize("n_rows", [1, 13, 80, 1003])
@pytest.mark.parametrize("budget", [2**27, 2**10])
@pytest.mark.parametrize(("loss", "twin"), [(RMSE, naive.rmse), (ERROR_RATE, naive.error_rate)])
def test_matches_recursion_while_nodes_are_freed_and_reused(n_rows, budget, loss, twin):
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 9, (n_rows, 3)) / 2
    y, weights, some = (
        rng.integers(2, size=n_rows),
        rng.random(n_rows),
        rng.integers(n_rows, size=3),
    )
    store = Store(3, capacity=8)
    evaluator = Evaluator(store, Rows(X, y, weights), loss, memory_budget=budget)
    for roots in populations(store):
        outputs = np.array([naive.evaluate(store, root, X) for root in roots])
        np.testing.assert_allclose(evaluator.errors(roots), [twin(o, y, weights) for o in outputs])
        np.testing.assert_array_equal(evaluator.outputs(roots), outputs)
        on_some = [twin(o[some], y[some], weights[some]) for o in outputs]
        np.testing.assert_allclose(evaluator.errors_on(some, roots), on_some)


def test_threads_give_the_same_bits():
    X = np.random.default_rng(0).random((200_000, 3))
    store = Store(3)
    *_, roots = populations(store, count=200, generations=1)
    results = []
    for count in (1, 2, 4):
        with Workers(count) as workers:
            results.append(Evaluator(store, Rows(X, X.sum(axis=1)), RMSE, workers).errors(roots))
    assert np.isfinite(results[0]).any()
    assert results[0].tolist() == results[1].tolist() == results[2].tolist()


@pytest.mark.parametrize("n_rows", [50, 5000])
def test_a_shared_subtree_is_computed_once(n_rows):
    store = Store(2)
    shared = [(VARIABLE, 0), (VARIABLE, 1), (CODES["mul"], 0), (CODES["sin"], 0)]
    roots = store.build([*shared, (CODES["exp"], 0), *shared, (CODES["abs"], 0)])
    evaluator = Evaluator(store, Rows(np.ones((n_rows, 2))))
    evaluator.errors(roots)
    assert evaluator.node_rows == 4 * n_rows


def test_on_a_small_table_a_child_costs_only_its_new_nodes():
    store = Store(2)
    parent = [(VARIABLE, 0), (VARIABLE, 1), (CODES["mul"], 0), (CODES["sin"], 0)]
    evaluator = Evaluator(store, Rows(np.ones((50, 2))))
    evaluator.errors(store.build(parent))
    evaluator.errors(store.build([*parent, (CODES["exp"], 0)]))
    assert evaluator.node_rows == (2 + 1) * 50
