"""Each control's defining behaviour."""

import itertools
import pickle
import re
from pathlib import Path

import naive
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import cohen_kappa_score

from graftwork import TreeGPClassifier, TreeGPRegressor, load
from graftwork import controls as parts
from graftwork.core import pareto, program
from graftwork.core.breeding import Breeder, Rates
from graftwork.core.operators import CODES
from graftwork.core.rows import Rows
from graftwork.core.semantics import Similarity, Sketcher
from graftwork.core.store import VARIABLE, Store
from graftwork.core.variation import Grammar

RNG = np.random.default_rng(1)
X, X_VAL = RNG.normal(size=(40, 4)), RNG.normal(size=(30, 4))
Y, Y_VAL = (3 + 2 * np.sin(2 * x[:, 0]) + x[:, 1] + RNG.normal(size=len(x)) for x in (X, X_VAL))
SKETCHED = np.linspace(0, 39, 16).round().astype(int)


def fit(kind=TreeGPRegressor, y=Y, y_val=Y_VAL, **settings):
    settings = {"population_size": 40, "generations": 16, "random_state": 0} | settings
    return kind(**settings).fit(X, y, X_val=X_VAL, y_val=y_val)


def watched(*controls, **settings):
    """A fit, and naive values for each of its generations."""
    seen = []

    class Watcher(parts.Control):
        def standing(self, generation, fitness):
            store, roots = generation.train.store, generation.roots
            train = np.array([naive.evaluate(store, root, X) for root in roots])
            validation = np.array([naive.evaluate(store, root, X_VAL) for root in roots])
            seen.append(
                {
                    "outputs": train,
                    "validation_outputs": validation,
                    "train": np.array([naive.rmse(outputs, Y) for outputs in train]),
                    "validation": np.array([naive.rmse(outputs, Y_VAL) for outputs in validation]),
                    "sizes": generation.sizes,
                    "standing": fitness,
                    "generation": generation,
                }
            )
            return fitness

    return fit(controls=[*controls, Watcher()], **settings), seen


def distance(a, b):
    return np.abs(a - b).sum() / (1e-300 + np.abs(a).sum() + np.abs(b).sum())


def test_parsimony_charges_for_each_node_and_shrinks_trees():
    model, seen = watched(parts.Parsimony(0.01), validate=0)
    for one in seen:
        np.testing.assert_allclose(one["standing"], one["train"] + 0.01 * Y.std() * one["sizes"])
    least = min(one["standing"].min() for one in seen)
    size = model.history_.best_size.iloc[-1]
    assert model.train_error_ + 0.01 * Y.std() * size == pytest.approx(least)
    settings = {"population_size": 300, "generations": 60, "tournament_size": 5}
    plain, pressed = (fit(controls=c, **settings).history_ for c in ([], [parts.Parsimony(0.01)]))
    assert pressed.mean_size.mean() < 0.75 * plain.mean_size.mean()


@pytest.mark.parametrize("seed", range(5))
def test_pareto_fronts_equal_naive_peeling(seed):
    rng = np.random.default_rng(seed)
    errors, sizes = rng.integers(8, size=60), rng.integers(8, size=60).astype(np.int16)
    points, expected = list(zip(errors, sizes, range(60), strict=True)), np.empty(60)
    for front in range(60):
        free = [p for p in points if not any(q < p and q[1] <= p[1] for q in points)]
        expected[[p[2] for p in free]] = front
        points = [p for p in points if p not in free]
    np.testing.assert_array_equal(pareto.fronts(np.lexsort((sizes, errors)), sizes), expected)


def test_pareto_selection_prefers_whoever_dominates():
    for one in watched("pareto")[1]:
        errors, sizes, standing = one["generation"].errors, one["sizes"], one["standing"]
        dominates = (errors[:, None] < errors) & (sizes[:, None] <= sizes)
        assert (standing[:, None] < standing)[dominates].all()
        assert standing[errors == errors.min()].min() == 0
        assert standing[sizes == sizes.min()].min() == 0


