import os
import re
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from joblib.externals.loky.backend.process import LokyProcess
from sklearn.neighbors import KNeighborsRegressor

from graftwork import TreeGPRegressor
from graftwork.cli import main
from graftwork.study import Method, Results, Source, Split, datasets, load_study, run_study
from graftwork.study import splitting as splits
from graftwork.study.definition import SHIPPED
from graftwork.study.fingerprint import digest

RULES = [0, 1, 0.3, "all", "margin", "adaptive", "front", "distinct"]
STUDY_FILE = """
runs = {runs}
datasets = [{{ name = "mine", file = "table.csv" }}]
methods = [{{ name = "plain" }}, {{ name = "own", params.validate = "own_rule:second_best" }}]
tree = {{ population_size = 50, generations = 30 }}
"""


def run(study, out, **options):
    """The results, and how many tasks it took."""
    totals = []
    results = run_study(study, out, **{"jobs": 1} | options, progress=lambda _, n: totals.append(n))
    return results, totals[0]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"budget": 300},
        {"split": Split(0.6, 0)},
        {"settings": {"sampling": ["interleaved-point", "random-subset"]}},
        {"settings": {"controls": [["repulsion", "early-stopping"], ["validation-start"]]}},
    ],
)
def test_a_shared_evolution_equals_separate_runs(make_study, assert_same, tmp_path, fields):
    methods = [Method(str(rule), params={"validate": rule}) for rule in RULES]
    shared, few = run(make_study(methods, **fields), tmp_path / "a")
    separate, many = run(make_study(methods, share_evolutions=False, **fields), tmp_path / "b")
    assert_same(shared, separate)
    assert few < many / 2


def test_a_run_is_what_the_estimator_gives(make_study, tmp_path):
    study = make_study()
    results, _ = run(study, tmp_path)
    row = results.runs.query("dataset == 'curve' and method == 'v=0.5' and run == 1").iloc[0]
    split_seed, seed = splits.seeds(0, "curve", 1)
    train, held, test, _ = splits.split_rows(datasets.load(study.datasets[0]), Split(), split_seed)
    curves = results.generations(dataset="curve", method="v=0.5").query("run == 1")
    for generations in 3, 12:
        model = TreeGPRegressor(30, generations, validate=0.5, random_state=seed)
        model.fit(*train, X_val=held.X, y_val=held.y)
        error = np.sqrt(np.mean((model.predict(test.X) - test.y) ** 2))
        assert curves.test_error.iloc[generations - 1] == pytest.approx(error)
    assert (row.test_error, row.cost) == (pytest.approx(error), model.cost_)
    assert row.formula == str(model.formula_).replace("x0", "a").replace("x1", "b").replace(
        "x2", "c"
    )
    mean = results.runs.query("dataset == 'curve' and method == 'mean' and run == 1").iloc[0]
    assert mean.test_error == pytest.approx(
        np.sqrt(np.mean((test.y - np.r_[train.y, held.y].mean()) ** 2))
    )


def test_test_rows_reach_no_decision(make_study, frame, tmp_path):
    X, y = frame[["a", "b", "c"]].to_numpy(copy=True), frame.y.to_numpy(copy=True)
    X[::7, 0] = np.nan
    numbered = replace(datasets.load(Source("t", X=X, y=y)), y=np.arange(90))
    test = splits.split_rows(numbered, Split(), splits.seeds(0, "t", 0)[0]).test.y
    methods = [Method("tree"), Method("stop", params={"controls": ["early-stopping"]})]
    found = []
    for folder in "ab":
        source = Source("t", X=X, y=y, scale="min-max")
        study = make_study([*methods, Method("ridge", "linear")], datasets=[source], runs=1)
        found.append(run(study, tmp_path / folder)[0].runs)
        X[test], y[test] = 50 * X[test], -y[test]
    decided = ["train_error", "validation_error", "formula", "generation"]
    assert found[0][decided].equals(found[1][decided])
    assert (found[0].test_error != found[1].test_error).all()


def test_splits_have_the_papers_sizes_and_are_stratified():
    data = datasets.load(Source("t", X=np.arange(234.0)[:, None], y=np.arange(234) % 6 == 0))
    parts = splits.split_rows(data, Split(), 5)[:3]
    assert [len(part.y) for part in parts] == [80, 77, 77]
    assert all(abs(part.y.sum() - len(part.y) / 6) <= 1 for part in parts)
    assert sorted(np.concatenate([part.X[:, 0] for part in parts])) == list(range(234))


def test_only_what_is_new_or_changed_runs(make_study, assert_same, tmp_path):
    assert run(make_study(), tmp_path)[1] == 8
    assert run(make_study(), tmp_path)[1] == 0
    more, tasks = run(make_study(), tmp_path, runs=3)
    assert tasks == 4
    assert_same(more, run(make_study(runs=3), tmp_path / "fresh")[0])
    assert run(make_study(), tmp_path, runs=1)[0].runs.run.max() == 0
    other = Source("curve", X=np.eye(20), y=np.arange(20) / 3)
    changes = {"tree": {"population_size": 31, "generations": 12}}, {"seed": 1}, {"budget": 99}
    for index, change in enumerate([*changes, {"split": Split(0.5, 0.2)}, {"datasets": [other]}]):
        changed, fresh = (
            run(make_study(**change), out)[0] for out in (tmp_path, tmp_path / str(index))
        )
        assert_same(changed, fresh)


