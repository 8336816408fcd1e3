"""The table as the search sees it: free of units, with a box that formulas must be safe in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graftwork.core.rows import Rows
from graftwork.core.tape import Tape
from graftwork.formula.expression import Column, Input, token_size
from graftwork.search.terms.candidates import Space
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.objectives import Deviance, Objective, Squared

# Margins are in ranges of a column. A one-signed column's box stops short of zero, at the
# given share of its smallest magnitude.
NEAR = 0.25, 0.25  # where new rows are likely: a term's reach here is penalised
SAFE = 3.0, 0.05  # where a formula must be proven free of poles and domain errors


class Model(NamedTuple):
    sums: tuple[Sum, ...]  # one for each score
    size: int  # about as it will print
    loss: float  # on the rows that it was fitted to
    proven: bool = True
    limits: tuple[float, float] | None = None  # of the score, printed as max and min

    def scores(self, rows: Rows) -> np.ndarray:
        scores = np.array([total.scores(rows.columns)[: rows.count] for total in self.sums])
        return scores.clip(*self.limits) if self.limits else scores


def widened(low: np.ndarray, high: np.ndarray, ranges: float, share: float) -> np.ndarray:
    margin = ranges * (high - low)
    below = np.where(low >= 0, np.maximum(low - margin, share * low), low - margin)
    above = np.where(high <= 0, np.minimum(high + margin, share * high), high + margin)
    return np.column_stack([below, above])


def is_proven(tape: Tape, box: np.ndarray) -> bool:
    """Whether interval arithmetic shows every tree to be finite all over the box."""
    return bool(np.isfinite(tape.bounds(box)).all())


def _root_mean_square(values: np.ndarray) -> float:
    largest = np.abs(values).max()
    return float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 1.0


def _log_sum_exp(scores: np.ndarray) -> np.ndarray:
    highest = scores.max(axis=0)
    return highest + np.log(np.exp(scores - highest).sum(axis=0))


class Task:
    """Columns are scaled but not centred, which keeps products, ratios and logarithms exact.

    Only the `training` rows shape it. `n_classes` is 0 for regression.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        training: slice,
        n_classes: int,
        operators: Sequence[str],
    ) -> None:
        low, high = X[training].min(axis=0), X[training].max(axis=0)
        self.used = np.flatnonzero(low < high) if (low < high).any() else np.arange(1)
        self.inputs = [inputs[index] for index in self.used.tolist()]
        self.X = X = np.asfortranarray(X)
        self.y, self.weights, self.n_classes = y, weights, n_classes
        self.scales = np.array([_root_mean_square(X[training, index]) for index in self.used])
        self.y_level, self.y_scale = 0.0, 1.0
        if not n_classes:
            self.y_level = float(np.median(y[training]))
            self.y_scale = _root_mean_square(y[training] - self.y_level)

        boxes = np.array([widened(low[self.used], high[self.used], *m) for m in (NEAR, SAFE)])
        boxes[:, [not isinstance(leaf, Column) for leaf in self.inputs]] = 0.0, 1.0
        self.safe_box = boxes[1]  # in the user's units
        sizes = np.array([token_size(leaf) for leaf in self.inputs], float)
        self.space = Space(tuple(operators), sizes, *(boxes / self.scales[:, None]))

    @property
    def n_scores(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def breadth(self) -> int:
        """How many times the size and the steps of one score the formula may take."""
        return min(self.n_scores, 5)

    def unscaled(self, positions: np.ndarray) -> np.ndarray:
        """The used columns on these rows. X lies column by column, so that is how it is read."""
        block = self.X.T.take(positions, axis=1)
        return (block if len(self.used) == len(block) else block[self.used]).T

    def rows(self, positions: np.ndarray) -> Rows:
        y, weights = (self.y[positions] - self.y_level) / self.y_scale, self.weights[positions]
        rows = Rows(self.unscaled(positions), y, weights / weights.sum())
        rows.columns /= self.scales[:, None]
        return rows

    def constant_model(self, rows: Rows) -> Model:
        if self.n_classes:
            shares = np.bincount(rows.target.astype(int), rows.weights, self.n_classes)
            levels = np.log(np.maximum(shares, 0.1 / rows.count))  # a fold may lack a rare class
            levels = levels if self.n_classes > 2 else levels[1:] - levels[0]
        else:
            levels = np.array([rows.target @ rows.weights])
        no_terms = Tape.blank(0, np.empty(0, np.int64))
        sums = tuple(Sum(no_terms, np.empty(0), level) for level in levels)
        return Model(sums, len(sums), self.mean_loss(levels[:, None].repeat(rows.width, 1), rows))

    def reported(self, loss: float) -> float:
        """RMSE in the user's units, or log loss."""
        return loss if self.n_classes else float(np.sqrt(loss)) * self.y_scale

    def objective(self, rows: Rows, scores: np.ndarray, which: int) -> Objective:
        """The loss as a function of one score, while the others stay as they are."""
        if not self.n_classes:
            return Squared(rows.target, rows.weights)
        if self.n_classes == 2:
            return Deviance(rows.target, rows.weights)
        rivals = _log_sum_exp(np.delete(scores, which, axis=0))
        return Deviance(1.0 * (rows.target == which), rows.weights, rivals)

    def row_losses(self, scores: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Squared error or log loss; infinite where a score is not finite."""
        if not self.n_classes:
            return np.fmin((scores[0] - target) ** 2, np.inf)
        if self.n_classes == 2:
            return np.fmin(np.logaddexp(0, scores[0] * (1 - 2 * target)), np.inf)
        own = np.take_along_axis(scores, target[None].astype(int), axis=0)[0]
        return np.fmin(_log_sum_exp(scores) - own, np.inf)

    def mean_loss(self, scores: np.ndarray, rows: Rows) -> float:
        own = slice(rows.count)
        return float(self.row_losses(scores[:, own], rows.target[own]) @ rows.weights[own])
