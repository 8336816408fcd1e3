"""Levenberg-Marquardt for trees whose leaves are power products, many starting points at a time.

Variable `i` of the tape is slot `i`, a row of `numbers` and of `signs`. Its value is
signs[0] * exp(numbers . logs), times the sign of each column `j` for which signs[j] is set.
Where signs[0] is 0, the slot is the plain number numbers[0].
"""

from typing import NamedTuple

import numpy as np

from graftwork.core import vectormath
from graftwork.core.jit import helper, kernel, summing
from graftwork.core.operators import CODES
from graftwork.core.rows import aligned, padded
from graftwork.core.store import CONSTANT, VARIABLE, wide
from graftwork.core.tape import Tape, backward, forward

MAX_STEPS, MAX_FREE = 64, 160
LEAST_ERROR = 1e-26  # below this, rounding would decide which of two trees is better
LONGEST_STEP = 5.0  # of an exponent
_EXP = CODES["exp"]


class LogRows(NamedTuple):
    """Rows in the user's units. The weights make errors shares of the target's mean square."""

    logs: np.ndarray  # a row of ones, then the logarithm of each column's magnitude
    column_signs: np.ndarray  # in the same places
    pivots: np.ndarray  # the middle of each row of `logs`, but 0 for the first
    y: np.ndarray
    roots: np.ndarray  # of the weights


class Scratch(NamedTuple):
    """After `fit`, it holds the linearisation of the last tree if that was asked for."""

    slots: np.ndarray
    values: np.ndarray
    adjoints: np.ndarray  # weighted, and by the logarithm of a leaf
    jacobian: np.ndarray  # by each free number, and then the weighted residuals
    gram: np.ndarray  # of the rows of `jacobian`, in its lower triangle
    factor: np.ndarray
    step: np.ndarray
    numbers: np.ndarray  # of a trial
    signs: np.ndarray

    @staticmethod
    def beside(sample: LogRows) -> "Scratch":
        n_numbers, n_rows = sample.logs.shape
        assert n_rows == padded(n_rows)
        slots, values, adjoints = (aligned(MAX_STEPS, n_rows) for _ in range(3))
        gram, factor = np.empty((2, MAX_FREE + 1, MAX_FREE + 1))
        numbers, signs = np.empty((2, MAX_STEPS, n_numbers))
        jacobian, step = aligned(MAX_FREE + 1, n_rows), np.empty(MAX_FREE)
        return Scratch(slots, values, adjoints, jacobian, gram, factor, step, numbers, signs)


@summing
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for row in range(len(a)):
        total += a[row] * b[row]
    return total


@helper
def _fill_slot(out: np.ndarray, numbers: np.ndarray, signs: np.ndarray, sample: LogRows) -> None:
    level, sign, varies = numbers[0], signs[0], False
    for row in range(len(out)):
        out[row] = level
    if sign == 0.0:
        return
    for column in range(1, len(numbers)):
        exponent, logs = numbers[column], sample.logs[column]
        if exponent != 0.0:
            varies = True
            for row in range(len(out)):
                out[row] += exponent * logs[row]
    if varies:
        for row in range(len(out)):
            out[row] = sign * vectormath.exp(out[row])
    else:
        level = sign * np.exp(level)
        for row in range(len(out)):
            out[row] = level
    for column in range(1, len(numbers)):
        if signs[column] != 0.0:
            column_signs = sample.column_signs[column]
            for row in range(len(out)):
                out[row] *= column_signs[row]


@helper
def _error(
    tape: Tape, numbers: np.ndarray, signs: np.ndarray, sample: LogRows, scratch: Scratch
) -> float:
    """Leaves the residuals in the last row of the Jacobian."""
    for at in range(len(tape.ops)):
        if tape.ops[at] == VARIABLE:
            slot = int(tape.values[at])
            _fill_slot(scratch.slots[slot], numbers[slot], signs[slot], sample)
    forward(tape, len(tape.ops), scratch.slots, wide(0), scratch.values)
    residuals, values = scratch.jacobian[MAX_FREE], scratch.values[len(tape.ops) - 1]
    for row in range(len(residuals)):
        residuals[row] = (sample.y[row] - values[row]) * sample.roots[row]
    error = _dot(residuals, residuals)
    return max(error, LEAST_ERROR) if error < np.inf else np.inf


