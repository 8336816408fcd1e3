"""From options and a data set to a fitted estimator."""

import re
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.class_weight import compute_sample_weight

import graftwork
from graftwork.cli.knowledge import columns_in_formulas, operators_of, parameters_of
from graftwork.cli.options import Columns, Knowledge, Search, Tree
from graftwork.cli.splitting import ForwardSplit, validation_rows
from graftwork.cli.terminal import progress_bar
from graftwork.cli.wording import flag, naming_options
from graftwork.estimators import checks
from graftwork.formula.layout import Source, Spelling
from graftwork.search.progress import Callback, Progress
from graftwork.tables import Dataset, Roles, Table
from graftwork.tables.labels import other_spellings
from graftwork.tables.names import split_names

TIME_FOLDS = 5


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
    baselines: dict[str, float] | None = None


def roles_of(columns: Columns, knowledge: Knowledge, table: Table) -> Roles:
    roles = "ignore", "categorical", "keep"
    lists: dict[str, Any] = {
        role: split_names(getattr(columns, role), table.cells) for role in roles
    }
    lists["keep"] += columns_in_formulas(knowledge, table)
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
        table.units,
    )


def train(data: Dataset, search: Search, knowledge: Knowledge, tree: Tree) -> Trained:
    if search.balance and data.task != "classification":
        raise ValueError("--balance is for classes, and this is a regression.")
    if data.groups is not None and data.time is not None:
        raise ValueError("--groups and --time each decide which rows are held out. Give one.")
    with naming_options(), progress_bar("Searching") as callback:
        plan = (_tree_plan if search.method == "tree" else _terms_plan)(
            data, search, tree, callback
        )
        model, rows = plan.model, plan.rows
        model.set_params(max_size=search.max_size, random_state=search.seed, n_jobs=search.jobs)
        model.set_params(checkpoint=search.checkpoint)
        if search.operators is not None or knowledge.define:
            usual = " ".join(model.operators or ["all"])
            model.set_params(operators=operators_of(search.operators, knowledge, usual))
        if search.method != "tree":
            model.set_params(**parameters_of(knowledge, data))
        elif given := _given(replace(knowledge, define=())):
            raise ValueError(f"{flag(next(iter(given)))} does not apply to tree GP.")
        X = data.X if np.array_equal(rows, np.arange(len(data.y))) else data.X.iloc[rows]
        X = X.astype({name: "category" for name, kind in X.dtypes.items() if kind.kind != "f"})
        interrupted = False
        try:
            model.fit(X, pd.Series(data.y[rows], name=data.target), **plan.arguments)
        except KeyboardInterrupt:
            if not hasattr(model, "result_"):
                raise
            interrupted = True
    baselines = plan.baselines or getattr(model.result_, "baseline_scores", {})
    return Trained(model, plan.validation, plan.held_out, baselines, interrupted)


def _given(options: Tree | Knowledge) -> dict[str, Any]:
    return {name: value for name, value in asdict(options).items() if value not in (None, ())}


def _terms_plan(data: Dataset, search: Search, tree: Tree, callback: Callback | None) -> _Plan:
    if given := _given(tree):
        raise ValueError(f"{flag(next(iter(given)))} needs --method tree.")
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
    if search.balance:
        weights = weights * compute_sample_weight("balanced", data.y)
    rows = np.flatnonzero(weights)
    if model.validate in (0, "none"):
        return _Plan(model, rows, {"sample_weight": weights[rows]}, "without validation")
    share = checks.real("validation_fraction", model.validation_fraction, 0, 1, ends=False)
    is_held, how = validation_rows(data, rows, share, checks.seed(search.seed))
    kept, held = rows[~is_held], rows[is_held]
    if data.time is None and data.groups is None:  # the estimator draws the same rows itself
        arguments = {"sample_weight": weights[rows]}
    else:
        rows = kept
        arguments = {"sample_weight": weights[kept], "X_val": data.X.iloc[held]}
        arguments["y_val"] = data.y[held]
    if not len(held) or len(kept) < 2:
        raise ValueError("There are too few rows, groups or times to hold any out for validation.")

    # Tree GP has no baseline of its own.
    guess = (DummyClassifier if is_classes else DummyRegressor)()
    guess.fit(kept, data.y[kept], weights[kept])
    scoring = None if "X_val" in arguments else weights[held]
    baselines = {"mean": float(guess.score(held, data.y[held], scoring))} if len(held) > 1 else {}
    return _Plan(model, rows, arguments, how.format(len(held)), held, baselines)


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
