"""Keeps the individual that a run returns (Rivero et al., Algorithm 1), and the run's history."""

import math
from typing import NamedTuple

import numpy as np

from graftwork.core.evaluator import Evaluator
from graftwork.search.tree.generation import Generation
from graftwork.search.tree.validation import ValidationRule


class Kept(NamedTuple):
    root: int
    train_error: float
    validation_error: float  # NaN without validation
    size: int
    generation: int
    cost: int


class Record(NamedTuple):
    """A row of `history_`. A cheap generation has NaN for all but the first four."""

    generation: int
    mean_size: float
    validated: int
    cost: int  # rows evaluated so far
    train_error: float = math.nan  # of this generation's training-best
    size: float = math.nan
    validation_error: float = math.nan  # the least among those validated in this generation
    best_train_error: float = math.nan  # of the individual that the run would return now
    best_validation_error: float = math.nan
    best_size: float = math.nan


class Keeper:
    """Only reads generations, so several keepers can follow one evolution.

    Without a rule it keeps the training-best of the whole run.
    """

    def __init__(self, rule: ValidationRule | None, validation: Evaluator | None) -> None:
        self.rule, self.validation = rule, validation
        self.kept: Kept | None = None
        self.error = math.nan  # the one that `kept` was chosen on
        self.cost = 0
        self.history: list[Record] = []

    def observe(self, generation: Generation) -> None:
        self.cost += generation.cost
        mean_size = int(generation.sizes.sum()) / len(generation.sizes)
        errors = generation.errors
        if errors is None:
            self.history.append(Record(generation.index, mean_size, 0, self.cost))
            return

        validated, validation_error = 0, math.nan
        if self.rule and self.validation:
            chosen = self.rule(generation)
            validated = len(chosen)
            self.cost += validated * self.validation.rows.count
            scores = self.validation.errors(generation.roots[chosen])
            scores[errors[chosen] == np.inf] = np.inf
            winner = scores.argmin()
            validation_error = float(scores[winner])
            kept = self._offer(generation, chosen[winner], validation_error)
        else:
            kept = self._offer(generation, generation.best(1)[0], validation_error)

        fittest = generation.best(1)[0]
        own = float(errors[fittest]), int(generation.sizes[fittest]), validation_error
        best = kept.train_error, kept.validation_error, kept.size
        self.history.append(Record(generation.index, mean_size, validated, self.cost, *own, *best))

    def _offer(self, generation: Generation, position: int, validation_error: float) -> Kept:
        """Keep the individual if it is strictly better, so that a tie keeps the earlier one."""
        train_error = float(generation.errors_on_all_rows()[position])
        error = train_error if math.isnan(validation_error) else validation_error
        if self.kept is None or error < self.error:
            store, root = generation.train.store, int(generation.roots[position])
            store.pin(root)
            if self.kept:
                store.unpin(self.kept.root)
            size = int(generation.sizes[position])
            self.kept = Kept(root, train_error, validation_error, size, generation.index, self.cost)
            self.error = error
        return self.kept
