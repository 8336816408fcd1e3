import numpy as np
import pandas as pd
import pytest
from scipy import stats

from graftwork.study import Method, Source, run_study
from graftwork.study.output import statistics, tables
from graftwork.study.output.analysis import Analysis


@pytest.mark.parametrize("count", [8, 40, 400])
def test_paired_and_unpaired_tests_equal_scipys(count):
    a, b = np.random.default_rng(count).normal([[0.0], [0.3]], size=(2, count))
    found = statistics.compare(a, b)
    assert found.wilcoxon_p == pytest.approx(stats.wilcoxon(a, b).pvalue)
    assert found.mann_whitney_p == pytest.approx(stats.mannwhitneyu(a, b, method="asymptotic")[1])
    assert found.a12 == pytest.approx((a[:, None] < b).mean())


def test_ties_and_infinite_errors():
    a, b = np.array([1, 2, 2, 5, 3, 7, 4.0]), np.array([2, 1, 4, 7, 3, 8, 7.0])
    signs = np.array(np.meshgrid(*[[0, 1]] * 6)).reshape(6, -1).T
    sums = signs @ stats.rankdata([1, 1, 2, 2, 1, 3])
    assert statistics.compare(a, b).wilcoxon_p == pytest.approx(2 * (sums <= 2).mean())
    assert statistics.compare(a, a + 1).rank_biserial == -1
    assert statistics.compare(np.full(3, np.inf), np.full(3, np.inf))[1:] == (0, 0, 1, 0.5, 1)


def test_holm_and_nemenyi_give_textbook_values():
    np.testing.assert_allclose(statistics.holm(np.array([0.04, 0.01, 0.03])), [0.06, 0.03, 0.06])
    assert statistics.critical_difference(4, 14, 0.05) == pytest.approx(1.25, abs=0.005)
    assert statistics.cliques(np.array([1, 1.5, 2, 2.4, 5]), 1.1) == [(0, 2), (1, 3)]


def test_vanneschis_measure_equals_its_loop():
    train, test = np.random.default_rng(0).random((2, 5, 40))
    for row, found in enumerate(statistics.vanneschi(train, test)):
        kept_train, kept_test, expected = train[row, 0], test[row, 0], [0]
        for now_train, now_test in zip(train[row, 1:], test[row, 1:], strict=True):
            if now_train <= now_test < kept_test:
                kept_train, kept_test = now_train, now_test
            excess = abs(now_train - now_test) - abs(kept_train - kept_test)
            expected.append(0 if now_train > now_test else excess)
        np.testing.assert_allclose(found, expected)


def test_equal_cost_is_the_reference_stopped_there(make_study, tmp_path):
    analysis = Analysis(run_study(make_study(), tmp_path / "a", jobs=1))
    row = analysis.runs.query("method == 'v=0.5'").sort_values("cost").iloc[-1]
    stopped = make_study([Method("stopped", params={"validate": 0, "max_cost": int(row.cost)})])
    runs = run_study(stopped, tmp_path / "b", jobs=1).runs.set_index(["dataset", "method", "run"])
    assert row.equal_cost_error == runs.test_error[row.dataset, "stopped", row.run]
    tested = tables.comparisons(analysis, "v=0", "test_error").values
    errors = analysis.runs.query("dataset == 'curve'").set_index(["method", "run"]).test_error
    expected = (errors["mean"] - errors["v=0"]).median()
    assert tested.loc[("curve", "mean"), "Median difference"] == pytest.approx(expected)


def test_the_report_keeps_names_as_text_and_follows_a_changed_study(make_study, frame, tmp_path):
    name = "=<b>$x_1^$ 5% & co"
    sources = [Source("../<i>t", X=frame[["a", "b"]], y=frame.y)]
    methods = [
        Method(name),
        Method("bad", params={"validate": lambda g: []}),
        Method("r", "linear"),
    ]
    results = run_study(make_study(methods, datasets=sources), tmp_path, jobs=1)
    page = results.write_report().read_text("utf-8")
    assert "&lt;b&gt;$x_1^$" in page
    assert "<b>$" not in page
    assert "<i>t" not in page
    assert "chose nobody" in page
    assert pd.read_csv(tmp_path / "runs.csv").method[0] == f"'{name}"
    assert r"5\% \& co" in (tmp_path / "tables/median-test-error.tex").read_text("utf-8")
    medians = pd.read_csv(tmp_path / "tables/median-test-error.csv", index_col=0)
    expected = results.runs.query("method == 'r'").test_error.median()
    assert medians.loc["r"].item() == pytest.approx(expected)
    assert len(pd.read_parquet(tmp_path / "generations.parquet")) == 2 * 12

    (tmp_path / "figures/mine.png").touch()
    sweep = [Method(f"{v:.0%}", params={"validate": v}) for v in (0, 0.1, 0.5, 1.0)]
    run_study(make_study(sweep, datasets=sources), tmp_path, jobs=1).write_report()
    drawn = {path.stem for path in (tmp_path / "figures").glob("*.png")}
    assert {"mine", "equal-cost-error", "curves-vanneschi", "boxes"} <= drawn
    assert not (tmp_path / "tables/failures.csv").exists()
