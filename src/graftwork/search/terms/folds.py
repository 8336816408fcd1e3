"""The folds that the whole search is validated on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graftwork.core.rows import Rows
from graftwork.search.splits import spread_order
from graftwork.search.terms.task import Model, Task

N_FOLDS = 5
ENOUGH_VALIDATED = 2000  # rows, after which further folds are skipped
REPEAT_BELOW = 600  # rows; smaller tables are dealt into folds twice
MAX_ROWS = 20_000  # that one path fits, or one fold validates

Split = tuple[np.ndarray, np.ndarray]


def default_splits(
    strata: np.ndarray, groups: np.ndarray | None, count: int | None, rng: np.random.Generator
) -> list[Split]:
    """Folds that keep each group together. With `count`, exactly that many."""
    n_rows, splits = len(strata), []
    if groups is None:
        groups = np.arange(n_rows)
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    n_folds = min(count or N_FOLDS, len(firsts))
    for _ in range(2 if n_rows < REPEAT_BELOW and not count else 1):
        # Dealt out stratum by stratum, so that each fold gets its share of each.
        order = spread_order(strata[firsts], rng)
        order = order[strata[firsts][order].argsort(kind="stable")]
        fold_of = (order.argsort() % n_folds)[members]
        for fold in range(n_folds):
            splits.append((np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)))
            if not count and (fold_of <= fold).sum() >= ENOUGH_VALIDATED and len(firsts) > 1000:
                break
    return splits


class Entry(NamedTuple):
    """One setting of the search: what it makes of all rows, and how it did out of fold."""

    family: str
    model: Model
    fold_models: list[Model]
    scores: np.ndarray  # the validated rows of each fold, side by side
    losses: np.ndarray


class Folds:
    def __init__(
        self, task: Task, training: np.ndarray, splits: Sequence[Split], rng: np.random.Generator
    ) -> None:
        def capped(positions: np.ndarray) -> np.ndarray:
            if len(positions) <= MAX_ROWS:
                return positions
            return np.sort(rng.choice(positions, MAX_ROWS, replace=False))

        self.task = task
        held = [capped(positions) for _, positions in splits]
        self.final_positions = capped(training)
        self.fitted: list[Rows] = [task.rows(capped(positions)) for positions, _ in splits]
        self.fitted.append(task.rows(self.final_positions))  # last: the rows of the final model
        self.held = [task.rows(positions) for positions in held]
        self.positions = np.concatenate(held)
        self.target = np.concatenate([rows.target[: rows.count] for rows in self.held])
        self.weights = task.weights[self.positions] / task.weights[self.positions].sum()

    def entry(self, family: str, models: Sequence[Model]) -> Entry:
        """From a model for each of `fitted`."""
        *fold_models, final = models
        pairs = zip(fold_models, self.held, strict=True)
        scores = np.hstack([model.scores(rows) for model, rows in pairs])
        return Entry(family, final, fold_models, scores, self.task.row_losses(scores, self.target))
