"""The inputs of a fit, and what an expression over them comes to."""

from collections.abc import Mapping, Sequence

import numpy as np

from graftwork.core.rows import Rows
from graftwork.core.tape import Tape
from graftwork.formula.expression import Column, Expression, Input, inputs_of, to_steps

# Margins are in ranges of a column. A one-signed column's box stops short of zero, at the
# given share of its smallest magnitude.
NEAR = 0.25, 0.25  # where new rows are likely: a term's reach here is penalised
SAFE = 3.0, 0.05  # where a formula must be proven free of poles and domain errors


def widened(box: np.ndarray, ranges: float, share: float) -> np.ndarray:
    low, high = box.T
    margin = ranges * (high - low)
    below = np.where(low >= 0, np.maximum(low - margin, share * low), low - margin)
    above = np.where(high <= 0, np.minimum(high + margin, share * high), high + margin)
    return np.column_stack([below, above])


def box_of(X: np.ndarray) -> np.ndarray:
    return np.column_stack([X.min(axis=0), X.max(axis=0)])


def is_proven(tape: Tape, box: np.ndarray) -> bool:
    """Whether interval arithmetic shows every tree to be finite all over the box."""
    return bool(np.isfinite(tape.bounds(box)).all())


class Table:
    """In the user's units. Only the first `n_training` rows shape its boxes."""

    def __init__(
        self,
        inputs: Sequence[Input],
        X: np.ndarray,
        n_training: int,
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        """`ranges` are those of the columns of numbers, also in rows that X leaves out."""
        self.inputs, self.X, self.n_training = inputs, np.asfortranarray(X), n_training
        self.places = {leaf: place for place, leaf in enumerate(inputs)}
        self.box = box_of(X[:n_training])
        for place, leaf in enumerate(inputs):
            if isinstance(leaf, Column):
                self.box[place] = ranges[leaf.name]
        self.safe_box = widened(self.box, *SAFE)
        self.safe_box[[not isinstance(leaf, Column) for leaf in inputs]] = 0.0, 1.0

    def tape(self, expressions: Sequence[Expression]) -> tuple[Tape, list[int]]:
        """A tape, and the places of its variables in the table."""
        tokens = tuple(token for expression in expressions for token in expression)
        read = inputs_of(tokens)
        return Tape.from_steps(to_steps(tokens, read)), [self.places[leaf] for leaf in read]

    def columns(self, places: Sequence[int], positions: np.ndarray) -> np.ndarray:
        """As a tape reads them."""
        return Rows(self.X.T[np.ix_(np.array(places, int), positions)].T).columns

    def values(
        self, expressions: Sequence[Expression], positions: np.ndarray, n_slopes: int = 0
    ) -> np.ndarray:
        """A row for each expression and then, if asked for all, the slope by each constant."""
        tape, places = self.tape(expressions)
        return tape.outputs(self.columns(places, positions), n_slopes)[:, : len(positions)]

    def has_values(self, expression: Expression, positions: np.ndarray) -> bool:
        """Whether each step is finite in each row: 1/(1/0) is 0 here, but not in a database."""
        tape, places = self.tape([expression])
        steps = tape._replace(ends=np.flatnonzero(tape.ops >= 0))
        return bool(np.isfinite(steps.outputs(self.columns(places, positions))).all())

    def safe_bounds(self, expressions: Sequence[Expression]) -> np.ndarray:
        """(low, high) of each in the safe box; NaN if it may fail there."""
        tape, places = self.tape(expressions)
        return tape.bounds(self.safe_box[places])

    def is_safe(self, expressions: Sequence[Expression]) -> bool:
        return bool(np.isfinite(self.safe_bounds(expressions)).all())
