import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import graftwork
from graftwork import SymbolicRegressor, TreeGPClassifier, TreeGPRegressor
from graftwork.estimators import symbolic
from graftwork.report import plots

X = np.random.default_rng(0).uniform(1, 3, (40, 2))
Y = X[:, 0] / X[:, 1]
FRAME = pd.DataFrame(X, columns=["a", "b"])


def quick(kind=TreeGPRegressor):
    return kind(population_size=200, generations=3, random_state=0)


def test_arrow_tables_and_numbered_columns_are_matched_by_name():
    expected = quick().fit(X, Y).predict(X)
    np.testing.assert_allclose(expected, Y)
    numbered = FRAME.set_axis([400, 410], axis=1)
    for make, frame in (pa.table, FRAME), (pd.DataFrame, numbered):
        model = quick().fit(make(frame), Y)
        np.testing.assert_array_equal(model.predict(make(frame.iloc[:, ::-1])), expected)
    with pytest.raises(ValueError, match="out of order"):
        quick().fit(pd.DataFrame(X), Y).predict(pd.DataFrame(X)[[1, 0]])


@pytest.mark.parametrize(
    "table", [[[None, 1.0], *X[1:].tolist()], np.ma.masked_array(X, X[0, 0] == X)]
)
def test_none_and_masked_cells_are_gaps_among_numbers(table, tmp_path):
    quick().fit(table, Y).save(tmp_path / "model.json")
    first = graftwork.load(tmp_path / "model.json").columns_[0]
    assert (first.has_gaps, first.labels) == (True, None)


def test_a_list_may_hold_text_beside_numbers():
    model = quick().fit([[a, "uv"[int(b > 2)]] for a, b in X.tolist()], Y)
    assert [column.labels for column in model.columns_] == [None, ("u", "v")]


def test_numbers_as_text_are_categories_only_if_declared():
    frame = FRAME.assign(a=["?", *map(str, X[1:, 0])])
    with pytest.raises(ValueError, match=r"'a' holds numbers as text, and also '\?'"):
        quick().fit(frame, Y)
    assert len(quick().fit(frame.astype({"a": "category"}), Y).columns_[0].labels) == 40


def test_labels_held_as_objects_work_unless_they_are_mixed():
    model = quick(TreeGPClassifier)
    assert model.fit(X, (Y > 1).astype(object)).predict(X).dtype == bool
    with pytest.raises(ValueError, match="holds int and str"):
        model.fit(X, np.array([1, "a"] * 20, object))


@pytest.mark.parametrize("model", [quick(), SymbolicRegressor(max_size=15, random_state=0)])
def test_a_gap_in_validation_rows_alone_is_filled_from_the_training_rows(model):
    held = FRAME + 0.5
    held.loc[0, "a"] = np.nan
    model.fit(FRAME, Y, X_val=held, y_val=(held.a / held.b).fillna(1))
    fills = {leaf.fill for leaf in model.formula_.inputs if leaf.name == "a"}
    assert fills == {np.sort(X[:, 0])[20]}
    assert np.isfinite(model.predict(held)).all()


def test_an_interrupt_while_the_result_is_written_out_keeps_the_model(monkeypatch):
    def interrupted(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(symbolic, "summarise", interrupted)
    model = SymbolicRegressor(cv=2, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, X @ [2, 3])
    assert model.score(X, X @ [2, 3]) > 0.999


def test_linear_and_constant_picks_have_shares_to_plot():
    model = SymbolicRegressor(cv=2, random_state=0).fit(FRAME, X @ [2, 3])
    assert model.result_.variable_shares == {"a": 1, "b": 1}
    (text,) = plots.steadiness(model.fit(FRAME, np.ones(40))).texts
    assert text.get_text() == "No fold chose a variable"


def test_an_arrow_dictionary_holds_categories():
    kinds = pd.arrays.ArrowExtensionArray(pa.array(["u", "v", None, "u"] * 10).dictionary_encode())
    assert quick().fit(FRAME.assign(kind=kinds), Y).columns_[2].labels == ("u", "v")
