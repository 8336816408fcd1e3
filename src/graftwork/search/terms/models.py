"""The two kinds of model that the search compares, and the rows that they are scored on."""

from typing import NamedTuple

import numpy as np

from graftwork.core.rows import Rows
from graftwork.core.store import VARIABLE
from graftwork.formula.expression import Expression
from graftwork.search.table import Table
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.objectives import Frame


class View(Rows):
    """Some rows of a task: its scaled leaves and target. Weights add up to 1."""

    table: Table
    positions: np.ndarray  # in the table
    slack: np.ndarray
    frame: Frame
    y_level: float
    y_scale: float

    def scores_of(self, values: np.ndarray) -> np.ndarray:
        """From a whole formula's values, in the user's units."""
        return self.frame.clipped((values - self.y_level) / self.y_scale)

    def pad(self, values: np.ndarray) -> np.ndarray:
        return np.pad(values, (0, self.width - self.count), "edge")


class Model(NamedTuple):
    """A sum of terms for each score, over the task's scaled leaves."""

    sums: tuple[Sum, ...]
    size: int  # about as it will print
    loss: float  # on the rows that it was fitted to
    proven: bool = True
    limits: tuple[float, float] | None = None  # of the score, printed as max and min

    def scores(self, rows: View) -> np.ndarray:
        scores = rows.frame(np.array([total.scores(rows.columns) for total in self.sums]))
        return (scores.clip(*self.limits) if self.limits else scores)[:, : rows.count]

    @property
    def leaves(self) -> list[int]:
        read = [total.tape.values[total.tape.ops == VARIABLE] for total in self.sums]
        return np.unique(np.concatenate(read)).astype(int).tolist()


class Written(NamedTuple):
    """A whole formula, in the user's units: a law, or one that the user gave."""

    expression: Expression
    size: int
    loss: float
    proven: bool
    constants: tuple[float, ...] | None = None  # the fitted ones, if the user gave it

    @property
    def is_law(self) -> bool:
        return self.constants is None

    def scores(self, rows: View) -> np.ndarray:
        return rows.scores_of(rows.table.values([self.expression], rows.positions))