def test_validation_start_returns_the_least_weighted_sum():
    model, seen = watched(parts.ValidationStart(0.4), validate=0)
    for one in seen:
        expected = 0.6 * one["train"] + 0.4 * abs(one["train"] - one["validation"])
        np.testing.assert_allclose(one["standing"], expected)
    own = 0.6 * model.train_error_ + 0.4 * abs(model.train_error_ - model.validation_error_)
    assert own == pytest.approx(min(one["standing"].min() for one in seen))
    assert model.history_.cost.iloc[-1] == 16 * 40 * (40 + 30)


def test_a_control_that_validates_gets_rows_set_aside():
    model = TreeGPRegressor(20, 5, validate=0, controls=["early-stopping"]).fit(X, Y)
    assert model.history_.cost[0] == 20 * 20 + 20


@pytest.mark.parametrize(
    ("canary", "metric"),
    [
        (None, lambda y, out: naive.rmse(out, y)),
        ("mae", lambda y, out: np.abs(out - y).mean()),
        ("correlation", lambda y, out: 1 - np.corrcoef(y, out)[0, 1]),
        (lambda y, out: np.abs(out - y).max(),) * 2,
    ],
)
@np.errstate(invalid="ignore")
def test_early_stopping_waits_for_its_patience(canary, metric):
    model, seen = watched(parts.EarlyStopping(6, canary), generations=300)
    leaders = [one["validation_outputs"][one["standing"].argmin()] for one in seen]
    values = np.round([metric(Y_VAL, outputs) for outputs in leaders], 12)
    assert len(model.history_) == np.nanargmin(values) + 1 + 6 < 300


def test_semantic_crossover_exchanges_similar_subtrees():
    x = RNG.uniform(1, 2, (20, 1))
    table = np.hstack([x, 1.1 * x, -x, 50 * x])  # only the first two columns are alike
    store = Store(4)
    a, b, c, d = ((VARIABLE, index) for index in range(4))
    mul = CODES["mul"], 0
    parents = store.build([a, c, mul, b, d, mul, mul])
    sketches = Sketcher(store, Rows(table)).of_all_nodes(parents)

    def children(similarity):
        grammar = Grammar(np.array([CODES["mul"]]), 9, 99, 3)
        breeder = Breeder(grammar, Rates(1.0, 0.0, 0.0), 1, similarity)
        roots = breeder.children(store, parents, np.zeros(1), 200, np.random.default_rng(0))
        return {tuple(store.postfix(root)) for root in roots}

    swapped = {(leaf, c, mul, leaf, d, mul, mul) for leaf in (a, b)}
    assert children(Similarity(sketches, 1e-4, 0.1, 100_000)) == swapped
    assert len(children(None)) > 4
    assert children(Similarity(sketches, 1e-4, 0.1, 1)) == children(None)
    assert fit(controls=["semantic-crossover"]).formula_ != fit().formula_


def test_repulsion_bars_those_near_an_overfitted_leader():
    _, seen = watched(parts.Repulsion(radius=0.05, length=2), generations=50, tournament_size=6)
    least, listed, barred = np.inf, [], 0
    for one in seen:
        leader, sketches = one["generation"].errors.argmin(), one["outputs"][:, SKETCHED]
        error = one["validation"][leader]
        is_new = not any(distance(sketches[leader], entry) == 0 for entry in listed)
        if error > max(least, one["train"][leader]) and is_new:
            listed = [sketches[leader], *listed[:1]]
        least = min(least, error)
        near = [any(distance(own, entry) <= 0.05 for entry in listed) for own in sketches]
        np.testing.assert_array_equal(one["standing"] == np.inf, near)
        barred += sum(near)
    assert barred


