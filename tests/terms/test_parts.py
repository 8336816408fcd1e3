"""The term search's kernels and algebra, against naive twins."""

import naive
import numpy as np
import pytest

from graftwork.core.breeding import Breeder, Rates
from graftwork.core.moments import standardise
from graftwork.core.operators import CODES, SEARCHABLE, TABLE, by_code
from graftwork.core.rows import Rows
from graftwork.core.store import CONSTANT, INDEX, VARIABLE, Store
from graftwork.core.tape import Tape
from graftwork.core.variation import Grammar
from graftwork.formula.algebra import Algebra, Expanding, Factoring
from graftwork.formula.expression import Column, call, from_steps, number
from graftwork.formula.rounding import shortest
from graftwork.formula.text import to_text
from graftwork.search.table import widened
from graftwork.search.terms import linear
from graftwork.search.terms.candidates import Proposer, Space
from graftwork.search.terms.fitting import Fitter
from graftwork.search.terms.folds import default_splits
from graftwork.search.terms.gains import Appraiser
from graftwork.search.terms.objectives import Deviance, Squared

RNG = np.random.default_rng(0)
BOX = np.array([[0.5, 2.0], [-1.0, 3.0], [0.0, 0.9]])
X = RNG.uniform(*BOX.T, (200, 3))
ROWS = Rows(X)
SPACE = Space({}, (np.ones(3), by_code(lambda op: float(op.printed_size), 1.0)), BOX, BOX)
LEAVES = [(Column(name),) for name in "abc"]


def random_trees(count=400):
    store = Store(3)
    grammar = Grammar(np.arange(len(TABLE)), 4, 15, 4)
    rng = np.random.default_rng(1)
    return store, Breeder(grammar, Rates(0.0, 0.0, 0.0), 1).random_trees(store, count, rng)


def proposals(operators=SEARCHABLE):
    store, rng = Store(3), np.random.default_rng(2)
    propose = Proposer(
        store, SPACE._replace(codes={n: CODES[n] for n in operators}), needs_proof=True
    )
    propose.look_at_rows(ROWS.columns, 200, rng)
    roots = np.empty(0, INDEX)
    for _ in range(4):
        candidates = propose(roots[:0], roots, 300, rng)
        roots = candidates.roots[candidates.amplitudes > 0]
    return store, roots


def test_a_tape_gives_the_values_of_its_trees_and_their_slopes():
    store, roots = proposals()
    tape = Tape.of(store, roots)
    places = np.flatnonzero(tape.ops == CONSTANT)
    values, slopes = np.split(tape.outputs(ROWS.columns, len(places)), [len(roots)])
    expected = [naive.evaluate(store, root, X) for root in roots]
    np.testing.assert_allclose(values, expected, rtol=1e-7, atol=1e-12)
    for place, slope in list(zip(places, slopes, strict=True))[::3]:
        step, owner = 1e-6 * (np.arange(len(tape.ops)) == place), tape.ends.searchsorted(place)
        up, down = (
            tape._replace(values=tape.values + side * step).outputs(ROWS.columns)[owner]
            for side in (1, -1)
        )
        # A row may sit on a kink.
        close = np.isclose((up - down) / 2e-6, slope, 1e-3, 1e-6 * (1 + abs(values[owner]).max()))
        assert close.mean() > 0.97


@pytest.mark.parametrize("operator", TABLE, ids=lambda operator: operator.name)
def test_each_operators_slopes_match_differences(operator):
    store, constants = Store(3), [(CONSTANT, 0.4), (CONSTANT, 0.7)][: operator.arity]
    tape = Tape.of(store, store.build([*constants, (CODES[operator.name], 0)]))
    point, function = np.array([0.4, 0.7][: operator.arity]), naive.FUNCTIONS[operator.name]
    expected = [
        (function(*point + h) - function(*point - h)) / 2e-6 for h in 1e-6 * np.eye(len(point))
    ]
    np.testing.assert_allclose(tape.outputs(ROWS.columns, len(point))[1:, 0], expected, atol=1e-8)


