"""What a worker does: one task, from the split to the outcomes."""

import platform
import re
import time
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from graftwork.estimators.tree import TreeGP
from graftwork.formula.formula import Formula
from graftwork.study import splitting
from graftwork.study.datasets import Data
from graftwork.study.ledger import Outcome, pack_curves
from graftwork.study.plan import Task, version_of
from graftwork.study.splitting import Part, Parts

_thread_pools = cache(ThreadpoolController)


@cache
def _versions() -> str:
    packages = "graftwork", "numpy", "numba", "scikit-learn"
    listed = ", ".join(f"{package} {version_of(package)}" for package in packages)
    return f"{listed}, Python {platform.python_version()}"


def failed(task: Task, error: BaseException) -> list[Outcome]:
    failure = f"{type(error).__name__}: {error}"
    return [Outcome(cell.key, task.run, {}, None, failure) for cell in task.cells]


def perform(task: Task, data: Data) -> list[Outcome]:
    """An outcome for each of the task's cells, failed or not."""
    try:
        with _thread_pools().limit(limits=1):  # the workers already fill the cores
            return _perform(task, data)
    except Exception as error:
        if len(task.cells) == 1:
            return failed(task, error)
    # One method must not take those that shared its evolution with it.
    alone = [task._replace(cells=(cell,)) for cell in task.cells]
    return [outcome for single in alone for outcome in perform(single, data)]


def _perform(task: Task, data: Data) -> list[Outcome]:
    first = task.cells[0]
    split_seed, seed = splitting.seeds(task.seed, data.name, task.run)
    parts = splitting.split_rows(data, task.split, split_seed)
    if first.pool:
        pooled = Part(*map(np.concatenate, zip(parts.train, parts.validation, strict=True)))
        parts = parts._replace(train=pooled, validation=Part(pooled.X[:0], pooled.y[:0]))
    model = clone(first.model)
    seeded = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
    model.set_params(**dict.fromkeys(seeded, seed))
    if isinstance(model, TreeGP):
        found = _evolve(model, [cell.model.validate for cell in task.cells], parts)
    else:
        found = [(_fit(model, parts, data.task), None)]
    common = {"seed": seed, "shared_by": len(found), "versions": _versions()}
    return [
        Outcome(cell.key, task.run, record | common, curves, None)
        for cell, (record, curves) in zip(task.cells, found, strict=True)
    ]


def _fit(model: Any, parts: Parts, task: str) -> dict[str, Any]:
    def error(part: Part) -> float:
        predicted = np.ravel(model.predict(part.X))
        if task == "classification":
            return float(np.mean(predicted != part.y))
        return float(np.fmin(np.sqrt(np.mean((predicted - part.y) ** 2)), np.inf))

    started = time.thread_time()
    model.fit(*parts.train)
    record: dict[str, Any] = {"seconds": time.thread_time() - started}
    record |= {"train_error": error(parts.train), "test_error": error(parts.test)}
    if isinstance(formula := getattr(model, "formula_", None), Formula):
        record |= {"size": formula.size, "formula": _named(formula, parts)}
    return record


def _evolve(model: TreeGP, validates: list[Any], parts: Parts) -> list[tuple[dict, bytes | None]]:
    X_val, y_val = parts.validation if len(parts.validation.y) else (None, None)
    started = time.thread_time()
    with model.start(*parts.train, X_val=X_val, y_val=y_val, validate_each=validates) as run:
        run.evolve()
        work = {"seconds": time.thread_time() - started, "node_rows": run.node_rows}
        all_stages = [run.stages(keeper) for keeper in run.keepers]
        # Only now, with every decision made, are the test rows read.
        roots = np.concatenate([stages.roots for stages in all_stages])
        ends = np.cumsum([len(stages.roots) for stages in all_stages])
        all_tests = np.split(model.errors_of(run, roots, *parts.test), ends[:-1])

    formula = cache(lambda root: _named(Formula((run.expression(root),)), parts))
    found: list[tuple[dict, bytes | None]] = []
    for keeper, stages, test in zip(run.keepers, all_stages, all_tests, strict=True):
        history = keeper.history()
        held = {
            "train_error": stages.train_error,
            "validation_error": stages.validation_error,
            "test_error": test,
            "size": stages.size,
        }
        record = {name: values.item(-1) for name, values in held.items()} | {
            "generation": stages.generation.item(-1),
            "cost": stages.cost.item(-1),
            "generations": len(history),
            "total_cost": keeper.cost,
            "mean_size": history["mean_size"].mean(),
            "mean_validated": history["validated"].mean(),
            **{name: amount / len(validates) for name, amount in work.items()},
            "formula": formula(stages.roots.item(-1)),
        }
        found.append((record, pack_curves(_curves(history, stages.generation, held))))
    return found


def _curves(history: pd.DataFrame, since: np.ndarray, held: dict[str, np.ndarray]) -> dict:
    """By generation: the population, and the model that the run would have returned."""
    stage = np.searchsorted(since, np.arange(len(history)), side="right")
    own = {name: history[name].to_numpy() for name in ("cost", "validated", "mean_size")}
    return own | {name: np.append(np.nan, values)[stage] for name, values in held.items()}


def _named(formula: Formula, parts: Parts) -> str:
    """Estimators get arrays, which are faster than frames, and so number the columns."""
    return re.sub(r"\bx(\d+)\b", lambda match: parts.columns[int(match[1])], str(formula))
