"""Linear scaling: every tree is read as `a + b * tree`, with a and b fitted on training rows."""

from copy import copy

import numpy as np

from graftwork.core import losses
from graftwork.core.evaluator import Evaluator
from graftwork.core.losses import SCALED_RMSE, Loss
from graftwork.core.operators import CODES
from graftwork.core.store import CONSTANT, Step


class ScaledEvaluator(Evaluator):
    """The RMSE and outputs of scaled trees. Rows other than the training rows name those."""

    def __init__(self, plain: Evaluator, train: "ScaledEvaluator | None" = None) -> None:
        super().__init__(plain.store, plain.rows, plain.loss, plain.workers, resident=False)
        # A centred target keeps the sums precise when y has a large offset.
        self.centre: float = train.centre if train else losses.target_mean(plain.rows)
        centred = copy(plain.rows)
        centred.target = plain.rows.target - self.centre
        self.raw = Evaluator(plain.store, centred, SCALED_RMSE, plain.workers)
        self.fitting: Evaluator = train.raw if train else self.raw

    def lines(self, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Intercepts, for the centred target, and slopes."""
        return losses.best_lines(self.fitting.sums(roots, SCALED_RMSE), self.fitting.rows)

    def sums(self, roots: np.ndarray, loss: Loss) -> np.ndarray:
        sums, rows = self.raw.sums(roots, SCALED_RMSE), self.raw.rows
        lines = losses.best_lines(sums, rows) if self.fitting is self.raw else self.lines(roots)
        self.node_rows = self.raw.node_rows
        return losses.line_squares(sums, rows, lines)[:, None]

    def errors_on(self, positions: np.ndarray, roots: np.ndarray) -> np.ndarray:
        errors = self.raw.errors_on(positions, roots)
        self.node_rows = self.raw.node_rows
        return errors

    @np.errstate(all="ignore")
    def outputs(self, roots: np.ndarray) -> np.ndarray:
        intercepts, slopes = self.lines(roots)
        return self.centre + intercepts[:, None] + slopes[:, None] * self.raw.outputs(roots)

    def with_lines(self, roots: np.ndarray) -> np.ndarray:
        """New trees that have their scaling written in."""
        steps: list[Step] = []
        for root, intercept, slope in zip(roots, *self.lines(roots), strict=True):
            steps += [(CONSTANT, self.centre + intercept), (CONSTANT, slope)]
            steps += [*self.store.postfix(root), (CODES["mul"], 0.0), (CODES["add"], 0.0)]
        return self.store.build(steps)