def test_bounds_hold_every_value_in_the_box():
    store, roots = random_trees()
    bounds = Tape.of(store, roots).bounds(BOX)
    corners = np.array(np.meshgrid(*BOX)).reshape(3, -1).T
    proven = np.isfinite(bounds[:, 0])
    assert 100 < proven.sum() < 380
    for root, (low, high) in zip(roots[proven], bounds[proven], strict=True):
        values = naive.evaluate(store, root, np.vstack([X, corners]))
        slack = 1e-12 * (1 + abs(values))
        assert ((low - slack <= values) & (values <= high + slack)).all()


def test_slope_bounds_hold_every_slope_in_the_box():
    store, roots = random_trees()
    tape = Tape.of(store, roots)
    for variable, step in enumerate(1e-6 * np.eye(3)):
        bounds = tape.slope_bounds(BOX, variable)
        known = np.isfinite(bounds).all(axis=1) & np.isfinite(tape.bounds(BOX)[:, 0])
        assert (known & (bounds[:, 0] > 0)).sum() > 10
        for root, (low, high) in zip(roots[known], bounds[known], strict=True):
            up, down = (naive.evaluate(store, root, X + side * step) for side in (1, -1))
            slopes, slack = (up - down) / 2e-6, 1e-5 * (1 + abs(up) + abs(low) + abs(high))
            assert ((low - slack <= slopes) & (slopes <= high + slack)).all()


def test_a_tape_from_steps_is_the_tape_from_the_store():
    store, roots = random_trees()
    tape = Tape.of(store, roots)
    twin = Tape.from_steps(tape.steps())
    assert (twin.ends == tape.ends).all()
    assert (twin.lefts == tape.lefts)[tape.ops >= 0].all()
    assert (tape.ends - twin.starts()[tape.ends] + 1 == store.sizes[roots]).all()


def test_a_widened_range_does_not_cross_zero():
    box = widened(np.array([[1.0, 9], [0, 4], [-9, -1], [-1, 1]]), 3, 0.05)
    np.testing.assert_allclose(box, [[0.05, 33], [0, 16], [-33, -0.05], [-7, 7]])


def test_proposals_keep_to_their_operators():
    store, roots = proposals(("tanh", "max"))
    used = {TABLE[op].name for root in roots for op, _ in store.postfix(root) if op >= 0}
    assert used == {"tanh", "max", "add", "sub", "mul"}  # the last three place and scale


@pytest.mark.parametrize(
    "algebra",
    [Algebra(SEARCHABLE), Expanding(SEARCHABLE), Factoring(SEARCHABLE, [Column("b")])],
    ids=lambda algebra: type(algebra).__name__,
)
def test_algebra_keeps_values_in_new_units(algebra):
    scales = np.array([3.0, 0.01, 250.0])
    leaves = [call("div", leaf, number(scale)) for leaf, scale in zip(LEAVES, scales, strict=True)]
    columns = dict(zip("abc", (X * scales).T, strict=True))
    store, roots = proposals()
    for root in roots:
        parts = algebra.linear(from_steps(store.postfix(root), leaves))
        expected = naive.evaluate(store, root, X)
        actual = naive.run_text(to_text(algebra.write(parts)), columns)
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-9 * abs(expected).max())


@pytest.mark.parametrize(
    ("postfix", "text"),
    [
        ("a b mul a mul", "a^2*b"),
        ("a b mul a div", "b"),
        ("a a add b sub a sub", "a - b"),
        ("a sqrt square b div b div", "a/b^2"),
        ("2 a mul 3 max", "2*max(a, 1.5)"),
        ("2 a 3 sub mul tanh", "tanh(2*(a - 3))"),
        ("4 a sub sqrt", "sqrt(4 - a)"),
    ],
)
def test_algebra_simplifies(postfix, text):
    leaves = {"a": (VARIABLE, 0), "b": (VARIABLE, 1)}
    steps = [
        leaves.get(word) or ((CODES[word], 0) if word in CODES else (CONSTANT, float(word)))
        for word in postfix.split()
    ]
    algebra = Algebra(SEARCHABLE)
    assert to_text(algebra.write(algebra.linear(from_steps(steps, LEAVES)))) == text


