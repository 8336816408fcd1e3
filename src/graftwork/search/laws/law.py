"""A law as a value, and how it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graftwork.core.operators import ARITIES, CODES
from graftwork.core.store import CONSTANT, VARIABLE, Step
from graftwork.core.tape import Tape
from graftwork.search.terms.fitting import solve

ADD, MUL, POW = ((CODES[name], 0.0) for name in ("add", "mul", "pow"))
EXACT = 1e-26  # a squared error that only rounding explains


class Sample(NamedTuple):
    """Rows in the user's units. The weights make errors shares of the target's mean square."""

    logs: np.ndarray  # a row of ones, then the logarithm of each column
    y: np.ndarray
    roots: np.ndarray  # of the weights

    @staticmethod
    def of(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> "Sample":
        largest = np.abs(y).max()
        roots = np.sqrt(weights / (weights @ (y / largest) ** 2)) / largest
        return Sample(np.vstack([np.ones(len(y)), np.log(X.T)]), y, roots)


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A tree in postfix. Variable `i` is leaf `i`, and constant `j` is the exponent `j`."""

    steps: tuple[Step, ...]

    @cached_property
    def taped(self) -> tuple[Tape, np.ndarray, np.ndarray, np.ndarray]:
        """The tape; where its exponents lie; and which of its slopes are by leaf and by exponent.

        Each leaf is multiplied by 1, since the slope by that 1 is the slope by the leaf's log.
        """
        steps: list[Step] = []
        slopes: dict[int, dict[float, int]] = {VARIABLE: {}, CONSTANT: {}}
        for op, index in self.steps:
            if op < 0:
                slopes[op][index] = 1 + len(slopes[VARIABLE]) + len(slopes[CONSTANT])
            steps += [(op, index), (CONSTANT, 1.0), MUL] if op == VARIABLE else [(op, index)]
        tape = tape_of(steps)
        by_leaf, by_power = (np.array([s[i] for i in sorted(s)], int) for s in slopes.values())
        return tape, np.flatnonzero(tape.ops == CONSTANT)[by_power - 1], by_leaf, by_power


def tape_of(steps: Sequence[Step]) -> Tape:
    lefts: list[int] = []
    open_ends: list[int] = []
    for at, (op, _) in enumerate(steps):
        operands = [open_ends.pop() for _ in range(ARITIES[op] if op >= 0 else 0)]
        lefts.append(operands[-1] if operands else 0)
        open_ends.append(at)
    ops, values = zip(*steps, strict=True)
    return Tape(np.array(ops), np.array(values, float), np.array(lefts), np.array(open_ends))


@dataclass(frozen=True, eq=False)
class Law:
    """Leaf `i` is signs[i] * exp(leaves[i] . logs): a coefficient times powers of the columns."""

    skeleton: Skeleton
    signs: np.ndarray
    numbers: np.ndarray  # the leaves, flat, then the exponents of the skeleton
    free: np.ndarray  # which of them are fitted
    error: float = np.inf

    def split(self, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of something shaped like `numbers`: a row for each leaf, and the rest."""
        cut = len(flat) - len(self.skeleton.taped[1])
        return flat[:cut].reshape(len(self.signs), -1), flat[cut:]

    def evaluate(self, sample: Sample, with_slopes: bool = False) -> np.ndarray:
        """The values and then, if asked for, the slopes that `Skeleton.taped` describes."""
        tape, places, by_leaf, by_power = self.skeleton.taped
        leaves, powers = self.split(self.numbers)
        tape.values[places] = powers
        columns = np.exp(leaves @ sample.logs) * self.signs[:, None]
        return tape.outputs(columns, with_slopes * (len(by_leaf) + len(by_power)))

    def linearised(self, sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weighted residuals, slopes by each leaf's log, and slopes by each free number.

        Where a coefficient is free, its exponents turn about the middle of the data; `moved`
        undoes that. It keeps the fit well conditioned in any units.
        """
        _, _, by_leaf, by_power = self.skeleton.taped
        outputs = self.evaluate(sample, with_slopes=True) * sample.roots
        free_leaves, free_powers = self.split(self.free)
        leaf, column = free_leaves.nonzero()
        logs = sample.logs[column] - (self._pivots(sample)[column] * free_leaves[leaf, 0])[:, None]
        jacobian = np.vstack([outputs[by_leaf[leaf]] * logs, outputs[by_power[free_powers]]])
        return sample.y * sample.roots - outputs[0], outputs[by_leaf], jacobian

    def moved(self, step: np.ndarray, sample: Sample) -> "Law":
        change = np.zeros(len(self.numbers))
        change[self.free] = step
        leaves = self.split(change)[0]
        leaves[:, 0] -= (leaves @ self._pivots(sample)) * self.split(self.free)[0][:, 0]
        return replace(self, numbers=self.numbers + change).measured(sample)

    @staticmethod
    def _pivots(sample: Sample) -> np.ndarray:
        pivots = sample.logs[:, :16].sum(axis=1) / min(16, len(sample.y))
        pivots[0] = 0.0
        return pivots

    def with_only(self, steps: Sequence[Step]) -> "Law":
        """The law made of some of its own steps."""
        kept = {kind: [int(i) for op, i in steps if op == kind] for kind in (VARIABLE, CONSTANT)}
        renumbered = tuple((op, kept[op].index(int(i)) if op < 0 else i) for op, i in steps)
        numbers, free = (
            np.r_[leaves[kept[VARIABLE]].ravel(), powers[kept[CONSTANT]]]
            for leaves, powers in map(self.split, (self.numbers, self.free))
        )
        return Law(Skeleton(renumbered), self.signs[kept[VARIABLE]], numbers, free)

    def released(self) -> "Law":
        """With every number free but plain ones and squares, whose base may be negative."""
        free = self.free.copy()
        leaves, powers = self.split(free)
        numbers, exponents = self.split(self.numbers)
        leaves[:], powers[:] = (leaves | (numbers != 0)).any(axis=1, keepdims=True), exponents != 2
        return replace(self, free=free)

    def measured(self, sample: Sample) -> "Law":
        residuals = (sample.y - self.evaluate(sample)[0]) * sample.roots
        error = float(residuals @ residuals)
        return Law(
            self.skeleton,
            self.signs,
            self.numbers,
            self.free,
            max(error, EXACT) if error < np.inf else np.inf,
        )

    def fitted(self, sample: Sample, iterations: int, damping: float = 1e-4) -> "Law":
        """By Levenberg-Marquardt."""
        law = self.measured(sample)
        for _ in range(iterations if self.free.any() else 0):
            if not EXACT < law.error < np.inf:
                break
            residuals, _, jacobian = law.linearised(sample)
            gram = jacobian @ jacobian.T
            norms = np.sqrt(gram.diagonal()) + 1e-150
            gram, pull = gram / norms / norms[:, None], jacobian @ residuals / norms
            for _ in range(5):
                step = solve(gram, np.full(len(gram), damping), pull) / norms
                trial = law.moved(step / max(1.0, np.abs(step).max() / 2), sample)
                if trial.error < law.error:
                    break
                damping = 10 * damping + 1e-9
            else:
                break
            law, gain, damping = trial, 1 - trial.error / law.error, damping / 10
            if gain * len(sample.y) < 0.02:
                break
        return law
