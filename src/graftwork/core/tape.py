"""Trees written out flat, for the work that sharing would get in the way of: slopes and bounds.

Each constant has its own place on a tape, so it can be fitted without touching the store.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graftwork.core import intervals
from graftwork.core.intervals import ONE, UNDEFINED, ZERO
from graftwork.core.jit import call_plugin, helper, inline, kernel, switch
from graftwork.core.operators import (
    ARITIES,
    BOUNDS,
    N_BUILT_IN,
    SLOPE_BOUNDS,
    SLOPES_BY_A,
    TABLE,
    Operator,
    apply_operator,
    by_code,
)
from graftwork.core.rows import aligned
from graftwork.core.store import CONSTANT, VARIABLE, Step, Store, wide

BLOCK_ROWS = 128
MAX_PHASE = 6 * np.pi  # near the data: a wave with more turns fits noise far more often than a law
_PERIODIC = by_code(lambda operator: operator.for_huge is not None)


def _chain_rule(operator: Operator) -> Any:
    slopes = inline(operator.slopes, f"{operator.name}_slopes")

    def chain(values: np.ndarray, adjoints: np.ndarray, at: int, left: int, side: int) -> None:
        a, b, value, outer = values[left], values[at - 1], values[at], adjoints[at]
        inner = adjoints[at - 1 if side else left]
        for row in range(len(inner)):
            by_a, by_b = slopes(a[row], b[row], value[row])
            inner[row] = outer[row] * (by_b if side else by_a)

    return helper(chain, f"{operator.name}_chain")


_pass_slope = switch([_chain_rule(operator) for operator in TABLE])
_apply_bounds = switch([helper(operator.bounds, f"{operator.name}_bounds") for operator in TABLE])
_apply_slope_bounds = switch([helper(op.slope_bounds, f"{op.name}_slope_bounds") for op in TABLE])


class Tape(NamedTuple):
    """Trees in postfix, one after another. An operator's last operand is the step before it."""

    ops: np.ndarray
    values: np.ndarray  # a constant's value, or a variable's index
    lefts: np.ndarray  # where an operator's first operand ends
    ends: np.ndarray  # where each tree's root is

    @staticmethod
    def blank(length: int, ends: np.ndarray) -> "Tape":
        return Tape(np.empty(length, np.int64), np.empty(length), np.empty(length, np.int64), ends)

    @staticmethod
    def of(store: Store, roots: np.ndarray) -> "Tape":
        ends = store.sizes[roots].cumsum(dtype=np.int64) - 1
        tape = Tape.blank(ends[-1] + 1 if len(ends) else 0, ends)
        _write_all(store.nodes, roots, tape)
        return tape

    @staticmethod
    def from_steps(steps: Sequence[Step] | np.ndarray) -> "Tape":
        """Of the trees that are written one after another."""
        ops, values = np.array(steps, np.float64).reshape(-1, 2).T
        tape = Tape(ops.astype(np.int64), values.copy(), *np.empty((2, len(ops)), np.int64))
        return tape._replace(ends=tape.ends[: _link(tape)])

    def starts(self) -> np.ndarray:
        """Where the subtree that ends at each step begins."""
        starts = np.where(self.ops < 0, np.arange(len(self.ops)), self.lefts)
        while (self.ops[starts] >= 0).any():
            starts = starts[starts]
        return starts

    def steps(self) -> np.ndarray:
        return np.column_stack([self.ops, self.values])

    def outputs(self, columns: np.ndarray, n_slopes: int = 0) -> np.ndarray:
        """A row for each tree and then, if asked for all of them, the slope by each constant."""
        length, width = len(self.ops), min(BLOCK_ROWS, columns.shape[1])
        results = np.empty((len(self.ends) + n_slopes, columns.shape[1]))
        scratch = aligned(2 * length, width)
        _run(self, columns, scratch[:length], scratch[length:], results)
        return results

    def bounds(self, box: np.ndarray, max_phase: float = np.inf) -> np.ndarray:
        """(low, high) of each tree while variable `i` stays in `box[i]`; NaN if it may fail."""
        bounds = np.empty((len(self.ops), 2))
        bound(self, len(self.ops), box, max_phase, bounds)
        return bounds[self.ends]

    def slope_bounds(self, box: np.ndarray, variable: int) -> np.ndarray:
        """(low, high) of each tree's slope by one variable, all over the box."""
        bounds, slopes = np.empty((2, len(self.ops), 2))
        bound(self, len(self.ops), box, np.inf, bounds)
        _bound_slopes(self, variable, bounds, slopes, np.empty(4))
        return slopes[self.ends]

    def amplitudes(self, box: np.ndarray) -> np.ndarray:
        low, high = self.bounds(box, MAX_PHASE).T.copy()
        amplitudes = np.empty(len(low))
        _amplitudes(self, low, high, amplitudes)
        return amplitudes


@inline
def amplitude(root_op: int, low: float, high: float) -> float:
    """How far a term ranges. A function that barely moves from a large value counts as ranging
    further, since it would print with a huge weight and an intercept to cancel it."""
    return high - low + (0.0 if root_op == VARIABLE else 0.03 * max(max(low, -high), 0.0))


@kernel
def _amplitudes(tape: Tape, low: np.ndarray, high: np.ndarray, amplitudes: np.ndarray) -> None:
    for tree in range(len(amplitudes)):
        amplitudes[tree] = amplitude(tape.ops[tape.ends[tree]], low[tree], high[tree])


