"""Users' own operators, compiled from the rules of the built-in ones that they are made of."""

import itertools
import threading
from typing import Any

import numpy as np

from graftwork.core import intervals
from graftwork.core.intervals import ONE, UNDEFINED, ZERO, Interval
from graftwork.core.jit import N_SLOTS, helper, inline, plug_in
from graftwork.core.operators import (
    ARITIES,
    BOUNDS,
    N_BUILT_IN,
    SLOPE_BOUNDS,
    SLOPES_BY_A,
    TABLE,
    VALUES,
    Operator,
)
from graftwork.core.store import CONSTANT, VARIABLE, Step

# A part of a definition is two helpers of the operands a and b, one for numbers and one for
# intervals. Each returns the part's value, its slope by a and its slope by b.
Part = tuple[Any, Any]

_codes: dict[tuple[int, tuple[Step, ...]], int] = {}
_lock = threading.Lock()
_names = (f"custom_{count}" for count in itertools.count())


def code_of(arity: int, body: tuple[Step, ...]) -> int:
    """The operator that `body` defines, over the variables 0 and 1. It compiles on first use."""
    with _lock:
        if (arity, body) not in _codes:
            spare = set(range(N_BUILT_IN, N_SLOTS)) - set(_codes.values())
            code = min((code for code in spare if ARITIES[code] == arity), default=None)
            if code is None:
                raise ValueError(f"This process has defined {len(_codes):,} operators: too many.")
            plug_in(code, _doing_jobs(*_composed(body)))
            _codes[arity, body] = code
        return _codes[arity, body]


def _composed(body: tuple[Step, ...]) -> Part:
    stack: list[Part] = []
    for op, value in body:
        if op < 0:
            stack.append(_leaf(op, value))
        else:
            arity = TABLE[op].arity
            stack[-arity:] = [_applied(TABLE[op], stack[-arity], stack[-1])]
    return stack[0]


def _leaf(op: int, value: float) -> Part:
    if op == CONSTANT:
        pair = lambda a, b: (value, 0.0, 0.0), lambda a, b: ((value, value), ZERO, ZERO)
    elif (op, value) == (VARIABLE, 0):
        pair = lambda a, b: (a, 1.0, 0.0), lambda a, b: (a, ONE, ZERO)
    else:
        pair = lambda a, b: (b, 0.0, 1.0), lambda a, b: (b, ZERO, ONE)
    return inline(pair[0], next(_names)), helper(pair[1], next(_names))


@inline
def _chained(by_u: float, of_u: float, by_v: float, of_v: float) -> float:
    return (by_u * of_u if of_u else 0.0) + (by_v * of_v if of_v else 0.0)


def _applied(operator: Operator, left: Part, right: Part) -> Part:
    (left_at, left_over), (right_at, right_over) = left, right
    for_huge = operator.for_huge  # slower, but right for any operand
    value = inline((lambda a, b: for_huge(a)) if for_huge else operator.value, next(_names))
    slopes = inline(operator.slopes, next(_names))
    bounds, slope_bounds = (
        helper(rule, next(_names)) for rule in (operator.bounds, operator.slope_bounds)
    )
    is_binary = operator.arity == 2

    def at(a: float, b: float) -> tuple[float, float, float]:
        u = left_at(a, b)
        v = right_at(a, b) if is_binary else u
        result = value(u[0], v[0])
        by_u, by_v = slopes(u[0], v[0], result)
        return result, _chained(by_u, u[1], by_v, v[1]), _chained(by_u, u[2], by_v, v[2])

    def over(a: Interval, b: Interval) -> tuple[Interval, Interval, Interval]:
        u = left_over(a, b)
        v = right_over(a, b) if is_binary else u
        if np.isnan(u[0][0] + v[0][0]):
            return UNDEFINED, UNDEFINED, UNDEFINED
        result = intervals.checked(bounds(u[0], v[0]))
        by_u, by_v = slope_bounds(u[0], v[0], result)
        by_a = intervals.chained(by_u, u[1], by_v, v[1])
        return result, by_a, intervals.chained(by_u, u[2], by_v, v[2])

    return inline(at, next(_names)), helper(over, next(_names))


def _doing_jobs(at: Any, over: Any) -> Any:
    def do(job: int, out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
        if job == VALUES:
            for row in range(len(out)):
                out[row] = at(a[row], b[row])[0]
        elif job == BOUNDS:
            out[0], out[1] = over((a[0], a[1]), (b[0], b[1]))[0]
        elif job == SLOPE_BOUNDS:
            _, (out[0], out[1]), (out[2], out[3]) = over((a[0], a[1]), (b[0], b[1]))
        else:
            for row in range(len(out)):
                _, by_a, by_b = at(a[row], b[row])
                out[row] = by_a if job == SLOPES_BY_A else by_b

    return helper(do, next(_names))
