from collections import Counter

import naive
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from graftwork.core.breeding import Breeder, Rates
from graftwork.core.operators import CODES, TABLE
from graftwork.core.store import CONSTANT, FREE, INDEX, VARIABLE, Store
from graftwork.core.variation import Grammar

ARITHMETIC = np.array([CODES["add"], CODES["mul"]])


def reachable(store, roots):
    found, pending = set(), list(roots)
    while pending:
        found.add(node := int(pending.pop()))
        pending += naive.children(store, node)
    return found


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 99),
    st.sets(st.integers(0, len(TABLE) - 1), min_size=1),
    st.integers(1, 8),
    st.integers(1, 60),
)
def test_limits_hold_and_collection_frees_exactly_the_unreachable(seed, codes, depth, size):
    rng, store = np.random.default_rng(seed), Store(3, capacity=4)
    breeder = Breeder(Grammar(np.array(sorted(codes)), depth, size, 6), Rates(0.9, 0.5, 0.5), 2)
    roots = breeder.random_trees(store, 20, rng)
    pinned, steps = roots[0], store.postfix(roots[0])
    store.pin(pinned)
    for _ in range(5):
        roots = breeder.children(store, roots, -1.0 * store.sizes[roots], 20, rng)
        store.collect(roots)
        for root in roots:
            assert store.sizes[root] == naive.size(store, root) <= size
            assert store.nodes[root].height == naive.levels(store, root) <= depth
            assert {op for op, _ in store.postfix(root) if op >= 0} <= codes
        alive = set(np.flatnonzero(store.nodes["op"][: store.used] != FREE))
        assert alive == reachable(store, [*roots, pinned]) | {0, 1, 2}
    assert store.postfix(pinned) == steps


def test_ramped_half_and_half_has_full_and_grown_trees_of_each_depth():
    store = Store(2)
    breeder = Breeder(Grammar(ARITHMETIC, 9, 999, 6), Rates(0.0, 0.0, 0.0), 2)
    roots = breeder.random_trees(store, 500, np.random.default_rng(0))
    assert Counter(store.sizes[roots[::2]].tolist()) == dict.fromkeys([3, 7, 15, 31, 63], 50)
    assert (store.sizes[roots[1::2]] < store.sizes[roots[::2]]).mean() > 0.6
    constants = [value for root in roots for op, value in store.postfix(root) if op == CONSTANT]
    assert 0 <= min(constants) < 0.01 < 0.99 < max(constants) < 1


def test_a_tournament_of_two_picks_by_rank():
    breeder = Breeder(Grammar(ARITHMETIC, 9, 999, 6), Rates(0.0, 0.0, 0.0), 2)
    parents, fitness = np.arange(4, dtype=INDEX), np.array([1.0, np.inf, 0.0, 2.0])
    children = breeder.children(Store(4), parents, fitness, 40_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(children) / 40_000 * 16, [5, 1, 7, 3], atol=0.15)


def test_crossover_cuts_at_operators_nine_times_in_ten():
    store = Store(2)
    parent = store.build([(VARIABLE, 0), (VARIABLE, 1), (CODES["add"], 0)])
    breeder = Breeder(Grammar(ARITHMETIC, 9, 999, 6), Rates(1.0, 0.0, 0.0), 1)
    children = breeder.children(store, parent, np.zeros(1), 20_000, np.random.default_rng(0))
    shares = np.bincount(store.sizes[children])[[1, 3, 5]] / 20_000
    np.testing.assert_allclose(shares, [0.09, 0.82, 0.09], atol=0.01)


def test_point_mutation_changes_one_symbol():
    store, rng = Store(5), np.random.default_rng(0)
    breeder = Breeder(Grammar(ARITHMETIC, 9, 999, 4), Rates(0.0, 0.0, 1.0), 1)
    parent = breeder.random_trees(store, 5, rng)[4:]
    before = store.postfix(parent[0])
    changes = [
        sum(old != new for old, new in zip(before, store.postfix(child), strict=True))
        for child in breeder.children(store, parent, np.zeros(1), 100, rng)
    ]
    assert max(changes) == 1
    assert sum(changes) > 80