@helper
def write(nodes: np.ndarray, root: int, end: int, tape: Tape) -> None:
    """Write a tree so that its root falls on `end`. Until its turn, a step holds its node."""
    tape.lefts[end] = root
    for at in range(end, end - nodes[root].size, -1):
        node = nodes[tape.lefts[at]]
        tape.ops[at], tape.values[at] = node.op, node.value if node.op < 0 else 0.0
        if node.op >= 0:
            left = at - 1 - (ARITIES[node.op] - 1) * nodes[node.right].size
            tape.lefts[at - 1], tape.lefts[left], tape.lefts[at] = node.right, node.left, left


@kernel
def _write_all(nodes: np.ndarray, roots: np.ndarray, tape: Tape) -> None:
    for tree in range(len(roots)):
        write(nodes, wide(roots[tree]), tape.ends[tree], tape)


@kernel
def _link(tape: Tape) -> int:
    """Fill `lefts` and `ends`, which is the stack meanwhile. Returns the number of trees."""
    top = 0
    for at in range(len(tape.ops)):
        top -= ARITIES[tape.ops[at]] if tape.ops[at] >= 0 else 0
        tape.lefts[at], tape.ends[top] = tape.ends[top] if tape.ops[at] >= 0 else 0, at
        top += 1
    return top


@helper
def forward(tape: Tape, length: int, columns: np.ndarray, start: int, values: np.ndarray) -> None:
    """Fill a row of `values` for each step, from the block of rows that begins at `start`."""
    for at in range(length):
        op, out = tape.ops[at], values[at]
        if op == VARIABLE:
            column = columns[int(tape.values[at]), start:]
            for row in range(len(out)):
                out[row] = column[row]
        elif op == CONSTANT:
            value = tape.values[at]
            for row in range(len(out)):
                out[row] = value
        else:
            apply_operator(op, out, values[tape.lefts[at]], values[at - 1])


@helper
def backward(tape: Tape, values: np.ndarray, adjoints: np.ndarray, skipped: int) -> None:
    """After `forward`, the slope of each tree by each of its steps, but leaves of one kind."""
    for end in tape.ends:
        seed = adjoints[end]
        for row in range(len(seed)):
            seed[row] = 1.0
    for at in range(len(tape.ops) - 1, -1, -1):
        op, left = tape.ops[at], tape.lefts[at]
        for side in range(ARITIES[op] if op >= 0 else 0):
            operand = at - 1 if side else left
            if tape.ops[operand] == skipped:
                continue
            if op < N_BUILT_IN:
                _pass_slope(op, (values, adjoints, at, left, side))
                continue
            inner, outer = adjoints[operand], adjoints[at]
            call_plugin(op, SLOPES_BY_A + side, inner, values[left], values[at - 1])
            for row in range(len(inner)):
                inner[row] *= outer[row]


@inline
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for row in range(len(source)):
        destination[row] = source[row]


@kernel
def _run(
    tape: Tape, columns: np.ndarray, values: np.ndarray, adjoints: np.ndarray, results: np.ndarray
) -> None:
    n_trees, block, n_rows = len(tape.ends), values.shape[1], columns.shape[1]
    for nominal in range(0, n_rows, block):
        start = min(nominal, n_rows - block)  # the last block overlaps, and so is whole too
        forward(tape, len(tape.ops), columns, start, values)
        for tree in range(n_trees):
            _copy(values[tape.ends[tree]], results[tree, start:])
        if len(results) > n_trees:
            backward(tape, values, adjoints, wide(VARIABLE))
            slope = n_trees
            for at in range(len(tape.ops)):
                if tape.ops[at] == CONSTANT:
                    _copy(adjoints[at], results[slope, start:])
                    slope += 1


@inline
def _at(bounds: np.ndarray, at: int) -> tuple[float, float]:
    return bounds[at, 0], bounds[at, 1]


@kernel
def bound(tape: Tape, length: int, box: np.ndarray, max_phase: float, bounds: np.ndarray) -> None:
    for at in range(length):
        op, value, left = tape.ops[at], tape.values[at], tape.lefts[at]
        if op == VARIABLE:
            low, high = box[int(value), 0], box[int(value), 1]
        elif op == CONSTANT:
            low = high = value
        elif np.isnan(bounds[left, 0] + bounds[at - 1, 0]) or (
            _PERIODIC[op] and bounds[left, 1] - bounds[left, 0] > max_phase
        ):
            low, high = UNDEFINED
        elif op < N_BUILT_IN:
            low, high = _apply_bounds(op, (_at(bounds, left), _at(bounds, at - 1)))
        else:
            call_plugin(op, BOUNDS, bounds[at], bounds[left], bounds[at - 1])
            low, high = _at(bounds, at)
        bounds[at, 0], bounds[at, 1] = intervals.checked((low, high))


@kernel
def _bound_slopes(
    tape: Tape, variable: int, bounds: np.ndarray, slopes: np.ndarray, pair: np.ndarray
) -> None:
    for at in range(len(tape.ops)):
        op, left = tape.ops[at], tape.lefts[at]
        if op < 0:
            slope = ONE if op == VARIABLE and tape.values[at] == variable else ZERO
        else:
            if op < N_BUILT_IN:
                operands = _at(bounds, left), _at(bounds, at - 1), _at(bounds, at)
                by_a, by_b = _apply_slope_bounds(op, operands)
            else:
                call_plugin(op, SLOPE_BOUNDS, pair, bounds[left], bounds[at - 1])
                by_a, by_b = (pair[0], pair[1]), (pair[2], pair[3])
            if np.isnan(bounds[at, 0]):  # a pole between two rising branches is no rise
                by_a = by_b = UNDEFINED
            slope = intervals.chained(by_a, _at(slopes, left), by_b, _at(slopes, at - 1))
        slopes[at, 0], slopes[at, 1] = slope
