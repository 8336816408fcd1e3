"""What tables and figures both need from the results. A block is one table in one setting."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from graftwork.study.definition import MEAN
from graftwork.study.output import statistics
from graftwork.study.results import CELL, Results

BLOCK = ["dataset", "setting"]

LABELS = {
    "test_error": "Test error",
    "root_test_error": "Root of the test error",
    "train_error": "Training error",
    "overfitting": "Overfitting (test - training error)",
    "gap": "Overfitting, absolute",
    "root_overfitting": "Overfitting, between roots",
    "generation": "Generation found",
    "cost": "Rows evaluated until found",
    "equal_cost_error": "Test error of the reference at that cost",
    "size": "Size of the model",
    "mean_size": "Mean size of the population",
    "mean_validated": "Validated per generation",
    "total_cost": "Rows evaluated in all",
    "node_rows": "Node-rows really computed",
    "seconds": "CPU seconds",
}


class Block(NamedTuple):
    dataset: str
    setting: str
    task: str
    runs: pd.DataFrame

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.dataset, self.setting]))


class Ranking(NamedTuple):
    name: str
    ranks: pd.Series  # mean ranks by method, best first
    n_splits: int
    difference: float
    by_table: pd.Series  # the same over each block's medians
    table_difference: float


class Analysis:
    def __init__(self, results: Results) -> None:
        self.results, manifest = results, results.manifest
        self.tasks = {entry["dataset"]: entry["task"] for entry in manifest["datasets"]}
        self.alpha: float = manifest["report"]["alpha"]
        self.references: list[str] = manifest["report"]["references"] or manifest["methods"][:1]
        runs = results.runs[results.runs["failure"].isna()].copy()
        self.methods = [name for name in manifest["methods"] if name in set(runs["method"])]
        is_rate = runs["dataset"].map(self.tasks) == "classification"
        runs["root_test_error"] = np.sqrt(runs["test_error"]).where(is_rate)
        runs["root_overfitting"] = runs["root_test_error"] - np.sqrt(runs["train_error"])
        runs["gap"] = runs["overfitting"].abs()
        runs["equal_cost_error"] = _at_equal_cost(results, runs, self.references[0])
        self.runs = runs
        self.blocks = [
            Block(dataset, setting, self.tasks[dataset], rows)
            for (dataset, setting), rows in runs.groupby(BLOCK, sort=False)
        ]

    @cached_property
    def shares(self) -> pd.Series | None:
        """Each cell's validated share, if that is what the study varies."""
        cells = self.results.cells[self.results.cells["method"] != MEAN]
        shares = cells.set_index(CELL)["validated_share"]
        is_one_evolution = (cells.groupby(BLOCK)["evolution"].nunique() == 1).all()
        return (
            shares if is_one_evolution and shares.notna().all() and shares.nunique() > 3 else None
        )

    def has(self, measure: str) -> bool:
        return bool(self.runs[measure].notna().any())

    def rankings(self) -> Iterator[Ranking]:
        """On all tables, and on each kind of task if there are both."""
        kinds = self.runs["dataset"].map(self.tasks)
        subsets = {"all tables": self.runs}
        if kinds.nunique() > 1:
            subsets |= {kind: self.runs[kinds == kind] for kind in kinds.unique()}
        for name, runs in subsets.items():
            errors = runs.pivot(index=[*BLOCK, "run"], columns="method", values="test_error")
            everywhere = errors.notna().groupby(BLOCK).any().all()
            errors = errors.loc[:, everywhere].dropna()
            if len(errors) and errors.shape[1] > 1:
                yield Ranking(name, *self._ranked(errors), *self._by_table(errors))

    def _ranked(self, errors: pd.DataFrame) -> tuple[pd.Series, int, float]:
        difference = statistics.critical_difference(errors.shape[1], len(errors), self.alpha)
        return errors.rank(axis=1).mean().sort_values(), len(errors), difference

    def _by_table(self, errors: pd.DataFrame) -> tuple[pd.Series, float]:
        return self._ranked(errors.groupby(BLOCK).median())[::2]

    @cached_property
    def median_curves(self) -> dict[tuple[str, str], dict[str, pd.DataFrame]]:
        """By block and method, medians at each generation. A run that ended keeps its model."""
        found: dict[tuple[str, str], dict[str, pd.DataFrame]] = {}
        for curves in self.results.curves():
            dataset, setting, method = (curves[name].iloc[0] for name in CELL)
            train, test, cost = _by_run(curves, ["train_error", "test_error", "cost"])
            values = {"train_error": train, "test_error": test, "cost": cost}
            values["vanneschi"] = statistics.vanneschi(train, test)
            medians = {name: np.median(rows, axis=0) for name, rows in values.items()}
            found.setdefault((dataset, setting), {})[method] = pd.DataFrame(medians)
        return found


def _by_run(curves: pd.DataFrame, names: list[str]) -> list[np.ndarray]:
    starts = np.flatnonzero(curves["generation"] == 0)
    lengths = np.diff(starts, append=len(curves))
    rows = starts[:, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
    return [curves[name].to_numpy()[rows] for name in names]


def _at_equal_cost(results: Results, runs: pd.DataFrame, reference: str) -> pd.Series:
    """The reference's test error, had it stopped at the cost at which each run found its model."""
    errors = np.full(len(runs), np.nan)
    positions, costs = runs.groupby([*BLOCK, "run"]).indices, runs["cost"].to_numpy()
    for curves in results.curves(method=reference):
        for key, curve in curves.groupby([*BLOCK, "run"], observed=True):
            reached = np.searchsorted(curve["cost"], costs[positions[key]], side="right") - 1
            errors[positions[key]] = curve["test_error"].to_numpy()[np.maximum(reached, 0)]
    return pd.Series(errors, runs.index).where(runs["cost"].notna())
