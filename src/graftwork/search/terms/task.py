"""The table as the search sees it: leaves and a target that are free of units, and a loss."""

import numpy as np
from scipy.optimize import minimize_scalar

from graftwork.core.tape import Tape
from graftwork.formula.expression import Column, Expression, Input, names_in, number
from graftwork.search.knowledge.losses import RowLoss, squared
from graftwork.search.knowledge.rules import Guard, Rules
from graftwork.search.table import NEAR, SAFE, Table, box_of, widened
from graftwork.search.terms.candidates import Space
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.models import Model, View, Written
from graftwork.search.terms.objectives import Deviance, Link, Objective, Shaped, Squared


def _root_mean_square(values: np.ndarray) -> float:
    largest = np.abs(values).max()
    return float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 1.0


def _log_sum_exp(scores: np.ndarray) -> np.ndarray:
    highest = scores.max(axis=0)
    return highest + np.log(np.exp(scores - highest).sum(axis=0))


class Task:
    """Leaves are scaled but not centred, which keeps products, ratios and logarithms exact.

    They are the table's inputs or, under units, dimensionless products, and then a carrier
    multiplies the whole sum. Only the training rows shape it. `n_classes` is 0 for regression.
    """

    def __init__(
        self,
        table: Table,
        y: np.ndarray,
        weights: np.ndarray,
        n_classes: int,
        rules: Rules,
        loss: RowLoss = squared,
    ) -> None:
        self.table, self.y, self.weights, self.n_classes = table, y, weights, n_classes
        self.rules, self.loss, training = rules, loss, slice(table.n_training)
        leaves: list[Expression] = [(leaf,) for leaf in table.inputs]
        self.carrier, self._X, box = None, table.X, table.box
        if rules.units:
            self.carrier, groups = rules.units.layout(table, list(rules.operators))
            leaves = groups or [number(1)]
            values = table.values([*leaves, self.carrier or number(1)], np.arange(len(y)))
            self._X, box = values[:-1].T, box_of(values[:-1, training].T)
            self.carrier_scale = _root_mean_square(values[-1, training])
            self._carriers = values[-1] / self.carrier_scale
        varies = box[:, 0] < box[:, 1]
        self._used = np.flatnonzero(varies) if varies.any() else np.arange(1)
        self.leaves = [leaves[place] for place in self._used.tolist()]
        self.scales = np.array([_root_mean_square(self._X[training, i]) for i in self._used])
        self.space = self._space(box[self._used])

        self.y_level, self.y_scale, self.loss_scale = 0.0, 1.0, 1.0
        if not n_classes:
            self.y_level = 0.0 if self.carrier else float(np.median(y[training]))
            self.y_scale = _root_mean_square(y[training] - self.y_level)
        low, high = (
            default if bound is None else (bound - self.y_level) / self.y_scale
            for bound, default in zip(rules.bounds, (-np.inf, np.inf), strict=True)
        )
        self._limits = None if rules.bounds == (None, None) else (low, high)
        if loss is not squared:
            level = np.full(table.n_training, np.clip(0.0, low, high) * self.y_scale + self.y_level)
            self.loss_scale = float(np.mean(loss(y[training], level))) or 1.0

    def _space(self, box: np.ndarray) -> Space:
        rules, scales = self.rules, self.scales[:, None]
        boxes = np.array([widened(box, *margins) for margins in (NEAR, SAFE)])
        are_tests = [
            isinstance(leaf[-1], Input) and not isinstance(leaf[-1], Column) for leaf in self.leaves
        ]
        boxes[:, are_tests] = 0.0, 1.0
        guard = Guard(rules, self.leaves, box / scales, names_in(self.carrier or ()))
        return Space(
            {name: rules.codes[name] for name in rules.operators},
            (np.array([rules.cost(leaf) for leaf in self.leaves], float), rules.operator_costs),
            boxes[0] / scales,
            boxes[1] / scales,
            None if guard.is_idle else guard,
        )

    @property
    def n_scores(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def breadth(self) -> int:
        """How many times the size and the steps of one score the formula may take."""
        return min(self.n_scores, 5)

    @property
    def frame_size(self) -> int:
        """What the carrier and the bounds add to a sum."""
        return self.rules.cost(self.rules.bounded(self.carrier or ())) + bool(self.carrier)

    def rows(self, positions: np.ndarray) -> View:
        y, weights = (self.y[positions] - self.y_level) / self.y_scale, self.weights[positions]
        block = self._X.T.take(positions, axis=1)  # X lies column by column, so it is read so
        block = block if len(self._used) == len(block) else block[self._used]
        rows = View(block.T, y, weights / weights.sum())
        rows.columns /= self.scales[:, None]
        rows.table, rows.positions = self.table, positions
        rows.y_level, rows.y_scale = self.y_level, self.y_scale
        rows.link = Link(
            rows.pad(self._carriers[positions]) if self.carrier else None, self._limits
        )
        return rows

    def constant_model(self, rows: View) -> Model:
        """Under units, the best multiple of the carrier."""
        if self.n_classes:
            shares = np.bincount(rows.target.astype(int), rows.weights, self.n_classes)
            levels = np.log(np.maximum(shares, 0.1 / rows.count))  # a fold may lack a rare class
            levels = levels if self.n_classes > 2 else levels[1:] - levels[0]
        else:
            levels = np.array([self.best_level(rows, rows.link)])
        no_terms = Tape.blank(0, np.empty(0, np.int64))
        model = Model(
            tuple(Sum(no_terms, np.empty(0), level) for level in levels), len(levels), 0.0
        )
        return model._replace(loss=self.mean_loss(model.scores(rows), rows))

    def best_level(self, rows: View, link: Link) -> float:
        weights, target = link.divided(rows.weights, rows.target)
        level = (
            float(target @ weights / (weights.sum() or 1.0))
            if link.carrier is not None
            else float(target @ weights)
        )
        if self.loss is squared or np.ptp(target) == 0:
            return level
        shaped, ones = (
            Shaped(rows.target, rows.weights, self._scaled_loss, link),
            np.ones(rows.width),
        )
        ends = np.clip([target.min(), target.max()], *(link.limits or (-np.inf, np.inf)))
        span = ends if link.carrier is None else (target.min(), target.max())
        return float(
            minimize_scalar(lambda x: shaped.loss(x * ones), bounds=span, options={"xatol": 1e-9}).x
        )

    def written(self, expression: Expression, rows: View) -> Written:
        model = Written(
            expression, self.rules.cost(expression), 0.0, self.table.is_safe([expression])
        )
        return model._replace(loss=self.mean_loss(model.scores(rows), rows))

    def objective(
        self, rows: View, scores: np.ndarray, which: int, link: Link | None = None
    ) -> Objective:
        """The loss as a function of one sum, while the others stay as they are."""
        link = link or rows.link
        if not self.n_classes:
            if self.loss is squared and not link.limits:
                return Squared(*link.divided(rows.weights, rows.target)[::-1])
            return Shaped(rows.target, rows.weights, self._scaled_loss, link)
        if self.n_classes == 2:
            return Deviance(rows.target, rows.weights)
        rivals = _log_sum_exp(np.delete(scores, which, axis=0))
        return Deviance(1.0 * (rows.target == which), rows.weights, rivals)

    def _scaled_loss(self, target: np.ndarray, scores: np.ndarray) -> np.ndarray:
        if self.loss is squared:
            return squared(target, scores)
        in_units = (values * self.y_scale + self.y_level for values in (target, scores))
        return self.loss(*in_units) / self.loss_scale

    def row_losses(self, scores: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Infinite where a score is not finite."""
        if not self.n_classes:
            return np.fmin(self._scaled_loss(target, scores[0]), np.inf)
        if self.n_classes == 2:
            return np.fmin(np.logaddexp(0, scores[0] * (1 - 2 * target)), np.inf)
        own = np.take_along_axis(scores, target[None].astype(int), axis=0)[0]
        return np.fmin(_log_sum_exp(scores) - own, np.inf)

    def mean_loss(self, scores: np.ndarray, rows: View) -> float:
        own = slice(rows.count)
        return float(self.row_losses(scores[:, own], rows.target[own]) @ rows.weights[own])

    def reported(self, scores: np.ndarray, target: np.ndarray, weights: np.ndarray) -> float:
        """RMSE in the user's units, or log loss."""
        losses = self.row_losses(scores, target) if self.n_classes else squared(target, scores[0])
        mean = float(np.fmin(losses @ weights, 1e100))
        return mean if self.n_classes else float(np.sqrt(mean)) * self.y_scale