def test_an_edited_rule_is_a_changed_study():
    def rule(source):
        names = {"__name__": "mine"}
        exec(source, names)
        return digest(names["rule"])

    text = "N = 3\ndef count(): return N\ndef rule(g, extra=0): return g.best(count() + 1)"
    edits = [
        text.replace(*edit) for edit in [("3", "4"), ("+ 1", "+ 2"), ("=0", "=1"), ("n N", "n -N")]
    ]
    assert rule(text) == rule("# a remark\n" + text)
    assert len({rule(source) for source in [text, *edits]}) == 5


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failed_run_does_not_end_the_rest(make_study, tmp_path, jobs):
    marker = tmp_path / "mended"
    methods = [
        Method("good"),
        Method("bad", params={"validate": lambda g: g.best(1) if marker.exists() else 1 / 0}),
        Method("neighbours", KNeighborsRegressor()),
    ]
    runs = run(make_study(methods), tmp_path, jobs=jobs)[0].runs
    assert set(runs.failure.dropna()) == {"ZeroDivisionError: division by zero"}
    assert (runs.test_error.isna() == (runs.method == "bad")).all()
    assert set(runs.dataset[runs.method == "neighbours"]) == {"curve"}
    marker.touch()
    results, tasks = run(make_study(methods), tmp_path)
    assert (tasks, results.runs.failure.count()) == (4, 0)


def test_a_run_that_ends_its_process_does_not_end_the_rest(make_study, frame, tmp_path):
    methods = [Method("fatal", params={"sampling": lambda g, rng: os._exit(1)})]
    study = make_study(methods, datasets=[Source("t", X=frame[["a"]], y=frame.y)], runs=1)
    failures = run(study, tmp_path, jobs=2)[0].runs.set_index("method").failure
    assert failures.dropna().to_dict() == {"fatal": "ChildProcessError: the worker process died"}


def test_ctrl_c_while_workers_start_leaves_none_behind(make_study, tmp_path, monkeypatch):
    started, start = [], LokyProcess.start

    def start_only_one(process):
        if started:
            raise KeyboardInterrupt
        started.append(process)
        start(process)

    monkeypatch.setattr(LokyProcess, "start", start_only_one)
    with pytest.raises(KeyboardInterrupt):
        run_study(make_study(), tmp_path, jobs=2)
    assert not started[0].is_alive()


@pytest.fixture
def study_file(frame, tmp_path, monkeypatch):
    frame.to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "own_rule.py").write_text("def second_best(g):\n    return g.best(2)[1:]\n")
    (tmp_path / "study.toml").write_text(STUDY_FILE.format(runs=150))
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "study.toml"


def test_a_killed_study_resumes(study_file, assert_same, tmp_path):
    def stored():
        try:
            return Results(tmp_path / "out").runs
        except ValueError:
            return []

    command = [sys.executable, "-m", "graftwork", "study", study_file, "--jobs", "2"]
    with subprocess.Popen([*command, "--out", tmp_path / "out"]) as process:
        while len(stored()) < 6 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    before = stored()
    resumed, tasks = run(study_file, tmp_path / "out")
    assert 0 < tasks == 300 - (before.method != "own").sum()
    assert set(before.seconds) <= set(resumed.runs.seconds)
    assert_same(resumed, run(study_file, tmp_path / "whole")[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("runs", "rnus", "unknown field `rnus`"),
        ("runs = 150", "runs = 0", "runs must be"),
        ("runs = 150", "version = 2", "version 2"),
        ("runs = 150", "runs = ", "line 2"),
        ("runs = 150", "split.train = 0.7", "split needs"),
        ("runs = 150", "settings.pop = [1]", "'pop', which no method"),
        ("runs = 150", "report.references = ['x']", "must be one of plain, own, mean"),
        ('"own",', '"plain",', "'plain' twice"),
        ("generations", "generatons", "Did you mean 'generations'"),
        ("= 50", "= 1", "Method 'plain': population_size"),
        ("second_best", "third", "Method 'own'.*third"),
        ("table.csv", "absent.csv", "absent.csv"),
        ('[{ name = "mine", file = "table.csv" }]', '["toxicty"]', "Did you mean 'toxicity'"),
    ],
)
def test_a_bad_study_file_stops_before_anything_runs(study_file, capsys, old, new, message):
    study_file.write_text(study_file.read_text().replace(old, new))
    with pytest.raises(SystemExit):
        main(["study", str(study_file), "--out", str(study_file.parent / "out")])
    assert re.search(message, capsys.readouterr().err)
    assert not (study_file.parent / "out").exists()


def test_a_folder_of_other_files_is_not_overwritten(make_study, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="would overwrite"):
        run(make_study(), tmp_path)


@pytest.mark.parametrize(
    ("name", "runs"), [("validation-subset", 6000), ("interleaved-sampling", 1440)]
)
def test_the_shipped_studies_have_the_papers_runs(name, runs):
    study = load_study(name)
    assert len(study.sources()) * len(study.grid()) * len(study.methods) * study.runs == runs


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.toml")), ids=lambda path: path.stem)
def test_every_shipped_study_runs(path, make_study, tmp_path):
    study = load_study(path.stem)
    methods = [method for method in study.methods if method.estimator != "symbolic"]
    tree = study.tree | {"generations": 3, "population_size": 20}
    small = make_study(methods, tree=tree, split=study.split, budget=study.budget, runs=1)
    runs = run(small, tmp_path)[0].runs
    assert runs.test_error.notna().all()
    assert set(runs.method) >= {method.name for method in methods}


def test_the_default_estimator_is_a_method(make_study, tmp_path):
    study = make_study([Method("own", "symbolic", {"max_size": 7}, task="regression")], runs=1)
    row = run(study, tmp_path)[0].runs.iloc[0]
    assert 1 <= row["size"] <= 7
    assert "x0" not in row.formula


def test_results_of_format_1_still_open():
    results = Results(Path(__file__).with_name("format-1"))
    assert results.runs.method.tolist() == ["tree", "mean"]
    assert results.generations().test_error.iloc[-1] == results.runs.test_error[0]
