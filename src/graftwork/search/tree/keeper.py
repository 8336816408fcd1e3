"""Keeps the individual that a run returns (Rivero et al., Algorithm 1), and the run's history."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from graftwork.search.tree.generation import Generation
from graftwork.search.tree.validation import ValidationRule

# A row of the history. A cheap generation has NaN for all but the first four.
HISTORY = (
    "generation",
    "mean_size",
    "validated",
    "cost",  # rows evaluated so far
    "train_error",  # of this generation's training-best
    "size",
    "validation_error",  # the least among those validated in this generation
    "best_train_error",  # of the individual that the run would return now
    "best_validation_error",
    "best_size",
)
_UNKNOWN = (math.nan,) * 3


class Kept(NamedTuple):
    root: int
    generation: int
    cost: int


class Keeper:
    """Only reads generations, so several keepers can follow one evolution.

    Without a rule it keeps the fittest of the whole run.
    """

    def __init__(
        self, rule: ValidationRule | None, max_cost: float = math.inf, keep_stages: bool = False
    ) -> None:
        self.rule, self.max_cost, self.keep_stages = rule, max_cost, keep_stages
        self.stages: list[Kept] = []  # the last is the one to return
        self.error = math.nan  # the one that it was chosen on
        self.cost = 0
        self.spent = False  # whether a generation would have passed `max_cost`
        self.best: tuple[float, ...] = _UNKNOWN  # the last three columns of the history
        self.records: list[float] = []  # the history, flat

    def observe(self, generation: Generation) -> None:
        if self.spent:
            return
        cost, validated, full = self.cost + generation.cost, 0, generation.errors is not None
        if full and self.rule and generation.validation:
            chosen = self.rule(generation)
            validated = len(chosen)
            cost += validated * generation.validation.rows.count
        if cost > self.max_cost and self.stages:
            self.spent = True
            return

        self.cost, error = cost, math.nan
        if validated:
            errors = generation.validation_errors(chosen)
            winner = errors.argmin()
            error = errors.item(winner)
            if not error >= self.error:  # a tie keeps the earlier one
                self._keep(generation, chosen[winner], error, error)
        elif generation.fitness is not None and not self.rule:
            fittest = generation.best(1)[0]
            if not generation.fitness[fittest] >= self.error:
                self._keep(generation, fittest, generation.fitness.item(fittest), math.nan)
        known = (*generation.leader(), error, *self.best) if full else 2 * _UNKNOWN
        self.records += (generation.index, generation.mean_size, validated, cost, *known)

    def history(self) -> pd.DataFrame:
        return pd.DataFrame(np.array(self.records, float).reshape(-1, len(HISTORY)), None, HISTORY)

    def _keep(self, generation: Generation, position: int, error: float, validated: float) -> None:
        store, root = generation.train.store, int(generation.roots[position])
        store.pin(root)
        if self.stages and not self.keep_stages:
            store.unpin(self.stages.pop().root)
        size = int(generation.sizes[position])
        self.stages.append(Kept(root, generation.index, self.cost))
        self.error = error
        self.best = generation.errors_on_all_rows().item(position), validated, size
