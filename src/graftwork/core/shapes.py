"""Building blocks for terms, with first constants that suit the values they will meet."""

from typing import NamedTuple

import numpy as np

from graftwork.core import streams, tape
from graftwork.core.jit import helper, summing
from graftwork.core.operators import ARITIES, CODES, N_BUILT_IN, by_code
from graftwork.core.store import Arrays, constant, join, wide

ADD, SUB, MUL, DIV, SQUARE, EXP, POW = (
    wide(CODES[name]) for name in ("add", "sub", "mul", "div", "square", "exp", "pow")
)
# A term's weight does the work of a scale, or a shift, inside these.
_SCALE_FREE = by_code(lambda operator: operator.name in ("sqrt", "square", "abs", "log"))
_SHIFT_FREE = by_code(lambda operator: operator.name == "exp")
_ONE_SIDED = by_code(lambda operator: operator.name in ("sqrt", "log", "pow", "div"))
_EXPONENTS = np.array([-2.0, -1.0, -0.5, 0.3, 0.7, 1.5, 3.0])


class Bench(NamedTuple):
    """What it takes to look at a tree while building on it."""

    store: Arrays
    stream: np.ndarray
    allowed: np.ndarray  # by code
    functions: np.ndarray  # the allowed codes other than add, sub and mul
    probe: np.ndarray  # the columns, on a few rows
    near_box: np.ndarray
    safe_box: np.ndarray
    tape: tape.Tape
    values: np.ndarray
    bounds: np.ndarray


@summing
def _mean_and_deviation(values: np.ndarray) -> tuple[float, float]:
    total = deviation = 0.0
    for row in range(len(values)):
        total += values[row]
    for row in range(len(values)):
        deviation += abs(values[row] - total / len(values))
    return total / len(values), deviation / len(values)


@helper
def look_at(bench: Bench, node: int) -> tuple[float, float, float]:
    """The tree's mean and mean deviation on the probe rows, and its value on a random one."""
    length = wide(bench.store.nodes[node].size)
    if length > len(bench.values):
        return np.nan, np.nan, np.nan
    tape.write(bench.store.nodes, node, length - 1, bench.tape)
    tape.forward(bench.tape, length, bench.probe, wide(0), bench.values)
    outputs = bench.values[length - 1]
    mean, deviation = _mean_and_deviation(outputs)
    sample = outputs[streams.below(bench.stream, len(outputs))]
    return mean, deviation if deviation > 1e-13 * abs(mean) else 1.0, sample


@helper
def range_of(bench: Bench, node: int, box: np.ndarray, max_phase: float) -> tuple[float, float]:
    length = wide(bench.store.nodes[node].size)
    if length > len(bench.bounds):
        return np.nan, np.nan
    tape.write(bench.store.nodes, node, length - 1, bench.tape)
    tape.bound(bench.tape, length, box, max_phase, bench.bounds)
    return bench.bounds[length - 1, 0], bench.bounds[length - 1, 1]


@helper
def between(stream: np.ndarray, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return low * (high / low) ** streams.uniform(stream)


@helper
def sign(stream: np.ndarray) -> float:
    return 1.0 if streams.uniform(stream) < 0.5 else -1.0


@helper
def shifted(store: Arrays, node: int, by: float) -> int:
    return join(store, SUB, node, constant(store, by))


@helper
def scaled(store: Arrays, node: int, by: float) -> int:
    return join(store, MUL, constant(store, by), node)


@helper
def weighted_like(bench: Bench, node: int, other: int) -> int:
    """`node` times a constant, to vary about as much as `other`."""
    ratio = look_at(bench, other)[1] / look_at(bench, node)[1]
    return scaled(bench.store, node, sign(bench.stream) * between(bench.stream, 0.2, 1.5) * ratio)


@helper
def paired(bench: Bench, op: int, node: int, other: int) -> int:
    """A binary function. A user's own may mind the scale of both operands."""
    if op >= N_BUILT_IN:
        node = scaled(bench.store, node, between(bench.stream, 0.3, 3.0))
    return join(bench.store, op, node, other)


@helper
def bend(bench: Bench, node: int) -> int:
    """A function of the tree, placed and scaled so that it bends where the data are."""
    store, stream = bench.store, bench.stream
    mean, spread, sample = look_at(bench, node)
    centre = sample + (mean - sample) * 0.5 * streams.uniform(stream)
    choice = streams.below(stream, len(bench.functions) + 2)
    if choice >= len(bench.functions):
        return shifted(store, node, centre)
    op, plain = bench.functions[choice], streams.uniform(stream) < 0.5

    if _ONE_SIDED[op]:
        low = range_of(bench, node, bench.safe_box, np.inf)[0]
        if not plain or low < 0.0:
            node = shifted(store, node, low - spread * between(stream, 0.03, 3.0))
        if op == DIV:
            return join(store, op, constant(store, 1.0), node)
        exponent = _EXPONENTS[streams.below(stream, len(_EXPONENTS))]
        return join(store, op, node, constant(store, exponent) if op == POW else node)
    if ARITIES[op] == 2:
        return paired(bench, op, node, constant(store, centre))
    if _SCALE_FREE[op]:
        node = node if plain else shifted(store, node, centre)
        return join(store, op, node, node)

    steepness = between(stream, 0.2, 2.0) / spread
    if op == EXP and not plain and bench.allowed[SQUARE]:  # a bell
        node = shifted(store, node, centre)
        node, steepness = join(store, SQUARE, node, node), -0.5 * steepness**2
    elif _SHIFT_FREE[op]:
        steepness *= 0.5 * sign(stream)
    elif streams.uniform(stream) < 0.7:
        node = shifted(store, node, centre)
    node = scaled(store, node, steepness)
    return join(store, op, node, node)