def test_shortest_numbers():
    assert [shortest(1234.5678, t) for t in (2000, 300, 5, 0.04, 0)] == [
        0,
        1e3,
        1230,
        1234.6,
        1234.5678,
    ]


def test_standardise():
    matrix, weights = RNG.normal(1e9, 3, (4, 50)), RNG.dirichlet(np.ones(50))
    matrix[2], matrix[3, 0] = 5.0, np.nan
    before = matrix.copy()
    means, spreads = standardise(matrix, weights)
    np.testing.assert_allclose(matrix[:2] * spreads[:2, None] + means[:2, None], before[:2])
    np.testing.assert_allclose(matrix[:2] ** 2 @ weights, 1)
    assert not matrix[2:].any()
    assert np.isinf(spreads[2:]).all()


def test_appraised_gains_equal_those_of_refitting():
    store, roots = proposals()
    y = np.sin(X[:, 0] * X[:, 1]) + RNG.normal(0, 0.1, 200)
    fitter = Fitter(ROWS.columns, SPACE, Squared(y, RNG.dirichlet(np.ones(200))), 1e-3, True)
    terms, others = roots[:3], roots[3:9]
    fit, tape = fitter.weigh(Tape.of(store, terms), y), Tape.of(store, others)
    outputs = tape.outputs(ROWS.columns)
    gains = Appraiser(fitter, fit, None).gains(outputs, fitter.amplitudes(tape, outputs), 1)
    for (old, new), gain in np.ndenumerate(gains):
        changed = np.append(terms[np.arange(3) != old], others[new])
        refitted = fitter.weigh(Tape.of(store, changed), y)
        assert gain == pytest.approx(np.log(fit.penalised / refitted.penalised), abs=1e-6)


@pytest.mark.parametrize("classes", [False, True])
def test_inner_constants_are_fitted(classes):
    score, weights = 2 * np.tanh(1.7 * (X[:, 1] - 0.8)), np.full(200, 1 / 200)
    objective = Deviance(1 / (1 + np.exp(-score)), weights) if classes else Squared(score, weights)
    fitter, store = Fitter(ROWS.columns, SPACE, objective, 0.0, True), Store(3)
    shift = [(VARIABLE, 1), (CONSTANT, 0.2), (CODES["sub"], 0)]
    roots = store.build([(CONSTANT, 1.0), *shift, (CODES["mul"], 0), (CODES["tanh"], 0)])
    fit = fitter.tune(fitter.weigh(Tape.of(store, roots), np.zeros(200), 5), 30, 0.01, 0.0)
    np.testing.assert_allclose(fit.model.tape.values[[0, 2]], [1.7, 0.8], rtol=1e-5)


def test_ridge_in_a_krylov_space_matches_the_factorised_one(monkeypatch):
    basis = RNG.normal(size=(300, 8)) @ RNG.normal(size=(8, 200)) + RNG.normal(size=(300, 200))
    basis -= basis.mean(axis=1, keepdims=True)
    problem = basis, np.full(200, 1 / 200), basis[:9].sum(axis=0), 200, lambda: False
    exact = linear._ridge(*problem)
    monkeypatch.setattr(linear, "MAX_FACTORISED", 50)
    for (slopes, _), (twin, _) in zip(linear._ridge(*problem)[:7], exact, strict=False):
        np.testing.assert_allclose(slopes, twin, atol=1e-6)


def test_default_folds_keep_groups_together_and_classes_spread():
    y, groups = np.arange(100) % 10 == 0, RNG.integers(20, size=100)
    for fitted, held in default_splits(y, True, groups, None, RNG):
        assert not set(groups[fitted]) & set(groups[held])
        assert len(fitted) + len(held) == 100
    assert [y[held].sum() for _, held in default_splits(y, True, None, 5, RNG)] == [2] * 5