@helper
def _linearise(
    tape: Tape, signs: np.ndarray, free: np.ndarray, sample: LogRows, scratch: Scratch
) -> int:
    """After `_error`. Exponents turn about the pivots, which suits any units, if their
    coefficient is free to make up for it. Returns the number of free numbers."""
    backward(tape, scratch.values, scratch.adjoints, wide(CONSTANT))
    count = 0
    for at in range(len(tape.ops)):
        if tape.ops[at] != VARIABLE:
            continue
        slot, slopes, values = int(tape.values[at]), scratch.adjoints[at], scratch.values[at]
        is_leaf = signs[slot, 0] != 0.0
        for row in range(len(slopes)):
            slopes[row] *= sample.roots[row] * (values[row] if is_leaf else 1.0)
        for column in range(free.shape[1]):
            if free[slot, column] and count < MAX_FREE:
                out, logs = scratch.jacobian[count], sample.logs[column]
                pivot = sample.pivots[column] * free[slot, 0]
                for row in range(len(out)):
                    out[row] = slopes[row] * (logs[row] - pivot)
                count += 1
    for i in range(count + 1):
        own = scratch.jacobian[i if i < count else MAX_FREE]
        for j in range(min(i + 1, count)):
            scratch.gram[i, j] = _dot(own, scratch.jacobian[j])
    return count


@helper
def _solve(count: int, damping: float, scratch: Scratch) -> None:
    """The damped normal equations, by Cholesky. Their right side is the row after the last."""
    gram, factor, step = scratch.gram, scratch.factor, scratch.step
    for i in range(count + 1):
        for j in range(min(i + 1, count)):
            rest = gram[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if i == j:
                factor[i, i] = np.sqrt(max(rest, 0.0) + (damping + 1e-14) * gram[i, i] + 1e-300)
            else:
                factor[i, j] = rest / factor[j, j]
    for i in range(count - 1, -1, -1):
        rest = factor[count, i]
        for k in range(i + 1, count):
            rest -= factor[k, i] * step[k]
        step[i] = rest / factor[i, i]


@helper
def _move(
    tape: Tape,
    numbers: np.ndarray,
    signs: np.ndarray,
    free: np.ndarray,
    sample: LogRows,
    scratch: Scratch,
    in_a_line: bool,
) -> None:
    """Take the step, into the trial.

    A coefficient moves in a line, which suits a sum and can change its sign, or else in its
    logarithm, which lets a product make up for an exponential factor.
    """
    longest, count = LONGEST_STEP, 0
    for slot in range(len(free)):
        for column in range(free.shape[1]):
            if free[slot, column] and count < MAX_FREE:
                if column or signs[slot, 0] == 0.0:
                    longest = max(longest, abs(scratch.step[count]))
                count += 1
    count = 0
    for at in range(len(tape.ops)):
        if tape.ops[at] != VARIABLE:
            continue
        slot, is_in_exp = int(tape.values[at]), at + 1 < len(tape.ops) and tape.ops[at + 1] == _EXP
        moved, moved_signs = scratch.numbers[slot], scratch.signs[slot]
        for column in range(free.shape[1]):
            moved[column], moved_signs[column] = numbers[slot, column], signs[slot, column]
            if free[slot, column] and count < MAX_FREE:
                step = scratch.step[count] * LONGEST_STEP / longest
                count += 1
                if column or signs[slot, 0] == 0.0:
                    moved[column] += step
                    moved[0] -= step * sample.pivots[column] * free[slot, 0]
                elif in_a_line or is_in_exp:
                    moved[0] += np.log(abs(1.0 + step) + 1e-300)
                    moved_signs[0] *= 1.0 if step >= -1.0 else -1.0
                else:
                    moved[0] += step


@kernel
def fit(
    tape: Tape,
    all_numbers: np.ndarray,
    all_signs: np.ndarray,
    free: np.ndarray,
    sample: LogRows,
    scratch: Scratch,
    iterations: int,
    first_damping: float,
    linearised: bool,
    errors: np.ndarray,
) -> None:
    """Improve each start in place, until a step gains less than the rows could tell."""
    for start in range(len(errors)):
        numbers, signs, damping = all_numbers[start], all_signs[start], first_damping
        error, in_a_line = _error(tape, numbers, signs, sample, scratch), iterations > 0
        for _ in range(iterations):
            if not LEAST_ERROR < error < np.inf:
                break
            count, trial = _linearise(tape, signs, free, sample, scratch), np.inf
            for attempt in range(6):
                if attempt != 1:
                    damping = 30 * damping + 1e-9 if attempt else damping
                    _solve(count, damping, scratch)
                in_a_line ^= attempt > 0
                _move(tape, numbers, signs, free, sample, scratch, in_a_line)
                trial = _error(tape, scratch.numbers, scratch.signs, sample, scratch)
                if trial < error:
                    break
            if not trial < error:
                break
            for slot in range(len(free)):
                for column in range(free.shape[1]):
                    numbers[slot, column] = scratch.numbers[slot, column]
                    signs[slot, column] = scratch.signs[slot, column]
            error, gain, damping = trial, 1 - trial / error, damping / 10
            if gain * len(sample.y) < 0.02:
                break
        errors[start] = error
        if linearised:
            _error(tape, numbers, signs, sample, scratch)
            _linearise(tape, signs, free, sample, scratch)