def test_kappa_is_the_fitness_but_the_error_rate_is_reported():
    y, y_val = Y > 4, Y_VAL > 4
    model, seen = watched("kappa", kind=TreeGPClassifier, y=y, y_val=y_val, generations=3)
    kappas = [cohen_kappa_score(y, outputs >= 0) for outputs in seen[-1]["outputs"]]
    np.testing.assert_allclose(seen[-1]["standing"], 1 - np.array(kappas))
    assert model.train_error_ == pytest.approx(1 - model.score(X, y))
    assert model.validation_score_ == pytest.approx(model.score(X_VAL, y_val))


def test_linear_scaling_fits_its_line_on_training_rows_only():
    model, seen = watched("linear-scaling", validate="all")
    least = np.inf
    for one in seen:
        for outputs, held, error in zip(
            one["outputs"], one["validation_outputs"], one["standing"], strict=True
        ):
            if outputs.std() > 1e-4 * abs(outputs).max():
                line = np.polynomial.Polynomial.fit(outputs, Y, 1)
                assert error == pytest.approx(naive.rmse(line(outputs), Y))
                least = min(least, naive.rmse(line(held), Y_VAL))
    assert model.validation_error_ == pytest.approx(least)
    assert naive.rmse(model.predict(X_VAL), Y_VAL) == pytest.approx(least)


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e20, 0), (3, 1e9)])
def test_linear_scaling_ignores_units(scale, offset):
    y, y_val = (offset + scale * x[:, 0] * x[:, 1] for x in (X, X_VAL))
    model = fit(y=y, y_val=y_val, controls=["linear-scaling"], population_size=300)
    assert model.score(X_VAL, y_val) > 0.9999


def test_a_random_subset_lasts_for_its_period():
    schedule = parts.RandomSubset(share=0.25, period=3, finalists=2)
    subsets = []

    def noting(generation, rng):
        scores = schedule(generation, rng)
        subsets.append(generation.memory[schedule])
        return scores

    model, seen = watched(sampling=noting, validate=0)
    for index, (rows, one) in enumerate(zip(subsets, seen, strict=True)):
        assert len(set(rows)) == 10
        assert np.array_equal(rows, subsets[index - 1]) == bool(index % 3)
        expected = [naive.rmse(outputs[rows], Y[rows]) for outputs in one["outputs"]]
        np.testing.assert_allclose(one["standing"], expected)
    finalists = [one["train"][one["standing"].argsort(kind="stable")[:2]] for one in seen]
    assert model.train_error_ == pytest.approx(np.min(finalists))
    assert model.history_.cost.iloc[-1] == 16 * (40 * 10 + 2 * 40)


@pytest.mark.parametrize(
    ("sampling", "pattern"),
    [
        (parts.InterleavedSingle(2), "A11A11A1A"),
        (parts.InterleavedAll(2), "AA1AA1AAA"),
        (parts.RandomInterleaving(1.0), "A1111111A"),
        (parts.RandomInterleaving(0.0), "AAAAAAAAA"),
    ],
)
def test_interleaving_patterns(sampling, pattern):
    costs = np.diff(fit(sampling=sampling, validate=0, generations=9).history_.cost, prepend=0)
    assert "".join({40: "1", 40 * 40: "A"}[cost] for cost in costs) == pattern


def test_random_interleaving_follows_its_chance():
    history = fit(sampling={"name": "random-interleaving", "chance": 0.8}, generations=400).history_
    assert history.train_error.isna().mean() == pytest.approx(0.8, abs=0.06)


def by_margin(one, ranked):
    return [i for i in ranked if one["train"][i] <= one["train"].min() + 0.1 * Y.std()]


def by_gap(one, ranked):
    gap = max(0, 1 - one["train"][ranked[0]] / one["validation"][ranked[0]])
    return ranked[: max(1, round(0.9 * gap * 40))]


def by_front(one, ranked):
    sizes = one["sizes"][ranked]
    return [i for place, i in enumerate(ranked) if (sizes[place] < sizes[:place]).all()]


