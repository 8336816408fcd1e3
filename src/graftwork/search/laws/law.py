"""A law as a value, and the rows that it is fitted to."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from graftwork.core import powers
from graftwork.core.operators import CODES
from graftwork.core.powers import MAX_FREE, MAX_STEPS, LogRows, Scratch
from graftwork.core.rows import padded
from graftwork.core.store import VARIABLE
from graftwork.core.tape import Tape

ADD, MUL = CODES["add"], CODES["mul"]
NOTHING = 1e-40  # stands in for 0, as a share of its column's largest value


@lru_cache(maxsize=4096)
def tape_of(ops: tuple[int, ...]) -> Tape:
    slots = np.cumsum(np.array(ops) == VARIABLE) - 1
    return Tape.from_steps(np.column_stack([ops, slots]))


@dataclass(frozen=True, eq=False)
class Law:
    """A tree in postfix. Its leaves, in their order, are the slots that `core.powers` describes.

    Each is a coefficient times powers of the columns, or the exponent of an operator.
    """

    ops: tuple[int, ...]
    numbers: np.ndarray
    signs: np.ndarray
    free: np.ndarray  # which numbers are fitted
    error: float = np.inf

    @property
    def is_product(self) -> np.ndarray:
        return self.signs[:, 0] != 0

    @property
    def are_exponents(self) -> np.ndarray:
        """Which numbers are no coefficient."""
        return (np.arange(self.numbers.shape[1]) > 0) | ~self.is_product[:, None]

    def released(self) -> "Law":
        """With every number free but plain ones, and squares, whose base may be negative."""
        free = self.free.copy()
        free[self.is_product & self.numbers[:, 1:].any(axis=1)] = True
        free[:, 0] |= (self.numbers[:, 0] != 0) & (self.is_product | (self.numbers[:, 0] != 2))
        return replace(self, free=free)

    def with_free_coefficients(self) -> "Law":
        """Those that are 1 are part of its form."""
        free = self.free.copy()
        free[:, 0] |= self.is_product & (self.numbers[:, 0] != 0)
        return replace(self, free=free)

    def without(self, steps: np.ndarray) -> "Law":
        """Less the steps that this mask picks."""
        ops = np.array(self.ops)
        kept = ~steps[ops == VARIABLE]
        return Law(
            tuple(ops[~steps].tolist()), self.numbers[kept], self.signs[kept], self.free[kept]
        )


class Linearised(NamedTuple):
    """Views that hold until the next fit. All rows are weighted."""

    residuals: np.ndarray
    jacobian: np.ndarray  # by each free number
    slopes: np.ndarray  # by the logarithm of each step
    values: np.ndarray  # of each step, and not weighted


class Data:
    """Rows to fit laws to. Errors are shares of the target's mean square."""

    def __init__(self, columns: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        self.columns, self.weights, self.count = columns, weights, len(y)
        rows = np.minimum(np.arange(padded(len(y))), len(y) - 1)
        sizes, largest, ones = np.abs(columns), np.abs(y).max() or 1.0, np.ones((1, len(y)))
        logs = np.log(np.maximum(sizes, NOTHING * sizes.max(axis=1, keepdims=True) + 1e-300))
        signs = np.vstack([ones, np.where(columns < 0, -1.0, 1.0)]).take(rows, axis=1)
        roots = np.sqrt(weights / (weights @ (y / largest) ** 2)) / largest
        roots, pivots = np.pad(roots, (0, len(rows) - len(y))), np.r_[0.0, np.median(logs, axis=1)]
        self.sample = LogRows(
            np.vstack([ones, logs]).take(rows, axis=1), signs, pivots, y[rows], roots
        )
        self.is_signed = signs.min(axis=1) < 0
        self._scratch = Scratch.beside(self.sample)

    def some(self, count: int, rng: np.random.Generator) -> "Data":
        rows = rng.permutation(self.count)[:count]
        return Data(self.columns[:, rows], self.sample.y[rows], self.weights[rows])

    def products(self, numbers: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """A row of values for each slot."""
        values = np.exp(numbers @ self.sample.logs) * signs[:, :1]
        for column in np.flatnonzero(self.is_signed):
            values[signs[:, column] != 0] *= self.sample.column_signs[column]
        return values

    def fit_many(
        self, law: Law, iterations: int, damping: float = 1e-4, linearised: bool = False
    ) -> np.ndarray:
        """In place, for a law with a stack of numbers and signs. Returns their errors."""
        assert len(law.ops) <= MAX_STEPS  # the kernel trusts that
        errors, parts = np.empty(len(law.numbers)), (law.numbers, law.signs, law.free)
        settings = iterations, damping, linearised
        powers.fit(tape_of(law.ops), *parts, self.sample, self._scratch, *settings, errors)
        return errors

    def fitted(
        self, law: Law, iterations: int, damping: float = 1e-4, linearised: bool = False
    ) -> Law:
        stack = Law(law.ops, law.numbers[None].copy(), law.signs[None].copy(), law.free)
        error = self.fit_many(stack, iterations, damping, linearised).item()
        return Law(law.ops, stack.numbers[0], stack.signs[0], law.free, error)

    def values(self, law: Law) -> np.ndarray:
        return tape_of(law.ops).outputs(self.products(law.numbers, law.signs))[0]

    def linearised(self, law: Law) -> Linearised:
        self.fitted(law, 0, linearised=True)
        scratch, length = self._scratch, len(law.ops)
        slopes = scratch.adjoints[:length]
        values = scratch.values[:length]
        inner = np.array(law.ops) >= 0
        slopes[inner] *= values[inner] * self.sample.roots
        return Linearised(
            scratch.jacobian[MAX_FREE], scratch.jacobian[: law.free.sum()], slopes, values
        )
