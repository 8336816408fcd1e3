"""From options and a data set to a fitted estimator."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.class_weight import compute_sample_weight

import graftwork
from graftwork.cli.options import Columns, Search, Tree
from graftwork.cli.terminal import progress_bar
from graftwork.estimators import checks
from graftwork.formula.layout import Source, Spelling
from graftwork.search.progress import Callback, Progress
from graftwork.search.splits import hold_out
from graftwork.tables import Dataset, Roles, Table
from graftwork.tables.labels import other_spellings

TIME_FOLDS = 5
_OPTIONS = {
    "population_size": "population",
    "random_state": "seed",
    "n_jobs": "jobs",
    "cv": "folds",
}


class Trained(NamedTuple):
    model: Any
    validation: str  # how rows were held out, in words
    held_out: np.ndarray | None  # tree GP's validation rows
    baselines: dict[str, float]
    interrupted: bool


class _Plan(NamedTuple):
    model: Any
    rows: np.ndarray  # to fit on, in order
    arguments: dict[str, Any]  # for `fit`
    validation: str
    held_out: np.ndarray | None = None


def roles_of(columns: Columns, table: Table) -> Roles:
    def names(given: Sequence[str]) -> list[str]:
        lists = ([item] if item in table.cells else item.split(",") for item in given)
        return [name.strip() for items in lists for name in items if name.strip()]

    lists: dict[str, Any] = {
        role: names(getattr(columns, role)) for role in ("ignore", "categorical", "keep")
    }
    return Roles(**asdict(columns) | lists)


def source_of(table: Table, model: Any) -> Source:
    spellings = [
        Spelling(column.name, written, label)
        for column in model.columns_
        if column.labels is not None
        for written, label in other_spellings(table.cells[column.name], table.options.missing)
    ]
    return Source(
        tuple(table.cells),
        tuple(table.places),
        int(table.lines[0]),
        tuple(table.options.missing),
        tuple(spellings),
    )


def train(data: Dataset, search: Search, tree: Tree) -> Trained:
    if search.balance and data.task != "classification":
        raise ValueError("--balance is for classes, and this is a regression.")
    if data.groups is not None and data.time is not None:
        raise ValueError("--groups and --time each decide which rows are held out. Give one.")
    with _naming_options(), progress_bar("Searching") as callback:
        plan = (_tree_plan if search.method == "tree" else _terms_plan)(
            data, search, tree, callback
        )
        model, rows = plan.model, plan.rows
        model.set_params(max_size=search.max_size, random_state=search.seed, n_jobs=search.jobs)
        if search.operators is not None:
            model.set_params(operators=search.operators)
        X = data.X if np.array_equal(rows, np.arange(len(data.y))) else data.X.iloc[rows]
        interrupted = False
        try:
            model.fit(X, pd.Series(data.y[rows], name=data.target), **plan.arguments)
        except KeyboardInterrupt:
            if not hasattr(model, "result_"):
                raise
            interrupted = True
    return Trained(model, plan.validation, plan.held_out, _baselines(data, plan), interrupted)


def _baselines(data: Dataset, plan: _Plan) -> dict[str, float]:
    """The default search scores its own. Tree GP gets the constant guess, on the same rows."""
    if plan.held_out is None:
        return getattr(plan.model.result_, "baseline_scores", {})
    guess = DummyClassifier() if data.task == "classification" else DummyRegressor()
    guess.fit(plan.rows, data.y[plan.rows], plan.arguments["sample_weight"])
    enough = len(plan.held_out) > 1
    return {"mean": float(guess.score(plan.held_out, data.y[plan.held_out]))} if enough else {}


@contextmanager
def _naming_options() -> Iterator[None]:
    """An estimator's message starts with its parameter, but the user typed an option."""
    try:
        yield
    except ValueError as error:
        first = re.match(r"(?:Each of )?(\w+)", str(error))
        option = _OPTIONS.get(first[1], first[1]) if first else ""
        if not first or not (hasattr(Search, option) or hasattr(Tree, option)):
            raise
        raise ValueError(str(error).replace(first[1], _flag(option), 1)) from error


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _given(tree: Tree) -> dict[str, Any]:
    return {name: value for name, value in asdict(tree).items() if value is not None}


