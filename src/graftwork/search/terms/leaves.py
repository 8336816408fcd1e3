"""What terms are made of: the table's inputs or, under units, dimensionless products of them."""

from collections.abc import Sequence

import numpy as np

from graftwork.formula.expression import Category, Expression, Missing, names_in, number
from graftwork.search.knowledge.rules import Guard, Rules
from graftwork.search.table import NEAR, SAFE, Table, box_of, widened
from graftwork.search.terms.candidates import Space


def root_mean_square(values: np.ndarray) -> float:
    largest = np.abs(values).max()
    return float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 1.0


def are_tests(leaves: Sequence[Expression]) -> np.ndarray:
    """Which are 0 or 1, and no amounts."""
    return np.array([isinstance(leaf[-1], Category | Missing) for leaf in leaves])


class Leaves:
    """They are scaled but not centred, which keeps products, ratios and logarithms exact.

    Under units, a carrier with the target's unit multiplies the whole sum.
    """

    def __init__(self, table: Table, rules: Rules) -> None:
        leaves: list[Expression] = [(leaf,) for leaf in table.inputs]
        self.carrier, self._X, box, training = None, table.X, table.box, slice(table.n_training)
        if rules.units:
            self.carrier, groups = rules.units.layout(table, list(rules.operators))
            leaves = groups or [number(1)]
            values = table.values([*leaves, self.carrier or number(1)], np.arange(len(table.X)))
            self._X, box = values[:-1].T, box_of(values[:-1, training].T)
            self.carrier_scale = root_mean_square(values[-1, training])
            self.carriers = values[-1] / self.carrier_scale
        varies = box[:, 0] < box[:, 1]
        self._used = np.flatnonzero(varies) if varies.any() else np.arange(1)
        self.expressions = [leaves[place] for place in self._used.tolist()]
        self.scales = np.array([root_mean_square(self._X[training, i]) for i in self._used])
        # What the carrier and the bounds add to a sum.
        self.frame_size = rules.cost(rules.bounded(self.carrier or ())) + bool(self.carrier)
        self.space = self._space(box[self._used], rules)

    def __len__(self) -> int:
        return len(self.expressions)

    def unscaled(self, positions: np.ndarray) -> np.ndarray:
        """Their values on these rows. X lies column by column, so that is how it is read."""
        block = self._X.T.take(positions, axis=1)
        return (block if len(self) == len(block) else block[self._used]).T

    def _space(self, box: np.ndarray, rules: Rules) -> Space:
        boxes, scales = np.array([widened(box, *m) for m in (NEAR, SAFE)]), self.scales[:, None]
        boxes[:, are_tests(self.expressions)] = 0.0, 1.0
        at_hand, room = names_in(self.carrier or ()), rules.max_size - self.frame_size
        guard = Guard(rules, self.expressions, box / scales, at_hand, room)
        codes = {name: rules.codes[name] for name in rules.operators}
        costs = np.array(list(map(rules.cost, self.expressions)), float), rules.operator_costs
        return Space(codes, costs, boxes[0] / scales, boxes[1] / scales, guard.unless_idle())
