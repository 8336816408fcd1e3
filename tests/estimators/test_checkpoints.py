import numpy as np
import pytest

from graftwork import SymbolicClassifier, SymbolicRegressor, TreeGPClassifier, TreeGPRegressor
from graftwork.estimators import tree_run
from graftwork.search.terms import lockstep

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 4, (120, 3))
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + RNG.normal(0, 0.3, 120)


def remembering(generation, rng):
    seen = generation.memory.setdefault("seen", {"rows": [], "last": (0, np.zeros(2))})
    seen["rows"].append(int(rng.integers(generation.n_rows)))
    return generation.errors_on(np.array(seen["rows"])) + generation.errors_on_all_rows()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sampling": "interleaved-point", "validate": 0, "operators": "add mul sin"},
        {"sampling": {"name": "random-subset", "period": 4}, "validate": "distinct"},
        {"controls": ["repulsion", "semantic-crossover", "linear-scaling", "parsimony"]},
        {"controls": [{"name": "early-stopping", "patience": 11}], "n_elites": 3},
        {"sampling": remembering},
    ],
    ids=["plain", "interleaved", "subset", "semantic", "stopping", "own"],
)
def test_ten_generations_and_ten_more_equal_twenty(settings, tmp_path):
    def fitted(generations, **more):
        return TreeGPRegressor(100, generations, random_state=1, **settings, **more).fit(X, Y)

    fitted(10, checkpoint=tmp_path / "run")
    calls = []
    resumed, unbroken = fitted(20, checkpoint=tmp_path / "run", callback=calls.append), fitted(20)
    assert resumed.result_ == unbroken.result_
    assert len(calls) == len(unbroken.history_) - 9


def interrupting_at(done):
    def callback(progress):
        if progress.done > done:
            raise KeyboardInterrupt

    return callback


def test_an_interrupted_tree_fit_goes_on_with_the_seed_that_it_drew(tmp_path, monkeypatch):
    monkeypatch.setattr(tree_run, "now", lambda: 0.0)
    monkeypatch.setattr(tree_run, "CHECKPOINT_SECONDS", 0.0)
    model = TreeGPClassifier(100, 60, checkpoint=tmp_path / "run", callback=interrupting_at(0.6))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y > 6)
    early, calls = model.history_, []
    model.set_params(callback=calls.append).fit(X, Y > 6)
    assert model.history_[: len(early)].equals(early)
    assert len(calls) == 24


@pytest.mark.parametrize(
    ("kind", "y", "settings"),
    [
        (SymbolicRegressor, Y, {"formulas": "k*x0*x1", "max_size": 20}),
        (SymbolicClassifier, np.digitize(Y, [4, 8]), {"max_size": 25}),
    ],
    ids=["numbers", "classes"],
)
def test_a_resumed_search_equals_an_unbroken_one(kind, y, settings, tmp_path, monkeypatch):
    model = kind(cv=2, random_state=0, **settings)
    unbroken = model.fit(X, y).result_
    model.set_params(checkpoint=tmp_path / "run", callback=interrupting_at(0.5))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    styles, run = [], lockstep.Lockstep.run
    monkeypatch.setattr(
        lockstep.Lockstep,
        "run",
        lambda own, *rest: styles.append(own.style.name) or run(own, *rest),
    )
    assert model.set_params(callback=None, n_jobs=2).fit(X, y).result_ == unbroken
    assert styles == ["bold"]
    assert model.fit(X, y).result_ == unbroken
    assert styles == ["bold"]


def test_a_checkpoint_tells_two_own_losses_apart(tmp_path):
    def fit(share):
        def pinball(y, predicted):
            return np.maximum(share * (y - predicted), (1 - share) * (predicted - y))

        SymbolicRegressor(cv=2, max_size=1, loss=pinball, checkpoint=tmp_path / "run").fit(X, Y)

    fit(0.9)
    fit(0.9)
    with pytest.raises(ValueError, match="differs in its loss"):
        fit(0.1)


@pytest.mark.parametrize(
    "model",
    [TreeGPRegressor(20, 3, random_state=0), SymbolicRegressor(cv=2, max_size=5, random_state=0)],
    ids=["tree", "default"],
)
def test_another_fit_neither_uses_nor_spoils_a_checkpoint(model, tmp_path):
    path = tmp_path / "run"
    model.set_params(checkpoint=path).fit(X, Y)
    content = path.read_bytes()
    with pytest.raises(ValueError, match="differs in its data"):
        model.fit(X, Y + (np.arange(120) == 7) * 1e-9)
    with pytest.raises(ValueError, match="differs in its max_size"):
        model.set_params(max_size=7).fit(X, Y)
    with pytest.raises(ValueError, match="differs in its random_state"):
        model.set_params(random_state=1).fit(X, Y)
    assert path.read_bytes() == content
    for place in np.random.default_rng(0).integers(len(content), size=40):
        path.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        with pytest.raises(ValueError, match=r"damaged|newer"):
            model.fit(X, Y)
    with pytest.raises(OSError, match="absent"):
        model.set_params(checkpoint=tmp_path / "absent" / "run").fit(X, Y)
