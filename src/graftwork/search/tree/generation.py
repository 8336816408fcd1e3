"""One generation, as the arrays that controls work on."""

from dataclasses import dataclass, field

import numpy as np

from graftwork.core.evaluator import Evaluator

_NOBODY = np.empty(0, np.intp)


@dataclass
class Generation:
    """Every array has one entry for each individual. Lower errors and fitness are better."""

    index: int
    is_last: bool
    roots: np.ndarray  # the trees, which stay valid until the next generation
    sizes: np.ndarray
    train: Evaluator
    errors: np.ndarray | None = None  # on all training rows; None in a cheap generation
    cost: int = 0  # rows evaluated, as Rivero et al. count: individuals times rows
    _ranked: np.ndarray = field(default_factory=lambda: _NOBODY)

    @property
    def n_rows(self) -> int:
        return self.train.rows.count

    def errors_on_all_rows(self) -> np.ndarray:
        """Makes this a full generation."""
        if self.errors is None:
            self.cost += len(self.roots) * self.n_rows
            self.errors = self.train.errors(self.roots)
        return self.errors

    def errors_on(self, rows: np.ndarray) -> np.ndarray:
        """Errors on some training rows. No other row is evaluated."""
        self.cost += len(self.roots) * len(rows)
        return self.train.errors_on(rows, self.roots)

    def best(self, count: int) -> np.ndarray:
        """Positions of the `count` training-best, best first. Ties go to the earlier position."""
        errors, count = self.errors_on_all_rows(), min(count, len(self.roots))
        if count > len(self._ranked):
            # Sorting only those who can be among the best is several times faster.
            within = (errors <= np.partition(errors, count - 1)[count - 1]).nonzero()[0]
            self._ranked = within[errors[within].argsort(kind="stable")]
        return self._ranked[:count]
