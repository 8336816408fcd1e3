"""One generation, as the arrays that controls work on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from graftwork.core.evaluator import Evaluator
from graftwork.core.semantics import Sketcher

_NOBODY = np.empty(0, np.intp)


@dataclass
class Tools:
    """Made once for a run, if a part asks for them."""

    train: Evaluator

    @cached_property
    def baseline(self) -> float:
        return self.train.loss.baseline(self.train.rows)

    @cached_property
    def sketcher(self) -> Sketcher:
        return Sketcher(self.train.store, self.train.rows)


@dataclass
class Generation:
    """Every array has one entry for each individual. Lower errors and fitness are better."""

    index: int
    is_last: bool
    roots: np.ndarray  # the trees, which stay valid until the next generation
    sizes: np.ndarray
    train: Evaluator
    validation: Evaluator | None
    memory: dict[Any, Any]  # lasts for the whole run; a part keeps its state under its own key
    tools: Tools
    errors: np.ndarray | None = None  # on all training rows; None in a cheap generation
    fitness: np.ndarray | None = None  # `errors` as the controls have adjusted them
    cost: int = 0  # rows evaluated, as Rivero et al. count: individuals times rows

    def __post_init__(self) -> None:
        self._contenders, self._ranked = len(self.roots), _NOBODY
        self._validation_errors: np.ndarray | None = None
        self._leader: tuple[float, int] | None = None
        self.mean_size = int(self.sizes.sum()) / len(self.sizes)

    @property
    def n_rows(self) -> int:
        return self.train.rows.count

    @property
    def baseline(self) -> float:
        """The training error of the best constant: a yardstick in the error's own unit."""
        return self.tools.baseline

    @property
    def sketcher(self) -> Sketcher:
        return self.tools.sketcher

    def errors_on_all_rows(self) -> np.ndarray:
        """Makes this a full generation."""
        if self.errors is None:
            self.cost += len(self.roots) * self.n_rows
            self.errors = self.fitness = self.train.errors(self.roots)
        return self.errors

    def errors_on(self, rows: np.ndarray) -> np.ndarray:
        """Errors on some training rows. No other row is evaluated."""
        self.cost += len(self.roots) * len(rows)
        return self.train.errors_on(rows, self.roots)

    def shortlist(self, positions: np.ndarray) -> None:
        """Makes this a full generation for a few individuals. The others get an infinite error."""
        self.cost += len(positions) * self.n_rows
        self.errors = self.fitness = np.full(len(self.roots), np.inf)
        self.errors[positions] = self.train.errors(self.roots[positions])
        self._contenders = len(positions)

    def rank_by(self, fitness: np.ndarray) -> None:
        self.fitness, self._ranked, self._leader = fitness, _NOBODY, None

    def best(self, count: int) -> np.ndarray:
        """Positions of the `count` fittest, best first. Ties go to the earlier position."""
        if count > len(self._ranked) < self._contenders:
            fitness = self.errors_on_all_rows() if self.fitness is None else self.fitness
            self._ranked = lowest(fitness, min(count, self._contenders))
        return self._ranked[:count]

    def validation_errors(self, positions: np.ndarray) -> np.ndarray:
        """For rules, whose keeper pays for those that they return. Controls use `validate`."""
        if self._validation_errors is not None:
            return self._validation_errors[positions]
        assert self.validation, "A control that validates must set `needs_validation`."
        errors = self.validation.errors(self.roots[positions])
        if self.errors is not None:
            errors[self.errors[positions] == np.inf] = np.inf
        if len(positions) == len(self.roots):  # now every other keeper only has to look them up
            known = np.full(len(errors), np.nan)
            known[positions] = errors
            self._validation_errors = None if np.isnan(known).any() else known
        return errors

    def validate(self, positions: np.ndarray) -> np.ndarray:
        """Validation errors, added to the cost of the evolution."""
        errors = self.validation_errors(positions)
        assert self.validation
        self.cost += len(positions) * self.validation.rows.count
        return errors

    def leader(self) -> tuple[float, int]:
        """The training error and size of the fittest."""
        if self._leader is None:
            position = self.best(1)[0]
            self._leader = float(self.errors_on_all_rows()[position]), int(self.sizes[position])
        return self._leader


def lowest(values: np.ndarray, count: int) -> np.ndarray:
    """Positions of the `count` lowest values, in order. Ties go to the earlier position."""
    if count == 1:
        return values.argmin(axis=0, keepdims=True)
    if count >= len(values):
        return values.argsort(kind="stable")
    # Sorting only those who can be among them is several times faster.
    within = (values <= np.partition(values, count - 1)[count - 1]).nonzero()[0]
    return within[values[within].argsort(kind="stable")][:count]
