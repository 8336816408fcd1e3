"""The folds that the whole search is validated on."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graftwork.search.terms.models import Model, Written
from graftwork.search.terms.styles import Style
from graftwork.search.terms.task import Task

N_FOLDS = 5
ENOUGH_VALIDATED = 2000  # rows, after which further folds are skipped
REPEAT_BELOW = 300  # rows; smaller tables are dealt into folds twice
# One path fits, and one fold validates, a sample of at most this many rows. It is smaller where
# the table is very wide, or time is short.
MAX_ROWS, MIN_ROWS = 20_000, 1000
MAX_CELLS, CELLS_PER_SECOND = 1e7, 1e6

Split = tuple[np.ndarray, np.ndarray]


def most_rows(n_inputs: int, seconds: float) -> int:
    cells = min(MAX_CELLS, seconds * CELLS_PER_SECOND)
    return int(np.clip(cells / n_inputs, MIN_ROWS, MAX_ROWS))


def default_splits(
    y: np.ndarray,
    are_classes: bool,
    groups: np.ndarray | None,
    count: int | None,
    rng: np.random.Generator,
) -> list[Split]:
    """Folds that keep each group together. With `count`, exactly that many."""
    n_rows, splits = len(y), []
    strata = y if are_classes else y.argsort(kind="stable").argsort() // N_FOLDS
    if groups is None:
        groups = np.arange(n_rows)
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    n_folds = min(count or N_FOLDS, len(firsts))
    many_classes = are_classes and y.max() > 2  # each costs a search of its own
    for _ in range(2 if n_rows < REPEAT_BELOW and not count and not many_classes else 1):
        # Dealt out stratum by stratum, so that each fold gets its share of each.
        order = np.lexsort((rng.random(len(firsts)), strata[firsts]))
        fold_of = (order.argsort() % n_folds)[members]
        for fold in range(n_folds):
            splits.append((np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)))
            if not count and (fold_of <= fold).sum() >= ENOUGH_VALIDATED and len(firsts) > 1000:
                break
    return splits


class Entry(NamedTuple):
    """One setting of the search: what it makes of all rows, and how it did out of fold."""

    family: str  # "mean", "carrier", "linear", "clipped", "bounded", "terms", "law" or "given"
    style: Style | None  # None for all but terms
    limit: int  # of size; a whole formula has none, and is checked once it is printed
    model: Model | Written
    fold_models: list[Model | Written]
    scores: np.ndarray  # the validated rows of each fold, side by side
    losses: np.ndarray
    error: float

    @property
    def models(self) -> list[Model | Written]:
        return [*self.fold_models, self.model]

    @property
    def is_whole(self) -> bool:
        """A law or a user's formula, whose form was not grown to fit its size."""
        return isinstance(self.model, Written)


class Folds:
    def __init__(
        self,
        task: Task,
        splits: Sequence[Split],
        n_groups: float,
        seconds: float,
        rng: np.random.Generator,
    ) -> None:
        """`n_groups` is how many independent groups the training rows form, at most."""
        training = np.arange(task.table.n_training)
        most = most_rows(len(task.leaves), seconds)

        def capped(positions: np.ndarray) -> np.ndarray:
            if len(positions) <= most:
                return positions
            return np.sort(rng.choice(positions, most, replace=False))

        self.task = task
        held = [capped(positions) for _, positions in splits]
        self.final_positions = capped(training)
        # The rows of each fold's model and, last, of the final one, unless a fold has them all.
        fitted = [capped(side) for side, _ in splits]
        if len(splits) == 1 and len(splits[0][0]) == len(training):
            self.final_positions = fitted.pop()
        self.fitted = [task.rows(positions) for positions in (*fitted, self.final_positions)]
        self.n_independent = min(n_groups, 1 / (self.fitted[-1].weights ** 2).sum())
        self.held = [task.rows(positions) for positions in held]
        self.positions = np.concatenate(held)
        self.target = np.concatenate([rows.target[: rows.count] for rows in self.held])
        self.weights = task.weights[self.positions] / task.weights[self.positions].sum()

    def entry(
        self,
        family: str,
        style: Style | None,
        limit: int,
        models: Sequence[Model | Written],
        earlier: Entry | None = None,
    ) -> Entry:
        """From a model for each of `fitted`. An `earlier` entry is kept if nothing has changed."""
        fold_models, final = list(models[: len(self.held)]), models[-1]
        if earlier and all(map(operator.is_, fold_models, earlier.fold_models)):
            return earlier._replace(model=final)
        pairs = zip(fold_models, self.held, strict=True)
        scores = np.hstack([model.scores(rows) for model, rows in pairs])
        losses = self.task.row_losses(scores, self.target, self.task.slack[self.positions])
        error = float(losses @ self.weights)
        return Entry(family, style, limit, final, fold_models, scores, losses, error)

    def validated_error(self, entry: Entry) -> float:
        return self.task.reported(entry.scores, self.target, self.weights)

    def validated_loss(self, entry: Entry) -> float:
        return float(self.task.users_losses(self.target, entry.scores[0]) @ self.weights)

    def train_error(self, entry: Entry) -> float:
        rows = self.fitted[-1]
        own = slice(rows.count)
        return self.task.reported(entry.model.scores(rows), rows.target[own], rows.weights[own])