def by_outputs(one, ranked):
    first = {}
    for i in ranked:
        first.setdefault(tuple(one["outputs"][i, SKETCHED]), i)
    return list(first.values())[:8]


@pytest.mark.parametrize(
    ("rule", "twin"),
    [
        (parts.WithinMargin(0.1), by_margin),
        (parts.Adaptive(0.9), by_gap),
        (parts.Front(), by_front),
        (parts.Distinct(0.2), by_outputs),
    ],
)
def test_who_is_validated(rule, twin):
    model, seen = watched(validate=rule, generations=40, tournament_size=4)
    chosen = [twin(one, one["standing"].argsort(kind="stable")) for one in seen]
    assert model.history_.validated.tolist() == [len(positions) for positions in chosen]
    least = [
        one["validation"][positions].min() for one, positions in zip(seen, chosen, strict=True)
    ]
    np.testing.assert_allclose(model.history_.validation_error, least)
    assert max(map(len, chosen)) > 1


def test_an_interrupt_inside_an_evaluation_leaves_true_errors(monkeypatch):
    real, calls = program.run, itertools.count()

    def interrupted(*arguments):
        if next(calls) == 20:
            arguments[6][:] = np.nan  # its scratch rows
            raise KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(program, "run", interrupted)
    model = TreeGPRegressor(40, 50, validate=0, controls=["linear-scaling"], random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert model.train_error_ == pytest.approx(model.history_.best_train_error.iloc[-1])


def test_auto_is_the_margin_rule():
    assert fit(validate="auto").history_.equals(fit(validate=parts.WithinMargin(0.05)).history_)


def test_a_budget_is_used_but_never_passed():
    model = fit(max_cost=20_000, generations=1000, validate=4)
    assert len(model.history_) == 20_000 // (40 * 40 + 4 * 30)
    assert model.formula_ == fit(generations=len(model.history_), validate=4).formula_


def test_parts_combine_and_survive_cloning_pickling_and_saving(tmp_path):
    named = ["linear-scaling", {"name": "parsimony", "weight": np.float64(0.002)}, "pareto"]
    named += ["repulsion", "semantic-crossover", "validation-start", "early-stopping"]
    model = fit(
        controls=[parts.Parsimony(), *named], sampling=parts.RandomSubset(), validate="front"
    )
    assert model.train_error_ == pytest.approx(naive.rmse(model.predict(X), Y))
    again = pickle.loads(pickle.dumps(clone(model))).fit(X, Y, X_val=X_VAL, y_val=Y_VAL)
    assert again.formula_ == model.formula_
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"controls": ["parsimoney"]}, "Did you mean 'parsimony'"),
        ({"controls": [parts.Parsimony(-1)]}, "weight"),
        ({"controls": [{"name": "repulsion", "size": 3}]}, "takes radius, length"),
        ({"controls": [{"name": "early-stopping", "canary": "r2"}]}, "canary"),
        ({"controls": [parts.EarlyStopping(canary="balanced-error")]}, "not for regression"),
        ({"controls": ["kappa"]}, "not for regression"),
        ({"controls": ["linear-scaling"] * 2}, "more than one"),
        ({"controls": [parts.Front()]}, "controls must be one of"),
        ({"sampling": parts.RandomSubset(share=0)}, "share"),
        ({"sampling": lambda generation, rng: np.zeros(3)}, "one number for each"),
        ({"validate": lambda generation: [99]}, "positions"),
        ({"validate": lambda generation: []}, "nobody"),
        ({"max_cost": 0}, "max_cost"),
    ],
)
def test_a_bad_part_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(**settings)


def test_the_manuals_own_parts_run():
    page = (Path(__file__).parents[2] / "docs/controls.md").read_text("utf-8")
    names = {"X": X, "y": Y}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    history = names["model"].history_
    assert history.validated.max() == 10
    assert history.cost.diff()[1] < history.cost.diff().iloc[-2]