def _terms_plan(data: Dataset, search: Search, tree: Tree, callback: Callback | None) -> _Plan:
    if given := _given(tree):
        raise ValueError(f"{_flag(next(iter(given)))} needs --method tree.")
    kind = "SymbolicClassifier" if data.task == "classification" else "SymbolicRegressor"
    model = getattr(graftwork, kind)(max_time=search.max_time, cv=search.folds, callback=callback)
    if search.balance:
        model.set_params(class_weight="balanced")
    rows, validation = np.arange(len(data.y)), "by cross-validation of the whole search"
    if data.weights is not None:
        rows = rows[data.weights > 0]
    if data.time is not None:
        rows = rows[data.time[rows].argsort(kind="stable")]
        folds = TIME_FOLDS if search.folds is None else checks.whole("folds", search.folds, 2)
        model.set_params(cv=ForwardSplit(data.time[rows], folds))
        validation += ", forward in time"
    elif data.groups is not None:
        validation += ", with whole groups held out"
    sides = {"sample_weight": data.weights, "groups": data.groups}
    return _Plan(model, rows, {k: v[rows] for k, v in sides.items() if v is not None}, validation)


class ForwardSplit:
    """Each fold is fitted on all earlier rows. Equal times are never parted; `times` are sorted."""

    def __init__(self, times: np.ndarray, folds: int) -> None:
        starts = np.flatnonzero(np.diff(times)) + 1
        starts = starts[starts >= 2]
        if not len(starts):
            raise ValueError("--time: too few different times to validate on later rows.")
        even = np.arange(1, folds + 1) * len(times) / (folds + 1)
        nearest = [starts[np.abs(starts - cut).argmin()] for cut in even]
        self.cuts = [*np.unique(nearest), len(times)]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.cuts) - 1

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start, end in zip(self.cuts, self.cuts[1:], strict=False):
            yield np.arange(start), np.arange(start, end)


def _tree_plan(data: Dataset, search: Search, tree: Tree, callback: Callback | None) -> _Plan:
    if search.folds is not None:
        raise ValueError("--folds does not apply to tree GP, which has --validation-fraction.")
    is_classes = data.task == "classification"
    if is_classes and len(set(data.y)) > 2:
        raise ValueError("Tree GP tells only two classes apart. Leave out --method tree.")
    settings = _given(tree)
    if "population" in settings:
        settings["population_size"] = settings.pop("population")
    if tree.validate is not None and re.fullmatch(r"\d+\.?\d*|\.\d+", tree.validate):
        settings["validate"] = (float if "." in tree.validate else int)(tree.validate)
    if search.max_time is not None:
        callback = _stopping(checks.real("max_time", search.max_time, 0, np.inf, False), callback)
    kind = graftwork.TreeGPClassifier if is_classes else graftwork.TreeGPRegressor
    model = kind(**settings, callback=callback)

    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    rows, held, arguments, validation = np.flatnonzero(weights), None, {}, "without validation"
    if model.validate not in (0, "none"):
        share = checks.real("validation_fraction", model.validation_fraction, 0, 1, ends=False)
        is_held, validation = _held_out(data, rows, share, checks.seed(search.seed))
        rows, held = rows[~is_held], rows[is_held]
        arguments = {"X_val": data.X.iloc[held], "y_val": data.y[held]}
    balance = compute_sample_weight("balanced", data.y[rows]) if search.balance else 1.0
    return _Plan(
        model, rows, arguments | {"sample_weight": weights[rows] * balance}, validation, held
    )


def _held_out(data: Dataset, rows: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, str]:
    """Which of the `rows` tree GP validates on."""
    rng = np.random.default_rng(seed)
    if data.time is not None:
        times = data.time[rows]
        held = times > np.quantile(times, 1 - share, method="lower")
        held = held if held.any() else times == times.max()
        how = "on the latest {:,} rows"
    elif data.groups is not None:
        groups = np.unique(data.groups[rows])
        held = np.isin(data.groups[rows], groups[hold_out(np.zeros(len(groups)), share, rng)[1]])
        how = "on {:,} rows in whole groups"
    else:
        strata = data.y[rows] if data.task == "classification" else np.zeros(len(rows))
        held = np.isin(np.arange(len(rows)), hold_out(strata, share, rng)[1])
        how = "on {:,} random rows"
    if not held.any() or (~held).sum() < 2:
        raise ValueError("There are too few rows, groups or times to hold any out for validation.")
    return held, how.format(held.sum())


def _stopping(seconds: float, callback: Callback | None) -> Callable[[Progress], bool]:
    """Tree GP has no time limit of its own. The clock starts after the one-off compile."""
    starts: list[float] = []

    def watch(progress: Progress) -> bool:
        starts[:] = starts or [time.monotonic()]
        spent = (time.monotonic() - starts[0]) / seconds
        if callback:
            callback(progress._replace(done=min(1.0, max(progress.done, spent))))
        return spent >= 1

    return watch
