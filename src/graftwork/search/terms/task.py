"""The target as the search sees it, free of its unit, and how a model is rated against it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from graftwork.core.tape import Tape
from graftwork.formula.expression import Expression
from graftwork.search.knowledge.losses import RowLoss, squared
from graftwork.search.knowledge.rules import Rules
from graftwork.search.table import Table
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.leaves import Leaves, root_mean_square
from graftwork.search.terms.models import Model, View, Written
from graftwork.search.terms.objectives import Deviance, Frame, Objective, Shaped, Squared


class Target(NamedTuple):
    """For each row of the table."""

    y: np.ndarray
    weights: np.ndarray
    n_classes: int = 0  # 0 for regression
    loss: RowLoss = squared
    slack: np.ndarray | None = None  # the part of each row's loss that does not count


def _log_sum_exp(scores: np.ndarray) -> np.ndarray:
    highest = scores.max(axis=0)
    return highest + np.log(np.exp(scores - highest).sum(axis=0))


class Task:
    """Only the training rows shape it."""

    def __init__(self, table: Table, target: Target, rules: Rules) -> None:
        self.table, self.rules, self.leaves = table, rules, Leaves(table, rules)
        self.y, self.weights, self.n_classes, self.loss, slack = target
        self.slack = np.zeros(len(self.y)) if slack is None else slack
        self.y_level, self.y_scale, self._loss_scale = 0.0, 1.0, 1.0
        y, slack = self.y[: table.n_training], self.slack[: table.n_training]
        if not self.n_classes:
            self.y_level = 0.0 if self.leaves.carrier else float(np.median(y))
            self.y_scale = root_mean_square(y - self.y_level)
        low, high = (
            default if bound is None else (bound - self.y_level) / self.y_scale
            for bound, default in zip(rules.bounds, (-np.inf, np.inf), strict=True)
        )
        self._limits = None if rules.bounds == (None, None) else (low, high)
        if self.loss is not squared:
            level = np.full(len(y), np.clip(self._scaled(np.median(y)), low, high))
            losses = self._shaped_loss(self._scaled(y), level, slack)
            self._loss_scale = float(np.nan_to_num(losses, posinf=0.0).mean()) or 1.0

    @property
    def n_scores(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def breadth(self) -> int:
        """How many times the size and the steps of one score the formula may take."""
        return min(self.n_scores, 5)

    def rows(self, positions: np.ndarray) -> View:
        leaves, weights = self.leaves, self.weights[positions]
        y = self._scaled(self.y[positions])
        rows = View(leaves.unscaled(positions), y, weights / weights.sum())
        rows.columns /= leaves.scales[:, None]
        rows.table = self.table
        rows.positions = positions
        rows.slack = rows.pad(self.slack[positions])
        rows.y_level, rows.y_scale = self.y_level, self.y_scale
        carrier = rows.pad(leaves.carriers[positions]) if leaves.carrier else None
        rows.frame = Frame(carrier, self._limits)
        return rows

    def constant_model(self, rows: View) -> Model:
        """Under units, the best multiple of the carrier."""
        if self.n_classes:
            shares = np.bincount(rows.target.astype(int), rows.weights, self.n_classes)
            levels = np.log(np.maximum(shares, 0.1 / rows.count))  # a fold may lack a rare class
            levels = levels if self.n_classes > 2 else levels[1:] - levels[0]
        else:
            levels = np.array([self.best_level(rows, rows.frame)])
        no_terms = Tape.blank(0, np.empty(0, np.int64))
        sums = tuple(Sum(no_terms, np.empty(0), level) for level in levels)
        scores = rows.frame(levels[:, None].repeat(rows.width, 1))
        return Model(sums, len(sums), self.mean_loss(scores, rows))

    def best_level(self, rows: View, frame: Frame) -> float:
        weights, target = frame.divided(rows.weights, rows.target)
        span = np.array([target.min(), target.max()])
        if frame.carrier is None:
            span = frame.clipped(span)  # beyond a limit, the loss is flat
        if self.loss is squared or span[0] == span[1]:
            return float(
                target @ weights / (1.0 if frame.carrier is None else weights.sum() or 1.0)
            )
        objective = self._regression(rows, frame)

        def loss(level: float) -> float:
            return float(np.fmin(objective.loss(np.full(rows.width, level)), 1e100))

        return float(minimize_scalar(loss, bounds=span, options={"xatol": 1e-9}).x)

    def written(self, expression: Expression, rows: View) -> Written:
        facts = expression, self.rules.cost(expression), 0.0, self.table.is_safe([expression])
        model = Written(*facts)
        return model._replace(loss=self.mean_loss(model.scores(rows), rows))

    def objective(self, rows: View, scores: np.ndarray, which: int) -> Objective:
        """The loss as a function of one sum, while the others stay as they are."""
        if self.n_classes > 2:
            rivals = _log_sum_exp(np.delete(scores, which, axis=0))
            return Deviance(1.0 * (rows.target == which), rows.weights, rivals)
        return (
            self._regression(rows, rows.frame) if not self.n_classes else self.whole_objective(rows)
        )

    def whole_objective(self, rows: View) -> Objective:
        """The loss as a function of a whole formula, where there is one score."""
        if self.n_classes:
            return Deviance(rows.target, rows.weights)
        return self._regression(rows, rows.frame._replace(carrier=None))

    def _regression(self, rows: View, frame: Frame) -> Objective:
        if self.loss is squared and not frame.limits:
            weights, target = frame.divided(rows.weights, rows.target)
            return Squared(target, weights)
        return Shaped(
            rows.target, rows.weights, partial(self._shaped_loss, slack=rows.slack), frame
        )

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return (values - self.y_level) / self.y_scale

    def users_losses(self, target: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.loss(target * self.y_scale + self.y_level, scores * self.y_scale + self.y_level)

    def _shaped_loss(self, target: np.ndarray, scores: np.ndarray, slack: np.ndarray) -> np.ndarray:
        if self.loss is squared:
            return squared(target, scores)
        return np.maximum(self.users_losses(target, scores) - slack, 0.0) / self._loss_scale

    def row_losses(self, scores: np.ndarray, target: np.ndarray, slack: np.ndarray) -> np.ndarray:
        """Infinite where a score is not finite."""
        if not self.n_classes:
            return np.fmin(self._shaped_loss(target, scores[0], slack), np.inf)
        if self.n_classes == 2:
            return np.fmin(np.logaddexp(0, scores[0] * (1 - 2 * target)), np.inf)
        own = np.take_along_axis(scores, target[None].astype(int), axis=0)[0]
        return np.fmin(_log_sum_exp(scores) - own, np.inf)

    def mean_loss(self, scores: np.ndarray, rows: View) -> float:
        own = slice(rows.count)
        losses = self.row_losses(scores[:, own], rows.target[own], rows.slack[own])
        return float(losses @ rows.weights[own])

    def reported(self, scores: np.ndarray, target: np.ndarray, weights: np.ndarray) -> float:
        """RMSE in the user's units, or log loss."""
        if self.n_classes:
            return float(np.fmin(self.row_losses(scores, target, 0 * target) @ weights, 1e100))
        return float(np.sqrt(np.fmin(squared(target, scores[0]) @ weights, 1e100))) * self.y_scale
