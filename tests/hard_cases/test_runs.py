"""Long runs, other threads and processes, and things that go wrong on the way."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import quick
from quick import DEFAULTS, TREES, each
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from graftwork import SymbolicRegressor, load
from graftwork.search.terms import search

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 4, (120, 3))
Y = X[:, 0] * X[:, 1] - 3 * X[:, 2] + RNG.normal(0, 0.5, 120)
KINDS = DEFAULTS + TREES


@pytest.fixture(scope="module")
def fitted():
    return {kind: quick.fit(kind, X, Y) for kind in KINDS}


@each(*TREES)
def test_the_best_of_the_whole_run_is_returned(kind):
    model = quick.fit(kind, X, Y, n_elites=0, mutation_rate=1.0, validate=0)
    errors = model.history_.train_error
    assert model.train_error_ == errors.min() < errors.iloc[-1]


@each()
def test_threads_do_not_change_the_result(kind):
    long = np.random.default_rng(1).uniform(1, 4, (30_000 if kind in TREES else 200, 3))
    settings = {"generations": 4, "operators": "all"} if kind in TREES else {}
    first, *others = (
        quick.fit(kind, long, np.sin(long).sum(axis=1), n_jobs=n, **settings) for n in (1, 2, 4)
    )
    assert [other.result_ for other in others] == [first.result_] * 2


def test_fits_and_predictions_may_run_on_several_threads_at_once(fitted):
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda kind: quick.fit(kind, X, Y, n_jobs=2), KINDS * 2))
        assert [model.result_ for model in models] == [fitted[kind].result_ for kind in KINDS * 2]
        rows = [X[start:] for start in range(40)]
        for model in models[:4]:
            assert all(map(np.array_equal, pool.map(model.predict, rows), map(model.predict, rows)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_works_after_a_fork(fitted):
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(
        target=lambda: results.put([quick.fit(k, X, Y, n_jobs=2).result_ for k in KINDS])
    )
    child.start()
    assert results.get(timeout=100) == [fitted[kind].result_ for kind in KINDS]
    child.join()


@each()
def test_in_a_pipeline_under_a_parallel_grid_search(kind):
    pipeline = make_pipeline(MaxAbsScaler(), model := quick.make(kind))
    grid = {f"{kind.__name__.lower()}__max_size": [1, 13]}
    tuned = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise")
    assert list(tuned.fit(X, quick.target(model, Y)).best_params_.values()) == [13]


def test_a_pickle_loads_in_a_new_process_with_an_own_operator_too(fitted, tmp_path):
    def mean(a, b):
        return (a + b) / 2

    own = {"operators": ["mul", mean], "callback": lambda _: False}
    models = [*fitted.values(), *(quick.fit(kind, X, Y, **own) for kind in KINDS)]
    (tmp_path / "models").write_bytes(pickle.dumps((models, X)))
    code = "import pickle; ms, X = pickle.load(open('models', 'rb')); "
    code += "print([m.predict(X).tolist() for m in ms])"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == str([model.predict(X).tolist() for model in models])
    assert any("mean(" in str(model.formula_) for model in models)


@each()
@pytest.mark.parametrize("file", ["model", "checkpoint"])
def test_a_full_disk_leaves_the_old_file(kind, file, fitted, tmp_path):
    resource, model, path = pytest.importorskip("resource"), fitted[kind], tmp_path / file
    resumable = clone(model).set_params(checkpoint=path, callback=lambda _: True)

    def write():
        return model.save(path) if file == "model" else resumable.fit(X, quick.target(model, Y))

    write()
    resumable.set_params(callback=None)
    content, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(content) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match=file):
            write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (content, [path])
    assert (load(path) if file == "model" else write()).result_ == model.result_


@each(*TREES)
def test_the_nodes_in_use_do_not_grow_with_the_generations(kind):
    def room(generations):
        model = quick.make(kind, population_size=100, generations=generations, max_size=40)
        with model.start(X, quick.target(model, Y)) as run:
            run.evolve()
            return run.store.capacity

    assert room(1000) == room(50)


def test_the_models_held_do_not_grow_with_the_time(monkeypatch):
    held, clock = [], iter(range(10**9))
    monkeypatch.setattr("graftwork.search.terms.clock.now", lambda: next(clock))
    monkeypatch.setattr(search, "MAX_EFFORT", 1)
    monkeypatch.setattr(search.Search, "_report", lambda own, _: held.append(len(own.families)))
    quick.fit(SymbolicRegressor, X, Y, max_size=9, operators="add mul", max_time=4000)
    assert len(held) > 100
    assert max(held) == max(held[:40])


@each()
def test_ctrl_c_keeps_the_best_and_reaches_python(kind):
    seen = []

    def press(progress):
        seen.append(progress)
        if progress.done > 0.3:
            signal.raise_signal(signal.SIGINT)

    model = quick.make(kind, callback=press, n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, quick.target(model, Y))
    assert seen[-2].done <= 0.3
    assert quick.score(model, X, Y) > 0.5


@pytest.mark.parametrize("when", [0, 1, 2, 19, 20, 30])
def test_ctrl_c_may_come_while_any_entry_is_made(when, monkeypatch):
    calls, entry = iter(range(10**9)), search.Folds.entry

    def pressed(*arguments):
        if next(calls) == when:
            raise KeyboardInterrupt
        return entry(*arguments)

    monkeypatch.setattr(search.Folds, "entry", pressed)
    model = quick.make(SymbolicRegressor)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert hasattr(model, "result_") == (when > 0)


@each()
def test_a_callback_sees_progress_and_can_stop_the_search(kind):
    whole, cut = [], []
    quick.fit(kind, X, Y, callback=whole.append)
    quick.fit(kind, X, Y, callback=lambda progress: cut.append(progress) or len(cut) >= 2)
    assert [p.done for p in whole] == sorted(p.done for p in whole)
    assert whole[-1].done == 1
    assert whole[-1].error < whole[0].error
    assert cut[:2] == whole[:2]
    assert len(cut) < len(whole) / 2


@each(*DEFAULTS)
def test_a_time_limit_on_a_million_rows_leaves_a_usable_model(kind, monkeypatch):
    """benchmarks/scaling.py has the real seconds. Here a tenth passes whenever the search looks."""
    long, clock = np.random.default_rng(1).uniform(1, 4, (10**6, 3)), iter(range(10**9))
    monkeypatch.setattr("graftwork.search.terms.clock.now", lambda: next(clock) / 10)
    amounts = long[:, 0] * long[:, 1] + long[::-1, 2] / 10
    assert quick.score(quick.fit(kind, long, amounts, max_time=2), long, amounts) > 0.9
    assert next(clock) < 60
